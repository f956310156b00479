"""Whether another call may start, given the budget and the calls that are already in flight."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from filmlog.errors import checked_amount

Verdict = Literal["go", "wait", "refuse"]


class Outlay(NamedTuple):
    """What one run, or several, have spent and have under way."""

    spent: float = 0.0
    in_flight: int = 0
    set_aside: float = 0.0  # The estimated cost of the calls in flight.
    unpriced: int = 0  # The runs in which a call came back with no price.

    @classmethod
    def total(cls, outlays: Iterable["Outlay"]) -> "Outlay":
        """Add field by field. With no outlays, each field keeps its default of 0."""
        return cls(*map(sum, zip(*outlays, strict=True)))


def checked_budget(usd: float | None) -> float | None:
    """A budget in dollars, or None for no limit, which `math.inf` means too."""
    return None if usd is None or usd == math.inf else checked_amount("budget_usd", usd)


def verdict(outlay: Outlay, budget: float | None, most_calls: float) -> Verdict:
    """A call waits if those in flight might use up the budget. So the overrun is about one call."""
    if budget is not None and (outlay.spent >= budget or outlay.unpriced):
        return "refuse"
    might_be_spent = budget is not None and outlay.spent + outlay.set_aside >= budget
    return "wait" if might_be_spent or outlay.in_flight >= most_calls else "go"


class OtherRuns:
    """The other runs that share a run's budget and concurrency. Outside a study, none do."""

    most_calls = float("inf")

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        """Gives their total outlay, and keeps them from starting calls until the block ends."""
        yield Outlay()

    def report(self, own: Outlay) -> None:
        """Tell them of this run's outlay. Call it inside `held`."""
