"""From the scores of redrawn calls to the call that mattered, and to which call to draw next.

Everything here is a function of scores. A call is compared with the controls, which replay the run
unchanged, and with the later calls that showed no effect: if it has none either, all those scores
are alike. That pool makes the test far keener than the controls alone would.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy import stats

from filmlog.studies.scoring import intervals
from filmlog.words import count

# The chance of naming any call where none matters. A search's early looks may add as much again.
FALSE_ALARMS = 0.025
POWER = 0.8  # The chance of finding an effect that is called detectable.
_LOOKS = 4  # A search gives a call its repeats in this many steps.
_BATCH = 500  # Shuffles that are made at once.

Scores = tuple[float, ...]


@dataclass
class Draws:
    """How often a call was drawn again, and the scores of those runs that finished."""

    count: int = 0
    scores: list[float] = field(default_factory=list)


class Finding(NamedTuple):
    """What one call's scores show."""

    scores: Scores
    pool: Scores  # What they were compared with.
    level: float  # The chance of a false alarm that was allowed for this call.
    has_effect: bool | None  # None if it has no scores.
    lost: int = 0  # How many of its runs didn't finish, or got no score.


def controls_for(repeats: int) -> int:
    """Every call is compared with the controls, and they need no model, so there are more."""
    return 2 * repeats


def findings(calls: Sequence[Draws], controls: Sequence[float], repeats: int) -> list[Finding]:
    """Test each call, from the last to the first. They are returned in their own order."""
    found = []
    pool = tuple(controls)
    for call in reversed(calls):
        scores = tuple(call.scores)
        level = FALSE_ALARMS / len(calls) / (1 if call.count == repeats else _LOOKS)
        has_effect = _differs(scores, tuple(controls), pool, level) if scores and controls else None
        found.append(Finding(scores, pool, level, has_effect, call.count - len(scores)))
        if not has_effect:
            pool += scores
    found.reverse()
    # Once some call is known to matter, the question is only which. To pass over a later one is
    # then as bad a mistake as to name it, so those that come near get a more lenient test.
    if (best := decisive(found)) is not None:
        later = range(best + 1, len(found))
        for i in later:
            if (near := found[i]).scores and _share_of_effect(near, found[best]) > 1 / 2:
                level = near.level * 2 * len(calls) / len(later)
                has_effect = _differs(near.scores, tuple(controls), near.pool, level)
                found[i] = near._replace(has_effect=has_effect)
    return found


def decisive(found: Sequence[Finding]) -> int | None:
    """The index of the last call with an effect."""
    return max((i for i, call in enumerate(found) if call.has_effect), default=None)


def named(found: Sequence[Finding]) -> int | None:
    """The decisive call, unless the runs that were lost could have shown a later one to be it."""
    if (best := decisive(found)) is None:
        return None
    size = abs(fmean(found[best].scores) - fmean(found[best].pool))
    for later in found[best + 1 :]:
        seen = abs(sum(later.scores) - len(later.scores) * fmean(found[best].pool))
        at_most = (seen + later.lost * size) / (len(later.scores) + later.lost or 1)
        if not later.scores or (later.lost and at_most > size / 3):
            return None
    return best


@lru_cache(maxsize=4096)  # A search asks again after every step.
def _differs(scores: Scores, controls: Scores, pool: Scores, level: float) -> bool:
    """A permutation test, which holds for any kind of score. The call's interval must agree."""
    return (
        _least_p(len(scores), len(pool)) <= level
        and _permutation_p(scores, pool, 1) <= level + 0.02  # One batch dismisses most calls.
        and _permutation_p(scores, pool, math.ceil(20 / level / _BATCH)) <= level
        and _leaves_out_zero(scores, controls)
    )


def _least_p(n: int, pooled: int) -> float:
    return 1 / math.comb(n + pooled, n)


def _leaves_out_zero(scores: Scores, controls: Scores) -> bool:
    effect = intervals.difference(scores, controls)
    if effect.low is None or effect.high is None:
        return not math.isclose(fmean(scores), fmean(controls))
    return effect.low > 0 or effect.high < 0


def _permutation_p(scores: Scores, pool: Scores, batches: int) -> float:
    """How often as many scores, taken at random from both groups, are as far from their mean."""
    centre = fmean(scores + pool)
    values, counts = np.unique(np.array(scores + pool) - centre, return_counts=True)
    # SciPy's `permutation_test` shuffles the whole pool each time, which takes far longer.
    deal = np.random.default_rng(0).multivariate_hypergeometric
    observed = abs(fmean(scores) - centre) * len(scores) * (1 - 1e-9)  # Allows for rounding.
    as_far = sum(
        np.sum(np.abs(deal(counts, len(scores), _BATCH, method="count") @ values) >= observed)
        for _ in range(batches)
    )
    return float(1 + as_far) / (1 + batches * _BATCH)


