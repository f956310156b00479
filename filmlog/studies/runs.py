"""A row for each run in a study: its settings, how it ended, and what it cost."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from filmlog.council.status import standing
from filmlog.council.tracker import Tracker
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev
from filmlog.projections.checks import checks
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.index import latest
from filmlog.projections.ledger import WAS_PAID, at_first_cost, call_rows, grouped, repriced
from filmlog.projections.rounds import rounds
from filmlog.projections.spend import Spend, new_spend, whole_cost
from filmlog.projections.state import project
from filmlog.studies.files import Runs, logs_in


class Swept(NamedTuple):
    """What a sweep records in each of its runs."""

    settings: dict[str, Any]
    repeat: int | None = None
    order: int | None = None  # The run's place in its sweep.


class _Row(NamedTuple):
    """What is kept of a run, so that its log needn't stay in memory."""

    run: str
    swept: Swept
    outcome: str | None
    reason: str | None
    rounds: int
    flags: int
    open_flags: int
    whole: Spend
    new: Spend
    events: int
    parent: str | None
    forked_at: int | None
    last_shared: str | None  # The id of the last event that it shares with its parent.
    own_events: list[str]
    path: str | None
    brief: str | None
    checks: float | None


def runs(paths: Runs) -> pl.DataFrame:
    """A row for each run, with a column for each setting that was swept.

    `usd` is what the whole film costs, reused replies included, and `new_usd` is what this run
    paid. `checks` is the share of `fl.checks` that pass.

    Args:
        paths: A folder or a glob; or a log, or a list of logs or paths.

    >>> fl.runs("data/the-*.jsonl").select("run", "parent", "checks").row(0)
    ('the-delivery', 'the-fitting', 1.0)
    """
    rows = runs_table(logs_in(paths))
    is_folder = isinstance(paths, str) or hasattr(paths, "__fspath__")
    return (rows.sort(" order", maintain_order=True) if is_folder else rows).drop(" order")


def runs_table(logs: Iterable[tuple[str, Log]]) -> pl.DataFrame:
    rows = [_row(name, log) for name, log in logs]
    # A file may have been renamed since it was forked, so a parent is found by its events.
    writers = {id: row.run for row in rows for id in row.own_events}
    results = table(
        rows,
        repeat=(INT, lambda row: row.swept.repeat),
        outcome=(TEXT, lambda row: row.outcome),
        rounds=(INT, lambda row: row.rounds),
        flags=(INT, lambda row: row.flags),
        open_flags=(INT, lambda row: row.open_flags),
        calls=(INT, lambda row: row.whole.calls),
        input_tokens=(INT, lambda row: row.whole.input_tokens),
        output_tokens=(INT, lambda row: row.whole.output_tokens),
        usd=(FLOAT, lambda row: row.whole.usd),
        new_usd=(FLOAT, lambda row: row.new.usd_or_zero),
        unpriced=(INT, lambda row: row.whole.unpriced),
        scripted_calls=(INT, lambda row: row.whole.scripted_calls),
        events=(INT, lambda row: row.events),
        parent=(TEXT, lambda row: writers.get(row.last_shared or "", row.parent)),
        forked_at=(INT, lambda row: row.forked_at),
        reason=(TEXT, lambda row: row.reason),
        path=(TEXT, lambda row: row.path),
        brief=(TEXT, lambda row: row.swept.settings.get("brief", row.brief)),
        checks=(FLOAT, lambda row: row.checks),
        new_unpriced=(INT, lambda row: row.new.unpriced),
        **{" order": (INT, lambda row: row.swept.order)},
    )
    settings = settings_table([row.swept.settings for row in rows], taken=results.columns)
    if any("brief" in row.swept.settings for row in rows):  # It stands among the settings.
        settings.append(results.drop_in_place("brief"))
    return pl.DataFrame([pl.Series("run", [row.run for row in rows], TEXT), *settings, *results])


def settings_table(settings: list[dict[str, Any]], taken: Iterable[str]) -> list[pl.Series]:
    """A column for each setting that any run has, unless its name is `taken`."""
    names = dict.fromkeys(name for run in settings for name in run if name not in (*taken, "run"))
    return [pl.Series(name, [run.get(name) for run in settings], strict=False) for name in names]


def swept_in(note: Event) -> Swept | None:
    match note.payload.sweep if ev.is_note(note, "settings") else None:
        case {"settings": dict(settings), "repeat": int(repeat), "order": int(order)}:
            return Swept(settings, repeat, order)
        case {"settings": dict(settings), "repeat": int(repeat)}:
            return Swept(settings, repeat)
    return None


def _notes_since_fork(log: Log) -> list[ev.NoteRecorded]:
    forks = latest(log, ("note", "fork"), 1).items
    start = log.position(forks[0].id) if forks else 0
    return [e for e in latest(log, ("note", "settings")).items if log.position(e.id) >= start]


def swept(log: Log) -> Swept | None:
    """The settings and the repeat, if a sweep made this log."""
    return next(filter(None, map(swept_in, reversed(_notes_since_fork(log)))), None)


def _row(name: str, log: Log) -> _Row:
    fork = next(iter(latest(log, ("note", "fork"), 1).items), None)
    kept, film, (outcome, reason) = log.position(fork.id) if fork else 0, project(log), _ending(log)
    passed = checks(log)["passed"].to_list()
    return _Row(
        run=name,
        swept=swept(log) or Swept({}),
        outcome=outcome,
        reason=reason,
        rounds=sum(it.first.gate is not None for it in rounds(log)),
        flags=sum(it.raised for it in rounds(log)),
        open_flags=len(film.flags),
        whole=_whole_cost(log),
        new=new_spend(log),
        events=len(log),
        parent=fork and fork.payload.parent,
        forked_at=kept if fork else None,
        last_shared=log[kept - 1].id if kept else None,
        own_events=[event.id for event in log.since(kept)],
        path=str(log.path) if log.path else None,
        brief=film.brief.payload.brief if film.brief else None,
        checks=sum(passed) / len(passed) if passed else None,
    )


def _whole_cost(log: Log) -> Spend:
    """If the run set its own `price_as`, what it inherited and reused is priced that way too."""
    changes = (note.payload.settings or {} for note in reversed(_notes_since_fork(log)))
    if not (price_as := next((it["price_as"] for it in changes if "price_as" in it), None)):
        return whole_cost(log)
    rows, is_own = call_rows(log, ["origin"]), WAS_PAID & (pl.col("origin") == "new")
    others = repriced(at_first_cost(rows.filter(~is_own)), price_as)
    return grouped(pl.concat([rows.filter(is_own), others]), [])[1][0]


def _ending(log: Log) -> tuple[str | None, str | None]:
    """The council's state at the end of a log, and the reason. None if no council made it."""
    last = log[-1] if log else None
    if ev.is_note(last, "crash", "settings") and (
        last.payload.kind == "crash" or last.payload.stopped
    ):
        return "failed", last.payload.text
    if isinstance(last, ev.ToolDenied) and ev.is_bookkeeping(last):
        return "over_budget", "The budget is spent."
    try:
        tracker = Tracker().catch_up(log)
        _ = tracker.state.crew
        stop = standing(tracker, tracker.state.settings.budget_usd)
    except FilmlogError:
        return None, None
    return stop.state, stop.reason
