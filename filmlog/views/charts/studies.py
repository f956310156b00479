"""Charts of a study: means, differences and effects, each with its interval."""

from itertools import cycle
from typing import Any

import altair as alt
import polars as pl

from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.studies import intervals
from filmlog.studies.attribution import HAS_EFFECT
from filmlog.studies.contrast import contrast as contrast_table, finished_runs, numeric, paired_gaps
from filmlog.studies.files import checked_rows
from filmlog.views.charts import base
from filmlog.views.charts.base import DOLLARS, INK, WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, GREEN, GREY, ORANGE, RED
from filmlog.words import count

_ARM_COLOURS = (BLUE, ORANGE, GREEN, RED, GREY)
_UNITS = {
    "usd": "The whole film's cost (USD)",
    "new_usd": "Paid by the run (USD)",
    "open_flags": "Flags left open",
    "flags": "Flags raised",
}


def _unit(column: str) -> str:
    return base.safe_text(_UNITS.get(column, column.replace("_", " ").capitalize()))


def _name(*columns: str) -> pl.Expr:
    return pl.concat_str(pl.col(columns).cast(TEXT).fill_null("none"), separator=" · ")


def _intervals(rows: pl.DataFrame, x: alt.X, y: alt.Y, colour: Any = None) -> list[Any]:
    """A dot at each row's `value`, on a line from its `low` to its `high`."""
    figures = [alt.Tooltip(f"{name}:Q", format=".4~g") for name in ("value", "low", "high")]
    marks = plot(rows).encode(
        y, color=colour or alt.value(BLUE), tooltip=[*tips("label", "runs"), *figures]
    )
    line = marks.mark_rule(strokeWidth=3).encode(x="low:Q", x2="high:Q")
    return [marks.mark_circle(size=130, opacity=1).encode(x), line]


def _zero() -> Any:
    rule = plot(pl.DataFrame({"zero": [0]})).mark_rule(color=INK, strokeDash=[3, 3])
    return rule.encode(x="zero:Q")


def _finished(rows: pl.DataFrame, **columns: pl.Expr) -> pl.DataFrame:
    """These columns, for the runs that wrapped and have a value in each."""
    return rows.filter(finished_runs(rows)).select(**columns).drop_nulls()


def _missing_runs(rows: pl.DataFrame, used: pl.DataFrame) -> list[str]:
    missing = rows.height - used.height
    return [f"{count(missing, 'run')} left out, unfinished or with no figure."] if missing else []


def sweep(rows: Any, x: str | None = None, y: str = "usd") -> Chart:
    """The mean of a column for each setting, over the runs that wrapped, in the order of the rows.

    Args:
        rows: What `fl.sweep`, `fl.runs` or `fl.score` returned.
        x: One setting. By default, every combination of those that were swept.
        y: The column to average.

    >>> fl.charts.sweep(fl.runs("data/round-cap"), y="calls").title.text
    'Calls, by round cap'
    """
    rows = checked_rows(rows, x, y, None if x else "repeat")
    keys = [x] if x else rows.columns[1 : rows.columns.index("repeat")] or ["outcome"]
    done = _finished(rows, label=_name(*keys), value=numeric(rows, y))
    values = dict(done.group_by("label", maintain_order=True).agg("value").rows())
    estimates = {label: intervals.mean(own) for label, own in values.items()}
    means = table(
        values,
        label=(TEXT, str),
        runs=(INT, lambda label: len(values[label])),
        value=(FLOAT, lambda label: estimates[label].value),
        low=(FLOAT, lambda label: estimates[label].low),
        high=(FLOAT, lambda label: estimates[label].high),
    )
    by = " and ".join(keys).replace("_", " ")
    lane = alt.Y(
        "label:N", sort=[base.safe_text(it) for it in means["label"]], title=base.safe_text(by)
    )
    axis = alt.X("value:Q", title=_unit(y), axis=DOLLARS if "usd" in y else alt.Axis(tickCount=6))
    each = plot(done.head(4000)).mark_circle(color=GREY, size=35, opacity=0.55, yOffset=12)
    chart = alt.layer(
        *_intervals(means, axis, lane), each.encode(lane, x="value:Q", tooltip=tips("value"))
    )
    notes = ["Mean and 95% interval; a grey dot is one run.", *base.caveats(rows, "usd" in y)]
    empty = None if done.height else f"No run has wrapped with a figure for {y}."
    chart = chart.properties(width=WIDTH, height=alt.Step(48))
    return styled(chart, f"{_unit(y)}, by {by}", notes + _missing_runs(rows, done), empty)


