"""What a run that isn't a film was asked, and what came of it: an agent's log, or a trace."""

from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import ResultNote
from filmlog.log.record import as_text
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.index import import_note, latest


def is_an_agents(log: Log) -> bool:
    """Whether `fl.Agent` began this log."""
    return bool(latest(log, ("note", "agent"), 0).total)


def result_of(log: Log) -> ResultNote | None:
    """What the program returned or raised. None until it has finished."""
    last = log[-1].payload if log else None
    # A trace that an earlier filmlog imported has its tools' outputs in notes of this kind.
    return last if isinstance(last, ResultNote) and not import_note(log) else None


def final_event(log: Log) -> Event | None:
    """The event that holds a program's result or a trace's final reply. None before the end."""
    if result_of(log):
        return log[-1]
    if import_note(log) and len(log) == len(log.unsliced()):
        return next((event for event in reversed(log) if event.payload.get("final") is True), None)
    return None


def task_of(log: Log) -> str:
    """What the first model call was told by the system and the user."""
    for wake in latest(log, ("type", "dept.woke")).items:
        parts = (
            part for part in whole_bundle(log, wake) if part.name not in ("tools", "assistant")
        )
        if text := "\n\n".join(part.text for part in parts):
            return text
    return ""


def final_answer(log: Log) -> str:
    """An agent's result, or what a trace marks as final, or its last reply. It may be empty."""
    if result := result_of(log):
        parts = (result.returned, result.raised and f"It failed. {result.raised}")
        return "\n".join(as_text(value) for value in parts if value not in (None, "")) or "Nothing."
    if is_an_agents(log):
        return ""
    if final := final_event(log):
        return as_text(final.payload.get("reply") or final.payload.get("output") or "")
    for event in reversed(log):
        if isinstance(event, ev.ActivityCompleted) and event.payload.kind == "model":
            return as_text(event.payload.reply or "")
    return ""
