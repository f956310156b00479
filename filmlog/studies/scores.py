"""Scoring runs, and labelling their events."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from typing import Any

import polars as pl

from filmlog.errors import FilmlogError, FilmlogWarning
from filmlog.log import USER, Event, Log, moment
from filmlog.projections.frames import FLOAT, INT, TEXT
from filmlog.projections.index import latest
from filmlog.studies.files import Runs, logs_in
from filmlog.studies.intervals import as_score
from filmlog.studies.judge import Grade, Judge
from filmlog.studies.runs import runs as runs_of
from filmlog.studies.score_log import ScoreLogs

Scorer = Callable[[Log], Any]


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
    kept, grades = ScoreLogs(), {}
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
            grade = Grade(as_score(scorer(moment(log))), "")
        except Exception as error:
            grade = Grade(None, f"{type(error).__name__}: {error}")
            said = f"The scorer {name!r} gave no number for {log.name}. {grade.reason}"
            warnings.warn(said, FilmlogWarning, stacklevel=2)
    facts = {"name": name, "head": log[-1].id if log else None, "value": grade.value}
    earlier = (note.payload.plain() for note in latest(kept.of(log), ("note", "score")).items)
    if not any(facts.items() <= note.items() for note in earlier):
        note = {"kind": "score", "text": f"{log.name}: {name} = {grade.value}", **facts}
        actor = {"department": "scorer", "role": "scorer"}
        kept.append(log, "note.recorded", actor=actor, payload=note, caused_by=grade.event)
    return grade


def recorded_scores(log: Log) -> dict[str, float | None]:
    """The latest score under each name that was given to this log, as it now stands."""
    notes = (note.payload.plain() for note in latest(ScoreLogs().of(log), ("note", "score")).items)
    return {note["name"]: note["value"] for note in notes if log and note["head"] == log[-1].id}


def _identity(log: Log, position: int) -> str:
    """Ids that aren't seals, such as `evt_1`, may be the same for events of unrelated logs."""
    return sha256(log[position].model_dump_json().encode()).hexdigest()[:24]


def label(log: Log, event: str, label: str | float | bool, rater: str = "you") -> Event:
    """Record someone's label on an event. A later label by the same rater replaces it.

    It goes in the log of scores beside the run, and the film is not altered.

    Args:
        log: The run.
        event: The event's id, or the start of it.
        label: Text, a number, or true or false.
        rater: Who says so. If it is a model, name the model.

    >>> log = fl.example()
    >>> fl.label(log, log[8].id, "a good choice", rater="Asha").payload.text
    'Asha labelled event 9 of the-fitting: a good choice'
    """
    position = moment(log).position(event)
    if not isinstance(label, str | int | float) or not str(label).strip():
        raise FilmlogError(f"A label is text, a number, or true or false. It can't be {label!r}.")
    if not isinstance(rater, str) or not rater.strip():
        raise FilmlogError("A label needs a rater. Give their name.")
    note = {
        "kind": "label",
        "text": f"{rater} labelled event {position + 1} of {log.name}: {label}",
        "event": log[position].id,
        "identity": _identity(log, position),
        "label": label,
        "rater": rater,
    }
    return ScoreLogs().append(log, "note.recorded", actor=USER, payload=note)


def labels(runs: Runs) -> pl.DataFrame:
    """A row for each labelled event and rater. An event that forks share counts once.

    Args:
        runs: A log, a list of logs or paths, a folder, or a sweep's rows.

    >>> log = fl.example()
    >>> _ = fl.label(log, log[8].id, "a good choice", rater="Asha")
    >>> fl.labels([log, fl.fork(log, 20)]).select("n", "label", "rater").rows()
    [(9, 'a good choice', 'Asha')]
    """
    kept, found = ScoreLogs(), dict[tuple[str, str], dict[str, Any]]()
    for run, log in logs_in(runs):
        for note in latest(kept.of(log), ("note", "label")).items:
            said = note.payload.plain()
            position = log.find(said["event"])
            if position is not None and _identity(log, position) == said["identity"]:
                row = {"run": run, "n": position + 1, "type": log[position].type, "at": note.at}
                first = found.setdefault((said["identity"], said["rater"]), said | row)
                if note.at > first["at"]:
                    first |= {"label": said["label"], "at": note.at}
    rows = list(found.values())
    values = pl.Series(
        "label", [row["label"] for row in rows], None if rows else TEXT, strict=False
    )
    schema = {"run": TEXT, "event": TEXT, "n": INT, "type": TEXT, "rater": TEXT}
    return pl.DataFrame(rows, schema | {"at": pl.Datetime("us", "UTC")}).insert_column(4, values)