def contrast(rows: Any, score: str, by: str, paired: str | None = None) -> Chart:
    """Each arm's difference from the first. `rows`, `score`, `by` and `paired` are `fl.contrast`'s.

    >>> fl.charts.contrast(fl.runs("data/round-cap"), "open_flags", by="round_cap").title.text
    'Flags left open: the difference from round cap 1'
    """
    arms = contrast_table(rows, score, by, paired)
    rows = pl.DataFrame(rows)
    arms = arms.with_columns(label=_name(arms.columns[0]), value="difference")
    first = arms["label"][0] if arms.height else ""
    others = arms.slice(1)
    lane = alt.Y("label:N", sort=[base.safe_text(it) for it in others["label"]], title=None)
    x = alt.X("value:Q", title="Difference", axis=alt.Axis(tickCount=8))
    layers = [*_intervals(others, x, lane), _zero()]
    notes = ["The mean difference, and its 95% interval."]
    done = rows.filter(finished_runs(rows), numeric(rows, score).is_not_null())
    if paired and others.height:
        scores = done.select(label=_name(by), pair=paired, score=numeric(rows, score))
        baseline = scores.filter(label=first)
        gaps = [
            paired_gaps(scores.filter(label=arm), baseline).with_columns(label=pl.lit(arm))
            for arm in others["label"]
        ]
        each = plot(pl.concat(gaps).select("label", pair=_name("pair"), value="gap"))
        each = each.mark_circle(color=GREY, size=45, opacity=0.5, yOffset=14)
        layers.append(each.encode(lane, x="value:Q", tooltip=tips("pair", "value")))
        notes.append(f"A grey dot is the difference within one {paired}.")
    chart = alt.layer(*layers).properties(width=WIDTH, height=alt.Step(60))
    title = f"{_unit(score)}: the difference from {by.replace('_', ' ')} {first}"
    notes += base.caveats(rows, "usd" in score) + _missing_runs(rows, done)
    return styled(chart, title, notes, None if others.height else "There is only one arm.")


def attribution(rows: Any) -> Chart:
    """Each call's effect, from the `rows` of `fl.attribute`. It can be given to `inspector.link`.

    >>> council = fl.Council(fl.example(), progress=False)
    >>> rows = fl.attribute(council, len, repeats=2, events=fl.calls(council.log)["event"][-1:])
    >>> fl.charts.attribution(rows).title.text
    'Which call mattered?'
    """
    rows = checked_rows(rows, "event", "effect", "decisive", "department", "task")
    colours = {"the decisive call": RED, "shares its effect": ORANGE, "no clear effect": GREY}
    decisive, shares, unclear = map(pl.lit, colours)
    calls = rows.with_columns(
        id="event",
        value="effect",
        label=pl.format("{}. {}: {}", pl.int_range(1, pl.len() + 1), "department", "task"),
        kind=pl.when("decisive").then(decisive).when(HAS_EFFECT).then(shares).otherwise(unclear),
    )
    calls, left_out = base.first_rows(calls, 200, "call")
    title = "Change in the score when the call is drawn again"
    x = alt.X("value:Q", title=title, axis=alt.Axis(tickCount=8))
    lane = alt.Y("label:N", sort=[base.safe_text(it) for it in calls["label"]], title=None)
    dots, lines = _intervals(calls, x, lane, base.series("kind", colours))
    chart = alt.layer(dots.add_params(base.clickable()), lines, _zero())
    notes = ["The mean change, and its 95% interval.", *base.caveats(rows), *left_out]
    if not rows["decisive"].any():
        notes.append("No call was decisive.")
    chart = chart.properties(width=WIDTH - 100, height=alt.Step(24))
    empty = None if rows.height else "No call was tried."
    return styled(chart, "Which call mattered?", notes, empty)


def quality(rows: Any, score: str, by: str | None = None) -> Chart:
    """Each run's score against its whole cost, or against its tokens if nothing has a price.

    Args:
        rows: What `fl.score` returned.
        score: The column that measures quality.
        by: The column that names the arms. Each arm gets a colour, and a large mark for its mean.

    >>> fl.charts.quality(fl.runs("data/the-*.jsonl"), "checks").title.text
    'Checks against cost'
    """
    rows = checked_rows(rows, score, by, "run", "usd", "input_tokens", "output_tokens")
    is_priced = bool(rows["usd"].sum())
    done = _finished(
        rows,
        run=pl.col("run"),
        arm=_name(by) if by else pl.lit("runs"),
        score=numeric(rows, score),
        cost=pl.col("usd") if is_priced else pl.col("input_tokens") + pl.col("output_tokens"),
    )
    means = done.group_by("arm", maintain_order=True).agg(pl.mean("score", "cost"))
    colours = base.series("arm", dict(zip(means["arm"], cycle(_ARM_COLOURS), strict=False)))
    x = base.money_axis("cost", is_priced)
    y = alt.Y("score:Q", title=_unit(score), axis=alt.Axis(tickCount=6))
    dots = plot(done.head(4000)).mark_circle(size=55, opacity=0.55)
    diamonds = plot(means).mark_point(size=220, shape="diamond", filled=True, opacity=1)
    chart = alt.layer(
        dots.encode(x, y, colours, tooltip=tips("run", "score")),
        diamonds.encode(x, y, colours, tooltip=tips("arm", "score")),
    ).properties(width=WIDTH, height=260)
    notes = ["A dot is one whole film, and a diamond is an arm's mean."]
    notes += base.caveats(rows, is_priced)
    empty = None if done.height else f"No run has wrapped with a figure for {score}."
    return styled(chart, f"{_unit(score)} against cost", notes + _missing_runs(rows, done), empty)
