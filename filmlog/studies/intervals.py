"""95% intervals, from SciPy. Means use Student's t, since a study can afford only a few runs."""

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

    def minus(self, baseline: float) -> "Estimate":
        return Estimate(*(None if it is None else it - baseline for it in self))


def mean(values: Sequence[float]) -> Estimate:
    if len(values) < 2:
        return Estimate(*values)
    if len(set(values)) == 1:
        return Estimate(values[0], values[0], values[0])
    return Estimate(fmean(values), *map(float, stats.ttest_1samp(values, 0).confidence_interval()))


def share(values: Sequence[float]) -> Estimate:
    """The mean of scores that are each 0 or 1, with Wilson's interval."""
    if not values:
        return Estimate()
    interval = stats.binomtest(int(sum(values)), len(values)).proportion_ci(method="wilson")
    return Estimate(fmean(values), *map(float, interval))


def difference(values: Sequence[float], baseline: Sequence[float]) -> Estimate:
    """The difference between the means of two independent groups, with Welch's interval."""
    if not values or not baseline:
        return Estimate()
    gap = fmean(values) - fmean(baseline)
    if min(len(values), len(baseline)) < 2:
        return Estimate(gap)
    if len(set(values)) == len(set(baseline)) == 1:
        return Estimate(gap, gap, gap)
    # SciPy warns if one group is constant, though its interval is sound.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = stats.ttest_ind(values, baseline, equal_var=False).confidence_interval()
    return Estimate(gap, *map(float, interval))
