"""The log: a sequence of events that only grows."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from heapq import nlargest
from itertools import islice
from pathlib import Path
from types import EllipsisType
from typing import Any, TypeVar, overload

from filmlog.errors import FilmlogError, disk_errors, unknown
from filmlog.log.assets import Assets
from filmlog.log.disk import StrPath, refuse_existing
from filmlog.log.events import Actor, Event, in_utc, line_of
from filmlog.log.file import LogFile, warn_of_fragment
from filmlog.log.history import History
from filmlog.log.parsing import Breach
from filmlog.log.payloads import Cost
from filmlog.log.record import Record
from filmlog.log.seals import sealed_line

M = TypeVar("M")
_START: dict[str, Any] = {"id": "", "type": "", "gate": None, "round": 0}


class NoSuchEvent(FilmlogError, IndexError):
    pass


class Log(Sequence[Event]):
    """Made by `create`, `load`, `loads`, `example` or `fork`. `log[:n]` is its first n events."""

    def __init__(
        self,
        history: History,
        assets: Assets,
        name: str,
        *,
        file: LogFile | None = None,
        stop: int | None = None,
        read_only: bool = False,
    ) -> None:
        self.history, self.assets, self.name = history, assets, name
        self.read_only = read_only or stop is not None
        self._file, self._stop = file, stop

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    def __len__(self) -> int:
        if self._stop is not None:
            return self._stop
        with self.history.lock:  # An append in progress may yet be taken back.
            return len(self.history.events)

    def __iter__(self) -> Iterator[Event]:
        return islice(self.history.events, len(self))

    @overload
    def __getitem__(self, key: int | str) -> Event: ...
    @overload
    def __getitem__(self, key: slice) -> "Log": ...
    def __getitem__(self, key: int | str | slice) -> "Event | Log":
        """An event by position or id, or a read-only view of the first n."""
        if isinstance(key, str):
            return self.history.events[self.position(key)]
        n = len(self)
        if isinstance(key, slice):
            start, stop, step = key.indices(n)
            if (start, step) != (0, 1):
                raise FilmlogError(
                    "A slice of a log starts at its first event, as log[:40]. "
                    "For a list of the later ones, use log.since(40)."
                )
            return Log(self.history, self.assets, self.name, stop=stop)
        if not -n <= operator.index(key) < n:
            raise NoSuchEvent(f"There is no event {key}: the log holds {n}, counted from 0.")
        return self.history.events[key % n]

    def since(self, n: int) -> list[Event]:
        """The events after the first n."""
        return self.history.events[slice(*slice(n, None).indices(len(self)))]

    def position(self, id: str) -> int:
        """Where the event is whose id is, or starts with, `id`. Counted from 0."""
        if not isinstance(id, str):
            raise FilmlogError(f"An event's id is text, as log[0].id, but this is {id!r}.")
        i = self.history.position(id)
        if i is not None and i < len(self):
            return i
        if i is not None:
            raise FilmlogError(f"{id} is event {i + 1}, after this slice ends. Use log[:{i + 1}].")
        found = self._starting(id)
        if len(found) > 1:
            a, b = (self[i].id for i in found[:2])
            raise FilmlogError(f"{id!r} starts {len(found)} ids, as {a} and {b}. Give more of it.")
        if not found:
            # Finding a near miss is slow, so only the likeliest ids are offered for it.
            ids = (event.id for event in self)
            raise unknown("event", id, nlargest(100, ids, lambda x: sum(map(operator.eq, x, id))))
        return found[0]

    def append(
        self,
        type: str,
        *,
        actor: Actor | Mapping[str, Any],
        payload: Record | Mapping[str, Any],
        caused_by: str | None = None,
        target: str | None = None,
        against: str | None = None,
        cost: Cost | Mapping[str, Any] | None = None,
        gate: str | EllipsisType | None = ...,
        round: int | EllipsisType = ...,
        at: datetime | EllipsisType | None = ...,
    ) -> Event:
        """Validate, write and sync one event. Gate, round and time default to the current ones."""
        if self.read_only:
            raise FilmlogError(
                "This log is read-only. Open its file with fl.load(path, append=True), "
                "or go on in a copy with fl.fork(log, len(log))."
            )
        with (history := self.history).lock:
            n = len(history.events)
            last = history.events[-1].__dict__ if n else _START
            now = _START if last["type"] == "dailies.recorded" else last
            at = datetime.now(UTC) if at is ... else in_utc(at) if isinstance(at, datetime) else at
            if isinstance(caused_by, str) and caused_by not in history.index:
                caused_by = self._in_full(caused_by)
            fields = {
                "at": at,
                "gate": now["gate"] if gate is ... else gate,
                "round": now["round"] if round is ... else round,
                "actor": actor,
                "caused_by": caused_by,
                "type": type,
                "target": target,
                "against": against,
                "payload": payload,
                "cost": cost,
            }
            try:
                line = sealed_line(fields, last["id"])
                event = history.add(line)
                if self._file:
                    self._file.append(line)
            except BaseException as error:
                history.cut(self._file.mark.events if self._file else n)
                if isinstance(error, Breach):
                    where = f"{self.path or self.name} as event {n + 1}"
                    raise FilmlogError(f"Can't append {type} to {where}: {error}") from None
                raise
        return event

    def refresh(self) -> int:
        """Take in what another process has appended. Returns how many events that was."""
        with self.history.lock:
            before = len(self)
            if self._file:
                self._file.catch_up(self.history)
            return len(self) - before

    def save(self, path: StrPath) -> Path:
        """Write a new log file, with its assets beside it: all of it or none."""
        self._write(path)
        return Path(path).expanduser()

    def moved_to(self, path: StrPath) -> "Log":
        """Save the log, and return it as one that goes on in that file."""
        file = self._write(path)
        history = self.history.upto(file.mark.events)
        return Log(history, _assets_beside(file), file.path.stem, file=file)

    def memo(self, key: object, make: Callable[[], M]) -> M:
        """Disposable work that a projection keeps under `key`, for this log and all its slices.

        A fork of the first n events inherits `memo.upto(n)`, if the memo has that method.
        """
        with self.history.lock:
            if key not in self.history.memos:
                self.history.memos[key] = make()
            memo: M = self.history.memos[key]
            return memo

    def _write(self, path: StrPath) -> LogFile:
        file = LogFile(Path(path).expanduser())
        with disk_errors("write", path):
            refuse_existing(file.path)  # Early too, so that a refusal leaves no assets behind.
        log = self[:]
        for asset in self.assets.named_by(log).values():
            _assets_beside(file).add(asset)
        file.create(list(map(line_of, log)))
        return file

    def _starting(self, prefix: str) -> list[int]:
        return [i for i, event in enumerate(self) if event.id.startswith(prefix)]

    def _in_full(self, id: str) -> str:
        """The id that a prefix stands for. Anything else is left for the rules to judge."""
        found = self._starting(id) if id else []
        return self[found[0]].id if len(found) == 1 else id

    def __repr__(self) -> str:
        from filmlog.views.reprs import log_text

        return log_text(self)

    def _repr_html_(self) -> str:
        from filmlog.views.reprs import log_html

        return log_html(self)


def moment(log: Log) -> Log:
    """The log as it is now, in a view that won't grow. Public functions start with this."""
    if not isinstance(log, Log):
        raise FilmlogError(
            f"This takes a log, not a {type(log).__name__}. Open one with fl.load(path), "
            "or a shipped film with fl.example(name)."
        )
    return log if log._stop is not None else log[:]


def _assets_beside(file: LogFile) -> Assets:
    return Assets(file.path.parent / "assets")


def create(path: StrPath | None = None) -> Log:
    """A new, empty log: in memory, or in a file that doesn't exist yet."""
    log = Log(History(), Assets(), "untitled")
    return log if path is None else log.moved_to(path)


def open_file(path: Path, *, append: bool = False) -> Log:
    file, history = LogFile(path), History()
    file.catch_up(history)
    warn_of_fragment(file.mark.fragment, path)
    return Log(history, _assets_beside(file), path.stem, file=file, read_only=not append)
