"""What every view says of a run: which one it is, how it stands, and what to bear in mind."""

from filmlog.log import YOU, Log, events as ev
from filmlog.projections.endings import ending, is_under_way
from filmlog.projections.index import import_note, inherited_count, notes
from filmlog.projections.results import is_an_agents
from filmlog.projections.summary import summary
from filmlog.projections.totals import cost_text, whole_cost


def kind_of(log: Log) -> str:
    """What to call a log: a "run" if it is a trace or an agent's, and otherwise a "film"."""
    return "run" if import_note(log) or is_an_agents(log.unsliced()) else "film"


def heading(log: Log) -> str:
    """Forks from one point share a name until they are saved, so each gets its note's id."""
    kept = inherited_count(log)
    return f"{log.name} · {log[kept].id[:12]}" if kept and not log.assets.folder else log.name


def departure(log: Log) -> str:
    """In a fork, your first act after forking, or else the first settings that you changed."""
    if not (kept := inherited_count(log)):
        return ""
    yours = [event for event in log[: kept + 50].since(kept + 1) if event.actor.department == YOU]
    acts = [event for event in yours if not ev.is_note(event, "settings")] or yours
    return summary(acts[0], 100) if acts else ""


def unfinished(log: Log) -> str:
    """How a run that hasn't finished stands, as "unfinished: over budget". Otherwise empty."""
    if len(log) < len(log.unsliced()):  # Asking the schedule about the past would be slow.
        return "unfinished" if is_under_way(log) else ""
    return ending(log).caveat


def caveats(log: Log) -> list[str]:
    """What the log says of itself that anyone who reads its figures should know."""
    said = (note.payload.text for note in notes(log, "settings") if note.payload.get("caveat"))
    return list(dict.fromkeys(said))


def cost_so_far(log: Log, say_if_scripted: bool = True) -> str:
    text = cost_text(log, say_if_scripted)
    is_final = not (whole_cost(log).calls and is_under_way(log))
    return text if is_final else f"so far {text.removeprefix('whole film ')}"
