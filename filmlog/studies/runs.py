"""A row for each run in a study: its settings, how it ended, and what it cost."""

import os
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple, cast

import polars as pl

from filmlog.council.schedule.batch import tracker_of
from filmlog.council.status import where_it_stops
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import ForkNote, SettingsNote
from filmlog.projections.checks import checks
from filmlog.projections.frames import FLOAT, INT, TEXT, Column, table
from filmlog.projections.index import inherited_count, notes, settings_notes
from filmlog.projections.ledger import WAS_PAID, at_first_cost, call_rows, repriced, spends
from filmlog.projections.rounds import rounds
from filmlog.projections.spend import Spend
from filmlog.projections.state import project
from filmlog.projections.totals import new_spend, whole_cost
from filmlog.studies.files import Runs, logs_in

FINISHED = ("wrapped", "finished", "raised")  # A film's outcome, and an agent's two.


class Swept(NamedTuple):
    """What a sweep records in each of its runs."""

    settings: dict[str, Any]
    repeat: int | None = None
    order: int | None = None  # The run's place in its sweep.


class Ending(NamedTuple):
    """The council's state at the end of a log, and why. Both are None if no council made it."""

    outcome: str | None = None
    reason: str | None = None

    @property
    def is_finished(self) -> bool:
        return self.outcome is None or self.outcome in FINISHED


class _RunFigures:
    """What the columns of `runs` are read from."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.film = project(log)
        self.swept = swept(log) or Swept({})
        self.ending = ending(log)
        self.whole = _whole_cost(log)
        self.new = new_spend(log)
        forks = notes(log, "fork")
        self.fork = cast(ForkNote, forks[-1].payload) if forks else None
        self.passed = checks(log)["passed"].to_list()
        self.brief = self.film.brief.payload.brief if self.film.brief else None


_COLUMNS: dict[str, Column[_RunFigures]] = {
    "repeat": (INT, lambda run: run.swept.repeat),
    "outcome": (TEXT, lambda run: run.ending.outcome),
    "rounds": (INT, lambda run: sum(it.first.gate is not None for it in rounds(run.log))),
    "flags": (INT, lambda run: sum(it.raised for it in rounds(run.log))),
    "open_flags": (INT, lambda run: len(run.film.flags)),
    "calls": (INT, lambda run: run.whole.calls),
    "input_tokens": (INT, lambda run: run.whole.input_tokens),
    "output_tokens": (INT, lambda run: run.whole.output_tokens),
    "usd": (FLOAT, lambda run: run.whole.usd),
    "new_usd": (FLOAT, lambda run: run.new.usd_or_zero),
    "unpriced": (INT, lambda run: run.whole.unpriced),
    "scripted_calls": (INT, lambda run: run.whole.scripted_calls),
    "events": (INT, lambda run: len(run.log)),
    "parent": (TEXT, lambda run: run.fork and run.fork.parent),
    "forked_at": (INT, lambda run: run.fork and inherited_count(run.log)),
    "reason": (TEXT, lambda run: run.ending.reason),
    "path": (TEXT, lambda run: run.log.path and str(run.log.path)),
    "brief": (TEXT, lambda run: run.swept.settings.get("brief", run.brief)),
    "checks": (FLOAT, lambda run: fmean(run.passed) if run.passed else None),
    "new_unpriced": (INT, lambda run: run.new.unpriced),
}


def runs(paths: Runs) -> pl.DataFrame:
    """A row for each run, with a column for each setting that was swept.

    `usd` is what the whole film costs, reused replies included, and `new_usd` is what this run
    paid. `checks` is the share of `fl.checks` that pass.

    Args:
        paths: A folder or a glob; or a log, or a list of logs or paths.

    >>> fl.runs("data/the-*.jsonl").select("run", "parent", "checks").row(0)
    ('the-delivery', 'the-fitting', 1.0)
    """
    results = table([], **_COLUMNS)
    names, sweeps, last_inherited = [], [], []
    written_by: dict[str | None, str] = {}  # The run that wrote each event, by its id.
    for name, log in logs_in(paths):  # One at a time, so that the logs needn't all be in memory.
        run = _RunFigures(log)
        results.extend(table([run], **_COLUMNS))
        kept = inherited_count(log)
        names.append(name)
        sweeps.append(run.swept)
        last_inherited.append(log[kept - 1].id if kept else None)
        written_by |= {event.id: name for event in log.since(kept)}

    # A file may have been renamed since it was forked, so a parent is found by its events.
    parents = pl.Series([written_by.get(id) for id in last_inherited], dtype=TEXT)
    results = results.with_columns(parent=pl.coalesce(parents, "parent"))
    settings = settings_table([it.settings for it in sweeps], taken=results.columns)
    if any("brief" in it.settings for it in sweeps):
        settings.append(results.drop_in_place("brief"))
    rows = pl.DataFrame([pl.Series("run", names, TEXT), *settings, *results])
    if isinstance(paths, str | os.PathLike):  # A folder's runs go in their sweep's order.
        return rows.sort(pl.Series([it.order for it in sweeps], dtype=INT), maintain_order=True)
    return rows


def settings_table(settings: list[dict[str, Any]], taken: Iterable[str]) -> list[pl.Series]:
    """A column for each setting that any run has, unless its name is `taken`."""
    names = dict.fromkeys(name for run in settings for name in run if name not in (*taken, "run"))
    return [pl.Series(name, [run.get(name) for run in settings], strict=False) for name in names]


def swept_in(note: Event) -> Swept | None:
    match note.payload.sweep if isinstance(note.payload, SettingsNote) else None:
        case {"settings": dict(settings), "repeat": int(repeat), "order": int(order)}:
            return Swept(settings, repeat, order)
        case {"settings": dict(settings), "repeat": int(repeat)}:
            return Swept(settings, repeat)
    return None


def swept(log: Log) -> Swept | None:
    """The settings and the repeat, if a sweep made this log."""
    events = (event for event, _ in _own_settings_notes(log))
    return next(filter(None, map(swept_in, events)), None)


def _own_settings_notes(log: Log) -> list[tuple[Event, SettingsNote]]:
    """Those since the log's last fork, latest first."""
    start = inherited_count(log)
    return [it for it in reversed(settings_notes(log)) if log.position(it[0].id) >= start]


def _whole_cost(log: Log) -> Spend:
    """If the run set its own `price_as`, what it inherited and reused is priced that way too."""
    changes = (note.settings or {} for _, note in _own_settings_notes(log))
    price_as = next((it["price_as"] for it in changes if "price_as" in it), None)
    if not price_as:
        return whole_cost(log)
    rows = call_rows(log, ["origin"])
    is_own = WAS_PAID & (pl.col("origin") == "new")
    others = repriced(at_first_cost(rows.filter(~is_own)), price_as)
    return Spend.total([*spends(rows.filter(is_own)), *spends(others)])


def ending(log: Log) -> Ending:
    last = log[-1] if log else None
    if ev.is_note(last, "crash") or (ev.is_note(last, "settings") and last.payload.get("stopped")):
        return Ending("failed", last.payload.text)
    if isinstance(last, ev.ToolDenied) and ev.is_bookkeeping(last):
        return Ending("over_budget", "The budget is spent.")
    try:
        tracker = tracker_of(log)
        stop = where_it_stops(tracker, tracker.state.settings.budget_usd)
    except FilmlogError:
        return Ending()
    return Ending(stop.state, stop.reason) if tracker.state.has_crew else Ending()
