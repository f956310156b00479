"""What a sweep's runs share when each opens a film of its own: the edition, and the length."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.jobs import owed
from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import Log, create
from filmlog.projections.running_time import running_time, stated_seconds
from filmlog.projections.state import project
from filmlog.studies.running.earlier_runs import EarlierRun
from filmlog.studies.running.grid import digest
from filmlog.studies.running.runnable import hold_to
from filmlog.studies.running.runner import HIDDEN, Job, Permit, Runner, record_crash
from filmlog.studies.running.sweep_run import Trial, edition_in
from filmlog.studies.tables.endings import ending

LENGTHS = f"{HIDDEN}/length-*.jsonl"  # The logs in which a model proposed a brief's length.


def with_one_edition(trial: Trial, earlier: list[EarlierRun]) -> Trial:
    """Unless it is given one, a new run takes the edition of those beside it."""
    if trial.kept or trial.settings.get("edition") is not None:
        return trial
    by_default = (it for it in earlier if not it.kept and not it.purpose["sweep"].get("edition"))
    openings = [run.opening for run in by_default if run.opening]
    if not openings and _has_parents_brief(trial):
        openings = [it for it in [project(trial.parent).brief] if it]
    edition = max(map(edition_in, openings), default=None)
    return replace(trial, settings=trial.settings | {"edition": edition})


def _has_parents_brief(trial: Trial) -> bool:
    opening = project(trial.parent).brief
    return bool(opening and opening.payload.brief == trial.settings["brief"].strip())


def with_one_length(
    jobs: dict[Path, Trial], earlier: list[EarlierRun], runner: Runner
) -> dict[Path, Trial]:
    """Give every run of a brief the same length. A run whose length can't be had is left out."""
    lengths: dict[str | None, float | None] = {
        run.opening.payload.brief: run.opening.payload.seconds
        for run in earlier
        if not run.kept and run.opening and run.opening.payload.seconds
    }
    by_brief = defaultdict(list)
    for path, trial in jobs.items():
        if not trial.kept and not project(load(path)).brief:
            by_brief[trial.settings["brief"].strip()].append(path)

    proposals = {}
    for brief, paths in by_brief.items():
        trials = [jobs[path] for path in paths]
        if not lengths.get(brief) and _has_parents_brief(trials[0]):
            lengths[brief] = running_time(project(trials[0].parent))
        is_known = lengths.get(brief) or stated_seconds(brief)
        if not is_known and (proposer := next(filter(_would_ask, trials), None)):
            path = paths[0].parent / LENGTHS.replace("*", digest(brief))
            proposals[brief] = Job(path if path.exists() else create().save(path), _Ask(proposer))

    jobs = dict(jobs)
    for brief, job in zip(proposals, runner.run(proposals.values()), strict=True):
        log = load(job.path)
        lengths[brief] = running_time(project(log))
        for path in [] if lengths[brief] else by_brief.pop(brief):
            record_crash(path, f"The film's length couldn't be proposed. {ending(log).reason}")
            del jobs[path]
    for brief, paths in by_brief.items():
        for path in paths:
            jobs[path] = replace(
                jobs[path], settings=jobs[path].settings | {"seconds": lengths.get(brief)}
            )
    return jobs


def _would_ask(trial: Trial) -> bool:
    """Whether its first call would be for a length. That depends on its edition and its crew."""
    try:
        trial.council_on(log := create()).open(trial.settings["brief"])
    except FilmlogError:  # The run will say why.
        return False
    return any(job.kind == "time" for job in owed(tracker_of(log).state))


@dataclass(frozen=True)
class _Ask:
    """The work of opening a film, and going on only until its length has been proposed."""

    trial: Trial

    def __call__(self, log: Log, permit: Permit) -> None:
        council = self.trial.opened_on(log, permit)
        for failure in project(log).failures:
            council.retry(failure)
        hold_to(council, permit)
        while not running_time(project(log)) and not permit.is_withdrawn():
            if council.step().state != "ready":
                break
