"""Turning failed checks into flags, and mending a wrong running time by arithmetic.

All of this is the producer's bookkeeping. It calls no model, and its flags need no ruling.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from filmlog.council.config.edition import spaced
from filmlog.council.schedule.records import CheckKey
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import events as ev
from filmlog.log.payloads import Part
from filmlog.projections.checks import Parts, Result, parts_of, results_of
from filmlog.projections.running_time import seconds_of


def failures(state: CouncilState, parts: Parts) -> dict[CheckKey, Result]:
    """The checks that these parts fail, of those that the film's edition acts on."""
    faults = [fault for fault, severity in state.edition.schedule.faults.items() if severity]
    return {
        CheckKey(result.check, result.artifact, result.part): result
        for result in results_of(parts, state.rules, state.seconds, faults)
        if result.fault and result.artifact in state.crew.artifacts
    }


def failing_now(state: CouncilState) -> dict[CheckKey, Result]:
    if state.failing is None:
        state.failing = failures(state, parts_of(state.film))
    return state.failing


def notes_from_checks(state: CouncilState, artifact: str) -> Iterator[str]:
    """What the checks have only noted, for the artifact's owner to weigh when it next revises."""
    for key, result in failing_now(state).items():
        flag = state.check_flags.get(key)
        is_open_note = flag and flag.payload.severity == "note" and flag.id in state.film.flags
        if key.artifact == artifact and is_open_note and artifact not in state.yours.ordered:
            yield reason_for(state, result)


def react_to_checks(state: CouncilState) -> Iterator[Draft]:
    """What the checks call for now, most pressing first."""
    failing = failing_now(state)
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
            severity = state.edition.schedule.faults[str(result.fault)]
            if result.artifact in state.yours.given or state.yours.wrote(commit, part):
                severity = "note"  # No check may have the user's own words changed.
            raised = {"severity": severity, "reason": reason_for(state, result), "part": part}
            raised |= {"check": result.check, "checked": result.part}
            yield Draft("flag.raised", producer, commit.id, raised, result.artifact)

    # Mend what arithmetic can. A flag from an earlier gate stays open, but is left alone.
    faults = [(flag, failing[key]) for key, flag in flags.items() if flag.id in state.contested]
    for flag, result in faults:
        fitted = _fitted(state, flag, result)
        if fitted and not (state.edition.schedule.fits_safely and _breaks_a_check(state, fitted)):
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
            reasons = "\n".join(reason_for(state, result) for result in here.values())
            request = {"flags": list(here), "instruction": reasons}
            yield Draft("revision.requested", producer, next(iter(here)), request, target)


def reason_for(state: CouncilState, result: Result) -> str:
    return state.prompts.say(
        f"failed_{result.fault}",
        artifact=spaced(result.artifact),
        part=result.part,
        noun=state.crew.artifacts[result.artifact].part,
        **result.facts,
    )


def _breaks_a_check(state: CouncilState, commit: Draft) -> bool:
    parts = tuple(map(Part.model_validate, commit.payload["parts"]))
    after = failures(state, parts_of(state.film) | {str(commit.target): parts})
    return bool(after.keys() - failing_now(state).keys())


def _fitted(state: CouncilState, flag: ev.FlagRaised, result: Result) -> Draft | None:
    """A commit that mends a length by arithmetic, if that can be done.

    The parts are scaled to the running time. If a clip would then outlast its shot, the cut takes
    its shots' proportions instead.
    """
    name = result.artifact
    parts = state.film.artifacts[name].payload.parts

    def overruns(timed: tuple[Part, ...]) -> bool:
        failing = failures(state, parts_of(state.film) | {name: timed})
        return any(key.check == "length" and key.artifact == name for key in failing)

    def commit(timed: tuple[Part, ...], summary: str) -> Draft:
        payload = {
            "summary": summary,
            "parts": [part.plain() for part in timed],
            "resolves": [flag.id],
        }
        return Draft("artifact.committed", state.actor("producer"), flag.id, payload, name)

    scaled = None
    if result.check == "running_time":
        scaled = _retimed(state, name, [seconds_of(part) for part in parts])
    if result.check == "length" or (scaled and overruns(scaled)):
        for cut, field, source in state.rules.cuts():
            if cut == name and source in state.film.artifacts:
                shots = {
                    shot.id: seconds_of(shot) for shot in state.film.artifacts[source].payload.parts
                }
                timed = _retimed(
                    state, name, [shots.get(str(clip.get(field)), 0) for clip in parts]
                )
                if timed and not overruns(timed):
                    return commit(
                        timed, state.prompts.say("fitted_to_source", source=spaced(source))
                    )
    return commit(scaled, state.prompts.say("fitted", **result.facts)) if scaled else None


def _retimed(state: CouncilState, artifact: str, lengths: list[float]) -> tuple[Part, ...] | None:
    """The parts in the proportions of `lengths`, if they can so fill the running time.

    Seconds that the user set are kept.
    """
    parts = state.film.artifacts[artifact].payload.parts
    goal = state.seconds or sum(lengths)
    free = {
        part.id: length
        for part, length in zip(parts, lengths, strict=True)
        if state.yours.seconds.get((artifact, part.id)) != seconds_of(part)
    }
    kept = sum(seconds_of(part) for part in parts if part.id not in free)
    tenths = _scaled(list(free.values()), round((goal - kept) * 10))
    off = round(abs(kept + sum(tenths) / 10 - goal), 6)
    if not tenths or min(tenths) < 1 or off > goal * state.rules.tolerance:
        return None
    seconds = {id: n / 10 if n % 10 else n // 10 for id, n in zip(free, tenths, strict=True)}
    return tuple(
        Part.model_validate(part.plain() | {"seconds": seconds.get(part.id, part.get("seconds"))})
        for part in parts
    )


def _scaled(lengths: list[float], total: int) -> list[int]:
    """Whole numbers in the proportions of `lengths`, that add up to `total`."""
    ends = list(accumulate(lengths, initial=0.0))
    if not ends[-1]:
        return []
    # Rounding where each part ends, and not each length, keeps the sum exact.
    return [b - a for a, b in pairwise(round(end * total / ends[-1]) for end in ends)]
