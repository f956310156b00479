"""How a log, an event, a status and a comparison show in a notebook and in a terminal."""

from typing import TYPE_CHECKING, Any

from filmlog.log import Event, Log
from filmlog.projections.index import Totals, totals
from filmlog.projections.state import project
from filmlog.projections.summary import summary
from filmlog.views.html import render
from filmlog.views.palette import BLUE, GREEN, GREY, ORANGE, RED, colour
from filmlog.words import clip, count, title

if TYPE_CHECKING:
    from filmlog.council.status import Status
    from filmlog.projections.comparison import Comparison


def event_text(event: Event) -> str:
    who = f"{clip(event.id, 12).rstrip('…')} {clip(event.actor.department, 32)}"
    return f"<{event.type} {who}: {summary(event, 90)}>"


def event_html(e: Event) -> str:
    where = f"{e.gate}, round {e.round}" if e.gate else ""
    paid = str(Totals().plus(e)) if e.cost else None
    return render(
        "card",
        accent=colour(e.actor.department),
        heading=f"{e.actor.department} · {e.type}",
        aside=where,
        lines=[summary(e, 600)],
        foot=" · ".join(filter(None, (e.id, e.actor.model, paid))),
    )


def _about(log: Log) -> tuple[str, str, str]:
    """The brief, where the film stands, and what it holds."""
    state = project(log)
    stands = [count(len(log), "event")]
    if gate := state.gate:
        stands.append(f"{gate.opened.gate} {'closed' if gate.closed else f'round {gate.round}'}")
    opens = {
        "open flag": len(state.flags),
        "open ask": len(state.asks),
        "failure": len(state.failures),
    }
    stands += [count(n, noun) for noun, n in opens.items() if n]
    made = ", ".join(f"{title(name)} v{e.payload.version}" for name, e in state.artifacts.items())
    brief = f"“{state.brief.payload.brief}”" if state.brief else ""
    return brief, " · ".join([*stands, str(totals(log))]), made


def log_text(log: Log) -> str:
    return f"<Log {clip(log.name, 60)}: {clip(_about(log)[1])}>"


def log_html(log: Log) -> str:
    brief, stands, made = _about(log)
    return render("card", accent=BLUE, heading=log.name, aside=stands, lines=[brief], foot=made)


def status_html(status: "Status") -> str:
    accents = {"wrapped": GREEN, "waiting": ORANGE, "ready": GREY}
    return render(
        "card",
        accent=accents.get(status.state, RED),
        heading=title(status.state),
        aside=status.where,
        lines=[status.reason, *(f"{key}: {label}" for key, label in status.options)],
        foot="",
    )


def comparison_text(c: "Comparison") -> str:
    head = f"{clip(c.a.name, 60)} and {clip(c.b.name, 60)} share {count(c.shared, 'event')}."
    if not c.first_difference:
        return f"{head} The films are the same."
    a, b = (f"{e.actor.department}: {summary(e)}" if e else "(ends)" for e in c.first_difference)
    return f"{head} They first differ at\n  a  {clip(a)}\n  b  {clip(b)}"


def comparison_bundle(comparison: "Comparison", **options: Any) -> Any:
    from filmlog.views.side_by_side import SideBySide

    return SideBySide(comparison)._repr_mimebundle_(**options) | {"text/plain": repr(comparison)}
