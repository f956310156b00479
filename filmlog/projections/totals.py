"""Running totals of cost, for the budget and the screens, which ask too often to use the ledger."""

import math
from collections.abc import Hashable
from typing import NamedTuple

from filmlog import words
from filmlog.log import Event, Log, events as ev
from filmlog.projections.spend import NOTHING, Spend, first_cost, paid_for
from filmlog.projections.timeline import Timeline


class RunningTotal(NamedTuple):
    """The spend up to and including an event."""

    event: Event
    spend: Spend


class _Totals(Timeline):
    """Keeps a total under "new", one under "whole", and one for each department and role."""

    def apply(self, event: Event) -> None:
        if ev.is_note(event, "fork"):
            self.remember("new", RunningTotal(event, NOTHING))
        if (cost := first_cost(event)).calls:
            self._add("new", event, paid_for(event))
            self._add("whole", event, cost)
            self._add((event.actor.department, event.actor.role), event, cost)

    def _add(self, key: Hashable, event: Event, spend: Spend) -> None:
        self.remember(key, RunningTotal(event, self.so_far(self.n, key).plus(spend)))

    def so_far(self, n: int, key: Hashable) -> Spend:
        total: RunningTotal | None = self.at(n, key)
        return total.spend if total else NOTHING


def new_spend(log: Log) -> Spend:
    """What this run paid: the calls after the log's last fork."""
    return _Totals.of(log).so_far(len(log), "new")


def whole_cost(log: Log) -> Spend:
    """What the whole film costs, with each reused reply at its first cost."""
    return _Totals.of(log).so_far(len(log), "whole")


def whole_cost_by_role(log: Log) -> dict[tuple[str, str], RunningTotal]:
    """`whole_cost` by department and role, each with its latest call."""
    found = _Totals.of(log).all_at(len(log))
    return {key: total for key, total in found.items() if isinstance(key, tuple)}


def cost_over_time(log: Log, points: int) -> list[RunningTotal]:
    """`whole_cost` after at most `points` of the calls, evenly spread and ending with the last."""
    timeline = _Totals.of(log)
    calls = whole_cost(log).calls
    skips = range(0, calls, max(1, math.ceil(calls / points)))
    return [timeline.window(len(log), "whole", 1, skip).items[0] for skip in reversed(skips)]


def cost_text(log: Log, say_if_scripted: bool = True) -> str:
    """A log's cost in words. If this run didn't pay for it all, both figures are given."""
    whole = whole_cost(log)
    new = new_spend(log)
    text = words.spend(whole.usd, whole.unpriced, whole.scripted_calls if say_if_scripted else 0)
    if new.calls == whole.calls:
        return text
    paid = words.spend(new.usd, new.unpriced) if new.calls else "nothing"
    return f"whole film {text} · this run paid {paid}"
