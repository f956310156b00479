"""The ledger: what calls cost, grouped by any columns."""

from collections.abc import Mapping, Sequence
from functools import cache

import polars as pl

from filmlog.errors import FilmlogError, unknown
from filmlog.log import Log
from filmlog.prices import listed, price
from filmlog.projections.event_table import REUSED, WORDS, event_rows, types_of
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.spend import NOTHING, CostRow, Spend

Source = Log | pl.LazyFrame | pl.DataFrame
PriceAs = str | Mapping[str, str]

TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
WAS_PAID = pl.col("input_tokens").is_not_null()
WAS_REUSED = pl.col("reused_input_tokens").is_not_null()
# The fields of a reused reply's first cost: the column for each, and its type in a payload.
_FIRST_COST_COLUMNS = {name.removeprefix("reused_"): name for name in REUSED}
FIRST_COST = pl.Struct({field: REUSED[name][0] for field, name in _FIRST_COST_COLUMNS.items()})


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
    names = [by] if isinstance(by, str) else by or []
    keys = list(dict.fromkeys(names))  # Without repeats.
    rows = call_rows(log, keys)
    if price_as is not None:
        rows = repriced(at_first_cost(rows), price_as)
    if not keys:
        return _sums(rows, [range(rows.height)])
    groups = rows.select(keys).with_row_index("_row").group_by(keys, maintain_order=True).all()
    sums = _sums(rows, groups.drop_in_place("_row").to_list())
    # A column that is both a key and a sum keeps its name as the key.
    return groups.hstack(sums.rename({key: f"total_{key}" for key in keys if key in sums}))


def _sums(rows: pl.DataFrame, groups: Sequence[Sequence[int]]) -> pl.DataFrame:
    """The ledger's figures for each group of row numbers."""
    paid = spends(rows)
    saved = spends(rows.select(**_FIRST_COST_COLUMNS, seconds=None))
    return table(
        (Spend.total(paid[i] for i in group) for group in groups),
        calls=(INT, lambda spend: spend.calls),
        input_tokens=(INT, lambda spend: spend.input_tokens),
        output_tokens=(INT, lambda spend: spend.output_tokens),
        cached_tokens=(INT, lambda spend: spend.cached_tokens),
        usd=(FLOAT, lambda spend: spend.usd),
        seconds=(FLOAT, lambda spend: spend.seconds),
        unpriced=(INT, lambda spend: spend.unpriced),
        scripted_calls=(INT, lambda spend: spend.scripted_calls),
    ).hstack(
        table(
            (Spend.total(saved[i] for i in group) for group in groups),
            reused_calls=(INT, lambda spend: spend.calls),
            reused_usd=(FLOAT, lambda spend: spend.usd_or_zero),
            reused_unpriced=(INT, lambda spend: spend.unpriced),
        )
    )


def spends(rows: pl.DataFrame) -> list[Spend]:
    """The cost in each row. A row that has none gives an empty spend."""
    costs = map(CostRow._make, rows.select(CostRow._fields).iter_rows())
    return [NOTHING if cost.input_tokens is None else Spend.of(cost) for cost in costs]


def call_rows(source: Source, keys: Sequence[str] = ()) -> pl.DataFrame:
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
    return rows.collect()


def _with_reuse_and_forks(rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """Add the columns of reuse and `is_fork_note` to a table of `events`, from its payloads."""
    names = rows.collect_schema().names()
    if missing := [name for name in ("type", *CostRow._fields) if name not in names]:
        raise FilmlogError(f"These events lack {', '.join(missing)}. Keep all their columns.")
    if "reused_usd" in names:
        return rows
    has_every_row = rows.select(pl.len() == pl.col("n").max().fill_null(0))
    if "origin" in keys and not ("payload" in names and has_every_row.collect().item()):
        raise FilmlogError(
            "`origin` needs every event of the log. Give the log, or all its events."
        )
    payload = pl.col("payload") if "payload" in names else pl.lit(None, TEXT)
    is_reply = pl.col("type") == "activity.completed"
    is_note = pl.col("type") == "note.recorded"
    first = pl.when(is_reply).then(payload.str.json_path_match("$.reused"))
    return rows.with_columns(
        *first_cost_columns(first.str.json_decode(FIRST_COST)),
        is_fork_note=is_note & (payload.str.json_path_match("$.kind") == "fork"),
    )


def first_cost_columns(first: pl.Expr) -> list[pl.Expr]:
    """The columns of reuse, from a struct of the first cost. Keys left out get their defaults."""
    defaults = {"cached_tokens": 0, "scripted": False}
    fields = {field.name: first.struct[field.name] for field in FIRST_COST.fields}
    fields |= {name: fields[name].fill_null(default) for name, default in defaults.items()}
    is_reuse = fields["input_tokens"].is_not_null()
    return [pl.when(is_reuse).then(it).alias(f"reused_{name}") for name, it in fields.items()]


def origin(last_fork: pl.Expr) -> pl.Expr:
    """The column `origin`, given the number of the event that notes the log's last fork."""
    inherited = pl.col("n") < last_fork
    return pl.when(inherited).then(pl.lit("inherited")).otherwise(pl.lit("new")).alias("origin")


def at_first_cost(rows: pl.DataFrame) -> pl.DataFrame:
    """Count each reused reply as if it had been paid for. That is what the work itself costs."""
    costs = [
        pl.when(WAS_PAID).then(field).otherwise(name) for field, name in _FIRST_COST_COLUMNS.items()
    ]
    no_reuse = [pl.lit(None, type).alias(name) for name, type in types_of(REUSED).items()]
    return rows.with_columns(*costs, *no_reuse)


def repriced(rows: pl.DataFrame, price_as: PriceAs) -> pl.DataFrame:
    """Price the tokens as other models. Each call is priced alone, as long prompts cost extra."""
    roles = rows["role"].unique(maintain_order=True).to_list()
    if isinstance(price_as, Mapping):
        for role in price_as:
            if role not in (*roles, "maker", "critic", "director", "recorder"):
                raise unknown("role", role, roles)
        models = dict(price_as)
    else:
        listed(price_as)  # Raises if the price list doesn't have it.
        models = dict.fromkeys(roles, price_as)
    entries = {role: listed(model) for role, model in models.items()}
    price_of = cache(price)
    usd, priced_as = [], []
    calls = rows.select("role", "usd", "priced_as", *TOKENS)
    for role, old_usd, old_entry, *tokens in calls.rows():
        # A picture keeps its own price, and so does a call that reported no tokens.
        changes = role in models and role != "renderer" and any(tokens)
        usd.append(price_of(models[role], *tokens).usd if changes else old_usd)
        priced_as.append(entries[role] if changes else old_entry)
    return rows.with_columns(
        usd=pl.Series(usd, dtype=FLOAT), priced_as=pl.Series(priced_as, dtype=TEXT)
    )
