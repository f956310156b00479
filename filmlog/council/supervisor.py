"""The script supervisor: it turns failed checks into flags, and mends what arithmetic can.

All of this is the producer's bookkeeping. It calls no model, and its flags need no ruling.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from filmlog.council.minutes import Minutes
from filmlog.council.prompts import spaced
from filmlog.council.steps import Draft
from filmlog.log import events as ev
from filmlog.projections.checks import Result, results, seconds_of


def supervise(m: Minutes) -> Iterator[Draft]:
    """What the checks call for now, most pressing first."""
    if not m.edition.schedule.checks:
        return
    failing = {
        (result.check, result.artifact, result.part): result
        for result in results(m.state, m.crew.checks, m.seconds)
        if result.fault and result.artifact in m.crew.artifacts
    }
    producer = m.actor("producer")
    flags = {key: flag for key, flag in m.check_flags.items() if flag.id in m.state.flags}

    for key, flag in flags.items():
        if key not in failing:
            commit = m.state.artifacts[str(flag.target)]
            payload = {"flag": flag.id, "how": "revised"}
            yield Draft("flag.resolved", producer, commit.id, payload, flag.target)

    for key, result in failing.items():
        if key not in flags and key not in m.excused:
            commit = m.state.artifacts[result.artifact]
            part = None if result.check == "coverage" else result.part  # That is another's part.
            payload = {"severity": "revise", "reason": _reason(m, result), "part": part}
            payload |= {"check": result.check, "checked": result.part}
            yield Draft("flag.raised", producer, commit.id, payload, result.artifact)

    # A flag that outlasts its gate stays open, but no more is spent on it.
    faults = [(flag, failing[key]) for key, flag in flags.items() if flag.id in m.contested]
    for flag, result in faults:
        if result.check == "running_time" and (fitted := _fitted(m, flag, result)):
            yield fitted

    requested = {id for request in m.due for id in request.payload.flags}
    for target in dict.fromkeys(flag.target for flag, _ in faults):
        here = {f.id: r for f, r in faults if f.target == target and f.id not in requested}
        if here and not m.crew.artifacts[str(target)].copies:
            reasons = "\n".join(_reason(m, result) for result in here.values())
            request = {"flags": list(here), "instruction": reasons}
            yield Draft("revision.requested", producer, next(iter(here)), request, target)


def _reason(m: Minutes, result: Result) -> str:
    return m.prompts.say(
        f"failed_{result.fault}",
        artifact=spaced(result.artifact),
        part=result.part,
        noun=m.crew.artifacts[result.artifact].part,
        **result.facts,
    )


def _fitted(m: Minutes, flag: ev.FlagRaised, result: Result) -> Draft | None:
    """A commit that scales the parts to the running time. Seconds that the user set are kept.

    None if the parts can't be scaled to fit.
    """
    parts = m.state.artifacts[result.artifact].payload.parts
    free = [p for p in parts if m.timed_by_user.get((result.artifact, p.id)) != seconds_of(p)]
    kept = sum(seconds_of(part) for part in parts if part not in free)
    tenths = _scaled([seconds_of(part) for part in free], round(((m.seconds or 0) - kept) * 10))
    total = kept + sum(tenths) / 10
    off = round(abs(total - (m.seconds or 0)), 6)
    if not tenths or min(tenths) < 1 or off > (m.seconds or 0) * m.crew.checks.tolerance:
        return None
    seconds = {part.id: n / 10 if n % 10 else n // 10 for part, n in zip(free, tenths, strict=True)}
    payload = {
        "summary": m.prompts.say("fitted", **result.facts),
        "parts": [p.plain() | {"seconds": seconds.get(p.id, p.get("seconds"))} for p in parts],
        "resolves": [flag.id],
    }
    return Draft("artifact.committed", m.actor("producer"), flag.id, payload, result.artifact)


def _scaled(lengths: list[float], total: int) -> list[int]:
    """Whole numbers in the proportions of `lengths`, that add up to `total`."""
    ends = list(accumulate(lengths, initial=0.0))
    if not ends[-1]:
        return []
    # Rounding where each part ends, and not each length, keeps the sum exact.
    return [b - a for a, b in pairwise(round(end * total / ends[-1]) for end in ends)]
