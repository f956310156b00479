"""Charts of what things cost."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from filmlog.log import Log, moment
from filmlog.projections import costs, index, questions
from filmlog.projections.rows import FLOAT, INT, TEXT, facts, table
from filmlog.projections.summary import summary
from filmlog.views.charts import base
from filmlog.views.charts.base import DOLLARS, QUIET, USD, WIDTH, Chart, finished, plot, tips
from filmlog.views.palette import BLUE, GREY, ORANGE
from filmlog.words import clip, count, money, spend

_NO_CALLS = "No call has recorded a cost."


def _bars(rows: pl.DataFrame, value: str, colour: alt.Color | None, *shown: str) -> alt.LayerChart:
    """A bar for each row, named by its `label`, with `said` at its end."""
    axis = (
        alt.X(f"{value}:Q", title="Tokens")
        if value == "tokens"
        else alt.X(f"{value}:Q", title=USD, axis=DOLLARS)
    )
    chart = plot(rows.with_columns(pl.col(value).fill_null(0))).encode(
        axis, alt.Y("label:N", sort=None, title=None), tooltip=tips("label", "said", *shown)
    )
    bars = chart.mark_bar(cornerRadiusEnd=3, color=BLUE)
    said = chart.mark_text(align="left", dx=5, color=QUIET).encode(text="said:N")
    layers = alt.LayerChart(layer=[bars.encode(colour) if colour else bars, said])
    return layers.properties(width=WIDTH, height=alt.Step(22))


def _spends(rows: pl.DataFrame, usd: str = "usd") -> pl.Series:
    return pl.Series([spend(*row) for row in rows.select(usd, "unpriced").rows()], dtype=TEXT)


def ledger(
    log: Log | pl.LazyFrame,
    by: str | Sequence[str] | None = ("department", "role"),
    price_as: str | None = None,
) -> Chart:
    """Spend by any columns of `events`. Where nothing has a price, tokens."""
    keys = [by] if isinstance(by, str) else list(by or ())
    rows = costs.ledger(log, keys, price_as).with_columns(
        label=pl.concat_str(
            [pl.col(k).cast(TEXT).fill_null("none") for k in keys] or pl.lit("all"), separator=" · "
        ),
        tokens=pl.col("input_tokens") + pl.col("output_tokens"),
    )
    value = "usd" if rows["usd"].sum() else "tokens"
    shown, cut = base.window(rows.sort(value, descending=True, nulls_last=True), 30, "row")
    colour = base.by_department(shown["department"]) if "department" in keys else None
    bars = _bars(shown.with_columns(said=_spends(shown)), value, colour, "calls", *costs.TOKENS)
    grouped = f"by {' and '.join(keys)}" if keys else "in all"
    title = f"{'Spend' if value == 'usd' else 'Tokens'} {grouped}"
    notes = [f"Priced as {price_as}."] * bool(price_as) + base.caveats(rows) + cut
    return finished(bars, title, notes, None if rows.height else _NO_CALLS)


def price_as(log: Log, models: str | Sequence[str]) -> Chart:
    """What the film cost, beside what the same tokens would have cost on other models."""
    work = {"as it was run": costs.ledger(costs.at_first_cost(facts(log).lazy()))}
    work |= {
        m: costs.ledger(log, price_as=m) for m in ([models] if isinstance(models, str) else models)
    }
    rows = pl.concat(sums.with_columns(label=pl.lit(name)) for name, sums in work.items())
    bars = _bars(rows.with_columns(said=_spends(rows)), "usd", None, "calls", *costs.TOKENS)
    notes = ["The same tokens at list prices; another model would write other replies."]
    empty = None if rows["calls"][0] else _NO_CALLS
    return finished(bars, "The film on another model", notes + base.caveats(rows.head(1), 0), empty)


def cumulative_spend(log: Log) -> Chart:
    """The running total, with each gate's opening marked."""
    log = moment(log)
    total, points = index.totals(log), index.spending(log, 400)
    priced = total.priced_usd > 0
    rows = table(
        {"n": INT, "id": TEXT, "department": TEXT, "summary": TEXT, "so_far": TEXT, "y": FLOAT},
        (
            (
                n,
                e.id,
                e.actor.department,
                summary(e),
                str(t),
                t.priced_usd if priced else t.input_tokens + t.output_tokens,
            )
            for n, e, t in points
        ),
    )
    gates = index.latest(log, ("type", "gate.opened"), 12).events
    opened = table({"n": INT, "gate": TEXT}, ((log.position(e.id) + 1, e.gate) for e in gates))
    x = alt.X("n:Q", title="Event", axis=alt.Axis(grid=False, tickMinStep=1))
    y = alt.Y("y:Q", title=USD, axis=DOLLARS) if priced else alt.Y("y:Q", title="Tokens")
    line, marks = plot(rows).encode(x, y), plot(opened).encode(x)
    chart = alt.layer(
        line.mark_area(interpolate="step-after", color=BLUE, opacity=0.12),
        marks.mark_rule(strokeDash=[3, 3], color=GREY),
        marks.mark_text(align="left", dx=4, y=-6, color=QUIET).encode(text="gate:N"),
        line.mark_circle(size=45, opacity=1)
        .encode(
            base.by_department(rows["department"], True),
            tooltip=tips("n", "department", "summary", "so_far"),
        )
        .add_params(base.clickable()),
    ).properties(width=WIDTH, height=260)
    notes = base.caveats(pl.DataFrame([total._asdict()]))
    notes += [f"Marking {rows.height} of {count(total.calls, 'call')}."] * (
        rows.height < total.calls
    )
    title = f"{'Spend' if priced else 'Tokens'} so far, event by event"
    return finished(chart, title, notes, None if points else _NO_CALLS)


