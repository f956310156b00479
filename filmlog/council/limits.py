"""Whether another call may start, given the budget and the calls that are already in flight."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Literal, NamedTuple

from filmlog.errors import FilmlogError


def checked_concurrency(calls: object) -> int | None:
    if calls is None:
        return None
    if isinstance(calls, bool) or not isinstance(calls, Integral) or calls < 1:
        raise FilmlogError(f"`concurrency` is a whole number of calls from 1 up, not {calls!r}.")
    return int(calls)


class Load(NamedTuple):
    """What one run, or several, have spent and have under way."""

    spent: float = 0.0
    in_flight: int = 0
    set_aside: float = 0.0  # For the calls in flight.

    def plus(self, other: "Load") -> "Load":
        return Load(
            self.spent + other.spent,
            self.in_flight + other.in_flight,
            self.set_aside + other.set_aside,
        )


def verdict(load: Load, budget: float | None, most_calls: float) -> Literal["go", "wait", "refuse"]:
    """Holds a call back if those in flight might use up the budget. The overrun is about a call."""
    if budget is not None and load.spent >= budget:
        return "refuse"
    might_be_spent = budget is not None and load.spent + load.set_aside >= budget
    return "wait" if might_be_spent or load.in_flight >= most_calls else "go"


class Neighbours:
    """The other runs that share a council's budget and concurrency. Outside a sweep, none do."""

    most_calls = float("inf")

    @contextmanager
    def held(self) -> Iterator[Load]:
        """Their load. They start no call while it is held."""
        yield Load()

    def report(self, own: Load) -> None:
        """Tell them of this run's load. Call it while they are held."""
