"""Scoring runs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl
from pydantic import BaseModel

from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, snapshot
from filmlog.projections.frames import FLOAT, TEXT
from filmlog.projections.index import notes
from filmlog.studies.files import Runs, checked_rows, is_table, logs_in
from filmlog.studies.judge import Grade, Judge
from filmlog.studies.runs import runs as runs_of
from filmlog.studies.score_log import ScoreLogs

Scorer = Callable[[Log], Any]


class _Score(BaseModel):
    """The keys of a `score` note."""

    name: str
    head: str | None  # The id of the run's last event when it was scored.
    value: float | None


def score(runs: Runs, scorers: Mapping[str, Scorer]) -> pl.DataFrame:
    """The rows of `fl.runs`, with a column for each scorer. A judge adds its `NAME_reason` too.

    Scores are recorded in `scores.filmlog`, beside the runs. The films are never altered.

    Args:
        runs: A log, a list of logs or paths, a folder, or a sweep's rows.
        scorers: Each column's name, and a judge or any function from a log to a number. If a
            function raises for a run, that score is null, and there is a warning.

    >>> scorers = {"beats": lambda log: fl.blame(log, "script").height}
    >>> fl.score(fl.example(), scorers)["beats"].item()
    4.0
    """
    if not isinstance(scorers, Mapping) or not all(map(callable, scorers.values())):
        raise FilmlogError("Give each scorer a name, as {'length': len}.")
    runs = list(runs) if isinstance(runs, Iterator) else runs
    rows = checked_rows(runs) if is_table(runs) else runs_of(runs)
    if taken := scorers.keys() & {"run", "path", "outcome"}:
        raise FilmlogError(f"A score can't be called {taken.pop()!r}. Give it another name.")
    score_logs = ScoreLogs()
    by_run = defaultdict(list)  # Rows from several studies may repeat a run's name.
    for run, log in logs_in(runs):
        by_run[run].append(
            {name: scored(log, name, it, score_logs) for name, it in scorers.items()}
        )
    grades = [by_run[run].pop(0) for run in rows["run"]]
    for name, scorer in scorers.items():
        own = [row[name] for row in grades]
        rows = rows.with_columns(pl.Series(name, [it.value for it in own], FLOAT))
        if isinstance(scorer, Judge):
            rows = rows.with_columns(pl.Series(f"{name}_reason", [it.reason for it in own], TEXT))
    return rows


def scored(log: Log, name: str, scorer: Scorer, score_logs: ScoreLogs) -> Grade:
    """One run's score. It is also recorded, unless it repeats the run's latest by that name."""
    if isinstance(scorer, Judge):
        grade = scorer.grade(log, score_logs)
    else:
        try:
            grade = Grade(_as_number(scorer(snapshot(log))), "")
        except Exception as error:
            grade = Grade(None, f"{type(error).__name__}: {error}")
            said = f"The scorer {name!r} gave no number for {log.name}. {grade.reason}"
            warn(said)
    if (name, grade.value) not in recorded_scores(log, score_logs).items():
        score = {"name": name, "head": _head(log), "value": grade.value}
        score_logs.of(log, to_write=True).refresh_and_append(
            "note.recorded",
            actor={"department": "scorer", "role": "scorer"},
            payload={"kind": "score", "text": f"{log.name}: {name} = {grade.value}", **score},
            caused_by=grade.event,
        )
    return grade


def recorded_scores(log: Log, score_logs: ScoreLogs) -> dict[str, float | None]:
    """The latest score under each name that was given to this log, as it now stands."""
    scores = (_Score(**note.payload.plain()) for note in notes(score_logs.of(log), "score"))
    return {score.name: score.value for score in scores if score.head == _head(log)}


def _head(log: Log) -> str | None:
    return log[-1].id if log else None


def _as_number(value: Any) -> float | None:
    """A scorer's result as a number. None and NaN are no score."""
    return float(value) if value is not None and math.isfinite(float(value)) else None
