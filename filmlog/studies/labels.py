"""Labels on events. They are kept in the log of scores, beside the runs."""

from hashlib import sha256
from typing import Any

import polars as pl
from pydantic import BaseModel

from filmlog.errors import FilmlogError
from filmlog.log import USER, Event, Log, snapshot
from filmlog.projections.frames import INT, TEXT
from filmlog.projections.index import notes
from filmlog.studies.files import Runs, logs_in
from filmlog.studies.score_log import ScoreLogs


class _Label(BaseModel):
    """The keys of a `label` note."""

    event: str
    identity: str
    label: str | bool | int | float
    rater: str


def _identity(log: Log, position: int) -> str:
    """A hash of an event. Its id won't do, since unrelated logs may both have an `evt_1`."""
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
    position = snapshot(log).position(event)
    if not isinstance(label, str | int | float) or not str(label).strip():
        raise FilmlogError(f"A label is text, a number, or true or false. It can't be {label!r}.")
    if not isinstance(rater, str) or not rater.strip():
        raise FilmlogError("A label needs a rater. Give their name.")
    identity = _identity(log, position)
    said = _Label(event=log[position].id, identity=identity, label=label, rater=rater)
    text = f"{rater} labelled event {position + 1} of {log.name}: {label}"
    note = {"kind": "label", "text": text, **said.model_dump()}
    scores = ScoreLogs().of(log, to_write=True)
    return scores.refresh_and_append("note.recorded", actor=USER, payload=note)


def labels(runs: Runs) -> pl.DataFrame:
    """A row for each labelled event and rater. An event that forks share counts once.

    Args:
        runs: A log, a list of logs or paths, a folder, or a sweep's rows.

    >>> log = fl.example()
    >>> _ = fl.label(log, log[8].id, "a good choice", rater="Asha")
    >>> fl.labels([log, fl.fork(log, 20)]).select("n", "label", "rater").rows()
    [(9, 'a good choice', 'Asha')]
    """
    score_logs = ScoreLogs()
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for run, log in logs_in(runs):
        for note in notes(score_logs.of(log), "label"):
            said = _Label(**note.payload.plain())
            position = log.find(said.event)
            if position is not None and _identity(log, position) == said.identity:
                place = {"run": run, "n": position + 1, "type": log[position].type, "at": note.at}
                row = found.setdefault((said.identity, said.rater), said.model_dump() | place)
                if note.at > row["at"]:
                    row |= {"label": said.label, "at": note.at}
    rows = list(found.values())
    values = pl.Series(
        "label", [row["label"] for row in rows], None if rows else TEXT, strict=False
    )
    schema = {"run": TEXT, "event": TEXT, "n": INT, "type": TEXT, "rater": TEXT}
    return pl.DataFrame(rows, schema | {"at": pl.Datetime("us", "UTC")}).insert_column(4, values)
