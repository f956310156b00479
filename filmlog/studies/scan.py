"""Many logs as one lazy table.

Files are read in batches by polars, which is several times faster than `load`. If anything in a
batch is unusual, that batch is read by `load` instead, which either copes or says what is wrong.
"""

import mmap
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from filmlog.loading import load
from filmlog.log.events import TYPES
from filmlog.log.limits import COUNT, LINE_BYTES, NESTING
from filmlog.log.parsing import FormatError, parse
from filmlog.projections.event_table import COST, ENVELOPE, REUSED, WORDS, event_rows, types_of
from filmlog.projections.frames import FLOAT, INT, TEXT, DataType
from filmlog.projections.ledger import FIRST_COST, TOKENS, first_cost_columns, origin
from filmlog.studies.files import Paths, find
from filmlog.studies.runs import Swept, settings_table, swept_in

_BATCH_BYTES = 32 << 20
_BATCH_FILES = 64  # They are open together, and macOS allows a process 256.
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
    schema = {"run": TEXT, "n": INT, **types_of(columns), "origin": TEXT}
    sweeps = [_swept(path) for path in runs.values()]
    settings = [{**it.settings, "repeat": it.repeat} if it else {} for it in sweeps]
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
            rows = rows.with_columns(origin(pl.col("n").filter("is_fork_note").max().over("run")))
            rows = rows.join(about_runs.lazy(), on="run", how="left", maintain_order="left")
            if limit is not None:
                rows = rows.head(limit)
                limit -= rows.select(pl.len()).collect().item()
            taken = rows if predicate is None else rows.filter(predicate)
            yield taken.select(wanted or list(schema)).collect()
            if limit == 0:
                return

    return register_io_source(read, schema=schema)


def _swept(path: Path) -> Swept | None:
    """The last sweep note after a file's last fork, found without parsing the other lines."""
    with (
        suppress(OSError, ValueError, FormatError),  # The query will say what is wrong.
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if (found := data.rfind(b'"sweep":')) > data.rfind(b'"parent_head":'):
            data.seek(data.rfind(b"\n", 0, found) + 1)
            return swept_in(parse(data.read(LINE_BYTES).partition(b"\n")[0]))
    return None


def _batches(runs: dict[str, Path]) -> Iterator[dict[str, Path]]:
    batch, size = {}, 0
    for run, path in runs.items():
        batch[run] = path
        size = size + path.stat().st_size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _load(run: str, path: Path, words: bool) -> pl.LazyFrame:
    return event_rows(load(path), words).lazy().with_columns(run=pl.lit(run))


def _is_within_limits(path: Path) -> bool:
    """polars has no limits of its own, and a long enough line would abort the process."""
    with path.open("rb") as file:
        while line := file.readline(LINE_BYTES + 1):
            may_be_deep = len(line) > 2 * NESTING and line.count(b"{") + line.count(b"[") > NESTING
            if may_be_deep or len(line) > LINE_BYTES:
                try:
                    parse(line)
                except FormatError:
                    return False
    return True


def _read_with_polars(batch: dict[str, Path]) -> pl.LazyFrame | None:
    """The batch's rows. None if any line might not be a valid event."""
    try:
        if not all(map(_is_within_limits, batch.values())):
            return None
        with ExitStack() as stack:  # Opened here, since polars would take a path for a glob.
            files = [stack.enter_context(path.open("rb")) for path in batch.values()]
            frames = pl.collect_all(pl.scan_ndjson(file, schema=_LINE) for file in files)
    except (pl.exceptions.PolarsError, OSError):
        return None
    time = pl.col("at").str.to_datetime(
        "%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC", strict=False
    )
    lines = pl.concat(
        frame.with_columns(run=pl.lit(run), n=pl.int_range(1, frame.height + 1))
        for run, frame in zip(batch, frames, strict=True)
    ).with_columns(time=time)
    cost = pl.col("cost").struct
    payload = pl.col("payload").struct
    has_cost = pl.col("cost").is_not_null()
    counts = [pl.col("round"), *(cost[name] for name in TOKENS)]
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
            is_fork_note=(pl.col("type") == "note.recorded") & (payload["kind"] == "fork"),
            cached_tokens=pl.when(has_cost).then(pl.col("cached_tokens").fill_null(0)),
            scripted=pl.when(has_cost).then(pl.col("scripted").fill_null(False)),
            seconds=pl.when(has_cost).then("seconds").when(is_call).then(payload["seconds"]),
        )
    )
