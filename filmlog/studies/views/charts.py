"""Charts of a study: means, differences and effects, each with its interval."""

import math
from collections import Counter, defaultdict
from itertools import cycle
from typing import Any

import altair as alt
import polars as pl

from filmlog.projections.endings import finished_runs
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.studies.scoring import intervals
from filmlog.studies.scoring.contrast import contrast as contrast_table, paired_gaps
from filmlog.studies.scoring.matching import numeric
from filmlog.studies.tables.files import checked_rows
from filmlog.studies.views.fork_tree import fork_tree as fork_tree
from filmlog.views.charts import base
from filmlog.views.charts.base import DOLLARS, INK, QUIET, WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, GREEN, GREY, ORANGE, RED
from filmlog.words import clip, count

_ARM_COLOURS = (BLUE, ORANGE, GREEN, RED, GREY)
_MOST_ARMS = 200
_DOT = 9  # Pixels, with the space around it.
_NEVER_NEGATIVE = ("usd", "tokens", "calls", "flags", "rounds", "events", "checks", "seconds")
_UNITS = {
    "usd": "The whole run's cost (USD)",
    "new_usd": "Paid by the run (USD)",
    "open_flags": "Flags left open",
    "flags": "Flags raised",
}


def _unit(column: str) -> str:
    return base.safe_text(_UNITS.get(column, column.replace("_", " ").capitalize()))


def _name(*columns: str) -> pl.Expr:
    return pl.concat_str(pl.col(columns).cast(TEXT).fill_null("none"), separator=" · ")


def _intervals(
    rows: pl.DataFrame, x: alt.X, y: alt.Y, colour: Any = None, offset: int = 0
) -> list[Any]:
    """A dot at each row's `value`, on a line from its `low` to its `high`."""
    figures = [alt.Tooltip(f"{name}:Q", format=".4~g") for name in ("value", "low", "high")]
    marks = plot(rows).encode(
        y, color=colour or alt.value(BLUE), tooltip=[*tips("label", "runs"), *figures]
    )
    line = marks.mark_rule(strokeWidth=3, yOffset=offset).encode(x="low:Q", x2="high:Q")
    return [marks.mark_circle(size=130, opacity=1, yOffset=offset).encode(x), line]


def _lanes(labels: pl.Series, title: str | None = None) -> alt.Y:
    """A lane for each label, even one that has nothing to draw."""
    names = [base.safe_text(label) for label in labels.unique(maintain_order=True)]
    return alt.Y("label:N", scale=alt.Scale(domain=names), title=title)


def _zero() -> Any:
    rule = plot(pl.DataFrame({"zero": [0]})).mark_rule(color=INK, strokeDash=[3, 3])
    return rule.encode(x="zero:Q")


def _missing_runs(rows: pl.DataFrame, arm: pl.Expr, *figures: pl.Expr) -> list[str]:
    """A note of how many runs each arm lost, because they are unfinished or lack a figure."""
    is_used = pl.all_horizontal(finished_runs(rows), *(each.is_not_null() for each in figures))
    lost = rows.with_columns(_arm=arm).filter(~is_used)["_arm"]
    if lost.is_empty():
        return []
    losses = Counter(lost).most_common()
    arms = [f"{n:,} from {clip(name, 40)}" for name, n in losses[:8]]
    if len(losses) > 8:
        arms.append(f"and the rest from {count(len(losses) - 8, 'other arm')}")
    return [f"{count(len(lost), 'run')} left out, unfinished or with no figure: {', '.join(arms)}."]


def _row_label(*said: str | pl.Expr) -> pl.Expr:
    """What a mark is called. A study's inspector reads the row's number from it."""
    return pl.concat_str(
        pl.format("Row {}", pl.int_range(1, pl.len() + 1)),
        *said,
        separator=" · ",
        ignore_nulls=True,
    )


def _first_arms(rows: pl.DataFrame, arm: str) -> tuple[pl.DataFrame, list[str]]:
    arms = rows[arm].unique(maintain_order=True)
    kept = rows.filter(pl.col(arm).is_in(arms.head(_MOST_ARMS).to_list()))
    return kept, base.showing(_MOST_ARMS, len(arms), "arm")


