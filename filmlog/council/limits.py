"""Whether another call may start, given the budget and the calls that are already in flight."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple


class Load(NamedTuple):
    """What one run, or several, have spent and have under way."""

    spent: float = 0.0
    in_flight: int = 0
    set_aside: float = 0.0  # The estimated cost of the calls in flight.

    @classmethod
    def total(cls, loads: Iterable["Load"]) -> "Load":
        return cls(*map(sum, zip(*loads, strict=True)))


def verdict(load: Load, budget: float | None, most_calls: float) -> Literal["go", "wait", "refuse"]:
    """A call waits if those in flight might use up the budget. So the overrun is about one call."""
    if budget is not None and load.spent >= budget:
        return "refuse"
    might_be_spent = budget is not None and load.spent + load.set_aside >= budget
    return "wait" if might_be_spent or load.in_flight >= most_calls else "go"


class Neighbours:
    """The other runs that share a council's budget and concurrency. Outside a sweep, none do."""

    most_calls = float("inf")

    @contextmanager
    def held(self) -> Iterator[Load]:
        """Gives their total load, and keeps them from starting calls until the block ends."""
        yield Load()

    def report(self, own: Load) -> None:
        """Tell them of this run's load. Call it inside `held`."""
