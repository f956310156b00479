"""The state as tables, one for each noun. A column `event` joins to `events.id`."""

import polars as pl

from filmlog.log import Log, events as ev, moment
from filmlog.log.payloads import SECTIONS
from filmlog.projections.lineage import authors
from filmlog.projections.rounds import rounds
from filmlog.projections.rows import BOOL, FLOAT, INT, TEXT, Row, Schema, table
from filmlog.projections.state import project
from filmlog.projections.summary import part_text

_VERSION: Schema = {
    "artifact": TEXT,
    "version": INT,
    "department": TEXT,
    "summary": TEXT,
    "event": TEXT,
}


def _text(*names: str) -> Schema:
    return dict.fromkeys(names, TEXT)


def _version(e: ev.ArtifactCommitted) -> Row:
    return e.target, e.payload.version, e.actor.department, e.payload.summary, e.id


def artifacts(log: Log) -> pl.DataFrame:
    """A row for each artifact: its newest commit."""
    return table(_VERSION, map(_version, project(log).artifacts.values()))


def versions(log: Log) -> pl.DataFrame:
    """A row for each commit."""
    return table(
        _VERSION, (_version(e) for e in moment(log) if isinstance(e, ev.ArtifactCommitted))
    )


def blame(log: Log, artifact: str) -> pl.DataFrame:
    """A row for each part of the current version: the commit in which it last changed."""
    return table(
        {"part": TEXT, "version": INT, "event": TEXT, "text": TEXT},
        (
            (id, e.payload.version, e.id, part_text(next(p for p in e.payload.parts if p.id == id)))
            for id, e in authors(moment(log), artifact).items()
        ),
    )


def locks(log: Log) -> pl.DataFrame:
    """A row for each lock: its newest version."""
    return table(
        {"lock": TEXT, "version": INT, "value": TEXT, "event": TEXT},
        ((lock.name, lock.version, lock.value, e.id) for lock, e in project(log).locks.values()),
    )


def open_flags(log: Log) -> pl.DataFrame:
    """A row for each flag that nothing has resolved. A ruling alone doesn't."""
    state = project(log)
    return table(
        _text(
            *("event", "department", "target", "against"),
            *("severity", "reason", "suggested", "ruling", "part"),
        ),
        (
            (
                *(id, e.actor.department, e.target, e.against),
                *(e.payload.severity, e.payload.reason, e.payload.suggested),
                state.rulings[id].payload.decision if id in state.rulings else None,
                e.payload.part,
            )
            for id, e in state.flags.items()
        ),
    )


def open_asks(log: Log) -> pl.DataFrame:
    """A row for each question that waits for your answer."""
    options = pl.List(pl.Struct({"key": TEXT, "label": TEXT}))
    return table(
        {**_text("event", "department", "question"), "options": options},
        (
            (
                *(id, e.actor.department, e.payload.question),
                [{"key": option.key, "label": option.label} for option in e.payload.options],
            )
            for id, e in project(log).asks.items()
        ),
    )


def pending_offers(log: Log) -> pl.DataFrame:
    """A row for each offer that you have neither tried nor dismissed."""
    return table(
        _text("event", "department", "idea"),
        ((id, e.actor.department, e.payload.idea) for id, e in project(log).offers.items()),
    )


def unreviewed_guesses(log: Log) -> pl.DataFrame:
    """A row for each guess that you have neither kept nor changed."""
    return table(
        _text("event", "department", "question", "guess", "reason"),
        (
            (id, e.actor.department, e.payload.question, e.payload.guess, e.payload.reason)
            for id, e in project(log).guesses.items()
        ),
    )


def last_seen(log: Log) -> pl.DataFrame:
    """A row for each department that has woken and each lock: the version that it last read."""
    state = project(log)
    return table(
        {"department": TEXT, "lock": TEXT, "seen": INT, "current": INT, "stale": BOOL},
        (
            (who, name, seen := state.seen.get((who, name)), lock.version, seen != lock.version)
            for who in state.wakes
            for name, (lock, _) in state.locks.items()
        ),
    )


def gates(log: Log) -> pl.DataFrame:
    """A row for each gate that has opened."""
    return table(
        {"gate": TEXT, "status": TEXT, "round": INT, "round_cap": INT, "reason": TEXT},
        (
            (name, "closed", gate.round, gate.round_cap, gate.closed.payload.reason)
            if gate.closed
            else (name, "open", gate.round, gate.round_cap, None)
            for name, gate in project(log).gates.items()
        ),
    )


def unwritten(log: Log) -> pl.DataFrame:
    """A row for each need of the open gate that is neither written nor waived."""
    return table({"need": TEXT}, ((need,) for need in project(log).unwritten))


def render_sheet(log: Log) -> pl.DataFrame:
    """A row for each item, counting only what has happened since it last changed."""
    return table(
        {"item": TEXT, "status": TEXT, "takes": INT, "event": TEXT},
        (
            (name, item.status, len(item.takes), item.accepted.id if item.accepted else None)
            for name, item in project(log).items.items()
        ),
    )


def recoveries(failure: ev.ActivityFailed) -> list[str]:
    """What can be done about a failure. What can't pass by itself isn't offered a plain retry."""
    fits = {
        "retry": failure.payload.retryable or failure.payload.kind == "render",
        "retry_on_another_model": failure.payload.kind == "model",
        "skip": True,
    }
    return [action for action, fit in fits.items() if fit]


def failures(log: Log) -> pl.DataFrame:
    """A row for each failed call that was neither retried nor skipped."""
    return table(
        {**_text("event", "department", "error"), "actions": pl.List(TEXT)},
        (
            (id, e.actor.department, e.payload.error, recoveries(e))
            for id, e in project(log).failures.items()
        ),
    )


def convergence(log: Log) -> pl.DataFrame:
    """A row for each round of each gate. `open` counts the flags open at its end."""
    counts = dict.fromkeys(("round", "commits", "raised", "closed", "open"), INT)
    return table(
        {"gate": TEXT, **counts, "usd": FLOAT, "unpriced": INT, "scripted_calls": INT},
        (
            (gate, number, *tally, paid.usd, paid.unpriced, paid.scripted_calls)
            for (gate, number), (_, *tally, paid) in rounds(log).items()
            if gate is not None
        ),
    )


def dailies(log: Log) -> pl.DataFrame:
    """A row for each line of each closed gate's dailies, with the event that it tells of."""
    return table(
        _text("gate", "section", "text", "event"),
        (
            (e.gate, section, line.text, line.event)
            for e in project(log).dailies
            for section in SECTIONS
            for line in e.payload[section]
        ),
    )
