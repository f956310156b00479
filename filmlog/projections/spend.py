"""Adding up what calls cost. Every total in filmlog is a `Spend`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from filmlog import words
from filmlog.log import Event, Log, events as ev
from filmlog.log.payloads import Cost
from filmlog.projections.timeline import Timeline


class CostRow(NamedTuple):
    """The fields of a `Cost`, as they are read from a table."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int
    usd: float | None
    scripted: bool
    seconds: float | None = None


class Spend(NamedTuple):
    """The sum of some calls. Replies that were reused cost nothing, and are counted apart."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    priced_usd: float = 0.0
    unpriced: int = 0
    timed_seconds: float = 0.0
    untimed: int = 0
    scripted_calls: int = 0
    reused_calls: int = 0
    reused_priced_usd: float = 0.0
    reused_unpriced: int = 0
    reused_scripted: int = 0

    @classmethod
    def paid(cls, cost: Cost | CostRow) -> "Spend":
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
    def saved(cls, cost: Cost | CostRow) -> "Spend":
        return cls(
            reused_calls=1,
            reused_priced_usd=cost.usd or 0.0,
            reused_unpriced=int(cost.usd is None),
            reused_scripted=int(cost.scripted),
        )

    @classmethod
    def of(cls, event: Event) -> "Spend":
        """What was paid for an event, or saved by reusing its reply."""
        paid = cls.paid(event.cost) if event.cost else NOTHING
        return paid.plus(cls.saved(first)) if (first := reused(event)) else paid

    @classmethod
    def at_first_cost(cls, event: Event) -> "Spend":
        """What an event's work cost, whichever run paid for it."""
        cost = event.cost or reused(event)
        return cls.paid(cost) if cost else NOTHING

    @classmethod
    def total(cls, spends: Iterable["Spend"]) -> "Spend":
        return cls(*map(sum, zip(*spends, strict=True)))

    def plus(self, other: "Spend") -> "Spend":
        return Spend.total((self, other))

    def times(self, share: float) -> "Spend":
        """The same calls, with only a share of their tokens and dollars."""
        return self._replace(
            input_tokens=round(self.input_tokens * share),
            output_tokens=round(self.output_tokens * share),
            priced_usd=self.priced_usd * share,
        )

    @property
    def usd(self) -> float | None:
        """The sum of the prices that are known. None, never 0, if none is."""
        return round(self.priced_usd, 10) if self.calls > self.unpriced else None

    @property
    def usd_or_zero(self) -> float | None:
        """As `usd`, but 0 if there were no calls at all."""
        return self.usd if self.calls else 0.0

    @property
    def reused_usd(self) -> float | None:
        none_is_priced = 0 < self.reused_calls == self.reused_unpriced
        return None if none_is_priced else round(self.reused_priced_usd, 10)

    @property
    def seconds(self) -> float | None:
        return None if 0 < self.calls == self.untimed else round(self.timed_seconds, 10)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def scripted(self) -> bool:
        """Whether any reply was the rehearsal's, whether it was played here or reused."""
        return bool(self.scripted_calls or self.reused_scripted)

    def __str__(self) -> str:
        return words.spend(self.usd, self.unpriced, self.scripted_calls)


NOTHING = Spend()


def reused(event: Event) -> Cost | None:
    """What a reply cost when it was first made, if this event reuses one."""
    return event.payload.reused if type(event) is ev.ActivityCompleted else None


class RunningTotal(NamedTuple):
    """The spend up to and including an event."""

    event: Event | None = None
    spend: Spend = NOTHING


class _Totals(Timeline):
    def apply(self, event: Event) -> None:
        if ev.is_note(event, "fork"):
            self.note("new", RunningTotal(event))
        if (spend := Spend.of(event)) is not NOTHING:
            for since in ("all", "new"):
                self._add(since, event, spend)
            for who in ("whole", (event.actor.department, event.actor.role)):
                self._add(who, event, Spend.at_first_cost(event))

    def _add(self, key: str | tuple[str, str], event: Event, spend: Spend) -> None:
        self.note(key, RunningTotal(event, self.so_far(self.n, key).plus(spend)))

    def so_far(self, n: int, key: str | tuple[str, str]) -> Spend:
        total: RunningTotal = self.at(n, key, RunningTotal())
        return total.spend


def totals(log: Log) -> Spend:
    """What was paid for the log's events, including those that it inherited from a parent."""
    return _Totals.of(log).so_far(len(log), "all")


def new_spend(log: Log) -> Spend:
    """What this run paid: the calls after the log's last fork."""
    return _Totals.of(log).so_far(len(log), "new")


def whole_cost(log: Log) -> Spend:
    """What the whole film costs, with each reused reply at its first cost."""
    return _Totals.of(log).so_far(len(log), "whole")


def cost_text(log: Log, say_if_scripted: bool = True) -> str:
    """A log's cost in words. If this run didn't pay for it all, both figures are given."""
    whole, new = whole_cost(log), new_spend(log)
    said = words.spend(whole.usd, whole.unpriced, whole.scripted_calls if say_if_scripted else 0)
    if new.calls == whole.calls:
        return said
    paid = words.spend(new.usd, new.unpriced) if new.calls else "nothing"
    return f"whole film {said} · this run paid {paid}"


def whole_cost_by_role(log: Log) -> dict[tuple[str, str], RunningTotal]:
    """`whole_cost` by department and role, each with its latest call."""
    found = _Totals.of(log).all_at(len(log))
    return {key: total for key, total in found.items() if isinstance(key, tuple)}


def spending(log: Log, points: int) -> list[RunningTotal]:
    """`whole_cost` after no more than `points` calls, evenly spread and ending with the last."""
    timeline = _Totals.of(log)
    calls = timeline.window(len(log), "whole", 0).total
    skips = range(0, calls, max(1, math.ceil(calls / points)))
    return [timeline.window(len(log), "whole", 1, skip).items[0] for skip in reversed(skips)]
