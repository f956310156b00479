"""What a log's past calls say about its next: which are unanswered, what they cost, any wait."""

from datetime import datetime, timedelta

from filmlog.log import Event, events as ev
from filmlog.projections.timeline import Timeline

LONGEST_WAIT = 120  # Seconds. If a server asks for more, its failure is put to the user.


def is_worth_retrying(failure: ev.ActivityFailed) -> bool:
    return failure.payload.retryable and (failure.payload.retry_after or 0) <= LONGEST_WAIT


class CallHistory(Timeline):
    def __init__(self) -> None:
        super().__init__()
        self.unanswered: dict[str, ev.DeptWoke] = {}  # By id.
        self.failures: dict[str | None, int] = {}  # By wake or failure: its call's failures so far.
        self.not_before: dict[str | None, datetime] = {}  # By model: the end of a server's wait.
        self.dearest: dict[str | None, float] = {}  # By model: the most that a call has cost.
        self.unpriced: set[str | None] = set()  # The models whose latest call had no price.

    def apply(self, event: Event) -> None:
        if isinstance(event, ev.DeptWoke):
            self.unanswered[event.id] = event
            self.failures[event.id] = self.failures.get(event.caused_by, 0)
        elif isinstance(event, ev.CallEnded):
            self.unanswered.pop(event.caused_by or "", None)
            self._note_cost(event)
            if isinstance(event, ev.ActivityFailed):
                self._note_failure(event)
        elif ev.is_note(event, "retry"):
            self.not_before.clear()

    def _note_cost(self, event: ev.CallEnded) -> None:
        model = event.actor.model
        if event.cost and event.cost.usd is None:
            self.unpriced.add(model)
        elif event.cost:
            self.unpriced.discard(model)
            self.dearest[model] = max(self.dearest.get(model, 0), event.cost.usd or 0)

    def _note_failure(self, event: ev.ActivityFailed) -> None:
        before = self.failures.get(event.caused_by, 0)
        self.failures[event.id] = before if event.payload.interrupted else before + 1
        if event.at and 0 < (wait := event.payload.retry_after or 0) <= LONGEST_WAIT:
            model, end = event.actor.model, event.at + timedelta(seconds=wait)
            self.not_before[model] = max(self.not_before.get(model, end), end)
