"""Whether another call may start, given the budget and the calls that are already in flight."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

Verdict = Literal["go", "wait", "refuse"]


class Outlay(NamedTuple):
    """What one run, or several, have spent and have under way."""

    spent: float = 0.0
    in_flight: int = 0
    set_aside: float = 0.0  # The estimated cost of the calls in flight.

    @classmethod
    def total(cls, outlays: Iterable["Outlay"]) -> "Outlay":
        """Add field by field. With no outlays, each field keeps its default of 0."""
        return cls(*map(sum, zip(*outlays, strict=True)))


def verdict(outlay: Outlay, budget: float | None, most_calls: float) -> Verdict:
    """A call waits if those in flight might use up the budget. So the overrun is about one call."""
    if budget is not None and outlay.spent >= budget:
        return "refuse"
    might_be_spent = budget is not None and outlay.spent + outlay.set_aside >= budget
    return "wait" if might_be_spent or outlay.in_flight >= most_calls else "go"


class OtherRuns:
    """The other runs that share a council's budget and concurrency. Outside a sweep, none do."""

    most_calls = float("inf")

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        """Gives their total outlay, and keeps them from starting calls until the block ends."""
        yield Outlay()

    def report(self, own: Outlay) -> None:
        """Tell them of this run's outlay. Call it inside `held`."""
