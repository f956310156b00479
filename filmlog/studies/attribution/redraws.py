"""The runs of an attribution: forks in which one call is drawn again, and controls."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from filmlog.agents.agent import Agent
from filmlog.council.council import Council
from filmlog.errors import FilmlogError
from filmlog.log import Log, events as ev
from filmlog.log.fork import fork
from filmlog.projections.endings import ending
from filmlog.projections.index import inherited_count
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.state import project
from filmlog.studies.attribution.effects import Draws
from filmlog.studies.running.earlier_runs import (
    EarlierRun,
    earlier_runs,
    same_models,
    unused_path,
    who_answered,
)
from filmlog.studies.running.estimates import needs_a_call
from filmlog.studies.running.old_keys import old_fields
from filmlog.studies.running.run_keys import RunKey, council_fields, digest, keys_match, record_key
from filmlog.studies.running.runnable import Runnable, run_to_the_end
from filmlog.studies.running.runner import Permit

NO_REPLAY = "This run doesn't replay, so a redraw would change more than its own call."


class Redraw(NamedTuple):
    path: str
    score: float | None  # None if the run didn't finish, or got no score.


@dataclass
class Call(Draws):
    """A call of the run, and what came of drawing it again. The controls are one with no wake."""

    event: str = ""
    wake: ev.DeptWoke | None = None
    key: RunKey = field(default_factory=lambda: {"of": "control"})  # That of each of its runs.
    earlier: list[EarlierRun] = field(default_factory=list)  # Its runs that the folder held.
    redraws: list[Redraw] = field(default_factory=list)
    spend: Spend = NOTHING


@dataclass(frozen=True)
class FinishFork:
    """The work of taking a fork of the original's log to its end."""

    original: Runnable
    is_control: bool = False

    def __call__(self, log: Log, permit: Permit) -> None:
        run = self.original.resumed(log)
        has_grown = log[inherited_count(log)].payload["parent_head"] != self.original.log[-1].id
        if ending(log).is_finished and not has_grown:  # If it has, there may be acts to follow.
            return
        if isinstance(run, Council):
            for id, failure in [*project(log).failures.items()]:
                if not (failure.cost and failure.cost.usd):  # An outage, which may be over.
                    run.retry(id)
        elif self.is_control:
            run = run.without_server()
        run_to_the_end(run, self.original.log, permit)


def check_replays(original: Runnable) -> None:
    """Refuse a run whose unchanged requests wouldn't get their recorded replies."""
    log = original.log
    if isinstance(original, Council):
        if needs_a_call(FinishFork(original, is_control=True), _control_of(log)):
            raise FilmlogError(f"{NO_REPLAY} Give the council the crew that made the film.")
        return
    reasons = set[str]()
    if not same_models(original.identities, who_answered(log), reasons):
        raise FilmlogError(" ".join([NO_REPLAY, *reasons]))
    try:
        original.replayed()
    except FilmlogError as error:
        raise FilmlogError(f"{NO_REPLAY} Nothing was spent.\n{error}") from None


def study_name(original: Runnable) -> str:
    """The same for any attribution that wants these runs."""
    return digest([original.log[0].id, _settings_key(original), original.identities])


def redraw_key(original: Runnable, wake: ev.DeptWoke) -> RunKey:
    """A council's settings may have changed during its film, so they are taken at the call."""
    if isinstance(original, Council):
        original = original.resumed(fork(original.log, wake.id))
    return {"of": "redraw", "call": wake.id, **_settings_key(original)}


def _settings_key(runnable: Runnable) -> RunKey:
    if isinstance(runnable, Agent):
        return {"ignore": list(runnable.setup.ignore)}
    return council_fields(runnable.settings, runnable.crew, is_redraw=True)


def runs_in(folder: Path | None, log: Log) -> list[EarlierRun]:
    """The redraws and controls that attributions of this log have left in a folder."""
    runs = earlier_runs(folder, "redraw", "control")
    return [run for run in runs if run.parent_head and run.is_from(log)]


def share_out(earlier: list[EarlierRun], original: Runnable, calls: list[Call]) -> set[str]:
    """Give each call the earlier runs that are its own. Returns why some others won't do."""
    old = old_fields(original.crew, []) if isinstance(original, Council) else {}
    models, warnings = original.identities, set[str]()
    for call in calls:
        reasons = set[str]()
        runs = (run for run in earlier if keys_match(run.key, call.key | old))
        call.earlier = [run for run in runs if same_models(models, run.answered_by, reasons)]
        if not call.earlier:
            warnings |= reasons
    return warnings


def paths_for(original: Runnable, calls: list[Call], folder: Path) -> Iterator[Path]:
    """The file of each of these calls' next draw. Each is made only when it is asked for."""
    log, study = original.log, study_name(original)
    for call in calls:
        call.count += 1
        if call.count <= len(call.earlier):
            yield call.earlier[call.count - 1].path
            continue
        if call.wake:
            run, name = (
                original.intervene(call.event).log,
                f"event-{log.position(call.wake.id) + 1}",
            )
            record_key(run, call.key, f"An attribution's run: draw {call.count}.")
        else:
            run, name = _control_of(log), "control"
            record_key(run, call.key, "A control: no call is drawn again.")
        yield run.save(unused_path(folder, f"{name}-r{call.count}-{study}"))


def _control_of(log: Log) -> Log:
    return fork(log, len(log) - 1)
