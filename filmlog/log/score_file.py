"""Where a run's scores and labels are kept: in a log of their own, so that no film is altered.

That log is `scores.filmlog`, beside the run's file. A run in memory has one in memory, and what
that holds goes with the run when it is saved.
"""

from functools import lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

from filmlog.errors import FilmlogError, disk_errors, warn
from filmlog.log.assets import Assets
from filmlog.log.events import CallEnded, Event
from filmlog.log.log import Log, create, open_file

SCORES = "scores.filmlog"  # Its suffix keeps it apart from the runs.
TEMPORARY_STUDY = "filmlog-study-"  # How the folder of a study that was given none is named.

# A log in memory shares its scores with its forks, as it does its assets.
_IN_MEMORY: WeakKeyDictionary[Assets, Log] = WeakKeyDictionary()


def path_beside(assets: Assets) -> Path | None:
    """The file of scores for the log that has these assets. None if it wasn't read from a file."""
    neighbour = assets.folder or assets.source
    return neighbour.with_name(SCORES) if neighbour else None


def in_memory(run: Log) -> Log:
    return _IN_MEMORY.setdefault(run.assets.root, create())


@lru_cache(maxsize=16)
def _kept_open(path: Path) -> Log:
    """Otherwise each new label would read all the earlier ones again."""
    return open_file(path, append=True)


def to_read(path: Path) -> Log:
    """The log of scores at this path, as it now stands. It is empty if there is none."""
    if not path.exists():
        return create()
    try:
        _kept_open(path).refresh()
    except FilmlogError:  # It may have been replaced since it was opened.
        _kept_open.cache_clear()
    return _kept_open(path)


def to_write(path: Path) -> Log:
    """The same, but the file is made if need be. Raises if it can't be written to."""
    with disk_errors("write", path):
        path.open("ab").close()  # An empty file is an empty log.
    return to_read(path)


def all_kept(run: Log) -> list[Log]:
    """The logs that may hold a run's scores. A fork in memory also has those of its parent."""
    path = path_beside(run.assets.root)
    found = [path and to_read(path), _IN_MEMORY.get(run.assets.root)]
    return [scores for scores in found if scores]


def carry_scores(run: Log, saved: Path) -> None:
    """Copy what was said of a run, to lie beside the file that it has just been saved as."""
    path = saved.absolute().with_name(SCORES)
    try:
        for scores in all_kept(run):
            if scores.path != path and (events := _about(run, scores)):
                _copy(events, to_write(path))
    except FilmlogError as error:
        warn(f"{saved} was written, but without its scores and labels. {error}")


def _about(run: Log, scores: Log) -> list[Event]:
    """The labels, scores and judge's calls that name one of the run's events."""
    wanted = set[str]()
    for event in scores:
        subject = event.payload.get("event") or event.payload.get("head")
        is_its_outcome = isinstance(event, CallEnded) and event.caused_by in wanted
        if is_its_outcome or run.find(str(subject)) is not None:
            id: str | None = event.id
            while id:  # A score may rest on the grade that an equal film was given.
                wanted.add(id)
                id = scores[id].caused_by
    return [event for event in scores if event.id in wanted]


def _copy(events: list[Event], scores: Log) -> None:
    """Append those that the log lacks. A copy keeps its time, but is sealed with a new id."""

    def mark(event: Event) -> tuple[object, ...]:
        return event.at, event.type, str(event.payload.get("text"))

    held = {mark(event): event.id for event in scores}
    new_ids: dict[str | None, str] = {}
    for event in events:
        if mark(event) not in held:
            held[mark(event)] = scores.refresh_and_append(
                event.type,
                actor=event.actor,
                payload=event.payload.plain(),
                caused_by=new_ids.get(event.caused_by),
                cost=event.cost,
                at=event.at,
            ).id
        new_ids[event.id] = held[mark(event)]
