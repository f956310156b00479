"""Scoring runs."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from filmlog.calls.budget import checked_budget
from filmlog.errors import FilmlogError, unknown, warn
from filmlog.log import Log, snapshot
from filmlog.projections.endings import ending, finished_runs
from filmlog.projections.frames import FLOAT, TEXT
from filmlog.projections.scores import Recorded, recorded_scores, subject_of
from filmlog.projections.totals import new_spend
from filmlog.studies.scoring.judge import GRADING, Grade, Grading, Judge
from filmlog.studies.scoring.score_logs import ScoreLogs
from filmlog.studies.tables.files import Runs, checked_rows, is_table, logs_in
from filmlog.studies.tables.runs import names_in_use, runs as runs_of
from filmlog.studies.tables.settings import is_a_programs
from filmlog.words import count

Scorer = Callable[..., Any]  # It takes a log, and any columns of the run's row that it names.


def score(
    runs: Runs, scorers: Mapping[str, Scorer], budget_usd: float | None = None
) -> pl.DataFrame:
    """The rows of `fl.runs`, with a column for each scorer. A judge adds its `NAME_reason` too.

    Scores are recorded in `scores.filmlog`, beside the runs, where `fl.runs` finds them. The runs
    are never altered. An agent's run that didn't finish gets no score.

    Args:
        runs: A log, a list of logs or paths, a folder, or a sweep's rows.
        scorers: Each column's name, and a judge or any function from a log to a number. A
            function that names a column among its parameters is given the run's value. If it
            raises for a run, that score is null, and there is a warning.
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
    for scorer in scorers.values():
        columns_for(scorer, rows.columns)
    if unfinished := rows.filter(~finished_runs(rows)).height:
        warn(
            f"{unfinished:,} of {count(rows.height, 'run')} didn't finish. Such a film is scored "
            "as it stands, and such an agent not at all. `outcome` says which, and `reason` why."
        )
    grades = _graded(runs, rows, scorers, budget)
    if refused := [grade for row in grades for grade in row.values() if grade.over_budget]:
        warn(f"{count(len(refused), 'score')} stayed null. {refused[0].reason}")
    for name, scorer in scorers.items():
        own = [row[name] for row in grades]
        rows = rows.with_columns(pl.Series(name, [grade.value for grade in own], FLOAT))
        if isinstance(scorer, Judge):
            reasons = [grade.reason for grade in own]
            rows = rows.with_columns(pl.Series(f"{name}_reason", reasons, TEXT))
        elif f"{name}_reason" not in scorers:  # An earlier judge's reasons aren't for this score.
            rows = rows.drop(f"{name}_reason", strict=False)
    return rows


def _check_names(scorers: Mapping[str, Scorer], rows: pl.DataFrame) -> None:
    reasons = {f"{name}_reason" for name in scorers if isinstance(scorers[name], Judge)}
    for name in scorers:
        if not isinstance(name, str) or not name.strip():
            raise FilmlogError(f"A score's name is text, and can't be {name!r}.")
        if name in names_in_use(rows) | reasons:
            raise FilmlogError(
                f"A score can't be called {name!r}, as a study's rows use that name for something "
                "else. Give it another."
            )


def _graded(
    runs: Runs, rows: pl.DataFrame, scorers: Mapping[str, Scorer], budget: float | None
) -> list[dict[str, Grade]]:
    """Each row's grades, by their scorers' names."""
    score_logs = ScoreLogs()
    seen: dict[object, Log] = {}  # Each log of scores, as the runs may be in many folders.

    def left(log: Log) -> float | None:
        if budget is None:
            return None
        for scores in (*score_logs.all_of(log), score_logs.to_write(log)):
            seen[scores.path or scores] = scores
        return budget - sum(new_spend(scores).priced_usd for scores in seen.values())

    places = defaultdict(list)  # Rows from several studies may repeat a run's name.
    for place, run in enumerate(rows["run"]):
        places[run].append(place)
    grades = [dict.fromkeys(scorers, Grade(None, "It didn't finish.")) for _ in range(rows.height)]
    for run, log in logs_in(runs):
        place = places[run].pop(0)
        if ending(log).is_finished or not is_a_programs(log):
            for name, scorer in scorers.items():
                given = with_columns(scorer, rows.row(place, named=True))
                grades[place][name] = scored(log, name, given, score_logs, budget_usd=left(log))
    return grades


def columns_for(scorer: Scorer, columns: Collection[str]) -> list[str]:
    """The columns that a scorer names. Raises if it needs an argument that is no column."""
    named = _parameters(scorer)
    for parameter in named:
        if parameter.name not in columns and parameter.default is parameter.empty:
            problem = unknown("column", parameter.name, columns)
            raise FilmlogError(f"After the log, a scorer takes columns of the rows. {problem}")
    return [parameter.name for parameter in named if parameter.name in columns]


def with_columns(scorer: Scorer, row: dict[str, Any]) -> Scorer:
    """The scorer as a function of the log alone."""
    values = {name: row[name] for name in columns_for(scorer, row)}
    return partial(scorer, **values) if values else scorer


def _parameters(scorer: Scorer) -> list[inspect.Parameter]:
    """Those after the log that can be given by name, and that `functools.partial` hasn't set."""
    with suppress(TypeError, ValueError):  # A built-in may not say.
        after_log = list(inspect.signature(scorer).parameters.values())[1:]
        by_name = (p for p in after_log if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        return [p for p in by_name if p.name not in getattr(scorer, "keywords", ())]
    return []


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
    if recorded_scores(log, score_logs.all_of(log)).get(name) == Recorded(grade.value, reason):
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


def _as_number(value: Any) -> float | None:
    """A scorer's result as a number. None and NaN are no score."""
    return float(value) if value is not None and math.isfinite(float(value)) else None
