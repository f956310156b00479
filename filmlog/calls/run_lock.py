"""Only one run may make calls on a log at a time. This is its lock, and its calls in flight."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple
from weakref import WeakKeyDictionary

from filmlog.calls.budget import Payee
from filmlog.calls.players.player import Outcome
from filmlog.errors import FilmlogError, disk_errors
from filmlog.log import Log
from filmlog.log.disk import lock, sync
from filmlog.log.events import DeptWoke

_BUSY = (
    "A council or an agent is already running on this log, and two would pay for each call twice. "
    "Wait for it or stop it, or go on in a fork."
)


class AlreadyRunning(FilmlogError):
    pass


class StartedCall(NamedTuple):
    """A call that has started and not yet been recorded."""

    wake: DeptWoke
    player: Payee | None  # None if an earlier run started it.
    estimate: float  # The dollars that the budget sets aside for it.
    cancelled: threading.Event


class Run:
    """A log's run lock, stop signals and calls in flight. Its councils and consoles share one.

    A log in a file has a hidden marker file beside it while it is run. Its lock keeps other
    processes out. It lists the calls that were started, so after a crash the next run knows which
    of them may have been billed.
    """

    def __init__(self, path: Path | None) -> None:
        self.stopping, self.cancelling = threading.Event(), threading.Event()
        self.in_flight: dict[str, StartedCall] = {}  # By wake.
        # The outcomes that have come, until the log has taken them.
        self.arrived: deque[tuple[DeptWoke, Outcome]] = deque()
        self.wake_up = threading.Event()  # Set when a call ends, or the user stops the run.
        self.waiting_until: datetime | None = None  # The end of a wait that a server asked for.
        self._path = path
        self._marker_path = path and path.with_name(f".{path.name}.running")
        self._lock = threading.Lock()
        self._marker: BinaryIO | None = None

    @property
    def is_active(self) -> bool:
        return self._lock.locked()

    def stop(self, now: bool = False) -> None:
        """Start no more calls. With `now`, cancel those in flight too."""
        self.stopping.set()
        if now:
            self.cancelling.set()
        self.wake_up.set()

    @contextmanager
    def alone(self, wait: bool = False) -> Iterator[list[str]]:
        """Keep other runs out. Yields the ids of the wakes whose calls an earlier run started.

        If another is at work, this raises, or with `wait`, waits for it to end.
        """
        with ExitStack() as stack:
            while True:
                try:
                    started = stack.enter_context(self._locked())
                    break
                except AlreadyRunning:
                    if not wait:
                        raise
                    time.sleep(0.1)
            yield started

    @contextmanager
    def _locked(self) -> Iterator[list[str]]:
        if not self._lock.acquire(blocking=False):
            raise AlreadyRunning(_BUSY)
        try:
            self.stopping.clear()
            self.cancelling.clear()
            if self._marker_path is None:
                yield []
            else:
                with self._marked(self._marker_path) as started:
                    yield started
        finally:
            self.waiting_until = None
            self._lock.release()

    @contextmanager
    def _marked(self, path: Path) -> Iterator[list[str]]:
        with disk_errors("write", path):
            marker = path.open("a+b", buffering=0)
        with marker:
            try:
                lock(marker.fileno(), wait=False)
                # A run that ended just now will have removed the file that this one opened.
                is_ours = os.path.samestat(os.fstat(marker.fileno()), path.stat())
            except OSError:
                is_ours = False
            if not is_ours:
                raise AlreadyRunning(_BUSY)
            marker.seek(0)
            self._marker = marker
            try:
                yield marker.read().decode(errors="replace").split()
            finally:
                self._marker = None
                if not self.in_flight:
                    with suppress(OSError):  # Windows keeps an open file. It does no harm.
                        path.unlink()

    def left_started(self) -> list[str]:
        """The ids of the wakes whose calls a killed run started. None while a run is at work."""
        if self._marker_path and not self.is_active:
            with suppress(OSError), self._marker_path.open("r+b") as marker:
                lock(marker.fileno(), wait=False)
                return marker.read().decode(errors="replace").split()
        return []

    def mark_started(self, wake: DeptWoke) -> None:
        """Note a call on the disk before it is paid for. Raises if the log can't be written."""
        if self._path and self._marker:
            with disk_errors("append to", self._path):
                self._path.open("r+b").close()  # Fails if the log is gone, or is read-only.
                self._marker.write(f"\n{wake.id}\n".encode())
                sync(self._marker.fileno())


_ON_DISK: dict[Path, Run] = {}
_IN_MEMORY: WeakKeyDictionary[Log, Run] = WeakKeyDictionary()


def run_of(log: Log) -> Run:
    if log.path is None:
        return _IN_MEMORY.setdefault(log, Run(None))
    path = log.path.resolve()
    return _ON_DISK.setdefault(path, Run(path))
