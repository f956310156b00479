"""The events that need no model. They follow from the user's acts, rulings and failed checks."""

from collections.abc import Iterator

from filmlog.council.config.crew import Crew
from filmlog.council.config.edition import part_line, spaced
from filmlog.council.config.settings import Settings
from filmlog.council.schedule.check_flags import react_to_checks
from filmlog.council.schedule.jobs import Job, undecided, why_not_written
from filmlog.council.schedule.revisions import with_your_words
from filmlog.council.schedule.rewrites import settlements
from filmlog.council.schedule.rulings import closed_by_your_edits, instruction_for, upheld_as_yours
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import USER, Event, events as ev


def reactions(state: CouncilState) -> Iterator[Draft]:
    """The events that are called for now, most pressing first."""
    for event in state.inbox.values():
        if reaction := _react(state, event):
            yield reaction
    yield from closed_by_your_edits(state)
    yield from settlements(state) if state.edition.schedule.compares else upheld_as_yours(state)
    yield from react_to_checks(state)
    yield from _revision_requests(state)
    yield from _waivers(state)


def _waivers(state: CouncilState) -> Iterator[Draft]:
    """The gate stops needing an artifact whose call was skipped, and any copy of it."""
    for need in state.film.unwritten:
        name = need.partition("/")[0]
        source = state.crew.artifacts[name].copies if name in state.crew.artifacts else None
        for lost in filter(None, (name, source)):
            if (skip := why_not_written(state, lost)) and lost not in state.film.artifacts:
                reason = state.prompts.say("never_written", artifact=spaced(lost))
                waiver = {"parts": [need], "reason": reason}
                yield Draft("parts.waived", state.actor("producer"), skip.id, waiver)


def _react(state: CouncilState, event: Event) -> Draft | None:
    match event:
        case ev.RulingIssued(payload=ruling) if ruling.flag in state.film.flags:
            payload = {"flag": ruling.flag, "how": "overruled"}
            return Draft("flag.resolved", event.actor.plain(), event.id, payload, event.target)
        case ev.GuessReviewed(payload=review):
            guess = state.event(review.guess, ev.GuessTaken)
            return _revise(state, event, guess, f"{guess.payload.question} {review.answer}")
        case ev.OfferTried(payload=tried):
            offer = state.event(tried.offer, ev.OfferMade)
            instruction = state.prompts.say("try_offer", idea=offer.payload.idea)
            return _revise(state, event, offer, instruction)
        case ev.AskAnswered():
            return _answered(state, event, state.ask(event.payload.ask))
    return None


def _answered(state: CouncilState, event: ev.AskAnswered, ask: ev.AskOpened) -> Draft | None:
    kind = ask.payload.kind
    answer = event.payload.answer
    producer = state.actor("producer")
    if kind == "choice":
        chosen = state.film.proposals.get((str(ask.target), answer))
        summary = chosen.payload.summary if chosen else answer
        parts = chosen.payload.plain()["parts"] if chosen else [{"id": "yours", "text": answer}]
        actor = chosen.actor.plain() if chosen else producer
        payload = {"summary": summary, "parts": parts}
        return Draft("artifact.committed", actor, event.id, payload, ask.target)
    if kind != "cap":
        return _revise(state, event, ask, f"{ask.payload.question} {answer}")
    if ask not in state.asked:
        return None  # Its gate has closed since.
    if answer == "another":
        return Draft("round.advanced", producer, event.id, {}, when={"round": ask.round + 1})
    return Draft("gate.closed", producer, event.id, {"reason": "round_cap"})


def _revise(state: CouncilState, act: Event, about: Event, instruction: str) -> Draft:
    """Request a revision for the user. With no target, it asks the director to revisit locks."""
    text = state.prompts.say("from_filmmaker", instruction=instruction)
    payload = {"flags": [], "instruction": text}
    target = state.crew.source_of(about.target)
    return Draft("revision.requested", state.actor("producer"), act.id, payload, target)


def _revision_requests(state: CouncilState) -> Iterator[Draft]:
    """One request for each artifact, once every flag on it has its ruling."""
    waiting = {flag.target for flag in undecided(state)}
    flags = state.film.flags
    decided = state.in_wake_order(state.upheld.values())
    upheld = [
        (flags[ruling.payload.flag], ruling) for ruling in decided if ruling.payload.flag in flags
    ]
    upheld = [(flag, ruling) for flag, ruling in upheld if not flag.payload.should_read]
    for target in dict.fromkeys(flag.target for flag, _ in upheld):
        if target not in waiting:
            here = [(flag, ruling) for flag, ruling in upheld if flag.target == target]
            lines = instruction_for(state, here)
            payload = {"flags": [flag.id for flag, _ in here], "instruction": lines}
            _, first = here[0]
            source = state.crew.source_of(target)
            yield Draft("revision.requested", first.actor.plain(), first.id, payload, source)


def copied(state: CouncilState, job: Job) -> Draft:
    """Commit a copy of an artifact's parts. Each gains a `style`, from the other `reads`."""
    spec = state.crew.artifacts[str(job.target)]
    artifacts = state.film.artifacts
    others = (artifacts[name] for name in spec.reads if name != spec.copies and name in artifacts)
    style = " ".join(part_line(part) for commit in others for part in commit.payload.parts)
    parts = [part.plain() | {"style": style} for part in artifacts[str(spec.copies)].payload.parts]
    parts = [with_your_words(state, str(job.target), part) for part in parts]
    items = "1 item" if len(parts) == 1 else f"{len(parts):,} items"
    payload = {
        "summary": state.prompts.say("copied", items=items, source=spaced(spec.copies)),
        "parts": parts,
    }
    return Draft("artifact.committed", state.actor("producer"), job.cause.id, payload, job.target)


def settings_note(state: CouncilState, settings: Settings, crew: Crew | None) -> Draft | None:
    """A note of how a council's settings and crew differ from those that the log last recorded."""
    was = state.settings.model_dump()
    changes = {name: value for name, value in settings.model_dump().items() if value != was[name]}
    said = [f"{name} = {value}" for name, value in changes.items()]
    payload = {}
    if "round_cap" in changes:
        payload["round_cap"] = changes.pop("round_cap")
    if crew and crew != state.crew:
        payload["crew"] = crew.plain()
        said.append(f"crew = {crew.name}")
    note = {"kind": "settings", "text": "Set " + ", ".join(said), "settings": changes}
    return Draft("note.recorded", USER, None, note | payload) if said else None
