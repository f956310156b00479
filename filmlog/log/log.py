"""The log: a sequence of events that only grows."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from heapq import nlargest
from io import BytesIO
from itertools import islice
from pathlib import Path
from types import EllipsisType
from typing import Any, TypeVar, cast, overload

from filmlog.errors import FilmlogError, disk_errors, unknown
from filmlog.log.assets import Assets
from filmlog.log.disk import StrPath, checked_path, refuse_existing
from filmlog.log.events import Actor, Event, in_utc
from filmlog.log.file import LogFile, ReadPosition, StaleLog, read_lines, warn_of_fragment
from filmlog.log.history import History
from filmlog.log.parsing import FormatError
from filmlog.log.payloads import Cost
from filmlog.log.record import Record
from filmlog.log.seals import sealed_line

E = TypeVar("E", bound=Event)


class NoSuchEvent(FilmlogError, IndexError):
    pass


class InvalidEvent(FilmlogError):
    """An append was refused because the event breaks a rule of the format."""


class Log(Sequence[Event]):
    """A sequence of events. Get one from `fl.create`, `load`, `loads`, `example` or `fork`.

    `log[i]` is the event at a position, counted from 0, or with an id. `log[:n]` is the log as it
    stood after n events: a read-only view, which copies nothing.

    >>> log = fl.example()
    >>> len(log[:95]), log[0].type
    (95, 'gate.opened')
    """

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
        self._history, self._file, self._stop = history, file, stop
        self.assets, self.name = assets, name
        self.read_only = read_only or stop is not None

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    @property
    def lock(self) -> AbstractContextManager[Any]:
        """Hold this to keep other threads from appending."""
        return self._history.lock

    @property
    def cache(self) -> dict[type, Any]:
        """The timelines of this log and its slices, by class. It is safe to clear."""
        return self._history.cache

    def __len__(self) -> int:
        if self._stop is not None:
            return self._stop
        with self.lock:  # An append in progress may yet be taken back.
            return len(self._history.events)

    def __iter__(self) -> Iterator[Event]:
        return islice(self._history.events, len(self))

    @overload
    def __getitem__(self, key: int | str) -> Event: ...
    @overload
    def __getitem__(self, key: slice) -> "Log": ...
    def __getitem__(self, key: int | str | slice) -> "Event | Log":
        """An event by position or id, or a read-only view of the first n."""
        if isinstance(key, str):
            return self._history.events[self.position(key)]
        n = len(self)
        if isinstance(key, slice):
            return Log(self._history, self.assets, self.name, stop=_slice_end(key, n))
        if not hasattr(key, "__index__") or not -n <= operator.index(key) < n:
            raise NoSuchEvent(f"There is no event {key}: the log holds {n}, counted from 0.")
        return self._history.events[key % n]

    def typed(self, id: str, type: type[E]) -> E:
        """`log[id]`, cast for the type checker. Use it for ids that the rules have checked."""
        return cast(E, self[id])

    def since(self, n: int) -> list[Event]:
        """The events after the first n."""
        start, stop, _ = slice(n, None).indices(len(self))
        return self._history.events[start:stop]

    def unsliced(self) -> "Log":
        """A read-only view of the whole log that this one is a slice of."""
        return Log(self._history, self.assets, self.name)[:]

    def lines(self) -> list[bytes]:
        """Each event's JSON, exactly as it was read or written."""
        return self._history.lines[: len(self)]

    def copy(self, name: str) -> "Log":
        """A new log in memory, with the same events. Appending to it leaves this one alone."""
        log = self[:]
        return Log(History(log, log.lines()), Assets(parent=self.assets), name)

    def find(self, id: str | None) -> int | None:
        """The position of the event with exactly this id, or None if the log doesn't hold it."""
        with self.lock:
            position = self._history.positions.get(id) if id is not None else None
        return position if position is not None and position < len(self) else None

    def position(self, id: str) -> int:
        """The position of an event, counted from 0. `id` may be just the start of its id."""
        if not isinstance(id, str):
            raise FilmlogError(f"An event's id is text, as log[0].id, but this is {id!r}.")
        if (i := self.find(id)) is not None:
            return i
        if (i := self.unsliced().find(id)) is not None:
            raise FilmlogError(f"{id} is event {i + 1}, after this slice ends. Use log[:{i + 1}].")
        found = self._starting(id)
        if len(found) > 1:
            a, b = (self[i].id for i in found[:2])
            raise FilmlogError(f"{id!r} starts {len(found)} ids, as {a} and {b}. Give more of it.")
        if not found:
            # Finding a near miss is slow, so try only the 100 ids that match in the most places.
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
        """Check an event, add it, and wait until it is on the disk.

        Args:
            type: One of the 27 in `docs/format.md`, which also lists each one's payload.
            actor: Who acts: a `department` and a `role`, and perhaps a `model` and a `skill`.
            payload: What the event says.
            caused_by: The id, or the start of the id, of the event that made this one necessary.
            target: The artifact that it concerns.
            against: The lock version that it is measured against, as `spine@v1`.
            cost: The tokens and dollars of a call.
            gate: By default, the current one.
            round: By default, the current one.
            at: By default, now.

        >>> you = {"department": "you", "role": "user"}
        >>> fl.create().append("note.recorded", actor=you, payload={"text": "Hello."}).round
        0
        """
        self.check_writable()
        with self.lock:
            n = len(self)
            current_gate, current_round = self.gate_and_round()
            if at is ...:
                at = datetime.now(UTC)
            elif isinstance(at, datetime):
                with suppress(ValueError):  # Parsing refuses it below, and names the field.
                    at = in_utc(at)
            if isinstance(caused_by, str) and self.find(caused_by) is None:
                caused_by = self._in_full(caused_by)
            fields = {
                "at": at,
                "gate": current_gate if gate is ... else gate,
                "round": current_round if round is ... else round,
                "actor": actor,
                "caused_by": caused_by,
                "type": type,
                "target": target,
                "against": against,
                "payload": payload,
                "cost": cost,
            }
            try:
                line = sealed_line(fields, self[-1].id if n else "")
                event = self._history.add(line)
                if self._file:
                    self._file.append(line)
            except BaseException as error:
                self._history.truncate(self._file.read_to.events if self._file else n)
                if isinstance(error, FormatError):
                    where = f"{self.path or self.name} as event {n + 1}"
                    raise InvalidEvent(f"Can't append {type} to {where}: {error}") from None
                raise
        return event

    def check_writable(self) -> None:
        if self.read_only:
            raise FilmlogError(
                "This log is read-only. Open its file with fl.load(path, append=True), "
                "or go on in a copy with fl.fork(log, len(log))."
            )

    def gate_and_round(self) -> tuple[str | None, int]:
        """Where the next event belongs. A gate stays current until its dailies are recorded."""
        if not self or (last := self[-1]).type == "dailies.recorded":
            return None, 0
        return last.gate, last.round

    def refresh_and_append(self, type: str, **fields: Any) -> Event:
        """Append, retrying if another process wrote first. The event must not depend on that."""
        while True:
            self.refresh()
            with suppress(StaleLog):
                return self.append(type, **fields)

    def refresh(self) -> int:
        """Take in what another process has appended. Returns how many events that was."""
        with self.lock:
            before = len(self)
            if self._file:
                self._file.catch_up(self._history)
            return len(self) - before

    def save(self, path: StrPath) -> Path:
        """Write a new log file, with its assets beside it: all of it or none."""
        self._write(path)
        return Path(path).expanduser()

    def saved_as(self, path: StrPath) -> "Log":
        """Save the log to a new file, and return a log that appends to that file."""
        file = self._write(path)
        saved = self[: file.read_to.events]
        return Log(History(saved, saved.lines()), _assets_beside(file), file.path.stem, file=file)

    def _write(self, path: StrPath) -> LogFile:
        from filmlog.log.score_file import carry_scores  # Scores are kept in a Log themselves.

        file = LogFile(checked_path(path))
        with disk_errors("write", path):
            refuse_existing(file.path)  # Check first, so that a refusal writes no assets.
        log = self[:]
        for asset in self.assets.named_by(log).values():
            _assets_beside(file).add(asset)
        file.create(log.lines())
        carry_scores(log, file.path)
        return file

    def _starting(self, prefix: str) -> list[int]:
        return [i for i, event in enumerate(self) if event.id.startswith(prefix)]

    def _in_full(self, id: str) -> str:
        """Expand a prefix to a full id. Return it unchanged unless exactly one event matches."""
        found = self._starting(id) if id else []
        return self[found[0]].id if len(found) == 1 else id

    def __reduce__(self) -> tuple[Any, ...]:
        """A log is pickled as it stands, with its takes. It comes back in memory."""
        log = self[:]
        return _unpickled, (log.lines(), self.name, list(self.assets.named_by(log).values()))

    def __repr__(self) -> str:
        from filmlog.views.reprs import log_text

        return log_text(self)

    def _repr_html_(self) -> str:
        from filmlog.views.reprs import log_html

        return log_html(self)


