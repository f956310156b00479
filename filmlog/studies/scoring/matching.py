"""Which runs a contrast may compare, and what counts as one observation."""

from typing import Any, NamedTuple

import polars as pl

from filmlog.errors import FilmlogError, unknown, warn
from filmlog.projections.endings import finished_runs
from filmlog.projections.frames import FLOAT
from filmlog.studies.tables.files import checked_rows
from filmlog.studies.tables.settings import causes_in
from filmlog.words import clip, count

# Where a run started from. These come with its brief, so arms with other briefs may differ in them.
_STARTS = ("parent", "forked_at", "parent_event", "running_time")
UNITS = ("brief", "task")  # What a film or an agent was set. Runs that share one are alike.
HAS_SCORE = pl.col("finished") & pl.col("score").is_not_null()


class Matched(NamedTuple):
    arms: pl.Series  # Their labels, with the baseline's first.
    runs: pl.DataFrame  # Each one's `arm` (from 0), `unit`, `score`, `finished` and `used`.
    unit: str | None  # The column whose values are the observations. If None, the runs are.
    is_paired: bool

    def observations(self, arm: int) -> pl.DataFrame:
        """The `unit` and the mean `score` of each. Paired arms have them in the same order."""
        first_seen = self.runs.with_columns(order=pl.int_range(pl.len())).with_columns(
            pl.min("order").over("unit") if self.unit else "order"
        )
        used = first_seen.filter("used", arm=arm)
        return used.group_by("order").agg(pl.first("unit"), pl.mean("score")).sort("order")

    def filled_with(self, score: pl.Expr) -> "Matched":
        """The study as it would be if each run with no score had got this one."""
        filled = pl.when(HAS_SCORE).then("score").otherwise(score)
        runs = self.runs.with_columns(score=filled, finished=True)
        return self._replace(runs=_with_used(runs.drop("row")))


def numeric(rows: pl.DataFrame, name: str) -> pl.Expr:
    """A column as a score. NaN and infinity are no score."""
    if not (rows[name].dtype.is_numeric() or rows[name].dtype in (pl.Boolean, pl.Null)):
        raise FilmlogError(f"{name} isn't a number, so it has no mean. Name a score, or `usd`.")
    return pl.when(pl.col(name).cast(FLOAT).is_finite()).then(pl.col(name).cast(FLOAT))


def matched(rows: Any, score: str, by: str, paired: str | None, baseline: Any) -> Matched:
    rows = _in_the_study(checked_rows(rows, score, by, paired), by)
    if paired == by:
        raise FilmlogError(f"Arms can't be paired by {by}, which names them. Leave `paired` out.")
    arms = _baseline_first(rows[by].unique(maintain_order=True), baseline)
    numbers = arms.to_frame("label").with_row_index("arm")
    arm = rows.select(label=by).join(numbers, "label", nulls_equal=True, maintain_order="left")
    units = (name for name in UNITS if name in rows and name != by and rows[name].n_unique() > 1)
    unit = paired or next(units, None)
    runs = rows.select(
        arm=arm["arm"],
        unit=pl.col(unit) if unit else pl.lit(0),
        score=numeric(rows, score),
        finished=finished_runs(rows),
    )
    _refuse_unscored_crashes(rows, score)
    is_paired = bool(paired or (unit and _share_their_units(runs)))
    others = _other_causes(rows, by, unit, is_paired).drop(score, strict=False)
    runs = runs.with_columns(
        pair="unit" if is_paired else pl.lit(0),
        cell=others.to_struct() if others.width else pl.lit(0),
    )
    _refuse_imbalance(runs, others, by)
    return Matched(arms, _with_used(runs), unit, is_paired)


def _refuse_unscored_crashes(rows: pl.DataFrame, score: str) -> None:
    """A crash is the arm's own doing, and only the user can say what one is worth."""
    if "outcome" not in rows:
        return
    has_raised = pl.col("outcome").cast(pl.String) == "raised"
    if crashes := rows.filter(has_raised, numeric(rows, score).is_null()).height:
        raise FilmlogError(
            f"In {count(crashes, 'run')} the program raised, and {score} is null. To leave them "
            "out would flatter the arm that crashes. Have the scorer give a crash the worst "
            f"score, or fill it in, as rows.with_columns(pl.col({score!r}).fill_null(0))."
        )


