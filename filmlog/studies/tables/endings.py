"""How a run ended."""

from typing import NamedTuple

import polars as pl

from filmlog.agents.status import status_of
from filmlog.calls.budget import budget_in_force
from filmlog.council.schedule.batch import tracker_of
from filmlog.council.status import where_it_stops
from filmlog.errors import FilmlogError
from filmlog.log import YOU, Log, events as ev
from filmlog.projections.results import is_an_agents
from filmlog.projections.state import State, project
from filmlog.studies.tables.settings import crew_of
from filmlog.words import count

FINISHED = ("wrapped", "raised")  # An agent's program may end by raising.


class Ending(NamedTuple):
    """The state at the end of a log, and why. Both are None if filmlog didn't make the run."""

    outcome: str | None = None
    reason: str | None = None

    @property
    def is_finished(self) -> bool:
        return self.outcome is None or self.outcome in FINISHED


def finished_runs(rows: pl.DataFrame) -> pl.Expr:
    """`is_finished`, for each of a study's rows."""
    if "outcome" not in rows:
        return pl.lit(True)
    return pl.col("outcome").cast(pl.String).is_in(FINISHED).fill_null(True)


def ending(log: Log) -> Ending:
    if is_an_agents(log):
        status = status_of(log, budget_in_force(log))
        return Ending("raised" if status.raised else status.state, status.reason)
    last = log[-1] if log else None
    if ev.is_note(last, "crash") or (ev.is_note(last, "settings") and last.payload.get("stopped")):
        return Ending("failed", last.payload.text)
    if isinstance(last, ev.ToolDenied) and ev.is_bookkeeping(last):
        return Ending("over_budget", "The budget is spent.")
    film = project(log)
    if not (crew := crew_of(log, film)):
        return Ending()
    if crew.gates <= film.gates.keys() and _closed_in_peace(log, film):
        flags = f", with {count(len(film.flags), 'flag')} left open" if film.flags else ""
        return Ending("wrapped", f"The film is wrapped{flags}.")
    try:
        tracker = tracker_of(log)
        stop = where_it_stops(tracker, tracker.state.settings.budget_usd)
    except FilmlogError:
        return Ending()
    return Ending(stop.state, stop.reason)


def _closed_in_peace(log: Log, film: State) -> bool:
    """Whether the log ends with a gate's dailies, and no act of the user's could reopen that gate.

    Most of a study's runs do, and asking the schedule would take longer than all else in `fl.runs`.
    """
    gate = film.gate
    if not (gate and gate.closed and isinstance(log[-1], ev.DailiesRecorded)):
        return False
    acts = [it for it in log.since(log.position(gate.opened.id) + 1) if it.actor.department == YOU]
    if all(map(ev.is_bookkeeping, acts)):
        return True
    # A gate converges only once nothing is owed for the acts before.
    return gate.reason == "converged" and log.position(acts[-1].id) < log.position(gate.closed.id)
