"""The ledger: what calls cost, grouped by any columns."""

from collections.abc import Mapping, Sequence
from functools import cache

import polars as pl

from filmlog.errors import FilmlogError, unknown
from filmlog.log import Log
from filmlog.prices import listed, price
from filmlog.projections.event_table import REUSED, WORDS, facts, types_of
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.spend import CostRow, Spend

Source = Log | pl.LazyFrame | pl.DataFrame
PriceAs = str | Mapping[str, str]

TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
WAS_PAID = pl.col("input_tokens").is_not_null()
WAS_REUSED = pl.col("reused_input_tokens").is_not_null()
# The fields of a first cost, as a payload holds them under `reused`.
FIRST_COST = pl.Struct({k.removeprefix("reused_"): type for k, type in types_of(REUSED).items()})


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
            `{"critic": "openai:gpt-4o-mini"}`. Reused replies are then priced too.

    >>> fl.ledger(fl.example(), by="department").filter(department="sound")["calls"].item()
    6
    """
    keys = list(dict.fromkeys([by] if isinstance(by, str) else by or ()))
    rows = call_rows(log, keys)
    if price_as is not None:
        rows = repriced(at_first_cost(rows), price_as)
    groups, spends = grouped(rows, keys)
    sums = table(
        spends,
        calls=(INT, lambda spend: spend.calls),
        input_tokens=(INT, lambda spend: spend.input_tokens),
        output_tokens=(INT, lambda spend: spend.output_tokens),
        cached_tokens=(INT, lambda spend: spend.cached_tokens),
        usd=(FLOAT, lambda spend: spend.usd),
        seconds=(FLOAT, lambda spend: spend.seconds),
        unpriced=(INT, lambda spend: spend.unpriced),
        scripted_calls=(INT, lambda spend: spend.scripted_calls),
        reused_calls=(INT, lambda spend: spend.reused_calls),
        reused_usd=(FLOAT, lambda spend: spend.reused_usd),
        reused_unpriced=(INT, lambda spend: spend.reused_unpriced),
    )
    if not keys:
        return sums
    # A column that is both a key and a sum keeps its name as the key.
    return groups.hstack(sums.rename({key: f"total_{key}" for key in keys if key in sums}))


def grouped(rows: pl.DataFrame, keys: list[str]) -> tuple[pl.DataFrame, list[Spend]]:
    """The distinct values of the keys, and the spend of each. With no keys, there is one spend."""
    paid = rows.select(*TOKENS, "usd", "scripted", "seconds").iter_rows()
    saved = rows.select(list(REUSED)).iter_rows()
    each = [
        _spend(CostRow(*cost), CostRow(*first)) for cost, first in zip(paid, saved, strict=True)
    ]
    if not keys:
        return pl.DataFrame(), [Spend.total(each)]
    groups = rows.select(keys).with_row_index(" row").group_by(keys, maintain_order=True).all()
    return groups.drop(" row"), [
        Spend.total(each[i] for i in it) for it in groups[" row"].to_list()
    ]


def _spend(cost: CostRow, first: CostRow) -> Spend:
    if first.input_tokens is None:
        return Spend.paid(cost)
    saved = Spend.saved(first)
    return saved if cost.input_tokens is None else saved.plus(Spend.paid(cost))


def call_rows(source: Source, keys: Sequence[str] = ()) -> pl.DataFrame:
    """The events that have a cost or reuse a reply, with the columns in `keys` among others."""
    if isinstance(source, pl.LazyFrame | pl.DataFrame):
        rows = _with_marks(source.lazy(), keys)
    else:
        rows = facts(source, words=not WORDS.keys().isdisjoint(keys)).lazy()
    names = rows.collect_schema().names()
    if "origin" in keys and "origin" not in names:
        rows, names = (
            rows.with_columns(origin(pl.col("n").filter("forks").max())),
            [*names, "origin"],
        )
    for key in keys:
        if key in WORDS and key not in names:
            raise FilmlogError(f"This scan has no {key}. Make it with fl.scan(paths, words=True).")
        if key not in names:
            raise unknown("column", key, dict.fromkeys([*names, *WORDS, "origin"]))
    rows = rows.filter(WAS_PAID | WAS_REUSED)
    if "run" in names:
        same = ["id", "at", *TOKENS, "usd"]
        if "origin" in keys and "run" not in keys:
            # An event is new in the run that made it, whichever run is read first.
            rows = rows.with_columns(pl.col("origin").max().over(same))
        rows = rows.unique(list(dict.fromkeys([*same, *keys])), keep="first", maintain_order=True)
    return rows.collect()


def _with_marks(rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """A table such as `events` gives, with the reuse and the forks that its payloads tell of."""
    names = rows.collect_schema().names()
    if "reused_usd" in names:
        return rows
    if "origin" in keys and not (
        "payload" in names
        and rows.select(pl.len() == pl.col("n").max().fill_null(0)).collect().item()
    ):
        raise FilmlogError(
            "`origin` needs every event of the log. Give the log, or all its events."
        )
    payload = pl.col("payload") if "payload" in names else pl.lit(None, TEXT)
    is_reply, is_note = pl.col("type") == "activity.completed", pl.col("type") == "note.recorded"
    first = pl.when(is_reply).then(payload.str.json_path_match("$.reused"))
    return rows.with_columns(
        *first_cost_columns(first.str.json_decode(FIRST_COST)),
        forks=is_note & (payload.str.json_path_match("$.kind") == "fork"),
    )


def first_cost_columns(first: pl.Expr) -> list[pl.Expr]:
    """The columns of reuse, from a struct of the first cost. Keys left out get their defaults."""
    defaults = {"cached_tokens": 0, "scripted": False}
    fields = {field.name: first.struct[field.name] for field in FIRST_COST.fields}
    fields |= {name: fields[name].fill_null(default) for name, default in defaults.items()}
    is_reuse = fields["input_tokens"].is_not_null()
    return [pl.when(is_reuse).then(it).alias(f"reused_{name}") for name, it in fields.items()]


def origin(last_fork: pl.Expr) -> pl.Expr:
    inherited = pl.col("n") < last_fork
    return pl.when(inherited).then(pl.lit("inherited")).otherwise(pl.lit("new")).alias("origin")


def at_first_cost(rows: pl.DataFrame) -> pl.DataFrame:
    """Count each reused reply as if it had been paid for. That is what the work itself costs."""
    names = [name.removeprefix("reused_") for name in REUSED]
    return rows.with_columns(
        *(pl.when(WAS_PAID).then(name).otherwise(f"reused_{name}").alias(name) for name in names),
        *(pl.lit(None, type).alias(name) for name, type in types_of(REUSED).items()),
    )


def repriced(rows: pl.DataFrame, price_as: PriceAs) -> pl.DataFrame:
    """Price the tokens as other models, call by call, since a long prompt may cost more a token."""
    roles = rows["role"].unique(maintain_order=True).to_list()
    if isinstance(price_as, Mapping):
        for role in price_as.keys() - {*roles, "maker", "critic", "director", "recorder"}:
            raise unknown("role", role, roles)
        models = dict(price_as)
    else:
        listed(price_as)
        models = dict.fromkeys(roles, price_as)
    entries = {role: listed(model) for role, model in models.items()}
    price_of, usd, priced_as = cache(price), [], []
    for role, old_usd, old_entry, *tokens in rows.select(
        "role", "usd", "priced_as", *TOKENS
    ).rows():
        # A picture keeps its own price, and so does a call that reported no tokens.
        changes = role in models and role != "renderer" and any(tokens)
        usd.append(price_of(models[role], *tokens).usd if changes else old_usd)
        priced_as.append(entries[role] if changes else old_entry)
    return rows.with_columns(
        usd=pl.Series(usd, dtype=FLOAT), priced_as=pl.Series(priced_as, dtype=TEXT)
    )
