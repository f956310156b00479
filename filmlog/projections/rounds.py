"""Each round of each gate: what was made, argued and paid for in it."""

from bisect import bisect_left
from typing import NamedTuple

from filmlog.log import Event, Log, moment
from filmlog.log.bulk import in_bulk
from filmlog.projections.index import Totals
from filmlog.projections.state import State


class Round(NamedTuple):
    """`open` counts the flags that were open after its latest event."""

    first: Event
    commits: int = 0
    raised: int = 0
    closed: int = 0
    open: int = 0
    paid: Totals = Totals()


class _Tallies:
    def __init__(self) -> None:
        self.state = State()
        # By gate and round: the positions of its events, and the round as it stood after each.
        self.running: dict[tuple[str | None, int], tuple[list[int], list[Round]]] = {}

    def take(self, event: Event) -> None:
        positions, tallies = self.running.setdefault((event.gate, event.round), ([], []))
        first, commits, raised, closed, _, paid = tallies[-1] if tallies else Round(event)
        raises, were_open = event.type == "flag.raised", len(self.state.flags)
        positions.append(self.state.n)
        self.state.apply(event)
        now_open = len(self.state.flags)
        commits += event.type == "artifact.committed"
        closed += were_open + raises - now_open
        tallies.append(Round(first, commits, raised + raises, closed, now_open, paid.plus(event)))


def rounds(log: Log) -> dict[tuple[str | None, int], Round]:
    """By gate and round, in the order that they began. What is outside any gate is under None."""
    with (log := moment(log)).history.lock, in_bulk():
        memo = log.memo(_Tallies, _Tallies)
        for event in log.since(memo.state.n):
            memo.take(event)
        return {
            key: tallies[count - 1]
            for key, (positions, tallies) in memo.running.items()
            if (count := bisect_left(positions, len(log)))
        }
