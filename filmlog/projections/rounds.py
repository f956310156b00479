"""What was made, argued and paid for in each round of each gate."""

from typing import NamedTuple

from filmlog.log import Event, Log
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.state import flags_closed_by
from filmlog.projections.timeline import Timeline


class Round(NamedTuple):
    first: Event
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
        key, raised = (
            (event.gate, event.round),
            {event.id} if event.type == "flag.raised" else set(),
        )
        closed = self._open & flags_closed_by(event).keys()
        self._open -= closed
        self._open |= raised
        before: Round = self.at(self.n, key) or Round(event)
        after = before._replace(
            commits=before.commits + (event.type == "artifact.committed"),
            raised=before.raised + len(raised),
            closed=before.closed + len(closed),
            open=len(self._open),
            paid=before.paid if (spend := Spend.of(event)) is NOTHING else before.paid.plus(spend),
        )
        self.note(key, after)


def rounds(log: Log) -> list[Round]:
    """The rounds in the order that they began. Events outside any gate have `first.gate` None."""
    return list(_Rounds.of(log).all_at(len(log)).values())
