"""A flag that gives its part as it should read, and how it is settled.

A small model can't tell a true claim from a false one, but it can often choose between two
versions. So the director sees both, isn't told which is new, and must choose it in both orders.
"""

from collections.abc import Iterator

from filmlog.council.config.edition import part_line
from filmlog.council.schedule.check_flags import failing_now, failures, reason_for
from filmlog.council.schedule.jobs import undecided
from filmlog.council.schedule.rulings import upheld_as_yours, with_no_call
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import YOU, Event, events as ev
from filmlog.log.payloads import Part
from filmlog.projections.checks import parts_of
from filmlog.projections.text_faults import letters_of

_ARITHMETIC_MENDS = ("running_time", "length")


def versions(state: CouncilState, flag: ev.FlagRaised) -> str:
    """The two versions, as the director is shown them."""
    part = _as_read(state, flag)
    old, new = part_line(part), part_line(_proposed(part, flag))
    a, b = (new, old) if state.new_letter(flag.id) == "A" else (old, new)
    return state.prompts.say("versions", part=flag.payload.part, a=a, b=b)


def after_a_choice(state: CouncilState, flag: ev.FlagRaised, call: ev.ActivityCompleted) -> Draft:
    """The ruling; or, if the critic's version has won in one order so far, a note of that."""
    new = state.new_letter(flag.id)
    has_won = call.payload.reply["better"] == new
    first = state.won_once.get(flag.id)
    wording = ("won" if has_won else "split") if first else ("won_once" if has_won else "lost")
    reason = state.prompts.say(
        wording,
        part=flag.payload.part,
        new=new,
        old="B" if new == "A" else "A",
        said=call.payload.reply["difference"],
    )
    if wording == "won_once":
        return Draft("note.recorded", {}, call.id, {"kind": "idle", "text": reason}, flag.target)
    calls = [first.id, call.id] if first else [call.id]
    decision = "uphold" if has_won else "overrule"
    ruling = {"flag": flag.id, "decision": decision, "reason": reason, "calls": calls}
    return Draft("ruling.issued", {}, call.id, ruling, flag.target, flag.against)


def settlements(state: CouncilState) -> Iterator[Draft]:
    """The rulings that need no call. Then, once all are in, the versions that won."""
    waiting = list(undecided(state))
    for flag in waiting:
        if flag.actor.department == YOU:
            yield from upheld_as_yours(state, [flag])
        elif reason := _why_not_heard(state, flag):
            yield with_no_call(state, flag, "overrule", reason)
    if not waiting:
        for flag in _winners(state):
            yield _rewritten(state, flag, state.upheld[flag.id])


def _winners(state: CouncilState) -> list[ev.FlagRaised]:
    """The flags whose versions have won, and are still to be written."""
    flags = (state.film.flags.get(ruling.payload.flag) for ruling in state.upheld.values())
    return state.in_wake_order(flag for flag in flags if flag and flag.payload.should_read)


def _why_not_heard(state: CouncilState, flag: ev.FlagRaised) -> str | None:
    say, part = state.prompts.say, flag.payload.part
    has_a_rival = any(
        (won.target, won.payload.part) == (flag.target, part) for won in _winners(state)
    )
    if has_a_rival or _has_changed(state, flag):
        return say("moved_on", part=part)
    old = _as_read(state, flag)
    new = _proposed(old, flag)
    is_retimed = old.get("seconds") != new.get("seconds")
    if letters_of(part_line(old)) == letters_of(part_line(new)) and not is_retimed:
        return say("no_change", part=part)
    rewritten = parts_of(state.film) | {_home(state, flag): _parts(state, flag)}
    for key, result in failures(state, rewritten).items():
        if key not in failing_now(state) and result.check not in _ARITHMETIC_MENDS:
            return say("fails_a_check", detail=reason_for(state, result))
    return None


def _rewritten(state: CouncilState, flag: ev.FlagRaised, ruling: Event) -> Draft:
    """Commit a critic's version. If the user has changed the part meanwhile, theirs stays."""
    if _has_changed(state, flag):
        closing = {"flag": flag.id, "how": "revised"}
        return Draft("flag.resolved", state.actor("producer"), ruling.id, closing, flag.target)
    who = flag.actor.department.capitalize()
    payload = {
        "summary": state.prompts.say("rewritten", part=flag.payload.part, who=who),
        "parts": [part.plain() for part in _parts(state, flag)],
        "resolves": [flag.id],
    }
    return Draft("artifact.committed", flag.actor.plain(), ruling.id, payload, _home(state, flag))


def _proposed(part: Part, flag: ev.FlagRaised) -> Part:
    return Part.model_validate(part.plain() | dict(flag.payload.should_read or {}))


def _home(state: CouncilState, flag: ev.FlagRaised) -> str:
    """The artifact to write a critic's version in."""
    return str(state.crew.source_of(flag.target))


def _as_read(state: CouncilState, flag: ev.FlagRaised) -> Part:
    """The part as it was in the version that woke its critic."""
    event: Event = flag
    while not isinstance(event, ev.ArtifactCommitted):
        event = state.by_id[str(event.caused_by)]
    return next(part for part in event.payload.parts if part.id == flag.payload.part)


def _has_changed(state: CouncilState, flag: ev.FlagRaised) -> bool:
    return _as_read(state, flag) not in state.film.artifacts[str(flag.target)].payload.parts


def _parts(state: CouncilState, flag: ev.FlagRaised) -> tuple[Part, ...]:
    """The artifact's parts, with the critic's version in its place."""
    parts = state.film.artifacts[_home(state, flag)].payload.parts
    return tuple(_proposed(part, flag) if part.id == flag.payload.part else part for part in parts)
