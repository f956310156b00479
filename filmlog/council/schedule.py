"""What happens next: a pure function of the log. So restart, fork and replay are one thing."""

from collections.abc import Iterator
from dataclasses import replace

from filmlog.council import dailies
from filmlog.council.bundles import wake
from filmlog.council.crew import GatePlan
from filmlog.council.jobs import Job, owed
from filmlog.council.minutes import Minutes, Work
from filmlog.council.reactions import copied, reactions
from filmlog.council.replies import numbered
from filmlog.council.steps import Call, Draft, Step, Stop
from filmlog.log import Event, events as ev
from filmlog.projections.state import Gate

LONGEST_WAIT = 120  # Seconds. A server that asks for more has its failure put to you.


def next_step(m: Minutes) -> Step:
    gate = m.state.gate
    if not gate:
        return Stop("waiting", "There is no brief yet. Give one with council.open(brief).")
    if m.work:
        step = _finish(m, m.work)
    elif gate.closed:
        step = _between_gates(m, gate, gate.closed)
    else:
        step = next(_in_a_round(m, gate))
    return numbered(m, step) if isinstance(step, Draft) else step


def opening(m: Minutes, plan: GatePlan, cause: Event) -> Draft:
    payload = {"needs": list(plan.needs), "round_cap": m.settings.round_cap}
    when = {"gate": plan.name, "round": 1}
    return Draft("gate.opened", m.actor("producer"), cause.id, payload, when=when)


def _finish(m: Minutes, work: Work) -> Step:
    failure = work.outcome
    if not failure:
        return Call(work.wake)
    if not isinstance(failure, ev.ActivityFailed):
        return work.todo[0]
    passing = failure.payload.retryable and failure.payload.get("retry_after", 0) <= LONGEST_WAIT
    if work.retry or (passing and work.attempts < m.settings.attempts):
        actor = work.wake.actor.plain()
        if work.retry:
            usual = m.settings.model_for(actor["department"], actor["role"])
            actor["model"] = work.retry.payload.get("model") or usual
        cause = work.retry or failure
        return Draft("dept.woke", actor, cause.id, work.wake.payload.plain(), work.wake.target)
    if work.kind == "record":
        note = {"kind": "skip", "text": "The dailies stand without a lead."}
        return Draft("note.recorded", m.actor("producer"), failure.id, note)
    who = f"{failure.actor.department} {failure.actor.role}"
    return Stop("failed", f"The {who}'s call failed: {failure.payload.error}", failure.id)


def _between_gates(m: Minutes, gate: Gate, closed: ev.GateClosed) -> Step:
    if m.lead:
        recorder = m.actor("recorder") | {"model": None}
        return Draft("dailies.recorded", recorder, closed.id, dailies.sections(m))
    if not m.recorded:
        return wake(m, Job(m.crew.who("recorder"), "recorder", "record", None, closed))
    for plan in m.crew.gates:
        if plan.name not in m.state.gates:
            return opening(m, plan, closed)
    if m.stirred and (any(reactions(m)) or any(owed(m))):
        return opening(m, m.crew.gates[-1], m.stirred)
    if not (left := len(m.state.flags)):
        return Stop("wrapped", "The film is wrapped.", closed.id)
    flags = "1 flag" if left == 1 else f"{left:,} flags"
    return Stop("wrapped", f"The film is wrapped, with {flags} left open.", closed.id)


def _in_a_round(m: Minutes, gate: Gate) -> Iterator[Step]:
    """Everything that could come next, most pressing first."""
    yield from reactions(m)
    for ask in m.asked:
        if ask.id in m.state.asks:
            yield Stop("waiting", f"{ask.actor.department} asks: {ask.payload.question}", ask.id)
    jobs = list(owed(m))
    for job in jobs:
        if job.kind == "copy":
            yield copied(m, job)
        elif job.key not in m.woken:
            yield wake(m, job)
    yield _end_of_round(m, gate, jobs)


def _end_of_round(m: Minutes, gate: Gate, jobs: list[Job]) -> Draft:
    flags = [flag for id, flag in m.contested.items() if id in m.state.flags]
    blocks = [flag for flag in flags if flag.payload.severity == "block"]
    last = m.last or gate.opened
    close = Draft("gate.closed", m.actor("producer"), last.id, {"reason": "converged"})
    if not (jobs or flags or m.state.unwritten):
        return close
    if gate.round < gate.round_cap:
        reasons = [*m.next_round, *(job.cause for job in jobs), *flags, last]
        when = {"round": gate.round + 1}
        return Draft("round.advanced", close.actor, reasons[0].id, {}, when=when)
    if not blocks:
        return replace(close, payload={"reason": "round_cap"})
    ask = {
        "question": f"The rounds are used up, and this still blocks: {blocks[0].payload.reason}",
        "options": [
            {"key": "accept", "label": "Accept it and go on"},
            {"key": "another", "label": "One more round"},
        ],
        "kind": "cap",
    }
    return Draft("ask.opened", close.actor, blocks[0].id, ask, blocks[0].target)
