"""How a log, an event, a status and a comparison show in a notebook and in a terminal."""

from typing import TYPE_CHECKING, Any

from filmlog.log import Event, Log
from filmlog.log.notes import ImportNote
from filmlog.projections.index import latest
from filmlog.projections.results import final_answer, result_of
from filmlog.projections.spend import paid_for
from filmlog.projections.state import project
from filmlog.projections.summary import summary
from filmlog.views.palette import BLUE, GREEN, GREY, ORANGE, RED, colour
from filmlog.views.run_status import (
    caveats,
    cost_so_far,
    departure,
    heading,
    kind_of,
    unfinished,
)
from filmlog.views.screens.html import render
from filmlog.words import clip, count, spaced

if TYPE_CHECKING:
    from filmlog.council.status import Status
    from filmlog.projections.comparison import Comparison


def event_text(event: Event) -> str:
    who = f"{clip(event.id, 12).rstrip('…')} {clip(event.actor.department, 32)}"
    return f"<{event.type} {who}: {summary(event, 90)}>"


def event_html(e: Event) -> str:
    paid = str(paid_for(e)) if e.cost else None
    return render(
        "card",
        accent=colour(e.actor.department),
        heading=f"{e.actor.department} · {e.type}",
        aside=f"{e.gate}, round {e.round}" if e.gate else "",
        lines=[summary(e, 600)],
        foot=" · ".join(filter(None, (e.id, e.actor.model, paid))),
    )


def findings(log: Log) -> list[str]:
    """What the import of a trace found wrong or missing."""
    note = log[0].payload if log else None
    return list(map(str, note.findings or ())) if isinstance(note, ImportNote) else []


def status_line(log: Log) -> str:
    """One line on where a log stands."""
    state = project(log)
    said = [count(len(log), "event")]
    if gate := state.gate:
        said.append(f"{gate.opened.gate} {'closed' if gate.closed else f'round {gate.round}'}")
    counts = {
        "open flag": len(state.flags),
        "open ask": len(state.asks),
        "failure": len(state.failures),
        "intervention": latest(log, ("note", "intervention"), 0).total,
        "finding": len(findings(log)),
    }
    said += [count(n, noun) for noun, n in counts.items() if n]
    return clip(" · ".join([*said, cost_so_far(log)]), 240)


def log_text(log: Log) -> str:
    lines = [f"<Log {clip(log.name, 60)}: {status_line(log)}>", *caveats(log)]
    return "\n".join(clip(line, 320) for line in lines)


def log_html(log: Log) -> str:
    state = project(log)
    lines = [f"“{state.brief.payload.brief}”"] if state.brief else findings(log)[:10]
    lines += [departure(log), final_answer(log) if result_of(log) else "", *caveats(log)]
    made = ", ".join(f"{spaced(name)} v{e.payload.version}" for name, e in state.artifacts.items())
    return render(
        "card", accent=BLUE, heading=heading(log), aside=status_line(log), lines=lines, foot=made
    )


def status_html(status: "Status") -> str:
    accents = {"wrapped": GREEN, "waiting": ORANGE, "ready": GREY}
    options = (f"{key}: {label}" for key, label in status.options)
    return render(
        "card",
        accent=accents.get(status.state, RED),
        heading=spaced(status.state),
        aside=status.where,
        lines=[status.reason, *options, *status.notes],
        foot="",
    )


def comparison_text(c: "Comparison") -> str:
    *names, last = (clip(log.name, 60) for log in c.logs)
    head = f"{', '.join(names)} and {last} share {count(c.shared, 'event')}."
    partings = (_parting_text(c, side) for side in c.partings)
    said = [f"The {kind_of(c.a)}s are the same."] if c.same else list(partings)
    said += [f"{side} is {how}." for side, log in c.sides.items() if (how := unfinished(log))]
    return head + (" " if len(c.logs) == 2 else "\n") + "\n".join(said)


def _parting_text(c: "Comparison", side: str) -> str:
    if not (parting := c.partings[side]):
        return f"{side} is the same as a."
    ours, theirs = (f"{e.actor.department}: {summary(e)}" if e else "(ends)" for e in parting)
    who = "They" if len(c.logs) == 2 else f"a and {side}"
    return f"{who} first differ at\n  a  {clip(ours)}\n  {side}  {clip(theirs)}"


def comparison_widget(comparison: "Comparison") -> Any:
    from filmlog.views.widgets.side_by_side import SideBySide

    return SideBySide(comparison)
