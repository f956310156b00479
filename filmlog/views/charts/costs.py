"""Charts of what things cost. Where no call has a price, they show tokens."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from filmlog.log import Log, snapshot
from filmlog.projections import costs, flag_costs
from filmlog.projections.calls import critics as critics_table
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.ledger import (
    TOKENS,
    PriceAs,
    Source,
    at_first_cost,
    call_rows,
    ledger as ledger_table,
)
from filmlog.projections.summary import summary
from filmlog.projections.totals import cost_over_time, whole_cost
from filmlog.views.charts import base
from filmlog.views.charts.base import DOLLARS, QUIET, USD, WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, ORANGE
from filmlog.views.run_status import kind_of
from filmlog.words import clip, count, money, spend

_NO_CALLS = "No call has recorded a cost."


def _bars(rows: pl.DataFrame, value: str, colour: alt.Color | None, *shown: str) -> alt.LayerChart:
    """A bar for each row, named by its `label`, with `said` at its end."""
    chart = plot(rows.with_columns(pl.col(value).fill_null(0))).encode(
        base.money_axis(value, "usd" in value),
        alt.Y("label:N", sort=None, title=None),
        tooltip=tips("label", "said", *shown),
    )
    bars = chart.mark_bar(cornerRadiusEnd=3, color=BLUE)
    said = chart.mark_text(align="left", dx=5, color=QUIET).encode(text="said:N")
    layers = alt.LayerChart(layer=[bars.encode(colour) if colour else bars, said])
    return layers.properties(width=WIDTH, height=alt.Step(22))


def _stacked(
    rows: pl.DataFrame, key: str, parts: dict[str, str], unit: str, *shown: str
) -> alt.LayerChart:
    """Two sums in one bar for each row, with `said` at its end."""
    rows = rows.with_columns(total=pl.sum_horizontal(*parts))
    long = rows.select(key, *shown, *parts).unpivot(index=[key, *shown], value_name=unit)
    long = long.with_columns(
        part=pl.col("variable").replace_strict(parts, return_dtype=TEXT),
        order=pl.int_range(pl.len()),
    )
    y = alt.Y(f"{key}:N", title=None, sort=[base.safe_text(str(name)) for name in rows[key]])
    colours = base.series("part", dict(zip(parts.values(), (BLUE, ORANGE), strict=True)))
    x = base.money_axis(unit, unit == "usd")
    tooltip = tips(key, "part", unit, *shown)
    bars = plot(long).mark_bar().encode(x, y, colours, order="order:Q", tooltip=tooltip)
    said = plot(rows).mark_text(align="left", dx=5, color=QUIET)
    said = said.encode(y, x="total:Q", text="said:N")
    return alt.LayerChart(layer=[bars, said]).properties(width=WIDTH - 120, height=alt.Step(30))


def _spends(rows: pl.DataFrame, usd: str = "usd") -> pl.Series:
    return pl.Series([spend(*row) for row in rows.select(usd, "unpriced").rows()], dtype=TEXT)


def ledger(
    log: Source,
    by: str | Sequence[str] | None = ("department", "role"),
    price_as: PriceAs | None = None,
) -> Chart:
    """The bars of `fl.ledger`, which takes the same `log`, `by` and `price_as`.

    >>> fl.charts.ledger(fl.example(), by="gate").title.text
    'Spend by gate'
    """
    keys = [by] if isinstance(by, str) else list(by or ())
    names = [pl.col(key).cast(TEXT).fill_null("none") for key in keys] or [pl.lit("all")]
    rows = ledger_table(log, keys, price_as).with_columns(
        label=pl.concat_str(names, separator=" · "),
        tokens=pl.col("input_tokens") + pl.col("output_tokens"),
    )
    value = "usd" if rows["usd"].sum() else "tokens"
    shown, left_out = base.first_rows(rows.sort(value, descending=True, nulls_last=True), 30, "row")
    colour = base.by_department(shown["department"]) if "department" in keys else None
    bars = _bars(shown.with_columns(said=_spends(shown)), value, colour, "calls", *TOKENS)
    grouped = f"by {' and '.join(keys)}" if keys else "in all"
    title = f"{'Spend' if value == 'usd' else 'Tokens'} {grouped}"
    notes = base.priced_as(price_as) + base.own_caveats(log) + base.caveats(rows) + left_out
    if reused := int(rows["reused_calls"].sum()):
        notes.append(f"This is what was paid: it leaves out {count(reused, 'reused call')}.")
    return styled(bars, title, notes, None if rows.height else _NO_CALLS)


def price_as(log: Log, models: str | Sequence[str]) -> Chart:
    """What the whole film in `log` costs, beside the same tokens at the prices of other `models`.

    >>> fl.charts.price_as(fl.example(), ["openai:gpt-4o-mini"]).title.text
    'The film on another model'
    """
    whole = at_first_cost(call_rows(log))
    sums = {"as it was run": ledger_table(whole)}
    for model in [models] if isinstance(models, str) else models:
        sums[model] = ledger_table(whole, price_as=model)
    rows = pl.concat(row.with_columns(label=pl.lit(name)) for name, row in sums.items())
    bars = _bars(rows.with_columns(said=_spends(rows)), "usd", None, "calls", *TOKENS)
    notes = ["The same tokens at list prices; another model would write other replies."]
    notes += base.own_caveats(log) + base.caveats(rows.head(1), say_unpriced=False)
    empty = None if rows["calls"][0] else _NO_CALLS
    return styled(bars, f"The {kind_of(log)} on another model", notes, empty)


def cumulative_spend(log: Log) -> Chart:
    """The whole cost of `log` so far, event by event, with each gate's opening marked.

    >>> fl.charts.cumulative_spend(fl.example()).title.text
    'Spend so far, event by event'
    """
    log = snapshot(log)
    total = whole_cost(log)
    is_priced = total.priced_usd > 0
    rows = table(
        cost_over_time(log, 400),
        n=(INT, lambda point: log.position(point.event.id) + 1),
        id=(TEXT, lambda point: point.event.id),
        department=(TEXT, lambda point: point.event.actor.department),
        summary=(TEXT, lambda point: summary(point.event)),
        so_far=(TEXT, lambda point: str(point.spend)),
        y=(FLOAT, lambda point: point.spend.priced_usd if is_priced else point.spend.tokens),
    )
    y = alt.Y("y:Q", title=USD, axis=DOLLARS) if is_priced else alt.Y("y:Q", title="Tokens")
    line = plot(rows).encode(base.EVENT_NUMBER, y)
    calls = line.mark_circle(size=45, opacity=1).encode(
        base.by_department(rows["department"], legend=True),
        tooltip=tips("n", "department", "summary", "so_far"),
    )
    chart = alt.layer(
        line.mark_area(interpolate="step-after", color=BLUE, opacity=0.12),
        *base.gate_lines(log),
        calls.add_params(base.clickable()),
    ).properties(width=WIDTH, height=260)
    notes = base.caveats(pl.DataFrame([total])) + base.showing(rows.height, total.calls, "call")
    notes += base.own_caveats(log)
    if total.reused_calls:
        notes.append(f"This is the whole {kind_of(log)}: reused replies count at their first cost.")
    title = f"{'Spend' if is_priced else 'Tokens'} so far, event by event"
    return styled(chart, title, notes, None if total.calls else _NO_CALLS)


def cap_cost(log: Log, cap: int = 1, price_as: PriceAs | None = None) -> Chart:
    """The bars of `fl.cap_cost`, which takes the same `log`, `cap` and `price_as`.

    >>> fl.charts.cap_cost(fl.example(), cap=2).title.text
    'What a cap of 2 rounds would have saved, and missed'
    """
    gates = costs.cap_cost(log, cap, price_as)
    rows, left_out = base.first_rows(gates, 30, "gate")
    unit = "usd" if gates["usd"].sum() else "tokens"
    said = [
        f"{count(closed, 'flag')} closed past the cap, {left} left open"
        for closed, left in rows.select("closed_past_cap", "left_open").rows()
    ]
    within = pl.col(unit) - pl.col(f"{unit}_past_cap").fill_null(0)
    rows = rows.with_columns(said=pl.Series(said, dtype=TEXT), within=within)
    parts = {"within": f"up to round {cap}, and the dailies", f"{unit}_past_cap": "later rounds"}
    chart = _stacked(rows, "gate", parts, unit, "rounds", "round_cap", "hit_cap", "unpriced")
    title = f"What a cap of {count(cap, 'round')} would have saved, and missed"
    notes = base.priced_as(price_as) + base.own_caveats(log) + base.caveats(gates) + left_out
    return styled(chart, title, notes, None if rows.height else "No gate has opened.")


def critics(log: Source, price_as: PriceAs | None = None) -> Chart:
    """The bars of `fl.critics`, which takes the same `log` and `price_as`.

    >>> fl.charts.critics(fl.example()).title.text
    'What the critics cost, and what they caught'
    """
    everyone = critics_table(log, price_as)
    rows, left_out = base.first_rows(everyone, 30, "critic")
    unit = "usd" if rows["review_usd"].sum() or rows["follow_up_usd"].sum() else "tokens"
    said = [
        f"{row['fixed']} of {count(row['flags'], 'flag')} fixed"
        + (f", {money(row['usd_per_fix'])} a fix" if row["usd_per_fix"] else "")
        + "".join(f", {row[how]} {how}" for how in ("overruled", "overtaken") if row[how])
        for row in rows.to_dicts()
    ]
    parts = {
        f"review_{unit}": "reviews",
        f"follow_up_{unit}": "rulings and revisions that followed",
    }
    rows = rows.with_columns(said=pl.Series(said, dtype=TEXT))
    shown = ("flags", "upheld", "overruled", "overtaken", "fixed", "unpriced")
    chart = _stacked(rows, "department", parts, unit, *shown)
    notes = base.priced_as(price_as) + base.own_caveats(log) + base.caveats(everyone) + left_out
    empty = None if rows.height else "No critic has reviewed anything."
    return styled(chart, "What the critics cost, and what they caught", notes, empty)


def flag_cost(log: Log, flag: str | None = None, price_as: PriceAs | None = None) -> Chart:
    """The bars of `fl.flag_cost`, dearest first. It takes the same `log`, `flag` and `price_as`.

    >>> fl.charts.flag_cost(fl.example()).title.text
    'What each flag cost'
    """
    flags = flag_costs.flag_cost(log, flag, price_as)
    value = "follow_up_usd" if flags["follow_up_usd"].sum() else "follow_up_tokens"
    rows, left_out = base.first_rows(
        flags.sort(value, descending=True, nulls_last=True), 20, "flag"
    )
    labels = [
        f"{i}. {row['department']} on {row['part'] or row['target']}: {clip(row['reason'], 44)}"
        for i, row in enumerate(rows.to_dicts(), 1)
    ]
    rows = rows.with_columns(
        id="event",
        label=pl.Series(labels, dtype=TEXT),
        said=_spends(rows, "follow_up_usd") + ", " + rows["outcome"],
    )
    bars = _bars(rows, value, base.by_department(rows["department"]), "reason", "ruling")
    bars.layer[0] = bars.layer[0].add_params(base.clickable())
    notes = ["Its ruling, and its share of the revision.", *base.priced_as(price_as)]
    notes += base.own_caveats(log) + base.caveats(flags, say_unpriced=False) + left_out
    empty = None if rows.height else "No flag has been raised."
    return styled(bars.properties(width=WIDTH - 240), "What each flag cost", notes, empty)
