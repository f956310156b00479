"""Copies of a log that stand alone: forks and exports. And the proof that a copy is true."""

import json
import operator
from base64 import b64decode, b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from filmlog.errors import FilmlogError
from filmlog.log.assets import Assets
from filmlog.log.disk import StrPath, write_whole
from filmlog.log.events import YOU, line_of
from filmlog.log.history import History
from filmlog.log.limits import IMPORT_BYTES, size
from filmlog.log.log import Log, moment
from filmlog.log.parsing import as_line
from filmlog.log.seals import SEALED, seal
from filmlog.words import count

USER = {"department": YOU, "role": "user", "model": None, "skill": None}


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
    """A new log that shares the past. `at` is how many events to keep, or the first id to omit."""
    n = fork_point(moment(log), at)
    copy = Log(log.history.upto(n), Assets(parent=log.assets), f"{log.name} (fork at {n})")
    note = {
        "kind": "fork",
        "text": f"Forked from {log.name} after {count(n, 'event')}.",
        "parent": log.name,
        "parent_head": log[-1].id if log else None,
        "kept": n,
    }
    copy.append("note.recorded", actor=USER, payload=note)
    return copy if path is None else copy.moved_to(path)


@overload
def export(log: Log, path: None = None) -> str: ...
@overload
def export(log: Log, path: StrPath) -> Path: ...
def export(log: Log, path: StrPath | None = None) -> str | Path:
    """The whole film, takes included, as one JSON file; or as text, given no path."""
    log = moment(log)
    assets = {name: b64encode(data).decode() for name, data in log.assets.named_by(log).items()}
    data = b'{"format": "filmlog", "version": 1, "events": [\n%b\n], "assets": %b}\n' % (
        b",\n".join(map(line_of, log)),
        json.dumps(assets, indent=0).encode(),
    )
    if len(data) > IMPORT_BYTES:
        raise FilmlogError(
            f"An export of {log.name} would be over the {size(IMPORT_BYTES)} that filmlog imports. "
            "Use log.save(path), which has no such limit."
        )
    return data.decode() if path is None else write_whole(path, [data])


def from_export(document: Any, source: object, name: str) -> Log:
    """The log in a parsed export, or in a bare array of events."""
    if isinstance(document, list):
        document = {"version": 1, "events": document}
    if (version := document.get("version")) != 1:
        raise FilmlogError(
            f"{source}: field `version` is {version!r}, and this filmlog reads only 1. "
            "Upgrade filmlog, or correct the field if it was edited."
        )
    events, assets = document.get("events"), document.get("assets", {})
    if not isinstance(events, list) or not isinstance(assets, dict):
        raise FilmlogError(
            f"{source}: `events` must be an array and `assets` an object. Export the film again."
        )
    log = Log(History(), Assets(), name)
    log.history.extend(map(as_line, events), f"{source}, event")
    for digest, text in assets.items():
        try:
            sound = log.assets.add(b64decode(text)) == digest
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise FilmlogError(
                f"{source}: the bytes of asset {digest} don't match its hash. Export the film "
                "again, or remove that entry from `assets` to open the film without it."
            )
    return log


@dataclass(frozen=True)
class Verified:
    """A cut tail breaks no seal: it shows only against a `head` that you kept elsewhere."""

    events: int
    sealed: int
    head: str | None

    def __repr__(self) -> str:
        return f"{self.sealed:,} of {count(self.events, 'event')} sealed; head {self.head}"


def verify(log: Log, head: str | None = None) -> Verified:
    """Check every seal, and that the log still holds the event `head`, if one is given."""
    log, previous, sealed = moment(log), "", 0
    for n, event in enumerate(log, 1):
        if SEALED.fullmatch(event.id):
            if seal(previous, line_of(event)) != event.id:
                raise FilmlogError(
                    f"{log.name}: the seal of event {n} ({event.id}) is broken. It was edited, or "
                    "what came before it was removed or moved. Restore the log from a copy; "
                    f"log[:{n - 1}] is intact."
                )
            sealed += 1
        previous = event.id
    if head is not None:
        if not any(event.id.startswith(head) for event in log):
            raise FilmlogError(
                f"{log.name} doesn't hold {head}: its tail was cut, or it is another log. "
                "Restore it from a copy."
            )
        log.position(head)  # Refuses a prefix too short to name one event.
    return Verified(len(log), sealed, previous or None)
