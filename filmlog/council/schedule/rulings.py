"""The director's rulings on flags, and what an artifact's owner is told of them."""

from collections.abc import Iterable, Iterator
from typing import Any

from filmlog.council.config.edition import spaced
from filmlog.council.schedule.jobs import undecided
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import YOU, events as ev


def from_one_call(
    state: CouncilState, flags: list[str], call: ev.ActivityCompleted, actor: dict[str, Any]
) -> list[Draft]:
    """A ruling for each open flag that the reply names. If it names one twice, the first counts."""
    rulings: dict[str, Draft] = {}
    for said in call.payload.reply["rulings"]:
        payload = {"decision": said["decision"], "reason": said["reason"], "calls": [call.id]}
        if said["decision"] == "uphold":
            payload |= {key: text for key in ("instruction", "keep") if (text := said[key].strip())}
        for number in said["flags"]:
            flag = state.film.flags.get(flags[int(number) - 1])
            if flag and flag.id not in rulings:
                rulings[flag.id] = _ruling(flag, actor, payload)
    return list(rulings.values())


def with_no_call(state: CouncilState, flag: ev.FlagRaised, decision: str, reason: str) -> Draft:
    director = state.actor("director") | {"model": None}
    return _ruling(flag, director, {"decision": decision, "reason": reason})


def _ruling(flag: ev.FlagRaised, actor: dict[str, Any], said: dict[str, Any]) -> Draft:
    payload = {"flag": flag.id, **said}
    return Draft("ruling.issued", actor, flag.id, payload, flag.target, flag.against)


def upheld_as_yours(state: CouncilState, flags: Iterable[ev.FlagRaised] = ()) -> Iterator[Draft]:
    """The rulings on the user's own flags: among these, or else among all that wait for one."""
    for flag in flags or undecided(state):
        if flag.actor.department == YOU and state.edition.schedule.upholds_yours:
            yield with_no_call(state, flag, "uphold", state.prompts.say("by_filmmaker"))


def closed_by_your_edits(state: CouncilState) -> Iterator[Draft]:
    """A flag on a part that the user has since reworded is settled by their words."""
    for flag in state.in_wake_order(state.contested.values()):
        edit = state.yours.edits.get((str(flag.target), str(flag.payload.part)))
        is_an_objection = not state.is_from_a_check(flag.id) and not flag.payload.should_read
        if edit and edit.rewording and is_an_objection:
            act = edit.rewording.id
            if state.position[act] > read_at(state, flag.id):
                closing = {"flag": flag.id, "how": "revised"}
                yield Draft("flag.resolved", state.actor("producer"), act, closing, flag.target)


def read_at(state: CouncilState, flag: str) -> int:
    """The position in the log at which a flag's author read the work."""
    event = state.by_id[flag]
    # A critic read it at its first wake, which a version caused. The user read it as they flagged.
    while event.caused_by and not isinstance(state.by_id[event.caused_by], ev.ArtifactCommitted):
        event = state.by_id[event.caused_by]
    return state.position[event.id]


def instruction_for(
    state: CouncilState, upheld: Iterable[tuple[ev.FlagRaised, ev.RulingIssued]]
) -> str:
    """What an owner is told. Flags that share a ruling share its line."""
    lines: list[str] = []
    orders = set()
    for flag, ruling in upheld:
        where = flag.payload.part or spaced(flag.target)
        if not ruling.payload.instruction:
            objection, suggested = flag.payload.reason, flag.payload.suggested or ""
            words = {"objection": objection, "suggested": suggested, "fix": suggested or objection}
            line = state.prompts.say(
                "upheld_flag", place=where, reason=ruling.payload.reason, **words
            )
            lines.append(line)
        elif (order := order_in(state, ruling)) not in orders:
            orders.add(order)
            lines.append(state.prompts.say("ordered", place=where, instruction=order))
    return "\n".join(lines)


def order_in(state: CouncilState, ruling: ev.RulingIssued) -> str:
    """A ruling's instruction, with what must be kept."""
    keep = ruling.payload.keep and state.prompts.say("keep", keep=ruling.payload.keep)
    return " ".join(filter(None, [ruling.payload.instruction, keep]))