def detectable(finding: Finding) -> float | None:
    """The smallest effect that this call's test would find 8 times in 10. It may be infinite.

    If the score never moved, this is the share of redraws in which it would have to.
    """
    if finding.has_effect is None:
        return None
    n, pooled = len(finding.scores), len(finding.pool)
    if _least_p(n, pooled) > finding.level:
        return math.inf
    values = sorted({*finding.scores, *finding.pool})
    if len(values) <= 2:
        rarer = min(finding.pool.count(values[0]), pooled - finding.pool.count(values[0]))
        gap = values[-1] - values[0] or 1
        return gap * _detectable_share(n, rarer, pooled, finding.level)
    error = stdev(finding.pool) * math.sqrt(1 / n + 1 / pooled)
    margins = stats.t.isf([finding.level / 2, 1 - POWER], n + pooled - 2)
    return float(sum(margins) * error)


def _detectable_share(n: int, rarer: int, pooled: int, level: float) -> float:
    """For a score with two values, of which the pool has the `rarer` this many times."""
    for needed in range(1, n + 1):
        counts = [[needed, n - needed], [rarer, pooled - rarer]]
        if needed / n > rarer / pooled and stats.fisher_exact(counts).pvalue <= level:
            return float(stats.beta.ppf(POWER, needed, n - needed + 1)) - rarer / pooled
    return math.inf


def conclusion(
    found: Sequence[Finding], controls: Sequence[float], names: Sequence[str]
) -> tuple[str, bool]:
    """What the study shows, in words, and whether it was too small to tell."""
    if (best := decisive(found)) is not None:
        if named(found) is None:
            lost = count(sum(later.lost for later in found[best + 1 :]), "run")
            return f"No call is named yet: {lost} of the later calls got no score.", False
        said = f"The decisive call is {names[best]}."
        for later, name in zip(found[best + 1 :], names[best + 1 :], strict=True):
            if _stands_out(later) and _may_share(later, found[best]):
                return f"{said} But {name} may share its effect: raise `repeats` to tell.", False
        return said, False
    too_small = "No call is named, but the study was too small to tell:"
    if (unscored := sum(call.has_effect is None for call in found)) or not found:
        return f"{too_small} {unscored} of {count(len(found), 'call')} got no score.", bool(found)
    size = max(detectable(call) or 0 for call in found)
    scores = [*controls, *(score for call in found for score in call.scores)]
    if math.isinf(size):
        return f"{too_small} it could have missed an effect of any size. Raise `repeats`.", True
    if len(set(scores)) == 1:
        seen = f"a call that changes it in {size:.0%} of its redraws would most likely be found."
        return f"No call is named. The score never changed, and {seen}", False
    seen = f"an effect of {size:.2g} or more would most likely be found"
    if size > max(scores) - min(scores):
        return f"{too_small} only {seen}, and no two scores are that far apart.", True
    return f"No call is named, though {seen}. A smaller one may have been missed.", False


def every_draw(calls: Sequence[Draws], _: Sequence[float], repeats: int) -> Iterator[list[int]]:
    """Each call gets its first draw before any gets its second, in case the budget runs out."""
    yield [*range(len(calls))] * repeats


def search(calls: Sequence[Draws], controls: Sequence[float], repeats: int) -> Iterator[list[int]]:
    """Yield the indexes of the calls to draw next, until the answer is settled.

    It goes back from the last call, whose redraws are the cheapest, and gives each a few draws.
    A call that stands out gets more. The calls before the decisive one are left untried.
    """
    step = min(repeats, max(2, math.ceil(repeats / _LOOKS)))
    second_look = min(repeats, step + step // 2)  # For every call, if the first finds nothing.
    at_once = math.ceil(len(calls) / 10)
    while True:
        found = findings(calls, controls, repeats)
        best = decisive(found)
        later = range(len(calls) - 1, -1 if best is None else best, -1)
        wanted = {
            i: min(step, repeats - calls[i].count)
            for i in later
            if calls[i].count < repeats
            and (_stands_out(found[i]) or (best is not None and _may_share(found[i], found[best])))
        }
        for least in (step, second_look):
            if not wanted and best is None:
                short = [i for i in later if calls[i].count < least]
                wanted = {i: least - calls[i].count for i in short[:at_once]}
        if not wanted:
            return
        yield [i for i, draws in wanted.items() for _ in range(draws)]


def _stands_out(call: Finding) -> bool:
    """A lenient test, which a call with no effect passes about one time in ten."""
    if not call.scores or math.isclose(fmean(call.scores), fmean(call.pool)):
        return False
    error = np.std(call.scores + call.pool) * math.sqrt(1 / len(call.scores) + 1 / len(call.pool))
    return bool(abs(fmean(call.scores) - fmean(call.pool)) > 1.65 * error)


def _may_share(later: Finding, best: Finding) -> bool:
    """Whether a later call may have the same effect, and have hidden it in its few draws."""
    if not later.scores:
        return True
    effect = fmean(best.scores) - fmean(best.pool)
    error = max(np.std(best.scores), np.std(best.pool)) / math.sqrt(len(later.scores))
    share = _share_of_effect(later, best)
    return bool(share > 1 / 3 or (1 - share) * abs(effect) <= 2 * error)


def _share_of_effect(call: Finding, best: Finding) -> float:
    return (fmean(call.scores) - fmean(best.pool)) / (fmean(best.scores) - fmean(best.pool))
