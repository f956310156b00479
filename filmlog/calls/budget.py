"""Whether another call may start, given the budget and the calls that are already in flight."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, Protocol

from filmlog.calls.players.identity import Identity
from filmlog.errors import checked_amount
from filmlog.log import USER, Log
from filmlog.projections.index import settings_notes

Verdict = Literal["go", "wait", "refuse"]


class Payee(Protocol):
    """What the path of a call needs of a `Player`, or of whatever else makes the call."""

    @property
    def name(self) -> str: ...
    @property
    def server(self) -> str: ...
    @property
    def identity(self) -> Identity: ...
    @property
    def is_free(self) -> bool: ...
    @property
    def is_function(self) -> bool: ...
    def why_unpriced(self) -> str | None: ...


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


def budget_in_force(log: Log, given: float | None = None) -> float | None:
    """The budget that is given, or else the one that the log's notes last set."""
    if given is None:
        changes = (note.settings or {} for _, note in reversed(settings_notes(log)))
        given = next((change["budget_usd"] for change in changes if "budget_usd" in change), None)
    return checked_budget(given)


def note_budget(log: Log, usd: float | None) -> None:
    """Record a change of budget, so that it holds for whoever goes on with the log."""
    if usd != budget_in_force(log):
        text, settings = f"Set budget_usd = {usd}", {"budget_usd": usd}
        note = {"kind": "settings", "text": text, "settings": settings}
        log.refresh_and_append("note.recorded", actor=USER, payload=note)


def verdict(outlay: Outlay, budget: float | None, most_calls: float) -> Verdict:
    """A call waits if those in flight might use up the budget. So the overrun is about one call."""
    if budget is not None and (outlay.spent >= budget or outlay.unpriced):
        return "refuse"
    might_be_spent = budget is not None and outlay.spent + outlay.set_aside >= budget
    return "wait" if might_be_spent or outlay.in_flight >= most_calls else "go"


class OtherRuns:
    """The other runs that share a run's budget and concurrency. Outside a study, none do."""

    most_calls = float("inf")
    said: frozenset[str] = frozenset()  # The warnings that their study has given.

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        """Gives their total outlay, and keeps them from starting calls until the block ends."""
        yield Outlay()

    def report(self, own: Outlay) -> None:
        """Tell them of this run's outlay. Call it inside `held`."""
