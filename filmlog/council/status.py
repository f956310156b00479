"""Where a council stopped, and why."""

from dataclasses import dataclass

from filmlog.council.steps import Stop
from filmlog.log import Log
from filmlog.projections.index import Totals, new_spend
from filmlog.projections.state import project
from filmlog.words import clip, count


@dataclass(frozen=True)
class Status:
    """`state` is `waiting`, `failed`, `over_budget` or `wrapped`; or `ready`, with more to do.

    `event` is the ask, the failure or the refusal that the council stopped at. `spent` is the new
    spend: what was paid for after the log's last fork.
    """

    state: str
    reason: str
    event: str | None
    options: tuple[tuple[str, str], ...]
    gate: str | None
    round: int
    events: int
    spent: Totals

    @classmethod
    def of(cls, log: Log, stop: Stop) -> "Status":
        state = project(log)
        ask, gate = state.asks.get(stop.event or ""), state.gate
        options = tuple((o.key, o.label) for o in ask.payload.options) if ask else ()
        where = (gate.opened.gate, gate.round) if gate else (None, 0)
        return cls(stop.state, stop.reason, stop.event, options, *where, len(log), new_spend(log))

    @property
    def where(self) -> str:
        gate = f"{self.gate}, round {self.round} · " if self.gate else ""
        return f"{gate}{count(self.events, 'event')} · {self.spent}"

    def __repr__(self) -> str:
        options = "".join(f"\n  {clip(key)}: {clip(label)}" for key, label in self.options)
        return f"[{self.state}] {clip(self.reason, 600)}{options}\n{self.where}"

    def _repr_html_(self) -> str:
        from filmlog.views.reprs import status_html

        return status_html(self)