def _in_the_study(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    """A film that lies among a sweep's runs, such as their parent, is in no arm."""
    if "repeat" not in rows or rows["repeat"].is_null().all() or by not in causes_in(rows):
        return rows
    kept = rows.filter(pl.col("repeat").is_not_null() | pl.col(by).is_not_null())
    if strays := rows.height - kept.height:
        warn(f"The contrast leaves out {count(strays, 'run')} that no sweep made.")
    return kept


def _baseline_first(arms: pl.Series, baseline: Any) -> pl.Series:
    if baseline is None:
        return arms
    places = [i for i, arm in enumerate(arms) if arm == baseline or str(arm) == str(baseline)]
    if not places:
        raise unknown("arm", baseline, map(str, arms))
    return arms.gather(sorted(range(len(arms)), key=lambda i: i != places[0]))


def _in_every_arm(runs: pl.DataFrame, column: str) -> pl.DataFrame:
    return runs.filter(pl.col("arm").n_unique().over(column) == runs["arm"].n_unique())


def _share_their_units(runs: pl.DataFrame) -> bool:
    """Whether all the arms have two units in common, or the only unit that one of them has."""
    fewest = min(own["unit"].n_unique() for own in runs.partition_by("arm"))
    return _in_every_arm(runs, "unit")["unit"].n_unique() >= min(2, fewest)


def _other_causes(rows: pl.DataFrame, by: str, unit: str | None, is_paired: bool) -> pl.DataFrame:
    """The columns that could explain a difference between the arms, besides `by` itself."""
    causes = causes_in(rows)
    names = dict.fromkeys([*causes, "brief", "forked_at", "parent"])
    if by in _STARTS or by == "brief" or (unit and not is_paired):
        names = {name: None for name in names if name not in _STARTS}
    found = rows.select(name for name in names if name in rows and name not in (by, unit))
    if "parent" in found and "forked_at" in found:  # A run forked at 0 owes its parent nothing.
        found = found.with_columns(parent=pl.when(pl.col("forked_at") > 0).then("parent"))
    if by in (*causes, "brief"):
        return found

    def goes_with_the_arms(column: pl.Series) -> bool:
        both = pl.DataFrame({"arm": rows[by], "value": column})
        return both.n_unique() in (both["arm"].n_unique(), column.n_unique())

    # Arms that the user named stand for whatever they were made from, or come down to.
    return found.select(column.name for column in found if not goes_with_the_arms(column))


def _uneven(runs: pl.DataFrame, cell: pl.Series) -> pl.DataFrame:
    """The cells that hold a larger share of one arm than of another, within a pair."""
    shared = _in_every_arm(runs.with_columns(cell=cell), "pair")
    cells = shared.group_by("pair", "cell", "arm", maintain_order=True).len()
    shares = cells.with_columns(share=pl.col("len") / pl.sum("len").over("pair", "arm"))
    lacks_an_arm = pl.len().over("pair", "cell") < runs["arm"].n_unique()
    spread = (pl.max("share") - pl.min("share")).over("pair", "cell")
    return shares.filter(lacks_an_arm | (spread > 1e-9))


def _refuse_imbalance(runs: pl.DataFrame, others: pl.DataFrame, by: str) -> None:
    if not others.width or _uneven(runs, runs["cell"]).is_empty():
        return
    names = [column.name for column in others if _uneven(runs, column).height]
    names = names or [column.name for column in others if column.n_unique() > 1]
    values = ", ".join(map(repr, others[names[0]].unique(maintain_order=True)))
    raise FilmlogError(
        f"The arms of {by} are unbalanced in {', '.join(names)}, so a difference between them "
        f"could come from that instead. The runs have {names[0]} = {clip(values, 160)}. "
        "Filter the rows to one value, or run what is missing. If it is meant to be part of an "
        "arm, drop its column."
    )


def _with_used(runs: pl.DataFrame) -> pl.DataFrame:
    """Mark the runs to compare. Where one arm lost a run, its counterparts may have to go too."""
    runs = runs.with_row_index("row")
    used = _in_every_arm(runs.filter(HAS_SCORE), "pair")
    if _uneven(used, used["cell"]).height:
        used = used.with_columns(nth=pl.int_range(pl.len()).over("pair", "cell", "arm"))
        used = used.filter(pl.len().over("pair", "cell", "nth") == used["arm"].n_unique())
    return runs.with_columns(used=pl.col("row").is_in(used["row"].implode()))
