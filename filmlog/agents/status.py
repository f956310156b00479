"""Where an agent's run stands."""

from dataclasses import dataclass
from typing import Any, Self

from filmlog.calls.budget import budget_in_force
from filmlog.calls.cut_off import cut_off_note
from filmlog.log import Log
from filmlog.projections.endings import ending
from filmlog.projections.results import result_of
from filmlog.projections.spend import Spend
from filmlog.projections.totals import new_spend
from filmlog.words import clip, count

_READY = "The program hasn't finished. Go on with run()."


@dataclass(frozen=True)
class AgentStatus:
    """`state` is `wrapped` once the program has returned or raised on its own account.

    Until then it is `over_budget`, `failed` with a `reason`, or `ready`.
    """

    state: str
    reason: str
    events: int
    spent: Spend  # What this run paid: the calls after the log's last fork.
    returned: Any = None
    raised: str | None = None

    @classmethod
    def of(cls, log: Log, budget: float | None) -> Self:
        killed, log = cut_off_note(log), log[:]
        size, spent = len(log), new_spend(log)
        if result := result_of(log):
            return cls("wrapped", result.text, size, spent, result.returned, result.raised)
        state, reason = ending(log)
        if not state or (state == "over_budget" and budget != budget_in_force(log)):
            state, reason = "ready", _READY
        return cls(state, f"{killed} {reason}".strip(), size, spent)

    @property
    def where(self) -> str:
        return f"{count(self.events, 'event')} · {self.spent} in this run"

    def __repr__(self) -> str:
        return f"[{self.state}] {clip(self.reason, 900)}\n{self.where}"
