"""Was one arm of a study better than another?"""

from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from filmlog.errors import warn
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.studies.scoring import intervals
from filmlog.studies.scoring.intervals import Estimate
from filmlog.studies.scoring.matching import HAS_SCORE, Matched, matched
from filmlog.words import count


class _ArmResult(NamedTuple):
    runs: pl.DataFrame
    scores: list[float]  # One for each observation.
    difference: Estimate
    method: str
    note: str | None


def contrast(
    rows: Any, score: str, by: str, paired: str | None = None, baseline: Any = None
) -> pl.DataFrame:
    """A row for each arm: its mean score, and its difference from the baseline, which comes first.

    `low` and `high` are a 95% interval for the difference, and `method` says how it was made. If
    the runs can't give one, they are null and `note` says why. Runs that are left out are counted
    in `unfinished`, `unscored` and `unmatched`, and the interval is widened to cover whatever they
    might have scored. A crash with no score is refused. So are arms that are unbalanced in another
    setting, since the difference could come from that.

    Args:
        rows: What `fl.score`, `fl.sweep` or `fl.runs` returned.
        score: The column to compare.
        by: The column that names the arms. They keep the order of the rows.
        paired: A column to compare within. Each of its values then gives one difference. By
            default it is `brief` or `task`, if the arms share several, so that an easy one can't
            pass for a good arm. If they have different ones, each counts once.
        baseline: The arm that the others are compared with. By default it is the first.

    >>> rows = pl.DataFrame({"crew": ["none"] * 3 + ["all"] * 3, "grade": [1, 2, 3, 3, 4, 5]})
    >>> fl.contrast(rows, "grade", by="crew").select("crew", "mean", "difference").rows()
    [('none', 2.0, 0.0), ('all', 4.0, 2.0)]
    """
    study = matched(rows, score, by, paired, baseline)

    def how_many(condition: pl.Expr) -> tuple[Any, Any]:
        return INT, lambda arm: arm.runs.filter(condition).height

    results = table(
        (_arm(study, arm) for arm in range(len(study.arms))),
        runs=how_many(pl.col("used")),
        mean=(FLOAT, lambda arm: fmean(arm.scores) if arm.scores else None),
        difference=(FLOAT, lambda arm: arm.difference.value),
        low=(FLOAT, lambda arm: arm.difference.low),
        high=(FLOAT, lambda arm: arm.difference.high),
        unfinished=how_many(~pl.col("finished")),
        unscored=how_many(pl.col("finished") & ~HAS_SCORE),
        pairs=(INT, lambda arm: len(arm.scores) if study.is_paired else None),
        unmatched=how_many(HAS_SCORE & ~pl.col("used")),
        method=(TEXT, lambda arm: arm.method),
        note=(TEXT, lambda arm: arm.note),
    )
    if unfinished := int(results["unfinished"].sum()):
        warn(f"{count(unfinished, 'run')} didn't finish, and the means leave that many out.")
    name = f"{by} (arm)" if by in results else by
    return results.insert_column(0, study.arms.alias(name))


def paired_gaps(
    rows: Any, score: str, by: str, paired: str | None = None, baseline: Any = None
) -> pl.DataFrame:
    """The `gap` between each `arm` and the baseline in each `pair`. Empty if none was paired."""
    study = matched(rows, score, by, paired, baseline)
    each = [study.observations(arm) for arm in range(len(study.arms))] or [study.observations(0)]
    gaps = each[0].clear().select(arm=study.arms.clear(), pair="unit", gap="score")
    for arm, own in enumerate(each):
        if study.is_paired and arm and own.height == each[0].height:
            labels = study.arms.gather([arm] * own.height)
            gaps.extend(own.select(arm=labels, pair="unit", gap=own["score"] - each[0]["score"]))
    return gaps


def _arm(study: Matched, arm: int) -> _ArmResult:
    scores, first = _scores(study, arm), _scores(study, 0)
    what = "pair" if study.is_paired else study.unit or "run"
    difference = _difference(study, arm)
    if study.is_paired:
        method = f"paired by {study.unit}; Student's t"
    else:
        test = "Newcombe's, for shares" if intervals.are_shares(scores + first) else "Welch's t"
        method = f"unpaired, each {what} as one unit; {test}"
    note = None
    if arm == 0:
        difference = Estimate(0.0 if scores else None)
    elif difference.value is None:
        note = f"There is no scored {what} to compare."
    elif difference.low is None and min(len(scores), len(first)) < 2:
        note = f"One {what} gives no interval. Add more."
    elif difference.low is None:
        note = f"Every {what} came out alike, so the noise can't be estimated."
    elif lost := study.runs.filter(~HAS_SCORE, pl.col("arm").is_in([0, arm])).height:
        difference = _widened(difference, study, arm)
        note = f"The interval is widened for {count(lost, 'run')} with no score."
    return _ArmResult(study.runs.filter(arm=arm), scores, difference, method, note)


def _scores(study: Matched, arm: int) -> list[float]:
    return study.observations(arm)["score"].to_list()


def _difference(study: Matched, arm: int) -> Estimate:
    scores, first = _scores(study, arm), _scores(study, 0)
    if study.is_paired:
        return intervals.mean([own - other for own, other in zip(scores, first, strict=False)])
    return intervals.difference(scores, first)


def _widened(difference: Estimate, study: Matched, arm: int) -> Estimate:
    """Cover the cases where all the runs with no score went one arm's way, or the other's.

    Such a run is taken to lie within the scores that were seen, or as far out as 0.
    """
    seen = [0, *study.runs.filter(HAS_SCORE)["score"]]
    ends = list(difference)
    for own, others in ((min(seen), max(seen)), (max(seen), min(seen))):
        guess = pl.when(arm=arm).then(own).otherwise(others)
        ends += _difference(study.filled_with(guess), arm)
    known = [end for end in ends if end is not None]
    return Estimate(difference.value, min(known), max(known))
