"""The budget, the bound on calls and the stop signal that a study's runs share.

They go through a hidden folder beside the runs, so they work on threads and on a cluster alike.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.errors import disk_errors
from filmlog.log.disk import lock

FOLDER = ".sweep"


@dataclass
class SharedLimits(OtherRuns):
    """How one run sees the others. Their outlays are in one file, which is used under a lock."""

    folder: Path
    run: str = ""
    most_calls: float = float("inf")
    _outlays: dict[str, Outlay] = field(default_factory=dict)

    @property
    def stop(self) -> Path:
        """A file whose presence tells every run to stop."""
        return self.folder / "stop"

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        path = self.folder / "outlays.json"
        with disk_errors("write", path), path.open("a+b", buffering=0) as file:
            lock(file.fileno())
            file.seek(0)
            try:
                before = {run: Outlay(*outlay) for run, outlay in json.load(file).items()}
            except ValueError:  # It is new, or a crash cut it short. `begin` fills it in.
                before = {}
            self._outlays = dict(before)
            yield Outlay.total(outlay for run, outlay in before.items() if run != self.run)
            if self._outlays != before:  # Rewritten in place: Windows can't replace an open file.
                file.truncate(0)
                file.write(json.dumps(self._outlays).encode())

    def report(self, own: Outlay) -> None:
        self._outlays[self.run] = own

    def begin(self, spent: dict[str, float]) -> None:
        """Start from what each run's log says it has spent. After a crash, the file is stale."""
        with disk_errors("write", self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            self.stop.unlink(missing_ok=True)
        with self.held():
            self._outlays = {run: Outlay(usd) for run, usd in spent.items()}

    def end(self) -> None:
        """Note that this run has no calls in flight, even if it crashed."""
        with self.held():
            if own := self._outlays.get(self.run):
                self.report(Outlay(own.spent))
