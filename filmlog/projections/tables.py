"""The state as tables, one for each noun. A column `event` joins to `events.id`."""

from collections.abc import Iterable

import polars as pl

from filmlog.log import Log, events as ev, snapshot
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, table
from filmlog.projections.rounds import rounds
from filmlog.projections.state import Reader, project
from filmlog.projections.summary import part_text
from filmlog.projections.versions import current


def _commits(commits: Iterable[ev.ArtifactCommitted]) -> pl.DataFrame:
    return table(
        commits,
        artifact=(TEXT, lambda e: e.target),
        version=(INT, lambda e: e.payload.version),
        department=(TEXT, lambda e: e.actor.department),
        summary=(TEXT, lambda e: e.payload.summary),
        event=(TEXT, lambda e: e.id),
    )


def artifacts(log: Log) -> pl.DataFrame:
    """A row for each artifact in `log`, such as the script, with its newest version.

    >>> fl.artifacts(fl.example()).select("artifact", "version").row(1)
    ('script', 3)
    """
    return _commits(project(log).artifacts.values())


def versions(log: Log) -> pl.DataFrame:
    """A row for each version of each artifact in `log`.

    >>> fl.versions(fl.example()).filter(artifact="script")["version"].to_list()
    [1, 2, 3]
    """
    return _commits(e for e in snapshot(log) if isinstance(e, ev.ArtifactCommitted))


def blame(log: Log, artifact: str) -> pl.DataFrame:
    """A row for each part of an artifact, with the commit in which that part last changed.

    Args:
        log: A film, or a slice of one.
        artifact: Its name, such as `shot_list`.

    >>> fl.blame(fl.example(), "script").select("part", "version").row(1)
    ('beat-2', 2)
    """
    version = current(snapshot(log), artifact)
    return table(
        version.parts.values(),
        part=(TEXT, lambda part: part.id),
        version=(INT, lambda part: version.changed_in[part.id].payload.version),
        event=(TEXT, lambda part: version.changed_in[part.id].id),
        text=(TEXT, part_text),
    )


def locks(log: Log) -> pl.DataFrame:
    """A row for each lock in `log`: a decision that all work is held to.

    >>> fl.locks(fl.example()).select("lock", "value").row(1)
    ('spine', 'image_led')
    """
    return table(
        project(log).locks.values(),
        lock=(TEXT, lambda held: held.lock.name),
        version=(INT, lambda held: held.lock.version),
        value=(TEXT, lambda held: held.lock.value),
        event=(TEXT, lambda held: held.event.id),
    )


def open_flags(log: Log) -> pl.DataFrame:
    """A row for each objection in `log` that nothing has resolved. A ruling alone doesn't.

    >>> fl.open_flags(fl.example()[:95]).height
    4
    """
    state = project(log)
    rulings = {flag: event.payload.decision for flag, event in state.rulings.items()}
    return table(
        state.flags.values(),
        event=(TEXT, lambda e: e.id),
        department=(TEXT, lambda e: e.actor.department),
        target=(TEXT, lambda e: e.target),
        against=(TEXT, lambda e: e.against),
        severity=(TEXT, lambda e: e.payload.severity),
        reason=(TEXT, lambda e: e.payload.reason),
        suggested=(TEXT, lambda e: e.payload.suggested),
        ruling=(TEXT, lambda e: rulings.get(e.id)),
        part=(TEXT, lambda e: e.payload.part),
    )


def open_asks(log: Log) -> pl.DataFrame:
    """A row for each question in `log` that waits for your answer.

    >>> fl.open_asks(fl.example()[:8])["question"].item()
    'Which treatment shall we make?'
    """
    options = pl.List(pl.Struct({"key": TEXT, "label": TEXT}))
    return table(
        project(log).asks.values(),
        event=(TEXT, lambda e: e.id),
        department=(TEXT, lambda e: e.actor.department),
        question=(TEXT, lambda e: e.payload.question),
        options=(options, lambda e: [{"key": o.key, "label": o.label} for o in e.payload.options]),
    )


def pending_offers(log: Log) -> pl.DataFrame:
    """A row for each idea offered in `log` that you have neither tried nor dismissed.

    >>> fl.pending_offers(fl.example()[:40])["department"].to_list()
    ['story']
    """
    return table(
        project(log).offers.values(),
        event=(TEXT, lambda e: e.id),
        department=(TEXT, lambda e: e.actor.department),
        idea=(TEXT, lambda e: e.payload.idea),
    )


