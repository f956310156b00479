"""Reading the scores and labels that a log of scores holds for a run."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from filmlog.errors import is_number
from filmlog.log import Event, Log, events as ev, score_file
from filmlog.log.seals import SEALED, prefix_hashes
from filmlog.projections.timeline import Timeline

_NEVER = datetime.min.replace(tzinfo=UTC)


class _Notes(Timeline):
    """The labels and the scores in a log of scores, by the id of the event that each is about."""

    def __init__(self) -> None:
        super().__init__()
        self.by_subject = defaultdict[tuple[str | None, str], list[Event]](list)

    def apply(self, event: Event) -> None:
        if ev.is_note(event, "label", "score"):
            subject = event.payload.get("event") or event.payload.get("head")
            self.by_subject[event.payload.kind, str(subject)].append(event)


def notes_on(logs: Iterable[Log], kind: str, ids: list[str | None]) -> list[tuple[Event, Log]]:
    """The notes of one kind on any of these events, oldest first, each with the log it is in."""
    found = []
    for scores in logs:
        index = _Notes.of(scores).by_subject
        found += [(note, scores) for id in ids for note in index.get((kind, str(id)), ())]
    return sorted(found, key=lambda pair: pair[0].at or _NEVER)


class Recorded(NamedTuple):
    value: float | None = None
    reason: str | None = None  # A judge's.


def subject_of(run: Log) -> dict[str, str | None]:
    """How a score names the run as it now stands: by its last event's id, if that is a seal."""
    head = run[-1].id if run else None
    if head is None or SEALED.fullmatch(head):
        return {"head": head}
    return {"head": head, "identity": prefix_hashes(run.lines())[-1]}


def recorded_scores(run: Log, score_logs: Iterable[Log] | None = None) -> dict[str, Recorded]:
    """The latest score under each name that was given to this run, as it now stands.

    They are read from `score_logs`, or else from the log of scores beside the run.
    """
    logs = score_file.all_kept(run) if score_logs is None else score_logs
    found = {}
    for note, scores in notes_on(logs, "score", [run[-1].id if run else None]):
        name, value, identity = map(note.payload.get, ("name", "value", "identity"))
        is_this_run = identity is None or identity == subject_of(run).get("identity")
        if isinstance(name, str) and is_this_run:
            reason = (
                _reason(scores[note.caused_by]) if note.caused_by else note.payload.get("reason")
            )
            found[name] = Recorded(float(value) if is_number(value) else None, reason)
    return found


def _reason(call: Event) -> str | None:
    """What a judge said, or why its call failed."""
    match call.payload.get("reply") if isinstance(call, ev.ActivityCompleted) else None:
        case {"reason": str(reason)}:
            return reason
    return str(call.payload.get("error"))