def _swarm(dots: pl.DataFrame, pixels_a_unit: float) -> pl.DataFrame:
    """Place dots so that none hides another: at a `level` in a stack, or `aside` from it."""
    height = max(20, max(Counter(dots["label"]).values(), default=0) // 20)
    right_edges: defaultdict[str, list[float]] = defaultdict(lambda: [-math.inf] * height)
    dots, levels, asides = dots.sort("value", maintain_order=True), [], []
    for label, value in dots.select("label", "value").rows():
        x, edges = value * pixels_a_unit, right_edges[label]
        aside, level = min((max(0.0, edge - x), level) for level, edge in enumerate(edges))
        edges[level] = x + aside + _DOT
        levels.append(level)
        asides.append(aside)
    return dots.with_columns(
        level=pl.Series(levels, dtype=INT), aside=pl.Series(asides, dtype=FLOAT)
    )


def sweep(rows: Any, x: str | None = None, y: str = "usd") -> Chart:
    """The mean of a column for each setting, over the runs that finished, in the order of the rows.

    Args:
        rows: What `fl.sweep`, `fl.runs` or `fl.score` returned.
        x: One setting. By default, every combination of those that were swept.
        y: The column to average.

    >>> fl.charts.sweep(fl.runs("data/round-cap"), y="calls").title.text
    'Calls, by round cap'
    """
    rows = checked_rows(rows, x, y, None if x else "repeat")
    keys = [x] if x else rows.columns[1 : rows.columns.index("repeat")] or ["outcome"]
    named = _row_label("run") if "run" in rows else _row_label()
    each_run = rows.select(
        label=_name(*keys), value=numeric(rows, y), row=named, finished=finished_runs(rows)
    )
    each_run, arms_left_out = _first_arms(each_run, "label")
    done = each_run.filter("finished").drop_nulls("value")
    values = dict(done.group_by("label", maintain_order=True).agg("value").rows())
    estimate = intervals.share if intervals.are_shares(done["value"].to_list()) else intervals.mean
    estimates = {label: estimate(own) for label, own in values.items()}
    means = table(
        values,
        label=(TEXT, str),
        runs=(INT, lambda label: len(values[label])),
        value=(FLOAT, lambda label: estimates[label].value),
        low=(FLOAT, lambda label: estimates[label].low),
        high=(FLOAT, lambda label: estimates[label].high),
    )
    if y.rpartition("_")[2] in _NEVER_NEGATIVE and not (done["value"] < 0).any():
        means = means.with_columns(pl.col("low").clip(lower_bound=0))
    by = " and ".join(keys).replace("_", " ")
    lane = _lanes(each_run["label"], base.safe_text(by)).axis(grid=True, tickBand="extent")
    figures = [0, *done["value"], *means["low"].drop_nulls(), *means["high"].drop_nulls()]
    least, most = min(figures), max(figures) or 1
    axis = alt.X("value:Q", title=_unit(y), axis=DOLLARS if "usd" in y else alt.Axis(tickCount=6))
    axis = axis.scale(domain=[least, most], nice=False)
    dots, sample_note = base.sampled(done, "label", "run")
    dots = _swarm(dots, WIDTH / (most - least))
    step = 48 + _DOT * max(dots["level"], default=0)
    top = 16 - step // 2  # Where a lane's mean is drawn. Its runs hang below that.
    each = plot(dots).mark_circle(
        color=GREY,
        size=60,
        opacity=0.7,
        xOffset=alt.expr("datum.aside"),
        yOffset=alt.expr(f"{top + 16} + {_DOT} * datum.level"),
    )
    each = each.encode(lane, x="value:Q", description="row:N", tooltip=tips("row", "value"))
    chart = alt.layer(*_intervals(means, axis, lane, offset=top), each)
    notes = ["Mean and 95% interval; a grey dot is one run.", *base.caveats(rows, "usd" in y)]
    notes += _missing_runs(rows, _name(*keys), numeric(rows, y)) + sample_note + arms_left_out
    empty = None if done.height else f"No run has finished with a figure for {y}."
    if dots["aside"].sum():
        notes.append("A dot that doesn't fit in its stack is set to the right of it.")
    chart = chart.properties(width=WIDTH, height=alt.Step(step))
    return styled(chart, f"{_unit(y)}, by {by}", notes, empty)


def contrast(
    rows: Any, score: str, by: str, paired: str | None = None, baseline: Any = None
) -> Chart:
    """The differences of `fl.contrast`, with the same `rows`, `score`, `by`, `paired`, `baseline`.

    >>> fl.charts.contrast(fl.runs("data/round-cap"), "open_flags", by="round_cap").title.text
    'Flags left open: the difference from round cap 1'
    """
    arms = contrast_table(rows, score, by, paired, baseline)
    rows = pl.DataFrame(rows)
    arms = arms.with_columns(label=_name(arms.columns[0]), value="difference")
    first = arms["label"][0] if arms.height else ""
    others, left_out = base.first_rows(arms.slice(1), _MOST_ARMS, "arm")
    lane = _lanes(others["label"])
    x = alt.X("value:Q", title="Difference", axis=alt.Axis(tickCount=8))
    layers = [*_intervals(others, x, lane), _zero()]
    methods = ", or ".join(others["method"].unique(maintain_order=True))
    notes = [f"The mean difference, and its 95% interval ({methods})."]
    notes.extend(others["note"].drop_nulls().unique(maintain_order=True))
    if unmatched := int(arms["unmatched"].sum()):
        notes.append(f"{count(unmatched, 'run')} left out, with no match in another arm.")
    if (gaps := paired_gaps(rows, score, by, paired, baseline)).height:
        dots, sample_note = base.sampled(gaps.with_columns(label=_name("arm")), "label", "pair")
        each = plot(dots.select("label", pair=_name("pair"), value="gap"))
        each = each.mark_circle(color=GREY, size=45, opacity=0.5, yOffset=14)
        layers.append(each.encode(lane, x="value:Q", tooltip=tips("pair", "value")))
        notes += [f"A grey dot is the difference within one {paired or 'brief'}.", *sample_note]
    chart = alt.layer(*layers).properties(width=WIDTH, height=alt.Step(60))
    title = f"{_unit(score)}: the difference from {by.replace('_', ' ')} {first}"
    notes += base.caveats(rows, "usd" in score) + left_out
    notes += _missing_runs(rows, _name(by), numeric(rows, score))
    return styled(chart, title, notes, None if others.height else "There is only one arm.")


def attribution(rows: Any) -> Chart:
    """Each call's effect, from the `rows` of `fl.attribute`. It can be given to `inspector.link`.

    >>> council = fl.Council(fl.example(), progress=False)
    >>> rows = fl.attribute(council, len, repeats=2, events=fl.calls(council.log)["event"][-1:])
    >>> fl.charts.attribution(rows).title.text
    'Which call mattered?'
    """
    rows = checked_rows(rows, "event", "effect", "decisive", "department", "task")
    effect_is_clear = (pl.col("low") > 1e-12) | (pl.col("high") < -1e-12)
    colours = {"the decisive call": RED, "shares its effect": ORANGE, "no clear effect": GREY}
    decisive, shares, unclear = map(pl.lit, colours)
    has_effect = pl.col("has_effect") if "has_effect" in rows else effect_is_clear
    was_tried = pl.col("tried") if "tried" in rows else pl.lit(True)
    calls = rows.select(
        "runs",
        "low",
        "high",
        id="event",
        value="effect",
        label=pl.format("{}. {}: {}", pl.int_range(1, pl.len() + 1), "department", "task"),
        row=_row_label("department", "task"),
        kind=pl.when("decisive").then(decisive).when(has_effect).then(shares).otherwise(unclear),
        why_blank=pl.when(was_tried).then(pl.lit("no run was scored")).otherwise(pl.lit("untried")),
    )
    calls, left_out = base.first_rows(calls, _MOST_ARMS, "call")
    title = "Change in the score when the call is drawn again"
    x = alt.X("value:Q", title=title, axis=alt.Axis(tickCount=8))
    lane = _lanes(calls["label"])
    dots, lines = _intervals(calls.drop_nulls("value"), x, lane, base.series("kind", colours))
    dots = dots.encode(description="row:N").add_params(base.clickable())
    blanks = plot(calls.filter(pl.col("value").is_null()))
    blanks = blanks.mark_text(x=6, align="left", color=QUIET, fontStyle="italic")
    chart = alt.layer(_zero(), lines, dots, blanks.encode(lane, text="why_blank:N"))
    notes = ["The mean change, and its 95% interval.", *base.caveats(rows), *left_out]
    if "conclusion" in rows:
        notes.extend(rows["conclusion"].drop_nulls().head(1))
    elif not rows["decisive"].any():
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
    arm = _name(by) if by else pl.lit("runs")
    cost = pl.col("usd") if is_priced else pl.col("input_tokens") + pl.col("output_tokens")
    done = rows.filter(finished_runs(rows))
    done = done.select("run", arm=arm, score=numeric(rows, score), cost=cost).drop_nulls()
    done, arms_left_out = _first_arms(done, "arm")
    shown, sample_note = base.sampled(done, "arm", "run")
    means = done.group_by("arm", maintain_order=True).agg(pl.mean("score", "cost"))
    colours = base.series("arm", dict(zip(means["arm"], cycle(_ARM_COLOURS), strict=False)))
    x = base.money_axis("cost", is_priced)
    y = alt.Y("score:Q", title=_unit(score), axis=alt.Axis(tickCount=6))
    dots = plot(shown).mark_circle(size=55, opacity=0.55)
    diamonds = plot(means).mark_point(size=220, shape="diamond", filled=True, opacity=1)
    chart = alt.layer(
        dots.encode(x, y, colours, tooltip=tips("run", "score")),
        diamonds.encode(x, y, colours, tooltip=tips("arm", "score")),
    ).properties(width=WIDTH, height=260)
    notes = ["A dot is one whole run, and a diamond is an arm's mean."]
    notes += base.caveats(rows, is_priced) + sample_note + arms_left_out
    notes += _missing_runs(rows, arm, numeric(rows, score), cost)
    empty = None if done.height else f"No run has finished with a figure for {score}."
    return styled(chart, f"{_unit(score)} against cost", notes, empty)
