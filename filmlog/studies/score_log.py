"""Finding what the log of scores says of a run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.errors import FilmlogError, is_number, warn
from filmlog.log import Event, Log, create, events as ev, score_file
from filmlog.log.seals import SEALED
from filmlog.projections.timeline import Timeline
from filmlog.studies.tables.copies import prefix_hashes

_NEVER = datetime.min.replace(tzinfo=UTC)
# What couldn't be written to each path. It spares paying a judge again while the process lasts.
_UNWRITTEN: dict[Path, Log] = {}


class _EarlierGrades(OtherRuns):
    """Remembers a judge's call that had no price, so that a budget refuses all the later ones."""

    _unpriced = 0

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        yield Outlay(unpriced=self._unpriced)

    def report(self, own: Outlay) -> None:
        self._unpriced |= own.unpriced


class ScoreLogs:
    """Says which log a run's scores are written to, and which they are read from."""

    def __init__(self, folder: Path | None = None) -> None:
        """With a `folder`, the scores of every run go there."""
        self._path = folder and folder.absolute() / score_file.SCORES
        self._read_only = set[Path]()
        self.earlier_grades = _EarlierGrades()

    def to_write(self, run: Log) -> Log:
        """The log that this run's scores go to. If its folder is read-only, that is in memory."""
        path = self._path or score_file.path_beside(run.assets)
        if not path:
            return score_file.in_memory(run)
        score_file.to_read(path)  # A damaged log of scores is an error, not a warning.
        if path not in self._read_only:
            try:
                return score_file.to_write(path)
            except FilmlogError as error:
                self._read_only.add(path)
                warn(f"The scores are in the rows, but they won't be recorded. {error}")
        return _UNWRITTEN.setdefault(path, create())

    def all_of(self, run: Log) -> list[Log]:
        """Every log that may hold something about this run."""
        kept = score_file.all_kept(run)
        return [*kept, score_file.to_read(self._path)] if self._path else kept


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
    return sorted(found, key=lambda it: it[0].at or _NEVER)


class Recorded(NamedTuple):
    value: float | None = None
    reason: str | None = None  # A judge's.


def subject_of(run: Log) -> dict[str, str | None]:
    """How a score names the run as it now stands: by its last event's id, if that is a seal."""
    head = run[-1].id if run else None
    if head is None or SEALED.fullmatch(head):
        return {"head": head}
    return {"head": head, "identity": prefix_hashes(run)[-1]}


def recorded(run: Log, score_logs: ScoreLogs) -> dict[str, Recorded]:
    """The latest score under each name that was given to this run, as it now stands."""
    found = {}
    for note, scores in notes_on(score_logs.all_of(run), "score", [run[-1].id if run else None]):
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
