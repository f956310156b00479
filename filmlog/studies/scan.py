"""Many logs as one lazy table."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from filmlog.loading import load
from filmlog.log.events import TYPES
from filmlog.projections.costs import origin
from filmlog.projections.rows import COST, ENVELOPE, INT, MARKS, TEXT, WORDS, Schema, facts
from filmlog.studies.files import Paths, find

_BATCH_BYTES = 32 << 20
_BATCH_FILES = 64  # They are open together, and macOS allows a process 256.
_WHO = ("department", "role", "model", "skill")
_REUSED = [name.removeprefix("reused_") for name in MARKS if name != "forks"]

_TIME = pl.col("at").str.to_datetime(
    "%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC", strict=False
)

# What polars is to read from each line. Declared, so a late first cost isn't missed.
_LINE: Schema = {
    **dict.fromkeys(("id", "at", "gate", "caused_by", "type", "target", "against"), TEXT),
    **{"v": INT, "round": INT, "actor": pl.Struct(dict.fromkeys(_WHO, TEXT))},
    "cost": pl.Struct(COST),
    "payload": pl.Struct({"kind": TEXT, "reused": pl.Struct({k: COST[k] for k in _REUSED})}),
}


def scan(paths: Paths, words: bool = False) -> pl.LazyFrame:
    """The columns of `events`, with `run` and `origin`, for a folder, a glob or a list of logs.

    `words` adds `summary` and `payload`, and checks every rule as `load` does; it is much slower.
    """
    runs = find(paths)
    marks = {name: kind for name, kind in MARKS.items() if name != "forks"}
    schema = {"run": TEXT, **ENVELOPE, **(WORDS if words else {}), **COST, **marks, "origin": TEXT}

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in _batches(runs):
            quick = None if words else _read_quickly(batch)
            rows = (
                quick
                if quick is not None
                else pl.concat(_load(*run, words) for run in batch.items())
            )
            rows = rows.with_columns(origin(pl.col("n").filter("forks").max().over("run")))
            if limit is not None:
                rows = rows.head(limit)
            taken = rows if predicate is None else rows.filter(predicate)
            yield taken.select(columns or list(schema)).collect()
            if limit is not None and not (limit := limit - rows.select(pl.len()).collect().item()):
                return

    return register_io_source(read, schema=schema)


def _batches(runs: dict[str, Path]) -> Iterator[dict[str, Path]]:
    batch, size = {}, 0
    for run, path in runs.items():
        batch[run], size = path, size + path.stat().st_size
        if size >= _BATCH_BYTES or len(batch) == _BATCH_FILES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _load(run: str, path: Path, words: bool) -> pl.LazyFrame:
    """The way that reads anything `load` does, and that names what is wrong with a bad file."""
    return facts(load(path), words).lazy().with_columns(run=pl.lit(run))


def _read_quickly(batch: dict[str, Path]) -> pl.LazyFrame | None:
    """None unless every line is plainly an event."""
    try:
        with ExitStack() as stack:  # Opened here, since polars would take a path for a glob.
            files = [stack.enter_context(path.open("rb")) for path in batch.values()]
            frames = pl.collect_all(pl.scan_ndjson(file, schema=dict(_LINE)) for file in files)
    except (pl.exceptions.PolarsError, OSError):
        return None
    lines = pl.concat(
        frame.with_columns(run=pl.lit(run), n=pl.int_range(1, frame.height + 1))
        for run, frame in zip(batch, frames, strict=True)
    ).with_columns(time=_TIME)
    cost, reused = pl.col("cost").struct, pl.col("payload").struct["reused"]
    amounts = [cost[name] for name in ("input_tokens", "output_tokens", "usd", "seconds")]
    sound = pl.all_horizontal(
        *(
            value.is_not_null()
            for value in (pl.col("id", "round"), pl.col("actor").struct["department"])
        ),
        pl.col("type").is_in(list(TYPES)).fill_null(False),
        pl.col("v").fill_null(1) == 1,
        pl.col("cost").is_null() | (amounts[0] + amounts[1]).is_not_null(),
        *(amount.fill_null(0) >= 0 for amount in amounts),
        pl.col("at").is_null() == pl.col("time").is_null(),
    )
    if not lines.select(sound.all()).item():
        return None
    paid, repeated = pl.col("cost").is_not_null(), pl.col("type") == "activity.completed"
    return (
        lines.lazy()
        .with_columns(
            pl.col("time").alias("at"),
            pl.col("actor").struct.field(*_WHO),
            cost.field(*COST),
            *(pl.when(repeated).then(reused.struct[k]).alias(f"reused_{k}") for k in _REUSED),
            forks=(pl.col("type") == "note.recorded")
            & (pl.col("payload").struct["kind"] == "fork"),
        )
        .with_columns(
            pl.when(paid).then(pl.col("cached_tokens").fill_null(0)),
            pl.when(paid).then(pl.col("scripted").fill_null(False)),
            pl.when(pl.col("reused_input_tokens").is_not_null()).then(
                pl.col("reused_cached_tokens").fill_null(0)
            ),
        )
    )
