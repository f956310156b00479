"""The ledger: what calls cost, grouped by any columns."""

from collections.abc import Sequence

import polars as pl

from filmlog.errors import FilmlogError, unknown
from filmlog.log import Log
from filmlog.projections.event_table import (
    COST,
    FIRST_COST_COLUMNS,
    REUSED,
    WAS_REUSED,
    WORDS,
    event_rows,
    types_of,
)
from filmlog.projections.frames import FLOAT, INT, TEXT
from filmlog.projections.repricing import (
    TOKENS as TOKENS,
    WRITES,
    PriceAs as PriceAs,
    entries_by_role,
    price_on,
)

Source = Log | pl.LazyFrame | pl.DataFrame

WAS_PAID = pl.col("input_tokens").is_not_null()
# The type of a reused reply's first cost, as a payload holds it.
FIRST_COST = pl.Struct({field: REUSED[name][0] for field, name in FIRST_COST_COLUMNS.items()})
COST_DEFAULTS = {"cached_tokens": 0, "scripted": False, **dict.fromkeys(WRITES, 0)}
_NEEDED = ("type", *TOKENS, "usd", "scripted", "seconds")


def _sum_of_known(column: str, is_known: pl.Expr) -> pl.Expr:
    return pl.when(is_known).then(pl.col(column).sum().round(10))


_CALLS, _PRICED = pl.col("input_tokens").count(), pl.col("usd").count()
_REUSED, _REUSED_PRICED = pl.col("reused_input_tokens").count(), pl.col("reused_usd").count()
# These are the sums of a `Spend`, for a whole column at once.
_SUMS = {
    "calls": _CALLS.cast(INT),
    **{name: pl.col(name).sum() for name in TOKENS},
    "usd": _sum_of_known("usd", _PRICED > 0),
    "seconds": _sum_of_known("_seconds", (pl.col("_seconds").count() > 0) | (_CALLS == 0)),
    "unpriced": (_CALLS - _PRICED).cast(INT),
    "scripted_calls": pl.col("scripted").sum().cast(INT),
    "reused_calls": _REUSED.cast(INT),
    "reused_usd": _sum_of_known("reused_usd", (_REUSED_PRICED > 0) | (_REUSED == 0)),
    "reused_unpriced": (_REUSED - _REUSED_PRICED).cast(INT),
}


def ledger(
    log: Source, by: str | Sequence[str] | None = None, price_as: PriceAs | None = None
) -> pl.DataFrame:
    """Add up calls, tokens, time and dollars. `usd` is null if no call in a row has a price.

    Args:
        log: A log, its `events`, or a `scan` of many. An event that several runs share counts
            once, unless `by` holds `run`.
        by: The columns to group by: any of `events`, a sweep's settings, `run`, or `origin`,
            which is `inherited` before the log's last fork and `new` after it.
        price_as: A listed model to price the same tokens as, or one for each role, as
            `{"critic": "openai:gpt-4o-mini"}`; or `"free"`. It changes only `usd` and `reused_usd`.

    >>> fl.ledger(fl.example(), by="department").filter(department="sound")["calls"].item()
    6
    """
    names = [by] if isinstance(by, str) else by or []
    keys = list(dict.fromkeys(names))  # Without repeats.
    rows = call_rows(log, keys)
    if price_as is not None:
        rows = _repriced(rows, price_as)
    rows = rows.with_columns(_seconds=pl.when(WAS_PAID).then("seconds"))
    if not keys:
        return rows.select(**_SUMS).collect()
    # A column that is both a key and a sum keeps its name as the key.
    sums = {f"total_{name}" if name in keys else name: total for name, total in _SUMS.items()}
    by_key = {f"_{i}": key for i, key in enumerate(keys)}  # So that a key can be summed as well.
    return rows.group_by(**by_key, maintain_order=True).agg(**sums).collect().rename(by_key)


