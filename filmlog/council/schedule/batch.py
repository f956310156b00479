"""Which calls are under way, and which of their replies are still to be turned into events."""

from collections.abc import Callable

from filmlog.calls.history import is_worth_retrying
from filmlog.council.config.crew import Crew
from filmlog.council.schedule.records import OpenJob
from filmlog.council.schedule.replies import consequences
from filmlog.council.schedule.state import CouncilState
from filmlog.log import YOU, Event, Log, events as ev
from filmlog.log.notes import InterventionNote
from filmlog.projections.timeline import Timeline


def _is_waived(work: OpenJob, needs: tuple[str, ...]) -> bool:
    return work.wake.target in needs and work.wake.job in ("propose", "write") and not work.outcome


class BatchTracker(Timeline):
    """Follows the current batch: the jobs that woke together, and are not yet finished.

    Outcomes may arrive in any order. Once the batch has settled, so that no call in it is still
    to be made, the replies are turned into events in the order of their wakes.
    """

    def __init__(self, crew: Crew | None = None) -> None:
        super().__init__()
        self.state = CouncilState(crew)
        self.batch: list[OpenJob] = []
        self.is_gathering = False  # Whether more wakes may still join the batch.
        self.intervention: InterventionNote | None = None  # It applies to the next job to wake.
        self.late: list[ev.ActivityCompleted] = []  # Unused replies that no note explains yet.
        self.unanswered: dict[str, ev.DeptWoke] = {}  # All wakes that have no outcome, by id.
        self._dropped: set[str] = set()  # The wakes of jobs that were given up.

        # The schedule never reads these. They say what to tell the user.
        self.denials: dict[str | None, ev.ToolDenied] = {}  # By wake: a budget that refused it.
        self.left_unchanged: list[ev.DeptWoke] = []  # The user's revisions that changed nothing.

    def job_of(self, wake: str | None) -> OpenJob | None:
        return next((work for work in self.batch if work.wake.id == wake), None)

    def will_retry(self, work: OpenJob) -> bool:
        if not isinstance(work.outcome, ev.ActivityFailed):
            return False
        has_attempts_left = work.failures < self.state.settings.attempts
        return bool(work.retry) or (has_attempts_left and is_worth_retrying(work.outcome))

    @property
    def writing(self) -> OpenJob | None:
        """The job whose reply is being turned into events."""
        return next((work for work in self.batch if work.drafts), None)

    def apply(self, event: Event) -> None:
        self.state.apply(event)
        self._note_denials(event)
        # The user asks for new work, and no earlier request waits. The inbox may hold this act.
        if event is self.state.reopening_act and not self.state.due and len(self.state.inbox) <= 1:
            self.left_unchanged.clear()
        if isinstance(event.payload, InterventionNote):
            self.intervention = event.payload
        elif not ev.is_bookkeeping(event):
            self._follow_batch(event)
        # Once no call is left to make, draft the events of the first reply. The rest come in turn.
        has_settled = all(work.outcome and not self.will_retry(work) for work in self.batch)
        if has_settled and not self.writing:
            for work in self.batch:
                if isinstance(work.outcome, ev.ActivityCompleted):
                    work.drafts = consequences(self.state, work, work.outcome)
                    break

    def _follow_batch(self, event: Event) -> None:
        self.is_gathering = False
        by_outcome = {work.outcome.id: work for work in self.batch if work.outcome}
        # The job whose outcome led to this event. A ruling may name its flag as its cause.
        calls = event.payload.calls if isinstance(event, ev.RulingIssued) else None
        answered = by_outcome.get(str(calls[-1] if calls else event.caused_by))
        match event:
            case ev.DeptWoke():
                self._wake(event)
            case ev.ActivityCompleted() | ev.ActivityFailed():
                self.unanswered.pop(event.caused_by or "", None)
                if (work := self.job_of(event.caused_by)) and not work.has_reply:
                    work.outcome = event
                    if isinstance(event, ev.ActivityFailed) and not event.payload.interrupted:
                        work.failures += 1
                elif isinstance(event, ev.ActivityCompleted) and event.caused_by in self._dropped:
                    self.late.append(event)
            case _ if answered and answered.drafts and event.actor.department != YOU:
                # This is the next of the events that the job's reply leads to.
                is_idle = ev.is_note(event, "idle") and not event.payload.get("unused")
                if is_idle and any(map(self.state.is_from_the_user, answered.requests)):
                    self.left_unchanged.append(answered.wake)
                del answered.drafts[0]
                if not answered.drafts:
                    self._finish(answered)
            case ev.NoteRecorded() if self.late and event.caused_by == self.late[0].id:
                del self.late[0]
            case ev.NoteRecorded(payload=note) if answered and not answered.has_reply:
                if note.kind == "retry":
                    answered.retry, answered.failures = event, 0
                elif note.kind == "skip":
                    self._finish(answered, skip=event)
            case ev.AssetSkipped(payload=skip):
                self._drop(lambda work: work.wake.payload.item == skip.item, event)
            case ev.GateClosed():
                self._drop(lambda work: not self._is_still_wanted(work, event), event)
            case ev.PartsWaived(payload=waiver) if self._keeps_late_replies or ev.stands(event):
                self._drop(lambda work: _is_waived(work, waiver.parts), event)
            case ev.FlagResolved():
                self._drop(lambda work: self.state.is_overtaken(work) and not work.outcome, event)

    @property
    def _keeps_late_replies(self) -> bool:
        return self.state.edition.schedule.keeps_late_replies

    def _is_still_wanted(self, work: OpenJob, closing: ev.GateClosed) -> bool:
        """Whether the next gate would only make this call again, and pay twice."""
        if not self._keeps_late_replies or closing.gate == self.state.crew.gates[-1].name:
            return False
        is_an_argument = work.wake.job == "rule" or (
            work.requests and not any(map(self.state.is_from_the_user, work.requests))
        )
        return not is_an_argument and not work.outcome

    def _drop(self, is_unwanted: Callable[[OpenJob], bool], cause: Event) -> None:
        """Give up on some jobs. One that has its reply is finished all the same."""
        for work in [work for work in self.batch if not work.has_reply and is_unwanted(work)]:
            self.batch.remove(work)
            if self.state.is_overtaken(work):
                self.state.finish(work)
            if self._keeps_late_replies or ev.stands(cause):
                self._dropped.add(work.wake.id)

    def _wake(self, wake: ev.DeptWoke) -> None:
        """A wake is either another attempt at a job in the batch, or a new job."""
        self.unanswered[wake.id] = wake
        for work in self.batch:
            if wake.caused_by in [cause.id for cause in (work.outcome, work.retry) if cause]:
                work.wake, work.outcome, work.retry = wake, None, None
                return
        work = self.state.begin(wake)
        self.batch.append(work)
        work.intervention, self.intervention = self.intervention, None
        self.is_gathering = self.state.edition.schedule.batches

    def _finish(self, work: OpenJob, skip: Event | None = None) -> None:
        self.state.finish(work, skip)
        self.batch.remove(work)

    def _note_denials(self, event: Event) -> None:
        if isinstance(event, ev.ToolDenied) and event.payload.budget is not None:
            self.denials[event.caused_by] = event
        elif ev.is_note(event, "fork"):  # A fork's spending starts from nothing.
            self.denials.clear()


def tracker_of(log: Log) -> BatchTracker:
    """The tracker at the log's last event.

    The cached one can't go backwards. If it has read past the end of a slice, a new one is built.
    """
    with log.lock:
        cached = BatchTracker.of(log)
        return cached if cached.n == len(log) else BatchTracker().catch_up(log)
