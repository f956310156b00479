"""What every view says of a run: which one it is, and whether its cost is final."""

from filmlog.log import YOU, Log, events as ev
from filmlog.projections.index import inherited_count, settings_notes
from filmlog.projections.results import is_an_agents, result_of
from filmlog.projections.state import project
from filmlog.projections.summary import summary
from filmlog.projections.totals import cost_text, whole_cost
from filmlog.words import spaced


def heading(log: Log) -> str:
    """Forks from one point share a name until they are saved, so each gets its note's id."""
    kept = inherited_count(log)
    return f"{log.name} · {log[kept].id[:12]}" if kept and not log.unsliced().path else log.name


def departure(log: Log) -> str:
    """In a fork, your first act after forking, or else the first settings that you changed."""
    if not (kept := inherited_count(log)):
        return ""
    yours = [event for event in log[: kept + 50].since(kept + 1) if event.actor.department == YOU]
    acts = [event for event in yours if not ev.is_note(event, "settings")] or yours
    return summary(acts[0], 100) if acts else ""


def is_under_way(log: Log) -> bool:
    """Whether the run has plainly not ended. It doesn't run the schedule, so it suits a slider."""
    state = project(log)
    if log and isinstance(log[-1], ev.ToolDenied) and ev.is_bookkeeping(log[-1]):
        return True
    if is_an_agents(log):
        return not result_of(log)
    if not (state.gate and state.brief and state.brief.payload.crew):
        return False
    later_crews = (note.crew for _, note in reversed(settings_notes(log)) if note.crew)
    gates = next(later_crews, state.brief.payload.crew).get("gates")
    return not state.gate.closed or (isinstance(gates, list) and len(state.dailies) < len(gates))


def unfinished(log: Log) -> str:
    """How a run that hasn't finished stands, as "unfinished: over budget". Otherwise empty."""
    from filmlog.studies.tables.endings import ending  # It loads the council, and a repr needn't.

    is_past = len(log) < len(log.unsliced())  # Then `ending` would be slow.
    if is_past or (end := ending(log)).outcome is None:
        return "unfinished" if is_under_way(log) else ""
    return "" if end.is_finished else f"unfinished: {spaced(end.outcome)}"


def cost_so_far(log: Log, say_if_scripted: bool = True) -> str:
    text = cost_text(log, say_if_scripted)
    is_final = not (whole_cost(log).calls and is_under_way(log))
    return text if is_final else f"so far {text.removeprefix('whole film ')}"
