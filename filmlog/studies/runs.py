"""A row for each run in a study: its settings, how it ended, and what it cost."""

from typing import Any

import polars as pl

from filmlog.council.minutes import Minutes
from filmlog.council.schedule import next_step
from filmlog.council.steps import Stop
from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import Log, events as ev
from filmlog.projections.costs import at_first_cost, ledger
from filmlog.projections.index import new_spend
from filmlog.projections.likeness import is_aside
from filmlog.projections.rounds import rounds
from filmlog.projections.rows import FLOAT, INT, TEXT, facts, table
from filmlog.projections.state import project
from filmlog.studies.files import Paths, find

_RESULTS = {
    **{"repeat": INT, "outcome": TEXT, "rounds": INT, "flags": INT, "open_flags": INT},
    **{"calls": INT, "input_tokens": INT, "output_tokens": INT, "usd": FLOAT, "new_usd": FLOAT},
    **{"unpriced": INT, "scripted_calls": INT, "events": INT},
    **{"parent": TEXT, "forked_at": INT, "reason": TEXT, "path": TEXT},
}


def runs(paths: Paths) -> pl.DataFrame:
    """A row for each log in a folder, a glob or a list, with a column for each setting swept.

    `usd` is what the whole film costs, reused replies included; `new_usd` is what this run paid.
    """
    results: list[dict[str, Any]] = []
    settings, writers = [], dict[str, str]()
    for run, path in find(paths).items():
        log = load(path)
        fork = next((e for e in reversed(log) if ev.is_note(e, "fork")), None)
        kept = log.position(fork.id) if fork else 0
        writers |= dict.fromkeys((event.id for event in log.since(kept)), run)
        varied, repeat = swept(log) or ({}, None)
        settings.append({"run": run} | {k: v for k, v in varied.items() if k not in _RESULTS})
        row = _results(log) | {"repeat": repeat, "path": str(path)}
        if fork:
            row |= {"parent": str(fork.payload.get("parent")), "forked_at": kept}
            row["last_shared"] = log[kept - 1].id if kept else None
        results.append(row)
    for row in results:  # A file may have been renamed since it was forked.
        row["parent"] = writers.get(row.get("last_shared", ""), row.get("parent"))
    named = pl.DataFrame(settings, infer_schema_length=None, strict=False)
    return named.hstack(table(_RESULTS, (tuple(map(row.get, _RESULTS)) for row in results)))


def swept(log: Log) -> tuple[dict[str, Any], int] | None:
    """The settings and the repeat, if a sweep made this log."""
    for event in reversed(log):
        match event.payload.get("sweep") if ev.is_note(event, "settings") else None:
            case {"settings": dict(settings), "repeat": int(repeat)}:
                return settings, repeat
        if ev.is_note(event, "fork"):
            break
    return None


def _results(log: Log) -> dict[str, Any]:
    tallies, new, (outcome, reason) = rounds(log), new_spend(log), _ending(log)
    return ledger(at_first_cost(facts(log).lazy())).row(0, named=True) | {
        "outcome": outcome,
        "reason": reason,
        "rounds": sum(gate is not None for gate, _ in tallies),
        "flags": sum(tally.raised for tally in tallies.values()),
        "open_flags": len(project(log).flags),
        "new_usd": new.usd if new.calls else 0.0,
        "events": len(log),
    }


def _ending(log: Log) -> tuple[str | None, str | None]:
    """Where the council stands in a log, and why; nothing, for a log that no council made."""
    if log and ev.is_note(log[-1], "settings") and log[-1].payload.get("stopped"):
        return "failed", log[-1].payload["text"]
    if log and isinstance(last := log[-1], ev.ToolDenied) and is_aside(last):
        return "over_budget", "The budget is spent."
    try:
        m = Minutes().catch_up(log)
        step = next_step(m) if m.crew else None
    except FilmlogError:
        return None, None
    return (
        (step.state, step.reason) if isinstance(step, Stop) else ("ready", "There is more to do.")
    )
