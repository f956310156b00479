"""Each event as one readable line. This wording is for display, and never reaches a model."""

from filmlog.errors import is_number
from filmlog.log import Event, events as ev
from filmlog.log.payloads import Part
from filmlog.projections.exchanges import gist, tool_calls
from filmlog.words import clip, count, spaced

_CLOSED = {"converged": "converged", "round_cap": "at the round cap", "you": "by you"}
_TASKS = {
    "time": "propose a running time",
    "lock": "set the locks",
    "relock": "revisit the locks",
    "record": "record the dailies",
}


def summary(event: Event, chars: int = 200) -> str:
    return clip(_say(event), chars)


def step_text(event: Event) -> str:
    """An event's line in a chain of causes. A request is brief there, since its flags follow it."""
    if isinstance(event, ev.RevisionRequested) and event.payload.flags:
        flags = count(len(event.payload.flags), "flag")
        return clip(f"Requested a revision of the {spaced(event.target) or 'locks'}, for {flags}")
    return summary(event, 260)


def task(wake: ev.DeptWoke) -> str:
    """What a department woke to do: `review the script`."""
    return task_text(wake.payload.task, wake.target)


def task_text(task: str, target: str | None) -> str:
    if task in ("propose", "write", "revise", "review", "copy") and target:
        return f"{task} the {spaced(target)}"
    return _TASKS.get(task, task)


def part_text(part: Part) -> str:
    """A part's fields on one line, in the order that they were written."""
    values = ((key, value) for key, value in part.plain().items() if key != "id")
    shown = (f"{v}s" if key == "seconds" and is_number(v) else v for key, v in values)
    return " · ".join(str(value) for value in shown if value not in ("", None))


def _say(event: Event) -> str:
    target = spaced(event.target)
    gate = event.gate or "a gate"
    match event:
        case ev.GateOpened(payload=opening):
            return f"Opened {gate}" + (f": “{opening.brief}”" if opening.brief else "")
        case ev.RoundAdvanced():
            return f"Began round {event.round}"
        case ev.GateClosed(payload=closing):
            return f"Closed {gate}, {_CLOSED[closing.reason]}"
        case ev.DeptWoke():
            return f"Woke to {task(event)}"
        case ev.ArtifactProposed(payload=proposal):
            return f"Proposed {target} {proposal.option}: {proposal.summary}"
        case ev.ArtifactCommitted(payload=commit):
            return f"Wrote {target} v{commit.version}: {commit.summary}"
        case ev.LockChanged(payload=change):
            return "Locked " + "; ".join(f"{k.name} v{k.version}: {k.value}" for k in change.locks)
        case ev.FlagRaised(payload=flag):
            place = f"{target} {flag.part or ''}".strip()
            return f"Flagged {place} ({flag.severity}): {flag.reason}"
        case ev.FlagResolved(payload=resolution):
            return f"Closed a flag{' on ' + target if target else ''} as {resolution.how}"
        case ev.RulingIssued(payload=ruling):
            if ruling.decision == "overrule":
                return f"Overruled: {ruling.reason}"
            return " ".join(filter(None, ("Upheld:", ruling.reason, ruling.instruction)))
        case ev.RevisionRequested(payload=request):
            return f"Requested a revision of the {target or 'locks'}: {request.instruction}"
        case ev.AskOpened(payload=ask):
            return f"Asked: {ask.question}"
        case ev.AskAnswered(payload=answer):
            label = answer.label
            return f"Answered {answer.answer}: {label}" if label else f"Answered: {answer.answer}"
        case ev.GuessTaken(payload=guess):
            return f"Guessed: {guess.question} {guess.guess}"
        case ev.GuessReviewed(payload=review):
            kept = review.verdict == "keep"
            return "Kept a guess" if kept else f"Changed a guess to: {review.answer or '?'}"
        case ev.OfferMade(payload=offer):
            return f"Offered: {offer.idea}"
        case ev.OfferTried():
            return "Tried an offer"
        case ev.OfferDismissed():
            return "Dismissed an offer"
        case ev.AssetRendered(payload=take):
            return f"Rendered {take.item}, take {take.take}"
        case ev.AssetRejected(payload=rejection):
            return f"Rejected a take: {rejection.reason}"
        case ev.AssetSkipped(payload=skip):
            return f"Skipped {skip.item}: {skip.reason}"
        case ev.PartsWaived(payload=waiver):
            return f"Waived {', '.join(waiver.parts)}: {waiver.reason}"
        case ev.ActivityCompleted():
            return _say_call(event)
        case ev.ActivityFailed(payload=failure):
            return f"A {failure.kind} call failed: {failure.error}"
        case ev.ToolDenied(payload=denial):
            return f"Was denied {denial.tool}: {denial.reason}"
        case ev.DailiesRecorded(payload=dailies):
            lead = f": {dailies.lead}" if dailies.lead else ""
            return f"Recorded the {event.gate or 'latest'} dailies{lead}"
        case ev.NoteRecorded(payload=note):
            return note.text
    return event.type


def _say_call(event: ev.ActivityCompleted) -> str:
    """A film's replies become events of their own. An agent's don't, so its line gives them."""
    done = event.payload
    if done.intervened:
        return "Was given a reply in place of a call (an intervention)"
    if done.kind == "model" and event.gate is None and done.reply:
        again = " (reused)" if done.reused else ""
        if tools := tool_calls(done.reply):
            return f"Called{again} {'; '.join(tools)}"
        return f"Replied{again}: {gist(done.reply)}"
    what = done.name or event.actor.model
    verb = "Reused" if done.reused else "Finished"
    return f"{verb} a {done.kind} call" + (f": {what}" if what else "")
