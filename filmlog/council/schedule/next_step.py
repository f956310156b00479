"""What happens next. It depends on the log alone, so resume, fork and replay all work alike."""

from collections.abc import Iterator
from dataclasses import replace

from filmlog.council.config.crew import GatePlan
from filmlog.council.schedule import dailies
from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.schedule.bundles import wake
from filmlog.council.schedule.jobs import Job, next_in_batch, owed
from filmlog.council.schedule.reactions import copied, reactions
from filmlog.council.schedule.records import OpenJob
from filmlog.council.schedule.replies import CAME_LATE
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Calls, Draft, Step, Stop
from filmlog.log import Event, events as ev
from filmlog.log.notes import InterventionNote, RetryNote
from filmlog.projections.state import Gate


def next_step(tracker: BatchTracker) -> Step:
    """An event to append, some calls to make, or a reason to stop."""
    state = tracker.state
    if not (gate := state.film.gate):
        return Stop("waiting", "There is no brief yet. Give one with council.open(brief).")
    step: Step
    if tracker.late:
        reply = tracker.late[0]
        note = {"kind": "idle", "text": CAME_LATE}
        step = Draft("note.recorded", reply.actor.plain(), reply.id, note, reply.target)
    elif tracker.batch:
        step = next(_in_a_batch(tracker))
    elif gate.closed:
        step = _between_gates(state, gate.closed)
    else:
        step = next(_in_a_round(state, gate))
    if not isinstance(step, Draft):
        return step
    if step.type == "dept.woke" and tracker.intervention:
        step = _intervened(step, tracker.intervention)
    return step.numbered(state.film)


def _intervened(draft: Draft, note: InterventionNote) -> Draft:
    texts = note.bundle or {}
    bundle = [
        part | {"text": texts.get(part["name"], part["text"])} for part in draft.payload["bundle"]
    ]
    return replace(draft, payload=draft.payload | {"bundle": bundle, "intervened": True})


def _in_a_batch(tracker: BatchTracker) -> Iterator[Step]:
    """The steps that are possible while a batch is unfinished. Only the first is taken."""
    state, batch = tracker.state, tracker.batch
    if work := tracker.writing:
        yield work.drafts[0]
    if tracker.is_gathering and (job := next_in_batch(state, [work.wake for work in batch])):
        yield wake(state, job)
    for work in batch:
        if work.outcome and tracker.will_retry(work):
            yield _another_attempt(state, work, work.retry or work.outcome)
    if waiting := tuple(work.wake for work in batch if not work.outcome):
        yield Calls(waiting)
    for work in batch:
        if isinstance(failure := work.outcome, ev.ActivityFailed):
            if work.wake.job == "record":
                note = {"kind": "skip", "text": "The dailies stand without a lead."}
                yield Draft("note.recorded", state.actor("producer"), failure.id, note)
            who = " ".join(dict.fromkeys([failure.actor.department, failure.actor.role]))
            yield Stop("failed", f"The {who}'s call failed: {failure.payload.error}", failure.id)


def _another_attempt(state: CouncilState, work: OpenJob, cause: Event) -> Draft:
    actor = work.wake.actor.plain()
    if work.retry and isinstance(work.retry.payload, RetryNote):
        usual = state.settings.model_for(actor["department"], actor["role"])
        actor["model"] = work.retry.payload.model or usual
    return Draft("dept.woke", actor, cause.id, work.wake.payload.plain(), work.wake.target)


def _between_gates(state: CouncilState, closed: ev.GateClosed) -> Step:
    if state.lead_was_skipped:
        recorder = state.actor("recorder") | {"model": None}
        return Draft("dailies.recorded", recorder, closed.id, dailies.sections(state))
    if state.dailies_are_due:
        return wake(state, Job(state.crew.who("recorder"), "recorder", "record", None, closed))
    for plan in state.crew.gates:
        if plan.name not in state.film.gates:
            return _opening(state, plan, closed)
    if state.reopening_act and (any(reactions(state)) or any(owed(state))):
        return _opening(state, state.crew.gates[-1], state.reopening_act)
    if not (left := len(state.film.flags)):
        return Stop("wrapped", "The film is wrapped.", closed.id)
    flags = "1 flag" if left == 1 else f"{left:,} flags"
    return Stop("wrapped", f"The film is wrapped, with {flags} left open.", closed.id)


def _opening(state: CouncilState, plan: GatePlan, cause: Event) -> Draft:
    payload = {"needs": list(plan.needs), "round_cap": state.settings.round_cap}
    when = {"gate": plan.name, "round": 1}
    return Draft("gate.opened", state.actor("producer"), cause.id, payload, when=when)


def _in_a_round(state: CouncilState, gate: Gate) -> Iterator[Step]:
    """The steps that are possible between batches. Only the first is taken."""
    yield from reactions(state)
    for ask in state.asked:
        if ask.id in state.film.asks:
            yield Stop("waiting", f"{ask.actor.department} asks: {ask.payload.question}", ask.id)
    jobs = list(owed(state))
    for job in jobs:
        if job.kind == "copy":
            yield copied(state, job)
        elif state.may_take(job.turn):
            yield wake(state, job)
    yield _end_of_round(state, gate, jobs)


def _end_of_round(state: CouncilState, gate: Gate, jobs: list[Job]) -> Draft:
    flags = state.in_wake_order(state.contested.values())
    blocks = [flag for flag in flags if flag.payload.severity == "block"]
    last = state.latest or gate.opened
    producer = state.actor("producer")
    if not (jobs or flags or state.film.unwritten):
        return Draft("gate.closed", producer, last.id, {"reason": "converged"})
    if gate.round < gate.round_cap:
        reasons = [*state.next_round, *(job.cause for job in jobs), *flags, last]
        return Draft("round.advanced", producer, reasons[0].id, {}, when={"round": gate.round + 1})
    if not blocks:
        return Draft("gate.closed", producer, last.id, {"reason": "round_cap"})
    ask = {
        "question": f"The rounds are used up, and this still blocks: {blocks[0].payload.reason}",
        "options": [
            {"key": "accept", "label": "Accept it and go on"},
            {"key": "another", "label": "One more round"},
        ],
        "kind": "cap",
    }
    return Draft("ask.opened", producer, blocks[0].id, ask, blocks[0].target)
