"""The budget and the bound on calls that a study's runs share.

They go through a hidden file beside the runs, so they work on threads and on a cluster alike.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.errors import disk_errors
from filmlog.log.disk import lock


@dataclass
class SharedLimits(OtherRuns):
    """How one run sees the others. Their outlays are in one file, which is used under a lock."""

    file: Path
    run: str = ""
    most_calls: float = float("inf")
    said: frozenset[str] = frozenset()
    _outlays: dict[str, Outlay] = field(default_factory=dict)

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        with disk_errors("write", self.file), self.file.open("a+b", buffering=0) as file:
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

    def begin(self, spent: dict[str, float], under_way: Collection[str]) -> None:
        """Start from what each run's log says it has spent. After a crash, the file is stale.

        The runs that other studies have `under_way` keep what they reported.
        """
        with self.held():
            theirs = {run: own for run, own in self._outlays.items() if run in under_way}
            self._outlays = {run: Outlay(usd) for run, usd in spent.items()} | theirs

    def spent(self) -> float:
        with self.held():
            return Outlay.total(self._outlays.values()).spent

    def add(self, usd: float) -> None:
        """Count what was paid outside any run, as for a grade."""
        with self.held():
            self.report(Outlay(self._outlays.get(self.run, Outlay()).spent + usd))

    def end(self) -> None:
        """Note that this run has no calls in flight, even if it crashed."""
        with self.held():
            if own := self._outlays.get(self.run):
                self.report(own._replace(in_flight=0, set_aside=0))
