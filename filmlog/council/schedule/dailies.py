"""The dailies: a digest of a gate. Its lines come from events, so no model can invent one."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from filmlog.council.config.edition import Prompts, place, shortened, spaced
from filmlog.council.schedule.state import CouncilState
from filmlog.log import YOU, Event, events as ev
from filmlog.log.payloads import SECTIONS

_WORDS = 320  # With the lead and the "more" lines, about 400.
_LEAD = 400  # Characters. A model may run past the schema's limit, but the dailies stay short.
_END_OF_SENTENCE = r"[.!?…。]['\"”’» ]*"


def every_line(state: CouncilState) -> dict[str, list[dict[str, str]]]:
    found: dict[str, list[dict[str, str]]] = {name: [] for name in SECTIONS}
    for event in state.in_wake_order(state.events):
        for section, text in _lines(state, event):
            if not state.edition.schedule.whole_sentences:
                found[section].append({"text": shortened(text, 180), "event": event.id})
            elif _sentence(text) not in (line["text"] for line in found[section]):
                found[section].append({"text": _sentence(text), "event": event.id})
    return found


def _sentence(text: str) -> str:
    line = shortened(text, len(text) + 1)
    return line if re.search(_END_OF_SENTENCE + "$", line) else line + "."


def short_lead(state: CouncilState, lead: str) -> str:
    if len(lead) <= _LEAD:
        return lead
    sentences = re.match(f".*{_END_OF_SENTENCE}(?<= )", lead[:_LEAD], re.DOTALL)
    if sentences and state.edition.schedule.whole_sentences:
        return sentences[0].strip()
    return shortened(lead, _LEAD)


def sections(state: CouncilState) -> dict[str, list[dict[str, str]]]:
    """Each section's lines. To stay short, the sections take turns until the words run out."""
    found = every_line(state)
    kept = dict.fromkeys(SECTIONS, 0)
    words = 0
    for turn in range(max(map(len, found.values()))):
        for name, lines in found.items():
            has_stopped = kept[name] < turn  # An earlier line didn't fit.
            if turn < len(lines) and not has_stopped:
                length = len(lines[turn]["text"].split())
                if words + length <= _WORDS:
                    kept[name] = turn + 1
                    words += length
    for name, lines in found.items():
        if rest := lines[kept[name] :]:
            more = state.prompts.say("more", count=len(rest))
            lines[kept[name] :] = [{"text": more, "event": rest[0]["event"]}]
    return found


def digest(state: CouncilState) -> str:
    """What the recorder writes its lead from."""
    if state.edition.schedule.whole_sentences:
        return as_text(every_line(state), state.prompts, SECTIONS)
    return as_text(sections(state), state.prompts)


def as_text(dailies: dict[str, Any], prompts: Prompts, names: Iterable[str] = ()) -> str:
    """The dailies as a model reads them. By default, the sections that brief a department."""
    lines = (
        prompts.say(f"heading_{name}") + ": " + " ".join(line["text"] for line in dailies[name])
        for name in names or prompts.briefing
        if dailies[name]
    )
    return "\n".join(lines) or prompts.say("nothing_happened")


def _lines(state: CouncilState, event: Event) -> Iterator[tuple[str, str]]:
    """The lines that an event adds to the dailies, each with its section."""
    say, film = state.prompts.say, state.film
    who = event.actor.department.capitalize()
    artifact = spaced(event.target).capitalize()

    def short(line: str) -> str:
        return line if state.edition.schedule.whole_sentences else shortened(line, 200)

    match event:
        case ev.ArtifactCommitted(payload=commit) if film.artifacts[event.target] is event:
            version, summary = commit.version, commit.summary
            yield "changed", say("committed", artifact=artifact, version=version, summary=summary)
        case ev.LockChanged(payload=change):
            locks = [say("lock_version", **lock.plain()) for lock in change.locks]
            if state.edition.schedule.whole_sentences:
                yield "changed", " ".join(map(_sentence, map(spaced, locks)))
            else:
                yield "changed", short(say("locked", locks="; ".join(locks)))
        case ev.PartsWaived(payload=waiver):
            needs = ", ".join(waiver.parts)
            yield "changed", short(say("waived", needs=needs, reason=waiver.reason))
        case ev.AssetSkipped(payload=skip):
            yield "changed", short(say("skipped", item=skip.item, reason=skip.reason))
        case ev.AssetRendered(payload=take) if take.take > 1:
            yield "changed", short(say("rendered", item=take.item, take=take.take)) + "."
        case ev.FlagRaised(payload=flag) if flag.severity != "note":
            wording = "still_flagged" if event.id in film.flags else "flagged"
            yield "argued", say(wording, who=who, reason=flag.reason, **_where(event))
        case ev.FlagRaised(payload=flag):
            yield "noticed", say("flagged", who=who, reason=flag.reason, **_where(event))
        case ev.RulingIssued(payload=ruling):
            raised = state.event(ruling.flag, ev.FlagRaised)
            yield "ruled", say(ruling.decision, reason=ruling.reason, **_where(raised))
            if ruling.decision == "overrule" and (idea := raised.payload.suggested):
                critic = raised.actor.department.capitalize()
                yield "not_taken", say("suggestion_not_taken", who=critic, idea=idea)
        case ev.GuessTaken(payload=guess):
            yield "guessed", f"{guess.question} {guess.guess}"
        case ev.GuessReviewed(payload=review) if review.verdict == "change":
            question = state.event(review.guess, ev.GuessTaken).payload.question
            yield "changed", say("guess_changed", question=question, answer=review.answer)
        case ev.OfferMade(payload=offer) if event.id in film.offers:
            yield "offered", say("remark", who=who, text=offer.idea)
        case ev.OfferDismissed(payload=dismissal):
            idea = state.event(dismissal.offer, ev.OfferMade).payload.idea
            yield "not_taken", say("dismissed", idea=idea)
        case ev.AssetRejected(payload=rejection):
            rejected = state.event(rejection.asset, ev.AssetRendered).payload
            item, number = rejected.item, rejected.take
            yield "not_taken", say("rejected", item=item, take=number, reason=rejection.reason)
        case ev.ArtifactProposed(payload=proposal) if _passed_over(state, event):
            option, summary = proposal.option, proposal.summary
            yield "not_taken", say("passed_over", artifact=artifact, option=option, summary=summary)
        case ev.NoteRecorded(payload=note) if note.kind == "observation":
            if event.actor.department != YOU:
                yield "noticed", say("remark", who=who, text=note.text)


def _where(flag: ev.FlagRaised) -> dict[str, str]:
    return {"place": place(flag), "part": flag.payload.part or f"the {spaced(flag.target)}"}


def _passed_over(state: CouncilState, proposal: ev.ArtifactProposed) -> bool:
    """Whether the user chose another proposal in its place."""
    return any(
        isinstance(event, ev.AskAnswered)
        and (ask := state.ask(event.payload.ask)).payload.kind == "choice"
        and ask.target == proposal.target
        and event.payload.answer != proposal.payload.option
        for event in state.events
    )
