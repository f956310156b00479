"""Scoring runs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl

from filmlog.calls.budget import checked_budget
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, snapshot
from filmlog.projections.frames import FLOAT, TEXT
from filmlog.projections.totals import new_spend
from filmlog.studies.score_log import Recorded, ScoreLogs, recorded, subject_of
from filmlog.studies.scoring.judge import GRADING, Grade, Grading, Judge
from filmlog.studies.tables.endings import finished_runs
from filmlog.studies.tables.files import Runs, checked_rows, is_table, logs_in
from filmlog.studies.tables.runs import names_in_use, runs as runs_of
from filmlog.words import count

Scorer = Callable[[Log], Any]


def score(
    runs: Runs, scorers: Mapping[str, Scorer], budget_usd: float | None = None
) -> pl.DataFrame:
    """The rows of `fl.runs`, with a column for each scorer. A judge adds its `NAME_reason` too.

    Scores are recorded in `scores.filmlog`, beside the runs, where `fl.runs` finds them. The films
    are never altered.

    Args:
        runs: A log, a list of logs or paths, a folder, or a sweep's rows.
        scorers: Each column's name, and a judge or any function from a log to a number. If a
            function raises for a run, that score is null, and there is a warning.
        budget_usd: One limit for all that judges have been paid for the scores beside these runs.
            Once it is spent, the grades that aren't yet recorded are null.

    >>> scorers = {"beats": lambda log: fl.blame(log, "script").height}
    >>> fl.score(fl.example(), scorers)["beats"].item()
    4.0
    """
    if not isinstance(scorers, Mapping) or not all(map(callable, scorers.values())):
        raise FilmlogError("Give each scorer a name, as {'length': len}.")
    budget = checked_budget(budget_usd)
    runs = list(runs) if isinstance(runs, Iterator) else runs
    rows = checked_rows(runs) if is_table(runs) else runs_of(runs)
    _check_names(scorers, rows)
    if unfinished := rows.filter(~finished_runs(rows)).height:
        warn(
            f"{unfinished:,} of {count(rows.height, 'run')} didn't finish, so what is scored there "
            "is only the work so far. `outcome` says which, and fl.contrast leaves them out."
        )
    by_run = defaultdict(list)  # Rows from several studies may repeat a run's name.
    for run, graded in _graded(runs, scorers, budget):
        by_run[run].append(graded)
    grades = [by_run[run].pop(0) for run in rows["run"]]
    if refused := [grade for row in grades for grade in row.values() if grade.over_budget]:
        warn(f"{count(len(refused), 'score')} stayed null. {refused[0].reason}")
    for name, scorer in scorers.items():
        own = [row[name] for row in grades]
        rows = rows.with_columns(pl.Series(name, [it.value for it in own], FLOAT))
        if isinstance(scorer, Judge):
            rows = rows.with_columns(pl.Series(f"{name}_reason", [it.reason for it in own], TEXT))
        elif f"{name}_reason" not in scorers:  # An earlier judge's reasons aren't for this score.
            rows = rows.drop(f"{name}_reason", strict=False)
    return rows


def _check_names(scorers: Mapping[str, Scorer], rows: pl.DataFrame) -> None:
    reasons = {f"{name}_reason" for name, it in scorers.items() if isinstance(it, Judge)}
    for name in scorers:
        if not isinstance(name, str) or not name.strip():
            raise FilmlogError(f"A score's name is text, and can't be {name!r}.")
        if name in names_in_use(rows) | reasons:
            raise FilmlogError(
                f"A score can't be called {name!r}, as a study's rows use that name for something "
                "else. Give it another."
            )


def _graded(
    runs: Runs, scorers: Mapping[str, Scorer], budget: float | None
) -> Iterator[tuple[str, dict[str, Grade]]]:
    score_logs = ScoreLogs()
    seen: dict[object, Log] = {}  # Each log of scores, as the runs may be in many folders.

    def left(log: Log) -> float | None:
        if budget is None:
            return None
        for scores in (*score_logs.all_of(log), score_logs.to_write(log)):
            seen[scores.path or scores] = scores
        return budget - sum(new_spend(scores).priced_usd for scores in seen.values())

    for run, log in logs_in(runs):
        grades = {}
        for name, scorer in scorers.items():
            grades[name] = scored(log, name, scorer, score_logs, budget_usd=left(log))
        yield run, grades


def scored(
    log: Log,
    name: str,
    scorer: Scorer,
    score_logs: ScoreLogs,
    *,
    draw: int = 1,
    budget_usd: float | None = None,
) -> Grade:
    """One run's score, which is also recorded. `draw` and `budget_usd` are as in a `Grading`."""
    grading = Grading(score_logs, budget_usd, draw)
    if isinstance(scorer, Judge):
        grade = scorer.grade(log, grading)
    else:
        grade = _by_function(log, name, scorer, grading)
    if grading.refusal:
        return Grade(None, grading.refusal, usd=grading.usd, over_budget=True)
    _record(log, name, grade, score_logs)
    return grade._replace(usd=grading.usd)


def _by_function(log: Log, name: str, scorer: Scorer, grading: Grading) -> Grade:
    token = GRADING.set(grading)
    try:
        return Grade(_as_number(scorer(snapshot(log))), "")
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        if not grading.refusal:
            warn(f"The scorer {name!r} gave no number for {log.name}. {reason}")
        return Grade(None, reason)
    finally:
        GRADING.reset(token)


def _record(log: Log, name: str, grade: Grade, score_logs: ScoreLogs) -> None:
    """Append a score, unless it repeats the run's latest by that name."""
    reason = grade.reason if grade.event else None
    if recorded(log, score_logs).get(name) == Recorded(grade.value, reason):
        return
    scores = score_logs.to_write(log)
    score = {"name": name, **subject_of(log), "value": grade.value}
    cause = grade.event
    if cause and scores.find(cause) is None:  # The judge's call is in another log of scores.
        cause, score["reason"] = None, reason
    scores.refresh_and_append(
        "note.recorded",
        actor={"department": "scorer", "role": "scorer"},
        payload={"kind": "score", "text": f"{log.name}: {name} = {grade.value}", **score},
        caused_by=cause,
    )


def recorded_scores(log: Log, score_logs: ScoreLogs) -> dict[str, float | None]:
    return {name: score.value for name, score in recorded(log, score_logs).items()}


def _as_number(value: Any) -> float | None:
    """A scorer's result as a number. None and NaN are no score."""
    return float(value) if value is not None and math.isfinite(float(value)) else None
