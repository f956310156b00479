"""Charts of who did what, and because of what. Each department has a lane."""

import math
from itertools import islice
from typing import Any

import altair as alt
import polars as pl

from filmlog.log import Log, snapshot
from filmlog.projections import tables
from filmlog.projections.causes import direct_effects, effects, why
from filmlog.projections.chains import chain, check_part
from filmlog.projections.event_table import events
from filmlog.projections.frames import INT, TEXT, table
from filmlog.projections.index import import_note
from filmlog.projections.summary import step_text
from filmlog.views.charts import base
from filmlog.views.charts.base import WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, GREEN, GREY, ORANGE
from filmlog.words import clip, count

_SHOWN = ("n", "id", "department", "type", "summary")
_WORK = ("dept.woke", "activity.completed")
_KINDS = {
    "work": "circle",
    "a commit or a lock": "square",
    "a flag": "triangle-up",
    "a ruling": "diamond",
    "a failure": "cross",
    "other": "circle",
}


def _lane(rows: pl.DataFrame) -> alt.Y:
    lanes = alt.Scale(domain=base.lanes(rows["department"]))
    return alt.Y("department:N", title=None, scale=lanes, axis=alt.Axis(grid=True))


def _marks(rows: pl.DataFrame) -> Any:
    """An event is a mark in its lane. Wakes and calls are small; what they produce has a shape."""
    family = pl.col("type").str.split(".").list.first()
    kind = (
        pl.when(pl.col("type").is_in(_WORK)).then(pl.lit("work"))
        .when(family.is_in(["artifact", "lock"])).then(pl.lit("a commit or a lock"))
        .when(type="flag.raised").then(pl.lit("a flag"))
        .when(type="ruling.issued").then(pl.lit("a ruling"))
        .when(type="activity.failed").then(pl.lit("a failure"))
        .otherwise(pl.lit("other"))
    )  # fmt: skip
    legend = alt.Legend(orient="bottom", title=None, values=list(_KINDS)[1:], symbolFillColor=GREY)
    shapes = alt.Scale(domain=list(_KINDS), range=list(_KINDS.values()))
    marks = plot(rows.select(*_SHOWN, kind=kind)).mark_point(filled=True, opacity=0.95)
    return marks.add_params(base.clickable()).encode(
        base.EVENT_NUMBER.scale(zero=False, nice=False, padding=10),
        _lane(rows),
        base.by_department(rows["department"]),
        alt.Shape("kind:N", scale=shapes, legend=legend),
        size=alt.condition(alt.datum.kind == "work", alt.value(14), alt.value(80)),
        tooltip=tips(*_SHOWN),
    )


def timeline(log: Log) -> Chart:
    """Every event of `log` in its department's lane, with each gate's opening marked.

    >>> fl.charts.timeline(fl.example()).title.text
    'Who did what, when'
    """
    everything = events(log)
    rows = everything.gather_every(max(1, math.ceil(everything.height / 2000)))
    chart = alt.layer(*base.gate_lines(log), _marks(rows))
    chart = chart.properties(width=WIDTH + 140, height=alt.Step(30))
    notes = base.log_notes(log) + base.showing(rows.height, len(log), "event")
    return styled(chart, "Who did what, when", notes, None if log else "No events yet.")


