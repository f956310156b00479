"""What the council does that needs no model: following up your acts and the director's rulings."""

from collections.abc import Iterator

from filmlog.council.jobs import Job, rulings
from filmlog.council.minutes import Minutes
from filmlog.council.prompts import part_line, spaced
from filmlog.council.steps import Draft
from filmlog.council.supervisor import supervise
from filmlog.log import Event, events as ev


def reactions(m: Minutes) -> Iterator[Draft]:
    for event in m.inbox.values():
        if reaction := _react(m, event):
            yield reaction
    yield from supervise(m)
    yield from _revision_requests(m)
    for need in m.state.unwritten:
        name = need.partition("/")[0]
        source = m.crew.artifacts[name].copies if name in m.crew.artifacts else None
        for lost in filter(None, (name, source)):
            if lost in m.dropped and lost not in m.state.artifacts:
                waiver = {
                    "parts": [need],
                    "reason": m.prompts.say("never_written", artifact=spaced(lost)),
                }
                yield Draft("parts.waived", m.actor("producer"), m.dropped[lost].id, waiver)


def _react(m: Minutes, event: Event) -> Draft | None:
    match event:
        case ev.RulingIssued(payload=ruling) if ruling.flag in m.state.flags:
            payload = {"flag": ruling.flag, "how": "overruled"}
            return Draft("flag.resolved", event.actor.plain(), event.id, payload, event.target)
        case ev.GuessReviewed(payload=review) if review.verdict == "change":
            guess = m.known[review.guess]
            return _revise(m, event, guess, f"{guess.payload['question']} {review.answer}")
        case ev.OfferTried(payload=tried):
            offer = m.known[tried.offer]
            return _revise(m, event, offer, m.prompts.say("try_offer", idea=offer.payload["idea"]))
        case ev.AskAnswered():
            return _answered(m, event, m.known[event.payload.ask])
    return None


def _answered(m: Minutes, event: ev.AskAnswered, ask: Event) -> Draft | None:
    kind, answer, producer = ask.payload.get("kind"), event.payload.answer, m.actor("producer")
    if kind == "choice":
        chosen = m.state.proposals.get((str(ask.target), answer))
        summary = chosen.payload.summary if chosen else answer
        parts = chosen.payload.plain()["parts"] if chosen else [{"id": "yours", "text": answer}]
        actor = chosen.actor.plain() if chosen else producer
        payload = {"summary": summary, "parts": parts}
        return Draft("artifact.committed", actor, event.id, payload, ask.target)
    if kind != "cap":
        return _revise(m, event, ask, f"{ask.payload['question']} {answer}")
    if ask not in m.asked:
        return None  # Its gate has closed since.
    if answer == "another":
        return Draft("round.advanced", producer, event.id, {}, when={"round": ask.round + 1})
    return Draft("gate.closed", producer, event.id, {"reason": "round_cap"})


def _revise(m: Minutes, act: Event, about: Event, instruction: str) -> Draft:
    """A request with no target goes to the director, and is about the locks."""
    payload = {"flags": [], "instruction": m.prompts.say("from_filmmaker", instruction=instruction)}
    return Draft("revision.requested", m.actor("producer"), act.id, payload, _made(m, about.target))


def _made(m: Minutes, target: str | None) -> str | None:
    """The artifact to revise in order to change this one: a copy changes through its source."""
    while target in m.crew.artifacts and (source := m.crew.artifacts[target].copies):
        target = source
    return target


def _revision_requests(m: Minutes) -> Iterator[Draft]:
    """One request for each artifact, once every flag on it has its ruling."""
    waiting = {job.target for job in rulings(m)}
    upheld = [(m.state.flags[id], e) for id, e in m.upheld.items() if id in m.state.flags]
    for target in dict.fromkeys(flag.target for flag, _ in upheld):
        if target not in waiting:
            here = [(flag, ruling) for flag, ruling in upheld if flag.target == target]
            lines = (
                m.prompts.say(
                    "upheld_flag",
                    place=flag.payload.part or spaced(target),
                    fix=flag.payload.suggested or flag.payload.reason,
                    reason=ruling.payload.reason,
                )
                for flag, ruling in here
            )
            payload = {"flags": [flag.id for flag, _ in here], "instruction": "\n".join(lines)}
            first = here[0][1]
            yield Draft(
                "revision.requested", first.actor.plain(), first.id, payload, _made(m, target)
            )


def copied(m: Minutes, job: Job) -> Draft:
    """The render sheet: each shot, with what else it reads as the style to render it in."""
    spec, artifacts = m.crew.artifacts[str(job.target)], m.state.artifacts
    others = (artifacts[name] for name in spec.reads if name != spec.copies and name in artifacts)
    style = " ".join(part_line(part) for commit in others for part in commit.payload.parts)
    parts = [part.plain() | {"style": style} for part in artifacts[str(spec.copies)].payload.parts]
    items = "1 item" if len(parts) == 1 else f"{len(parts):,} items"
    payload = {
        "summary": m.prompts.say("copied", items=items, source=spaced(spec.copies)),
        "parts": parts,
    }
    return Draft("artifact.committed", m.actor("producer"), job.cause.id, payload, job.target)
