"""Was one arm of a study better than another?"""

from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from filmlog.errors import FilmlogError, warn
from filmlog.projections.frames import FLOAT, INT, table
from filmlog.studies import intervals
from filmlog.studies.files import checked_rows
from filmlog.studies.intervals import Estimate
from filmlog.words import count


class _ArmResult(NamedTuple):
    scores: list[float]
    unfinished: int
    unscored: int
    difference: Estimate
    pairs: int | None


def contrast(rows: Any, score: str, by: str, paired: str | None = None) -> pl.DataFrame:
    """A row for each arm: its mean score, and its difference from the first arm.

    `low` and `high` are a 95% interval for the difference. Runs that didn't wrap, or that have no
    score, are left out, and are counted in `unfinished` and `unscored`.

    Args:
        rows: What `fl.score`, `fl.sweep` or `fl.runs` returned.
        score: The column to compare.
        by: The column that names the arms. They keep the order of the rows.
        paired: A column to compare within, such as `brief`. Each of its values then gives one
            difference, so that an easy brief can't pass for a good arm.

    >>> rows = pl.DataFrame({"crew": ["none"] * 3 + ["all"] * 3, "grade": [1, 2, 3, 3, 4, 5]})
    >>> fl.contrast(rows, "grade", by="crew").select("crew", "mean", "difference").rows()
    [('none', 2.0, 0.0), ('all', 4.0, 2.0)]
    """
    rows = checked_rows(rows, score, by, paired)
    rows = rows.select(
        arm=by,
        pair=pl.col(paired) if paired else None,
        score=numeric(rows, score),
        finished=finished_runs(rows),
    )
    groups = rows.partition_by("arm", maintain_order=True)
    arms = [_arm(group, groups[0], bool(paired)) for group in groups]
    if unfinished := sum(arm.unfinished for arm in arms):
        said = f"{count(unfinished, 'run')} didn't finish, and the means leave that many out."
        warn(said)
    results = table(
        arms,
        runs=(INT, lambda arm: len(arm.scores)),
        mean=(FLOAT, lambda arm: fmean(arm.scores) if arm.scores else None),
        difference=(FLOAT, lambda arm: arm.difference.value),
        low=(FLOAT, lambda arm: arm.difference.low),
        high=(FLOAT, lambda arm: arm.difference.high),
        unfinished=(INT, lambda arm: arm.unfinished),
        unscored=(INT, lambda arm: arm.unscored),
        pairs=(INT, lambda arm: arm.pairs),
    )
    name = f"{by} (arm)" if by in results else by
    return results.insert_column(0, rows["arm"].unique(maintain_order=True).alias(name))


def finished_runs(rows: pl.DataFrame) -> pl.Expr:
    """Whether each run wrapped. An imported run has no outcome, and counts as finished."""
    if "outcome" not in rows:
        return pl.lit(True)
    return pl.col("outcome").fill_null("wrapped") == "wrapped"


def numeric(rows: pl.DataFrame, name: str) -> pl.Expr:
    if not (rows[name].dtype.is_numeric() or rows[name].dtype in (pl.Boolean, pl.Null)):
        raise FilmlogError(f"{name} isn't a number, so it has no mean. Name a score, or `usd`.")
    return pl.col(name).cast(FLOAT).fill_nan(None)


def paired_gaps(own: pl.DataFrame, first: pl.DataFrame) -> pl.DataFrame:
    """For each `pair` that two arms share, the `gap` between their mean scores."""
    a, b = (it.group_by("pair", maintain_order=True).agg(pl.mean("score")) for it in (own, first))
    both = a.join(b, on="pair", suffix="_first", maintain_order="left")
    return both.select("pair", gap=pl.col("score") - pl.col("score_first"))


def _arm(rows: pl.DataFrame, first: pl.DataFrame, is_paired: bool) -> _ArmResult:
    own, baseline = (it.filter("finished").drop_nulls("score") for it in (rows, first))
    pairs = None
    if is_paired:
        gaps = paired_gaps(own, baseline)["gap"].to_list()
        difference = intervals.mean(gaps)
        pairs = len(gaps)
    else:
        difference = intervals.difference(own["score"].to_list(), baseline["score"].to_list())
    finished = rows.filter("finished").height
    return _ArmResult(
        scores=own["score"].to_list(),
        unfinished=rows.height - finished,
        unscored=finished - own.height,
        difference=Estimate(0.0 if own.height else None) if rows is first else difference,
        pairs=pairs,
    )
