"""Labels on events. They are kept in the log of scores, beside the runs."""

import math
from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, NamedTuple, overload

import polars as pl
from pydantic import BaseModel

from filmlog.errors import FilmlogError
from filmlog.log import USER, Event, Log, score_file, snapshot
from filmlog.log.seals import SEALED
from filmlog.projections.frames import INT, TEXT, table
from filmlog.projections.scores import notes_on
from filmlog.projections.summary import summary

if TYPE_CHECKING:
    from filmlog.studies.tables.files import Runs

Value = str | bool | int | float


class Label(BaseModel):
    """The keys of a `label` note, and its time."""

    event: str
    identity: str
    label: Value | None  # None removes the rater's earlier label.
    rater: str
    reason: str | None = None
    at: datetime | None = None


class _Row(NamedTuple):
    run: str
    n: int
    event: Event
    said: Label


def _identity(event: Event) -> str:
    """A hash of an event. An unsealed id won't do, since unrelated logs may both have `evt_1`."""
    return sha256(event.model_dump_json().encode()).hexdigest()[:24]


@overload
def label(  # type: ignore[overload-overlap]
    log: Log, event: str, label: Value | None, rater: str = ..., reason: str | None = ...
) -> Event: ...
@overload
def label(
    log: Log, event: Iterable[str], label: Value | None, rater: str = ..., reason: str | None = ...
) -> list[Event]: ...
def label(
    log: Log,
    event: str | Iterable[str],
    label: Value | None,
    rater: str = "you",
    reason: str | None = None,
) -> Event | list[Event]:
    """Record someone's label on an event. A later label by the same rater replaces it.

    It goes in the log of scores beside the run, and the film is not altered. Returns the note that
    records it, or a list of notes for a list of events.

    Args:
        log: The run.
        event: The event's id, or the start of it; or a list of them.
        label: Text, a number, or true or false. None removes this rater's label.
        rater: Who says so. If it is a model, name the model.
        reason: Why they say so.

    >>> log = fl.example()
    >>> fl.label(log, log[8].id, "a good choice", rater="Asha").payload.text
    'Asha labelled event 9 of the-fitting: a good choice'
    """
    log = snapshot(log)
    is_list = isinstance(event, Iterable) and not isinstance(event, str | Event)
    ids = list(event) if is_list else [event]
    positions = [log.position(id) for id in ids]  # type: ignore[arg-type]
    _check(label, rater, reason)
    path = score_file.path_beside(log.assets)
    if path:
        _check_lasts(path)
    scores = score_file.to_write(path) if path else score_file.in_memory(log)
    notes = []
    for position in positions:
        id, identity = log[position].id, _identity(log[position])
        said = Label(event=id, identity=identity, label=label, rater=rater, reason=reason)
        place = f"event {position + 1} of {log.name}"
        text = f"{rater} labelled {place}: {label}"
        if label is None:
            text = f"{rater} took the label off {place}."
        note = {"kind": "label", "text": text, **said.model_dump(exclude_defaults=True)}
        notes.append(scores.refresh_and_append("note.recorded", actor=USER, payload=note))
    return notes if is_list else notes[0]


def _check(label: object, rater: object, reason: object) -> None:
    is_blank = not str(label).strip() or (isinstance(label, float) and not math.isfinite(label))
    if is_blank or not isinstance(label, Value | None):
        raise FilmlogError(f"A label is text, a number, or true or false. It can't be {label!r}.")
    if not isinstance(rater, str) or not rater.strip():
        raise FilmlogError("A label needs a rater. Give their name.")
    if not isinstance(reason, str | None):
        raise FilmlogError(f"A label's reason is text. It can't be {reason!r}.")


def _check_lasts(path: Path) -> None:
    temporary = Path(gettempdir()).absolute()
    for folder in path.parents:
        if folder.parent == temporary and folder.name.startswith(score_file.TEMPORARY_STUDY):
            raise FilmlogError(
                "This study was given no `folder`, so a label would be lost with its temporary "
                f"one. Move {folder} to where you want it, and give that as `folder`: nothing is "
                "paid for again."
            )


def labels_on(log: Log, ids: Iterable[str]) -> dict[str, list[Label]]:
    """The labels that stand on these events, at most one for each rater. Most events have none."""
    latest = {(said.event, said.rater): said for said in _history(log, list(ids))}
    found: dict[str, list[Label]] = {}
    for said in latest.values():
        if said.label is not None:
            found.setdefault(said.event, []).append(said)
    return found


def _history(log: Log, ids: list[str | None]) -> list[Label]:
    """Every label that these events were ever given, and every removal, oldest first."""
    notes = notes_on(score_file.all_kept(log), "label", ids)
    found = (Label.model_validate(note.payload.plain() | {"at": note.at}) for note, _ in notes)
    return [
        said
        for said in found
        if SEALED.fullmatch(said.event) or said.identity == _identity(log[said.event])
    ]


def _named_logs(runs: "Runs") -> Iterable[tuple[str, Log]]:
    if isinstance(runs, Log):
        return [(runs.name, runs)]
    from filmlog.studies.tables.files import logs_in

    return logs_in(runs)


def labels(runs: "Runs") -> pl.DataFrame:
    """A row for each labelled event and rater. An event that forks share counts once.

    Args:
        runs: A log, a list of logs or paths, a folder, or a sweep's rows.

    >>> log = fl.example()
    >>> _ = fl.label(log, log[8].id, "a good choice", rater="Asha")
    >>> fl.labels([log, fl.fork(log, 20)]).select("n", "label", "rater", "summary").rows()
    [(9, 'a good choice', 'Asha', 'Answered B: The fitting')]
    """
    found: dict[tuple[str, str], _Row] = {}
    for run, log in _named_logs(runs):
        for said in _history(log, [event.id for event in log]):
            position = log.position(said.event)
            key = _identity(log[position]), said.rater
            row = found.setdefault(key, _Row(run, position + 1, log[position], said))
            if not (said.at and row.said.at) or said.at >= row.said.at:
                found[key] = row._replace(said=said)
    rows = [row for row in found.values() if row.said.label is not None]
    values = pl.Series("label", [row.said.label for row in rows], strict=False)
    return table(
        rows,
        run=(TEXT, lambda row: row.run),
        event=(TEXT, lambda row: row.event.id),
        n=(INT, lambda row: row.n),
        type=(TEXT, lambda row: row.event.type),
        rater=(TEXT, lambda row: row.said.rater),
        at=(pl.Datetime("us", "UTC"), lambda row: row.said.at),
        reason=(TEXT, lambda row: row.said.reason),
        summary=(TEXT, lambda row: summary(row.event)),
    ).insert_column(4, values if rows else values.cast(TEXT))
