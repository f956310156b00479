"""Running totals of cost, for the budget and the screens, which ask too often to use the ledger."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from filmlog import words
from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import SettingsNote
from filmlog.log.payloads import Opening
from filmlog.projections.spend import NOTHING, Spend, first_cost, paid_for, reused, was_cut_off
from filmlog.projections.timeline import Timeline


class RunningTotal(NamedTuple):
    """The spend up to and including an event."""

    event: Event
    spend: Spend


class _Totals(Timeline):
    """Keeps a total under "new", one under "whole", and one for each department and role.

    A run's `price_as` also covers what it inherited or reused from the same models, so that the
    whole film has one price. When it changes, all but "new" start again under a new `pricing`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._settings: dict[str, Any] = {}
        self._calls: list[Event] = []
        self._inherited = 0  # How many of the calls came before the last fork.
        self._pricing = 0

    def apply(self, event: Event) -> None:
        if event.cost or reused(event):
            self._calls.append(event)
            self._add("new", event, paid_for(event))
            self._add_to_whole(event, is_own=bool(event.cost))
        elif was_cut_off(event):
            self._add("new", event, paid_for(event))
        elif ev.is_note(event, "fork"):
            self.remember("new", RunningTotal(event, NOTHING))
            self._inherited = len(self._calls)
        elif isinstance(event.payload, Opening | SettingsNote):
            self._change(event.payload.settings or {})

    def _change(self, settings: dict[str, Any]) -> None:
        was = self._settings.get("price_as")
        self._settings |= settings
        if self._settings.get("price_as") != was:
            self._pricing += 1
            self.remember("pricing", self._pricing)
            for i, call in enumerate(self._calls):
                self._add_to_whole(call, is_own=bool(call.cost) and i >= self._inherited)

    def _add_to_whole(self, call: Event, is_own: bool) -> None:
        cost = first_cost(call, None if is_own else self._price_as(call))
        self.remember((self._pricing, "each"), RunningTotal(call, cost))
        self._add((self._pricing, "whole"), call, cost)
        self._add((self._pricing, (call.actor.department, call.actor.role)), call, cost)

    def _price_as(self, call: Event) -> str | None:
        match self._settings:
            case {"price_as": str(price_as), "model": model, "models": dict(others)}:
                return price_as if call.actor.model in (model, *others.values()) else None
        return None

    def _add(self, key: Hashable, event: Event, spend: Spend) -> None:
        self.remember(key, RunningTotal(event, self.so_far(self.n, key).plus(spend)))

    def so_far(self, n: int, key: Hashable) -> Spend:
        total: RunningTotal | None = self.at(n, key)
        return total.spend if total else NOTHING


def _pricing(log: Log) -> int:
    return int(_Totals.of(log).at(len(log), "pricing", 0))


def new_spend(log: Log) -> Spend:
    """What this run paid: the calls after the log's last fork."""
    return _Totals.of(log).so_far(len(log), "new")


def whole_cost(log: Log) -> Spend:
    """What the whole film costs, with each reused reply at its first cost."""
    return _Totals.of(log).so_far(len(log), (_pricing(log), "whole"))


def whole_cost_by_call(log: Log) -> dict[str, Spend]:
    """`whole_cost` by the id of each call's event."""
    calls = _Totals.of(log).window(len(log), (_pricing(log), "each"), len(log)).items
    return {call.event.id: call.spend for call in calls}


def whole_cost_by_role(log: Log) -> dict[tuple[str, str], RunningTotal]:
    """`whole_cost` by department and role, each with its latest call."""
    pricing, found = _pricing(log), _Totals.of(log).all_at(len(log))
    current = {key[1]: total for key, total in found.items() if key[0] == pricing}
    return {who: total for who, total in current.items() if isinstance(who, tuple)}


def cost_over_time(log: Log, points: int) -> list[RunningTotal]:
    """`whole_cost` after at most `points` of the calls, evenly spread and ending with the last."""
    timeline, key = _Totals.of(log), (_pricing(log), "whole")
    calls = whole_cost(log).calls
    skips = range(0, calls, max(1, math.ceil(calls / points)))
    return [timeline.window(len(log), key, 1, skip).items[0] for skip in reversed(skips)]


def cost_text(log: Log, say_if_scripted: bool = True) -> str:
    """A log's cost in words. If this run didn't pay for it all, both figures are given."""
    whole = whole_cost(log)
    new = new_spend(log)
    scripted = whole.scripted_calls if say_if_scripted else 0
    if new.calls == whole.calls:
        return words.spend(whole.usd, whole.unpriced, scripted, new.cut_off)
    has_paid = new.calls or new.cut_off
    paid = words.spend(new.usd, new.unpriced, cut_off=new.cut_off) if has_paid else "nothing"
    return f"whole film {words.spend(whole.usd, whole.unpriced, scripted)} · this run paid {paid}"
