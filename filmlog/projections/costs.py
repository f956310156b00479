"""The ledger: sums over the events that have a cost."""

from collections.abc import Sequence

import polars as pl

from filmlog.errors import FilmlogError, unknown
from filmlog.log import Log
from filmlog.prices import listed, price
from filmlog.projections.rows import FLOAT, INT, MARKS, WORDS, facts

TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
PAID = pl.col("input_tokens").is_not_null()
REUSED = pl.col("reused_input_tokens").is_not_null()


def priced_sum(usd: pl.Expr) -> pl.Expr:
    """The sum of the prices that are known: null, never 0, if none is."""
    # Rounded, because the last bits of a float sum depend on how the rows were chunked.
    return pl.when(usd.count() > 0).then(usd.sum().round(10))


def _known_sum(name: str, counted: pl.Expr) -> pl.Expr:
    """Nil if there is nothing to count; null if there is, and none of it is known."""
    return pl.when(counted.any()).then(priced_sum(pl.col(name))).otherwise(0.0)


_MEASURES = {
    "calls": PAID.cast(INT).sum(),
    **{name: pl.col(name).sum() for name in TOKENS},
    "usd": priced_sum(pl.col("usd")),
    "seconds": _known_sum("seconds", PAID),
    "unpriced": (PAID & pl.col("usd").is_null()).cast(INT).sum(),
    "scripted_calls": pl.col("scripted").cast(INT).sum(),
    "reused_calls": REUSED.cast(INT).sum(),
    "reused_usd": _known_sum("reused_usd", REUSED),
    "reused_unpriced": (REUSED & pl.col("reused_usd").is_null()).cast(INT).sum(),
}


def origin(last_fork: pl.Expr) -> pl.Expr:
    inherited = pl.col("n") < last_fork
    return pl.when(inherited).then(pl.lit("inherited")).otherwise(pl.lit("new")).alias("origin")


def ledger(
    log: Log | pl.LazyFrame | pl.DataFrame,
    by: str | Sequence[str] | None = None,
    price_as: str | None = None,
) -> pl.DataFrame:
    """Calls, tokens, time and dollars: in all, or by any columns of `events`, or by `origin`.

    `price_as` prices the same tokens as another model, reused replies included. Given a `scan`, it
    counts once an event that runs share, unless `by` holds `run`.
    """
    keys = list(dict.fromkeys([by] if isinstance(by, str) else by or ()))
    rows = log.lazy() if isinstance(log, pl.LazyFrame | pl.DataFrame) else _rows_of(log, keys)
    names = rows.collect_schema().names()
    rows = rows.with_columns(pl.lit(None, MARKS[k]).alias(k) for k in MARKS if k not in names)
    for key in keys:
        if key in WORDS and key not in names:
            raise FilmlogError(f"This scan has no {key}. Make it with fl.scan(paths, words=True).")
        if key not in names:
            raise unknown("column", key, dict.fromkeys([*names, *WORDS, "origin"]))
    rows = rows.filter(PAID | REUSED)
    if "run" in names and "run" not in keys:
        same = ["id", "at", *TOKENS, "usd"]
        if "origin" in keys:  # An event is new in the run that made it, whichever is read first.
            rows = rows.with_columns(pl.col("origin").max().over(same))
        rows = rows.unique(same, keep="first", maintain_order=True)
    if price_as is not None:
        rows = _repriced(at_first_cost(rows), price_as)
    sums = [measure.alias(name + " ") for name, measure in _MEASURES.items()]
    totals = rows.group_by(keys, maintain_order=True).agg(sums) if keys else rows.select(sums)
    # A column that is both a key and a measure stands as the key; its sum is `total_…`.
    return totals.collect().rename({k + " ": f"total_{k}" if k in keys else k for k in _MEASURES})


def _rows_of(log: Log, keys: list[str]) -> pl.LazyFrame:
    rows = facts(log, words=not WORDS.keys().isdisjoint(keys))
    if "origin" in keys:
        rows = rows.with_columns(origin(pl.col("n").filter("forks").max()))
    return rows.lazy()


def at_first_cost(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Count each reused reply as if it had been paid for: what the work costs, not this run."""
    names = (*TOKENS, "usd", "scripted")
    return rows.with_columns(
        *(pl.when(PAID).then(name).otherwise(f"reused_{name}").alias(name) for name in names),
        *(pl.lit(None, MARKS[f"reused_{name}"]).alias(f"reused_{name}") for name in names),
    )


def _repriced(rows: pl.LazyFrame, model: str) -> pl.LazyFrame:
    """Each call is priced by itself, since prices have tiers. A picture keeps its own price."""
    entry, frame = listed(model), rows.collect()
    sizes = frame.select(TOKENS).rows()
    prices = {size: price(model, *size).usd for size in set(sizes)}
    usd = pl.Series([prices[size] for size in sizes], dtype=FLOAT)
    wordy = (pl.col("role") != "renderer") & (pl.col("input_tokens") + pl.col("output_tokens") > 0)
    return frame.with_columns(
        usd=pl.when(wordy).then(usd).otherwise("usd"),
        priced_as=pl.when(wordy).then(pl.lit(entry)).otherwise("priced_as"),
    ).lazy()