def unreviewed_guesses(log: Log) -> pl.DataFrame:
    """A row for each guess made on your behalf in `log` that you have neither kept nor changed.

    >>> fl.unreviewed_guesses(fl.example()[:40])["question"].to_list()
    ['Who wears the coat?']
    """
    return table(
        project(log).guesses.values(),
        event=(TEXT, lambda e: e.id),
        department=(TEXT, lambda e: e.actor.department),
        question=(TEXT, lambda e: e.payload.question),
        guess=(TEXT, lambda e: e.payload.guess),
        reason=(TEXT, lambda e: e.payload.reason),
    )


def last_seen(log: Log) -> pl.DataFrame:
    """A row for each department that has woken in `log` and each lock: the version that it read.

    >>> fl.last_seen(fl.example()).row(0)
    ('story', 'vision', 1, 1, False)
    """
    state = project(log)
    newest = {name: held.lock.version for name, held in state.locks.items()}
    return table(
        (Reader(department, lock) for department in state.wakes for lock in newest),
        department=(TEXT, lambda reader: reader.department),
        lock=(TEXT, lambda reader: reader.lock),
        seen=(INT, state.seen.get),
        current=(INT, lambda reader: newest[reader.lock]),
        stale=(BOOL, lambda reader: state.seen.get(reader) != newest[reader.lock]),
    )


def gates(log: Log) -> pl.DataFrame:
    """A row for each gate, or stage of the film, that has opened in `log`.

    >>> fl.gates(fl.example()).row(0)
    ('ideation', 'closed', 3, 3, 'converged')
    """
    return table(
        project(log).gates.values(),
        gate=(TEXT, lambda gate: gate.opened.gate),
        status=(TEXT, lambda gate: "closed" if gate.closed else "open"),
        round=(INT, lambda gate: gate.round),
        round_cap=(INT, lambda gate: gate.round_cap),
        reason=(TEXT, lambda gate: gate.reason),
    )


def unwritten(log: Log) -> pl.DataFrame:
    """A row for each thing that the open gate of `log` needs, and is neither written nor waived.

    >>> fl.unwritten(fl.example()[:10])["need"].to_list()
    ['script']
    """
    return table(project(log).unwritten, need=(TEXT, str))


def render_sheet(log: Log) -> pl.DataFrame:
    """A row for each shot to render in `log`. Takes from before it last changed don't count.

    >>> fl.render_sheet(fl.example()).select("item", "status", "takes").row(3)
    ('shot-4', 'accepted', 2)
    """
    return table(
        project(log).items.values(),
        item=(TEXT, lambda item: item.part.id),
        status=(TEXT, lambda item: item.status),
        takes=(INT, lambda item: len(item.takes)),
        event=(TEXT, lambda item: item.accepted and item.accepted.id),
    )


def recoveries(failure: ev.ActivityFailed) -> list[str]:
    """What you can do about a failure. A plain retry is offered only if it might succeed."""
    actions = []
    if failure.payload.retryable or failure.payload.kind == "render":
        actions.append("retry")
    if failure.payload.kind == "model":
        actions.append("retry_on_another_model")
    return [*actions, "skip"]


def failures(log: Log) -> pl.DataFrame:
    """A row for each failed call in `log` that was neither retried nor skipped.

    >>> fl.failures(fl.example()).height
    0
    """
    return table(
        project(log).failures.values(),
        event=(TEXT, lambda e: e.id),
        department=(TEXT, lambda e: e.actor.department),
        error=(TEXT, lambda e: e.payload.error),
        actions=(pl.List(TEXT), recoveries),
    )


def convergence(log: Log) -> pl.DataFrame:
    """A row for each round of each gate in `log`. `open` counts the flags open at its end.

    >>> fl.convergence(fl.example()).select("gate", "round", "raised", "open").row(0)
    ('ideation', 1, 2, 1)
    """
    return table(
        (row for row in rounds(log) if row.first.gate is not None),
        gate=(TEXT, lambda row: row.first.gate),
        round=(INT, lambda row: row.first.round),
        commits=(INT, lambda row: row.commits),
        raised=(INT, lambda row: row.raised),
        closed=(INT, lambda row: row.closed),
        open=(INT, lambda row: row.open),
        usd=(FLOAT, lambda row: row.paid.usd),
        unpriced=(INT, lambda row: row.paid.unpriced),
        scripted_calls=(INT, lambda row: row.paid.scripted_calls),
    )


def dailies(log: Log) -> pl.DataFrame:
    """A row for each line of each closed gate's digest in `log`, with the event that it is about.

    >>> fl.dailies(fl.example()).select("gate", "section", "text").row(0)
    ('ideation', 'changed', 'Treatment v1: The fitting')
    """
    rows = [
        {"gate": event.gate, "section": section, "text": line.text, "event": line.event}
        for event in project(log).dailies
        for section, lines in event.payload.sections().items()
        for line in lines
    ]
    return pl.DataFrame(rows, dict.fromkeys(("gate", "section", "text", "event"), TEXT))
