"""95% intervals, from SciPy and statsmodels. Means use Student's t, as studies are small."""

import math
import warnings
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from scipy import stats


class Estimate(NamedTuple):
    """A figure and its interval. Too few runs leave the interval, or all three, as None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def mean(values: Sequence[float]) -> Estimate:
    if not values:
        return Estimate()
    if _are_alike(values):
        return Estimate(fmean(values))
    return Estimate(fmean(values), *map(float, stats.ttest_1samp(values, 0).confidence_interval()))


def share(values: Sequence[float]) -> Estimate:
    """The share of yeses. Wilson's interval stays between 0 and 1, and allows for all alike."""
    test = stats.binomtest(int(sum(values)), len(values))
    return Estimate(fmean(values), *map(float, test.proportion_ci(method="wilson")))


def are_shares(values: Sequence[float]) -> bool:
    """Whether these are yeses and noes, with at least one of each."""
    return set(values) == {0, 1}


def difference(values: Sequence[float], baseline: Sequence[float]) -> Estimate:
    """The difference between the means of two independent groups.

    The interval is Newcombe's for yeses and noes, and otherwise Welch's.
    """
    if not values or not baseline:
        return Estimate()
    gap = fmean(values) - fmean(baseline)
    if are_shares([*values, *baseline]):
        from statsmodels.stats.proportion import confint_proportions_2indep  # Slow to import.

        counts = sum(values), len(values), sum(baseline), len(baseline)
        return Estimate(gap, *map(float, confint_proportions_2indep(*counts, method="newcomb")))
    if min(len(values), len(baseline)) < 2 or (_are_alike(values) and _are_alike(baseline)):
        return Estimate(gap)
    # SciPy warns if one group is constant, though its interval is sound.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = stats.ttest_ind(values, baseline, equal_var=False).confidence_interval()
    return Estimate(gap, *map(float, interval))


def _are_alike(values: Sequence[float]) -> bool:
    """Equal but for rounding. A few equal draws don't show that there is no noise."""
    return math.isclose(min(values), max(values), abs_tol=1e-12)