def snapshot(log: Log) -> Log:
    """A view of the log that won't grow. Public functions call it first, to check their `log`."""
    if not isinstance(log, Log):
        raise FilmlogError(
            f"This takes a log, not a {type(log).__name__}. Open one with fl.load(path), "
            "or a shipped film with fl.example(name)."
        )
    return log if log._stop is not None else log[:]


def _slice_end(key: slice, n: int) -> int:
    try:
        start, stop, step = key.indices(n)
    except (TypeError, ValueError):
        raise FilmlogError(
            "A log is sliced by a count of events, as log[:40]. "
            "To stop just before an event, use log[:log.position(id)]."
        ) from None
    if (start, step) != (0, 1):
        raise FilmlogError(
            "A slice of a log starts at its first event, as log[:40]. "
            "For a list of the later ones, use log.since(40)."
        )
    return stop


def _assets_beside(file: LogFile) -> Assets:
    return Assets(file.path.parent / "assets")


def create(path: StrPath | None = None) -> Log:
    """Start a new, empty log.

    Args:
        path: A file for it, which must not exist yet. Without one, the log is in memory.

    >>> fl.create("film.jsonl").name
    'film'
    """
    log = Log(History(), Assets(), "untitled")
    if path is None:
        return log
    if checked_path(path).is_file():
        raise FilmlogError(
            f"{path} already exists, and filmlog never overwrites. To go on with that log, use "
            "fl.load(path, append=True). For a new one, choose another name."
        )
    return log.saved_as(path)


def from_bytes(data: bytes, source: str) -> Log:
    """A log in memory, from the bytes of a log file. `source` names them in an error."""
    history = History()
    end = read_lines(history, BytesIO(data), source, ReadPosition())
    warn_of_fragment(end.fragment, source)
    return Log(history, Assets(), "untitled")


def _unpickled(lines: list[bytes], name: str, pictures: list[bytes]) -> Log:
    log = from_bytes(b"".join(line.rstrip(b"\n") + b"\n" for line in lines), name)
    log.name = name
    for picture in pictures:
        log.assets.add(picture)
    return log


def open_file(path: Path, *, append: bool = False) -> Log:
    file = LogFile(path)
    history = History()
    file.catch_up(history)
    warn_of_fragment(file.read_to.fragment, path)
    return Log(history, _assets_beside(file), path.stem, file=file, read_only=not append)
