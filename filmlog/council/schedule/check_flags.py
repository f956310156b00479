"""Turning failed checks into flags, and mending a wrong running time by arithmetic.

All of this is the producer's bookkeeping. It calls no model, and its flags need no ruling.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from filmlog.council.config.edition import spaced
from filmlog.council.schedule.state import CheckKey, CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import events as ev
from filmlog.projections.checks import Result, results
from filmlog.projections.running_time import seconds_of


def react_to_checks(state: CouncilState) -> Iterator[Draft]:
    """What the checks call for now, most pressing first."""
    if not state.edition.schedule.checks:
        return
    failing = {
        CheckKey(result.check, result.artifact, result.part): result
        for result in results(state.film, state.crew.checks, state.seconds)
        if result.fault and result.artifact in state.crew.artifacts
    }
    producer = state.actor("producer")
    flags = {key: flag for key, flag in state.check_flags.items() if flag.id in state.film.flags}

    # Close the flags whose checks now pass.
    for key, flag in flags.items():
        if key not in failing:
            commit = state.film.artifacts[str(flag.target)]
            payload = {"flag": flag.id, "how": "revised"}
            yield Draft("flag.resolved", producer, commit.id, payload, flag.target)

    # Flag each new failure, unless the user has withdrawn its flag before.
    for key, result in failing.items():
        if key not in flags and key not in state.excused:
            commit = state.film.artifacts[result.artifact]
            # A coverage result names a part of another artifact, such as the beat with no shot.
            part = None if result.check == "coverage" else result.part
            raised = {"severity": "revise", "reason": _reason(state, result), "part": part}
            raised |= {"check": result.check, "checked": result.part}
            yield Draft("flag.raised", producer, commit.id, raised, result.artifact)

    # Mend what arithmetic can. A flag from an earlier gate stays open, but is left alone.
    faults = [(flag, failing[key]) for key, flag in flags.items() if flag.id in state.contested]
    for flag, result in faults:
        if result.check == "running_time" and (fitted := _fitted(state, flag, result)):
            yield fitted

    # Ask each artifact's owner to mend the rest.
    requested = {id for request in state.due for id in request.payload.flags}
    for target in dict.fromkeys(flag.target for flag, _ in faults):
        here = {
            flag.id: result
            for flag, result in faults
            if flag.target == target and flag.id not in requested
        }
        if here and not state.crew.artifacts[str(target)].copies:
            reasons = "\n".join(_reason(state, result) for result in here.values())
            request = {"flags": list(here), "instruction": reasons}
            yield Draft("revision.requested", producer, next(iter(here)), request, target)


def _reason(state: CouncilState, result: Result) -> str:
    return state.prompts.say(
        f"failed_{result.fault}",
        artifact=spaced(result.artifact),
        part=result.part,
        noun=state.crew.artifacts[result.artifact].part,
        **result.facts,
    )


def _fitted(state: CouncilState, flag: ev.FlagRaised, result: Result) -> Draft | None:
    """A commit that scales the parts to the running time. Seconds that the user set are kept.

    None if the parts can't be scaled to fit.
    """
    parts = state.film.artifacts[result.artifact].payload.parts
    free = [p for p in parts if state.timed_by_user.get((result.artifact, p.id)) != seconds_of(p)]
    kept = sum(seconds_of(part) for part in parts if part not in free)
    tenths = _scaled([seconds_of(part) for part in free], round(((state.seconds or 0) - kept) * 10))
    total = kept + sum(tenths) / 10
    off = round(abs(total - (state.seconds or 0)), 6)
    if not tenths or min(tenths) < 1 or off > (state.seconds or 0) * state.crew.checks.tolerance:
        return None
    seconds = {part.id: n / 10 if n % 10 else n // 10 for part, n in zip(free, tenths, strict=True)}
    payload = {
        "summary": state.prompts.say("fitted", **result.facts),
        "parts": [p.plain() | {"seconds": seconds.get(p.id, p.get("seconds"))} for p in parts],
        "resolves": [flag.id],
    }
    return Draft("artifact.committed", state.actor("producer"), flag.id, payload, result.artifact)


def _scaled(lengths: list[float], total: int) -> list[int]:
    """Whole numbers in the proportions of `lengths`, that add up to `total`."""
    ends = list(accumulate(lengths, initial=0.0))
    if not ends[-1]:
        return []
    # Rounding where each part ends, and not each length, keeps the sum exact.
    return [b - a for a, b in pairwise(round(end * total / ends[-1]) for end in ends)]
