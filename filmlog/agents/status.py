"""Where an agent's run stands."""

from dataclasses import dataclass
from typing import Any

from filmlog.log import Log, events as ev
from filmlog.projections.index import inherited_count
from filmlog.projections.results import result_of
from filmlog.projections.spend import Spend
from filmlog.projections.totals import new_spend
from filmlog.words import clip, count


@dataclass(frozen=True)
class AgentStatus:
    """`state` is `wrapped` once the program has returned or raised.

    Until then it is `over_budget`, `failed` if a request couldn't be served, or `ready`.
    """

    state: str
    reason: str
    events: int
    spent: Spend  # What this run paid: the calls after the log's last fork.
    returned: Any = None
    raised: str | None = None

    @property
    def where(self) -> str:
        return f"{count(self.events, 'event')} · {self.spent} in this run"

    def __repr__(self) -> str:
        return f"[{self.state}] {clip(self.reason, 900)}\n{self.where}"


def status_of(log: Log, budget: float | None) -> AgentStatus:
    size, spent = len(log), new_spend(log)
    if result := result_of(log):
        return AgentStatus("wrapped", result.text, size, spent, result.returned, result.raised)
    # Calls that were in flight may have ended after the refusal.
    own = reversed(log.since(inherited_count(log)))
    last = next((event for event in own if not isinstance(event, ev.CallEnded)), None)
    if isinstance(last, ev.ToolDenied) and last.payload.budget == budget:
        return AgentStatus("over_budget", last.payload.reason, size, spent)
    if ev.is_note(last, "crash"):
        return AgentStatus("failed", last.payload.text, size, spent)
    return AgentStatus("ready", "The program hasn't finished. Go on with run().", size, spent)