def causal_chain(log: Log, id: str, part: str | None = None) -> Chart:
    """What led to the event `id` in `log`, a step to a row. With a `part`, that part's chain.

    >>> log = fl.example()
    >>> fl.charts.causal_chain(log, log[8].id).title.text
    'Why event 9 happened'
    """
    if part:
        check_part(snapshot(log), id, part)
    steps = list(islice(chain(log, id, part), 31))
    rows = table(
        reversed(steps[:30]),
        n=(INT, lambda step: step.n),
        id=(TEXT, lambda step: step.event.id),
        department=(TEXT, lambda step: step.event.actor.department),
        summary=(TEXT, lambda step: step_text(step.event)),
        cost=(TEXT, lambda step: str(step.paid)),
        label=(TEXT, lambda step: f"{step.n}  {clip(step_text(step.event), 72)}"),
    )
    bare: Any = {"ticks": False, "domain": False}
    slant = 0 if rows["department"].n_unique() < 9 else -40
    lanes = alt.Axis(orient="top", labelAngle=slant, grid=True, labelLimit=90, **bare)
    words = alt.Axis(orient="right", labelLimit=520, labelFontSize=12, labelPadding=8, **bare)
    chart = plot(rows).encode(
        alt.X("department:N", title=None, sort=base.lanes(rows["department"]), axis=lanes),
        alt.Y("label:N", title=None, sort=None, axis=words),
    )
    dots = chart.mark_circle(size=150, opacity=1).encode(
        base.by_department(rows["department"]),
        tooltip=tips("n", "id", "department", "summary", "cost"),
    )
    path = chart.mark_line(color=GREY, strokeWidth=1.5).encode(order="n:Q")
    layers = alt.layer(path, dots.add_params(base.clickable())).properties(
        width=alt.Step(54), height=alt.Step(24)
    )
    if note := import_note(log):
        title = f"Where event {steps[0].n} ran"
        notes = [clip(note.payload.text, 400)]
    else:
        title = f"Why event {steps[0].n} happened"
        notes = ["Each step caused the one below it."]
    if several := next((step for step in steps if step.flags), None):
        notes.append(
            f"Event {several.n} answers {len(several.flags)} flags; this follows the first."
        )
    if untouched := next((step for step in steps if step.left_alone), None):
        notes.append(f"Event {untouched.n} left {untouched.part} as it was.")
    if len(steps) > 30:
        notes.append("Showing the last 30 steps.")
    return styled(layers, f"{title}, for {part}" if part else title, notes + base.log_notes(log))


def causal_tree(log: Log, id: str) -> Chart:
    """Everything in `log` that the event `id` led to.

    >>> log = fl.example()[:10]
    >>> fl.charts.causal_tree(log, log[8].id).title.text
    'What came of event 9: 1 event'
    """
    family = pl.concat([why(log, id, 1), effects(log, id)])
    rows, left_out = base.first_rows(family, 1000, "event")
    pairs = [(cause, each.id) for cause in rows["id"] for each in direct_effects(log, log[cause])]
    causes = rows.select(cause="id", from_n="n", from_department="department")
    edges = pl.DataFrame(pairs, {"cause": TEXT, "id": TEXT}, orient="row")
    edges = edges.join(rows, on="id").join(causes, on="cause").sort("n", "from_n")
    edges = edges.select("n", "department", "from_n", "from_department")
    links = plot(edges).mark_rule(color=GREY, opacity=0.45)
    chart = alt.layer(
        links.encode(_lane(rows), x="n:Q", x2="from_n:Q", y2="from_department:N"), _marks(rows)
    )
    title = f"What came of event {rows['n'][0]}: {count(family.height - 1, 'event')}"
    notes = [
        f"{rows['department'][0]}: {clip(rows['summary'][0], 80)}",
        *base.log_notes(log),
        *left_out,
    ]
    return styled(chart.properties(width=WIDTH + 140, height=alt.Step(38)), title, notes)


def convergence(log: Log) -> Chart:
    """The flags of `log` that were raised, closed and left open, round by round.

    >>> fl.charts.convergence(fl.example()).title.text
    'Did the council converge?'
    """
    rounds = tables.convergence(log)
    rows = rounds.tail(40).with_columns(label=pl.format("{} {}", "gate", "round"))
    slant = alt.Axis(labelAngle=0 if rows.height < 9 else -45)
    shown = ("label", "commits", "usd", "unpriced")
    x = alt.X("label:N", sort=None, title="Gate and round", axis=slant)
    y = alt.Y("flags:Q", title="Flags", axis=alt.Axis(tickMinStep=1, format="d"))
    colours = {"raised": ORANGE, "closed": GREEN, "open at its end": BLUE}
    long = rows.rename({"open": "open at its end"}).unpivot(
        list(colours), index=shown, variable_name="kind", value_name="flags"
    )
    bars = plot(long).mark_bar().properties(width=WIDTH, height=200)
    offset = alt.XOffset("kind:N", sort=list(colours))
    tooltip = tips("kind", "flags", *shown)
    chart = bars.encode(x, y, base.series("kind", colours), offset, tooltip=tooltip)
    notes = base.log_notes(log) + base.showing(rows.height, rounds.height, "round")
    empty = None if rows.height else "No gate has opened."
    return styled(chart, "Did the council converge?", notes, empty)