def call_rows(source: Source, keys: Sequence[str] = ()) -> pl.LazyFrame:
    """The rows of the events that have a cost or reuse a reply. They have a column for each key."""
    if isinstance(source, pl.LazyFrame | pl.DataFrame):
        rows = _with_reuse_and_forks(source.lazy(), keys)
    else:
        rows = event_rows(source, words=not WORDS.keys().isdisjoint(keys)).lazy()
    names = rows.collect_schema().names()
    if "origin" in keys and "origin" not in names:
        rows = rows.with_columns(origin(pl.col("n").filter("is_fork_note").max()))
        names.append("origin")
    for key in keys:
        if key in WORDS and key not in names:
            raise FilmlogError(f"This scan has no {key}. Make it with fl.scan(paths, words=True).")
        if key not in names:
            raise unknown("column", key, dict.fromkeys([*names, *WORDS, "origin"]))
    rows = rows.filter(WAS_PAID | WAS_REUSED)
    if "run" in names:  # This is a scan, in which forks repeat their parents' events.
        same = ["id", "at", *TOKENS, "usd"]
        if "origin" in keys and "run" not in keys:
            # A shared event is "new" if any run made it. `max` works since "new" > "inherited".
            rows = rows.with_columns(pl.col("origin").max().over(same))
        rows = rows.unique(list(dict.fromkeys([*same, *keys])), keep="first", maintain_order=True)
    return rows


def _with_reuse_and_forks(rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """Add the columns of reuse and `is_fork_note` to a table of `events`."""
    names = _names(rows, *_NEEDED)
    if "reused_usd" in names:
        return rows
    has_every_row = rows.select(pl.len() == pl.col("n").max().fill_null(0))
    if "origin" in keys and not ("payload" in names and has_every_row.collect().item()):
        raise FilmlogError(
            "`origin` needs every event of the log. Give the log, or all its events."
        )
    payload = pl.col("payload") if "payload" in names else pl.lit(None, TEXT)
    first = pl.when(type="activity.completed").then(payload.str.json_path_match("$.reused"))
    if "payload" not in names:
        _names(rows, "reused")
    is_note = pl.col("type") == "note.recorded"
    text = pl.col("reused").cast(TEXT) if "reused" in names else first
    return rows.with_columns(
        *first_cost_columns(text.str.json_decode(FIRST_COST)),
        is_fork_note=is_note & (payload.str.json_path_match("$.kind") == "fork"),
    )


def _names(rows: pl.LazyFrame, *needed: str) -> list[str]:
    """The table's columns. Raises an error unless it has those that are needed."""
    names = rows.collect_schema().names()
    if missing := [name for name in needed if name not in names]:
        raise FilmlogError(f"These events lack {', '.join(missing)}. Keep all their columns.")
    return names


def first_cost_columns(first: pl.Expr) -> list[pl.Expr]:
    """The columns of reuse, from a struct of the first cost. Keys left out get their defaults."""
    fields = {field.name: first.struct[field.name] for field in FIRST_COST.fields}
    fields |= {name: fields[name].fill_null(default) for name, default in COST_DEFAULTS.items()}
    is_reuse = fields["input_tokens"].is_not_null()
    return [pl.when(is_reuse).then(value).alias(f"reused_{name}") for name, value in fields.items()]


def origin(last_fork: pl.Expr) -> pl.Expr:
    """The column `origin`, given the number of the event that notes the log's last fork."""
    inherited = pl.col("n") < last_fork
    return pl.when(inherited).then(pl.lit("inherited")).otherwise(pl.lit("new")).alias("origin")


def at_first_cost(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Count each reused reply as if it had been paid for. That is what the work itself costs."""
    _names(rows, "priced_as")
    # A table that an earlier filmlog saved has no cache writes, as its logs recorded none.
    types, names = types_of(COST | REUSED), rows.collect_schema().names()
    rows = rows.with_columns(
        pl.lit(None, type).alias(name) for name, type in types.items() if name not in names
    )
    costs = [
        pl.when(WAS_PAID).then(field).otherwise(name) for field, name in FIRST_COST_COLUMNS.items()
    ]
    no_reuse = [pl.lit(None, type).alias(name) for name, type in types_of(REUSED).items()]
    return rows.with_columns(*costs, *no_reuse)


def _repriced(calls: pl.LazyFrame, price_as: PriceAs) -> pl.LazyFrame:
    """Price the tokens as other models. Each call is priced alone, as long prompts cost extra."""
    _names(calls, "role", "at")
    rows = calls.collect()
    entries = entries_by_role(price_as, rows["role"])
    costs = at_first_cost(rows.lazy()).select("role", "at", *FIRST_COST_COLUMNS).collect()
    prices = [price_on(entries.get(row["role"]), row, row["at"]) for row in costs.to_dicts()]
    usd = pl.Series([price.usd for price in prices], dtype=FLOAT)
    entry = pl.Series([price.priced_as for price in prices], dtype=TEXT)
    return rows.lazy().with_columns(
        usd=pl.when(WAS_PAID).then(usd),
        priced_as=pl.when(WAS_PAID).then(entry),
        reused_usd=pl.when(WAS_REUSED).then(usd),
    )