def _stacked(rows: pl.DataFrame, key: str, parts: dict[str, str], *shown: str) -> alt.LayerChart:
    """Two sums in one bar for each row, with `said` at its end."""
    rows = rows.with_columns(total=pl.sum_horizontal(*parts))
    long = rows.drop("usd", strict=False).unpivot(
        list(parts), index=[key, "said", *shown], value_name="usd"
    )
    long = long.with_columns(
        part=pl.col("variable").replace_strict(parts, return_dtype=TEXT),
        order=pl.int_range(pl.len()),
    )
    y = alt.Y(f"{key}:N", title=None, sort=[base.inert(str(name)) for name in rows[key]])
    bars = (
        plot(long)
        .mark_bar()
        .encode(
            alt.X("usd:Q", title=USD, axis=DOLLARS),
            y,
            base.series("part", dict(zip(parts.values(), (BLUE, ORANGE), strict=True))),
            order="order:Q",
            tooltip=tips(key, "part", "usd", *shown),
        )
    )
    said = (
        plot(rows).mark_text(align="left", dx=5, color=QUIET).encode(y, x="total:Q", text="said:N")
    )
    return alt.LayerChart(layer=[bars, said]).properties(width=WIDTH - 120, height=alt.Step(30))


def cap_cost(log: Log, cap: int = 1) -> Chart:
    """Each gate's spend, parted at round `cap`, and the flags that the later rounds closed."""
    rows = questions.cap_cost(log, cap).head(30)
    said = [
        f"{count(closed, 'flag')} closed past the cap, {left} left open"
        for closed, left in rows.select("closed_past_cap", "left_open").rows()
    ]
    rows = rows.with_columns(
        said=pl.Series(said, dtype=TEXT), within=pl.col("usd") - pl.col("usd_past_cap").fill_null(0)
    )
    parts = {"within": f"up to round {cap}", "usd_past_cap": "later rounds"}
    chart = _stacked(rows, "gate", parts, "rounds", "round_cap", "hit_cap", "unpriced")
    title = f"What a cap of {count(cap, 'round')} would have saved, and missed"
    return finished(
        chart, title, base.caveats(rows), None if rows.height else "No gate has opened."
    )


def critics(log: Log) -> Chart:
    """What each critic cost, in reviews and in what followed, against what it got fixed."""
    everyone = questions.critics(log)
    rows, cut = base.window(everyone, 30, "critic")
    said = [
        f"{fixed} of {count(flags, 'flag')} fixed" + (f", {money(each)} a fix" if each else "")
        for fixed, flags, each in rows.select("fixed", "flags", "usd_per_fix").rows()
    ]
    parts = {"review_usd": "reviews", "follow_up_usd": "rulings and revisions that followed"}
    rows = rows.with_columns(said=pl.Series(said, dtype=TEXT))
    chart = _stacked(rows, "department", parts, "flags", "upheld", "overruled", "fixed", "unpriced")
    empty = None if rows.height else "No critic has reviewed anything."
    return finished(
        chart, "What the critics cost, and what they caught", base.caveats(everyone) + cut, empty
    )


def flag_cost(log: Log, flag: str | None = None) -> Chart:
    """What followed from each flag, dearest first; or from one."""
    flags = questions.flag_cost(log, flag).sort("follow_up_usd", descending=True, nulls_last=True)
    rows, cut = base.window(flags, 20, "flag")
    labels = [
        f"{i}. {department} on {part or target}: {clip(reason, 44)}"
        for i, (department, target, part, reason) in enumerate(
            rows.select("department", "target", "part", "reason").rows(), 1
        )
    ]
    rows = rows.with_columns(
        id="event",
        label=pl.Series(labels, dtype=TEXT),
        said=_spends(rows, "follow_up_usd") + ", " + rows["outcome"],
    )
    bars = _bars(rows, "follow_up_usd", base.by_department(rows["department"]), "reason", "ruling")
    bars.layer[0] = bars.layer[0].add_params(base.clickable())
    notes = ["Its ruling, and its share of the revision.", *base.caveats(flags, 0), *cut]
    empty = None if rows.height else "No flag has been raised."
    return finished(bars.properties(width=WIDTH - 240), "What each flag cost", notes, empty)
