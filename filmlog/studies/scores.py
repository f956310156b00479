"""Scoring runs."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl
from pydantic import BaseModel

from filmlog.errors import FilmlogError, FilmlogWarning
from filmlog.log import Log, snapshot
from filmlog.projections.frames import FLOAT, TEXT
from filmlog.projections.index import notes
from filmlog.studies.files import Runs, logs_in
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
    rows = pl.DataFrame(runs) if hasattr(runs, "columns") else runs_of(runs)  # type: ignore[arg-type]
    if taken := scorers.keys() & {"run", "path", "outcome"}:
        raise FilmlogError(f"A score can't be called {taken.pop()!r}. Give it another name.")
    kept = ScoreLogs()
    grades = {}
    for run, log in logs_in(runs):
        grades[run] = {name: scored(log, name, it, kept) for name, it in scorers.items()}
    for name, scorer in scorers.items():
        own = [grades[run][name] for run in rows["run"]]
        rows = rows.with_columns(pl.Series(name, [it.value for it in own], FLOAT))
        if isinstance(scorer, Judge):
            rows = rows.with_columns(pl.Series(f"{name}_reason", [it.reason for it in own], TEXT))
    return rows


def scored(log: Log, name: str, scorer: Scorer, kept: ScoreLogs) -> Grade:
    """One run's score, which is also recorded unless it already has been."""
    if isinstance(scorer, Judge):
        grade = scorer.grade(log, kept)
    else:
        try:
            grade = Grade(_as_number(scorer(snapshot(log))), "")
        except Exception as error:
            grade = Grade(None, f"{type(error).__name__}: {error}")
            said = f"The scorer {name!r} gave no number for {log.name}. {grade.reason}"
            warnings.warn(said, FilmlogWarning, stacklevel=2)
    score = _Score(name=name, head=log[-1].id if log else None, value=grade.value)
    if score not in _scores_in(kept.of(log)):
        kept.of(log, to_write=True).refresh_and_append(
            "note.recorded",
            actor={"department": "scorer", "role": "scorer"},
            payload={"kind": "score", "text": f"{log.name}: {name} = {grade.value}", **dict(score)},
            caused_by=grade.event,
        )
    return grade


def recorded_scores(log: Log) -> dict[str, float | None]:
    """The latest score under each name that was given to this log, as it now stands."""
    scores = _scores_in(ScoreLogs().of(log))
    return {score.name: score.value for score in scores if log and score.head == log[-1].id}


def _scores_in(scores: Log) -> list[_Score]:
    return [_Score(**note.payload.plain()) for note in notes(scores, "score")]


def _as_number(value: Any) -> float | None:
    """A scorer's result as a number. None and NaN are no score."""
    return float(value) if value is not None and math.isfinite(float(value)) else None
