"""What the crew has said so far. Each department is shown it, so that nothing is said twice."""

from collections.abc import Container, Iterable

from filmlog.council.config.edition import place
from filmlog.council.schedule.rulings import order_in
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import Event, events as ev
from filmlog.projections.text_faults import letters_of

_MOST_SHOWN = 60  # The latest remarks.
# The key that holds the words of each type of remark.
_WORDS = {
    "flag.raised": "reason",
    "guess.taken": "question",
    "ask.opened": "question",
    "offer.made": "idea",
    "note.recorded": "text",
}


def so_far(state: CouncilState, leaving_out: Container[Event]) -> str:
    """A line for each flag, guess, offer, question and note, with what came of it."""
    remarks = state.in_wake_order(state.remarks)[-_MOST_SHOWN:]
    lines = (_line(state, remark) for remark in remarks if remark not in leaving_out)
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _line(state: CouncilState, remark: Event) -> str | None:
    say, who = state.prompts.say, remark.actor.department
    match remark, state.responses.get(remark.id):
        case ev.FlagRaised(payload=flag) as raised, ev.RulingIssued(payload=said) as ruling:
            words = {"objection": flag.reason, "reason": said.reason}
            order = order_in(state, ruling) or flag.suggested or flag.reason
            return say(f"said_{said.decision}", place=place(raised), instruction=order, **words)
        case ev.FlagRaised(payload=flag) as raised, ev.FlagResolved():
            return say("said_withdrawn", place=place(raised), reason=flag.reason)
        case ev.FlagRaised(payload=flag) as raised, _ if remark.id in state.film.flags:
            return say("said_open", who=who, place=place(raised), reason=flag.reason)
        case _, ev.GuessReviewed(payload=response) | ev.AskAnswered(payload=response) if (
            response.answer
        ):
            return say("said_answer", question=remark.payload["question"], answer=response.answer)
        case ev.GuessTaken(payload=guess), _:
            return say("said_guess", question=guess.question, answer=guess.guess)
        case ev.OfferMade(payload=offer), decision:
            fate = decision.type.removeprefix("offer.") if decision else "offer"
            return say(f"said_{fate}", who=who, idea=offer.idea)
        case ev.NoteRecorded(payload=note), _:
            return say("said_note", who=who, text=note.text)
    return None


def is_a_repeat(state: CouncilState, draft: Draft, beside: Iterable[Draft]) -> bool:
    """Whether a remark has been made before in the same words, in the film or in this reply."""
    if draft.type not in _WORDS or draft.payload.get("kind") not in (None, "observation"):
        return False
    earlier: list[Draft | Event] = [*beside]
    earlier += (remark for remark in state.remarks if _still_counts(state, remark))
    return _gist(draft) in (_gist(remark) for remark in earlier if remark.type in _WORDS)


def _still_counts(state: CouncilState, remark: Event) -> bool:
    """A flag may be raised again after a revision, which may have failed to mend it."""
    if not isinstance(remark, ev.FlagRaised) or remark.id in state.film.flags:
        return True
    response = state.responses.get(remark.id)  # Its ruling, or its withdrawal.
    return response is not None and response.payload.get("decision") != "uphold"


def _gist(remark: Draft | Event) -> tuple[object, ...]:
    """Two critics may flag the same thing, and share a ruling. Anything else is said once."""
    key = _WORDS[remark.type]
    words = letters_of(remark.payload[key])
    if remark.type != "flag.raised":
        return key, words
    return words, remark.actor["department"], remark.target, remark.payload.get("part")
