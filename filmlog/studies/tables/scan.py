"""Many logs as one lazy table.

Files are read in batches by polars, which is several times faster than `load`. If anything in a
batch is unusual, that batch is read by `load` instead, which either copes or says what is wrong.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from filmlog.loading import load
from filmlog.log.events import TYPES
from filmlog.log.limits import COUNT, LINE_BYTES, NESTING
from filmlog.log.parsing import FormatError, parse
from filmlog.projections.event_table import (
    COST,
    ENVELOPE,
    REUSED,
    REUSED_AS_TEXT,
    WORDS,
    event_rows,
    types_of,
)
from filmlog.projections.frames import FLOAT, INT, TEXT, DataType
from filmlog.projections.ledger import COST_DEFAULTS, FIRST_COST, TOKENS, first_cost_columns, origin
from filmlog.projections.repricing import WRITES
from filmlog.studies.tables.files import Paths, find
from filmlog.studies.tables.settings import settings_table, swept_in
from filmlog.studies.tables.skim import BLOCK_BYTES, blocks, skim

_ALL_BUT_OPENERS = bytes(set(range(256)) - set(b"{[\n"))
_ACTOR = ("department", "role", "model", "skill")

# What polars reads from each line. Left to guess, it would miss a key that the first lines lack.
_LINE: dict[str, DataType] = {
    "v": INT,
    "id": TEXT,
    "at": TEXT,
    "gate": TEXT,
    "round": INT,
    "actor": pl.Struct(dict.fromkeys(_ACTOR, TEXT)),
    "caused_by": TEXT,
    "type": TEXT,
    "target": TEXT,
    "against": TEXT,
    "cost": pl.Struct(types_of(COST)),
    "payload": pl.Struct({"kind": TEXT, "seconds": FLOAT, "reused": FIRST_COST}),
}


def scan(paths: Paths, words: bool = False) -> pl.LazyFrame:
    """The events of many logs as one polars LazyFrame. Files are read when a query runs.

    It has the columns of `events`, and also `run`, `origin`, the first cost of each reused
    reply, any settings that a sweep varied, and the `path` of the run's file.

    Args:
        paths: A folder, a glob, or a list of logs, exports and traces.
        words: Whether to add `summary` and `payload`, and to check every rule as `load` does. That
            is much slower.

    >>> fl.ledger(fl.scan("data/the-*.jsonl"), by="run")["run"].to_list()
    ['the-delivery', 'the-fitting', 'the-runway']
    """
    runs = find(paths)
    columns = ENVELOPE | WORDS | COST | REUSED if words else ENVELOPE | COST | REUSED
    schema = {"run": TEXT, "n": INT, **types_of(columns), "reused": TEXT, "origin": TEXT}
    sweeps = [swept_in(skim(path).sweep) for path in runs.values()]
    settings = [{**run.settings, "repeat": run.repeat} if run else {} for run in sweeps]
    about_runs = pl.DataFrame(
        [
            pl.Series("run", list(runs)),
            *settings_table(settings, taken=[*schema, "path"]),
            pl.Series("path", list(map(str, runs.values()))),
        ]
    )
    schema |= about_runs.schema

    def read(
        wanted: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in _batches(runs):
            rows = None if words else _read_with_polars(batch)
            if rows is None:
                rows = pl.concat(_load(run, path, words) for run, path in batch.items())
            rows = rows.with_columns(
                REUSED_AS_TEXT, origin(pl.col("n").filter("is_fork_note").max().over("run"))
            )
            rows = rows.join(about_runs.lazy(), on="run", how="left", maintain_order="left")
            if limit is not None:
                rows = rows.head(limit)
                limit -= rows.select(pl.len()).collect().item()
            taken = rows if predicate is None else rows.filter(predicate)
            yield taken.select(wanted or list(schema)).collect()
            if limit == 0:
                return

    return register_io_source(read, schema=schema)


def _batches(runs: dict[str, Path]) -> Iterator[dict[str, Path]]:
    batch, size = {}, 0
    for run, path in runs.items():
        batch[run] = path
        size = size + path.stat().st_size
        if size >= BLOCK_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _load(run: str, path: Path, words: bool) -> pl.LazyFrame:
    return event_rows(load(path), words).lazy().with_columns(run=pl.lit(run))


def _checked_line_count(block: bytes) -> int:
    """polars has no limits of its own, and a long enough line would abort the process."""
    openers = block.translate(None, _ALL_BUT_OPENERS).split(b"\n")
    if len(block) > LINE_BYTES or max(map(len, openers)) > NESTING:
        for line, own in zip(block.split(b"\n"), openers, strict=True):
            if len(line) > LINE_BYTES or len(own) > NESTING:
                parse(line)
    return len(openers) - 1


def _parsed(batch: dict[str, Path]) -> pl.DataFrame:
    """A row for each line, with its `run` and its `n`. Small files are parsed together."""
    frames, waiting, counts = [], [], dict.fromkeys(batch, 0)
    for run, path in batch.items():
        for block in blocks(path):
            waiting.append(block if block.endswith(b"\n") else block + b"\n")
            counts[run] += _checked_line_count(waiting[-1])
            if len(block) >= BLOCK_BYTES:
                frames.append(pl.read_ndjson(b"".join(waiting), schema=_LINE))
                waiting = []
    frames.append(pl.read_ndjson(b"".join(waiting), schema=_LINE))
    runs = pl.DataFrame({"run": list(counts), "n": list(counts.values())}).filter(pl.col("n") > 0)
    places = runs.with_columns(pl.int_ranges(1, pl.col("n") + 1).alias("n")).explode("n")
    return pl.concat(frames).hstack(places)  # A blank line makes the heights differ, and so raises.


def _read_with_polars(batch: dict[str, Path]) -> pl.LazyFrame | None:
    """The batch's rows. None if any line might not be a valid event."""
    time = pl.col("at").str.to_datetime(
        "%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC", strict=False
    )
    try:
        lines = _parsed(batch).with_columns(time=time)
    except (pl.exceptions.PolarsError, FormatError, OSError):
        return None
    cost = pl.col("cost").struct
    payload = pl.col("payload").struct
    has_cost = pl.col("cost").is_not_null()
    counts = [pl.col("round"), *(cost[name] for name in (*TOKENS, *WRITES))]
    is_sound = pl.all_horizontal(
        pl.col("id", "round").is_not_null(),
        pl.col("actor").struct["department"].is_not_null(),
        pl.col("type").is_in(list(TYPES)).fill_null(False),
        pl.col("v").fill_null(1) == 1,
        pl.col("at").is_null() == pl.col("time").is_null(),
        ~has_cost | (cost["input_tokens"] + cost["output_tokens"]).is_not_null(),
        pl.min_horizontal(*counts, cost["usd"], cost["seconds"], 0) == 0,
        pl.max_horizontal(*counts, 0) <= COUNT,
    )
    if not lines.select(is_sound.all()).item():
        return None
    is_call = pl.col("type").str.starts_with("activity.") & (payload["seconds"] >= 0)
    return (
        lines.lazy()
        .with_columns(pl.col("actor").struct.field(*_ACTOR), cost.field(*COST), at="time")
        .with_columns(
            *first_cost_columns(pl.when(type="activity.completed").then(payload["reused"])),
            *(pl.when(has_cost).then(pl.col(k).fill_null(v)) for k, v in COST_DEFAULTS.items()),
            is_fork_note=(pl.col("type") == "note.recorded") & (payload["kind"] == "fork"),
            seconds=pl.when(has_cost).then("seconds").when(is_call).then(payload["seconds"]),
        )
    )
