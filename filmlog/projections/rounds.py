"""What was made, argued and paid for in each round of each gate."""

from typing import NamedTuple

from filmlog.log import Event, Log
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.state import flags_closed_by
from filmlog.projections.timeline import Timeline


class Round(NamedTuple):
    first: Event  # Its `gate` and `round` say which round this is.
    commits: int = 0
    raised: int = 0
    closed: int = 0
    open: int = 0  # The flags that were open after the round's latest event.
    paid: Spend = NOTHING


class _Rounds(Timeline):
    def __init__(self) -> None:
        super().__init__()
        self._open: set[str] = set()

    def apply(self, event: Event) -> None:
        is_flag = event.type == "flag.raised"
        closed = self._open & flags_closed_by(event).keys()
        self._open -= closed
        if is_flag:
            self._open.add(event.id)
        before: Round = self.at(self.n, (event.gate, event.round)) or Round(event)
        after = Round(
            first=before.first,
            commits=before.commits + (event.type == "artifact.committed"),
            raised=before.raised + is_flag,
            closed=before.closed + len(closed),
            open=len(self._open),
            paid=before.paid.plus(Spend.of(event.cost)) if event.cost else before.paid,
        )
        self.remember((event.gate, event.round), after)


def rounds(log: Log) -> list[Round]:
    """The rounds in the order that they began. Events outside any gate form one, with no gate."""
    return list(_Rounds.of(log).all_at(len(log)).values())
