"""Adding up what calls cost, one event at a time. The ledger makes the same sums in polars."""

from collections.abc import Iterable
from operator import add
from typing import NamedTuple

from filmlog import words
from filmlog.log import Event, events as ev
from filmlog.log.payloads import Cost
from filmlog.projections.repricing import price_on


class Spend(NamedTuple):
    """The sum of some calls. A call may have no known price or time, so those are counted too."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    priced_usd: float = 0.0
    unpriced: int = 0
    timed_seconds: float = 0.0
    untimed: int = 0
    scripted_calls: int = 0
    # Replies that were reused from another log, and the sum of their known prices there.
    reused_calls: int = 0
    reused_usd: float = 0.0
    reused_scripted: int = 0
    cut_off: int = 0  # Calls that were interrupted, and may have been billed at an unknown price.

    @classmethod
    def of(cls, cost: Cost) -> "Spend":
        return cls(
            calls=1,
            input_tokens=cost.input_tokens,
            output_tokens=cost.output_tokens,
            cached_tokens=cost.cached_tokens,
            priced_usd=cost.usd or 0.0,
            unpriced=int(cost.usd is None),
            timed_seconds=cost.seconds or 0.0,
            untimed=int(cost.seconds is None),
            scripted_calls=int(cost.scripted),
        )

    @classmethod
    def total(cls, spends: Iterable["Spend"]) -> "Spend":
        """Add field by field. With no spends, each field keeps its default of 0."""
        return cls(*map(sum, zip(*spends, strict=True)))

    def plus(self, other: "Spend") -> "Spend":
        return Spend._make(map(add, self, other))

    def times(self, share: float) -> "Spend":
        """The same calls, with only a share of their tokens and dollars."""
        return self._replace(
            input_tokens=round(self.input_tokens * share),
            output_tokens=round(self.output_tokens * share),
            cached_tokens=round(self.cached_tokens * share),
            priced_usd=self.priced_usd * share,
        )

    @property
    def usd(self) -> float | None:
        """The sum of the prices that are known. If none is known, this is None and not 0."""
        return round(self.priced_usd, 10) if self.calls > self.unpriced else None

    @property
    def usd_or_zero(self) -> float | None:
        """The same as `usd`, but 0 if there were no calls at all."""
        return self.usd if self.calls else 0.0

    @property
    def seconds(self) -> float | None:
        return None if 0 < self.calls == self.untimed else round(self.timed_seconds, 10)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def scripted(self) -> bool:
        """Whether any reply came from the rehearsal, either in this run or reused."""
        return bool(self.scripted_calls or self.reused_scripted)

    def __str__(self) -> str:
        return words.spend(self.usd, self.unpriced, self.scripted_calls, self.cut_off)


NOTHING = Spend()


def reused(event: Event) -> Cost | None:
    """If the event reuses a reply from another log, what that reply cost when it was made."""
    return event.payload.reused if type(event) is ev.ActivityCompleted else None


def was_cut_off(event: Event) -> bool:
    """Whether this is a call that was interrupted before its price could be learnt."""
    is_interrupted = type(event) is ev.ActivityFailed and event.payload.interrupted
    return bool(is_interrupted and (event.cost is None or event.cost.usd is None))


def paid_for(event: Event) -> Spend:
    """What was paid for an event. A reused reply is free, and adds only to the `reused_` fields."""
    if was_cut_off(event):
        return (Spend.of(event.cost) if event.cost else NOTHING)._replace(cut_off=1)
    if event.cost:
        return Spend.of(event.cost)
    if first := reused(event):
        return Spend(reused_calls=1, reused_usd=first.usd or 0.0, reused_scripted=first.scripted)
    return NOTHING


def first_cost(event: Event, priced_as: str | None = None) -> Spend:
    """What an event's call cost when it was first made, whichever run paid for it.

    With `priced_as`, an entry of the price list, it is what the call would have cost on that model.
    """
    first = reused(event)
    if not (cost := event.cost or first):
        return NOTHING
    if priced_as:
        cost = cost.model_copy(update={"usd": price_on(priced_as, cost, event.at).usd})
    return Spend.of(cost)._replace(reused_calls=1) if first else Spend.of(cost)
