"""A new log that shares another's past."""

import operator

from filmlog.errors import FilmlogError
from filmlog.log.disk import StrPath
from filmlog.log.events import USER
from filmlog.log.log import Log, snapshot
from filmlog.words import count


def fork_point(log: Log, at: int | str) -> int:
    """How many events a fork at `at` keeps."""
    if isinstance(at, str):
        return log.position(at)
    if not hasattr(at, "__index__") or not 0 <= at <= len(log):
        raise FilmlogError(
            f"Can't fork at {at!r}. Give a count of events to keep, from 0 to {len(log)}, "
            "or the id of the first event to leave out."
        )
    return operator.index(at)


def fork(log: Log, at: int | str, path: StrPath | None = None) -> Log:
    """Copy a log up to an event, and add a note that names the parent. The parent is untouched.

    Args:
        log: The parent.
        at: How many events to keep, or the id of the first event to leave out. An id is left out
            so that the event can go another way, whereas `fl.inspector(at=id)` includes it.
        path: A new file for the fork. Without one, the fork is in memory.

    >>> fl.fork(fl.example(), 8)[-1].payload.text
    'Forked from the-fitting after 8 events.'
    """
    n = fork_point(snapshot(log), at)
    copy = log[:n].copy(f"{log.name} (fork at {n})")
    note = {
        "kind": "fork",
        "text": f"Forked from {log.name} after {count(n, 'event')}.",
        "parent": log.name,
        "parent_head": log[-1].id if log else None,
        "kept": n,
    }
    copy.append("note.recorded", actor=USER, payload=note)
    return copy if path is None else copy.saved_as(path)
