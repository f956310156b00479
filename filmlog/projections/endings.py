"""Whether a run has ended, and how. Every screen, table and study asks here."""

from typing import NamedTuple

import polars as pl

from filmlog.errors import FilmlogError
from filmlog.log import YOU, Log, events as ev
from filmlog.projections.index import inherited_count, settings_notes
from filmlog.projections.results import is_an_agents, result_of
from filmlog.projections.state import State, project
from filmlog.words import count, spaced

FINISHED = ("wrapped", "raised")  # An agent's program may end by raising.


class Ending(NamedTuple):
    """How a run stands at the end of its log, and why. Both are None if filmlog didn't make it.

    A finished run is `wrapped` or `raised`. An unfinished one is `failed`, `over_budget`,
    `waiting` for an answer, or `ready` to go on.
    """

    outcome: str | None = None
    reason: str | None = None

    @property
    def is_finished(self) -> bool:
        return self.outcome is None or self.outcome in FINISHED

    @property
    def caveat(self) -> str:
        """What to say beside an unfinished run, as "unfinished: over budget". Otherwise empty."""
        return "" if self.is_finished else f"unfinished: {spaced(self.outcome)}"


def finished_runs(rows: pl.DataFrame) -> pl.Expr:
    """`is_finished`, for each of a study's rows."""
    if "outcome" not in rows:
        return pl.lit(True)
    return pl.col("outcome").cast(pl.String).is_in(FINISHED).fill_null(True)


def ending(log: Log) -> Ending:
    """How a film or an agent's run stands. For a film that isn't wrapped, it asks the schedule."""
    if result := result_of(log):
        return Ending("raised" if result.raised else "wrapped", result.text)
    if stop := _recorded_stop(log):
        return stop
    if is_an_agents(log):
        return Ending("ready", "The program hasn't finished. Go on with run().")
    film = project(log)
    if not (gates := _planned_gates(log, film)):
        is_a_sweeps = any(note.sweep for _, note in settings_notes(log))
        is_unstarted = is_a_sweeps and all(map(ev.is_bookkeeping, log))
        return Ending("ready", "The run hasn't started.") if is_unstarted else Ending()
    if _has_closed_every_gate(film, gates) and not _may_reopen(log, film):
        flags = f", with {count(len(film.flags), 'flag')} left open" if film.flags else ""
        return Ending("wrapped", f"The film is wrapped{flags}.")
    return _from_the_schedule(log)


def is_under_way(log: Log) -> bool:
    """`not ending(log).is_finished`, but quick enough for each step of a slider.

    The schedule would read the whole log again for each moment of the past. So at such a moment,
    a film that might reopen counts as under way.
    """
    film = project(log)
    if gates := _planned_gates(log, film):
        is_past = len(log) < len(log.unsliced())
        if not _has_closed_every_gate(film, gates) or (is_past and _may_reopen(log, film)):
            return True
    return not ending(log).is_finished


def _recorded_stop(log: Log) -> Ending | None:
    """A crash or a spent budget, if the run has done nothing since but end its calls in flight."""
    own = (log[n] for n in reversed(range(inherited_count(log), len(log))))
    last = next((event for event in own if not isinstance(event, ev.CallEnded)), None)
    if ev.is_note(last, "crash"):  # `stopped` marks one that the user asked for.
        return Ending("ready" if last.payload.get("stopped") else "failed", last.payload.text)
    if ev.is_note(last, "settings") and last.payload.get("stopped"):  # An older log's crash.
        return Ending("failed", last.payload.text)
    if isinstance(last, ev.ToolDenied) and ev.is_bookkeeping(last):
        return Ending("over_budget", last.payload.reason)
    return None


def _planned_gates(log: Log, film: State) -> set[str]:
    """The gates of the crew that the log last recorded. Empty if no council ran it."""
    later = (note.crew for _, note in reversed(settings_notes(log)) if note.crew)
    match next(later, film.brief and film.brief.payload.crew):
        case {"gates": [*gates]}:
            return {str(gate.get("name")) for gate in gates if isinstance(gate, dict)}
    return set()


def _has_closed_every_gate(film: State, gates: set[str]) -> bool:
    return gates <= {dailies.gate for dailies in film.dailies} and bool(
        film.gate and film.gate.closed
    )


def _may_reopen(log: Log, film: State) -> bool:
    """Whether an act of the user's might reopen the last gate. Only the schedule can say more."""
    gate = film.gate
    if not (gate and gate.closed and isinstance(log[-1], ev.DailiesRecorded)):
        return True
    since_opening = log.since(log.position(gate.opened.id) + 1)
    yours = [event for event in since_opening if event.actor.department == YOU]
    if all(map(ev.is_bookkeeping, yours)):
        return False
    # A gate converges only once nothing is owed for the acts before.
    return gate.reason != "converged" or log.position(yours[-1].id) > log.position(gate.closed.id)


def _from_the_schedule(log: Log) -> Ending:
    from filmlog.council.schedule.batch import tracker_of
    from filmlog.council.status import where_it_stops

    try:
        tracker = tracker_of(log)
        stop = where_it_stops(tracker, tracker.state.settings.budget_usd)
    except FilmlogError:  # Its crew isn't one that a council could run.
        return Ending()
    return Ending(stop.state, stop.reason)
