"""Getting a sweep's films ready: those that open their own brief share an edition and a length."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.jobs import owed
from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import Log, create
from filmlog.projections.endings import ending
from filmlog.projections.running_time import running_time, stated_seconds
from filmlog.projections.state import project
from filmlog.studies.running.earlier_runs import EarlierRun
from filmlog.studies.running.run_keys import digest
from filmlog.studies.running.runnable import hold_to
from filmlog.studies.running.runner import HIDDEN, Job, Permit, Runner, record_crash
from filmlog.studies.sweeps.films import NO_ASK, MakeFilm, edition_in

LENGTHS = f"{HIDDEN}/length-*.jsonl"  # The logs in which a model proposed a brief's length.


def ready_to_run(jobs: list[Job], earlier: list[EarlierRun], runner: Runner) -> list[Job]:
    """The films that can be made, with what they share filled in. The others' logs say why not."""
    films = {path: cast(MakeFilm, work) for path, work in jobs}
    for path in [path for path, film in films.items() if film.has_no_ask]:
        runner.warn_of([NO_ASK])
        record_crash(path, NO_ASK)
        del films[path]
    opened = [run for run in earlier if run.key["of"] == "film" and not run.key["start"]]
    films = {path: _with_one_edition(film, opened) for path, film in films.items()}
    return [Job(*job) for job in _with_one_length(films, opened, runner).items()]


def _with_one_edition(film: MakeFilm, earlier: list[EarlierRun]) -> MakeFilm:
    """Unless it is given one, a new run takes the edition of those beside it."""
    if film.kept or film.settings.get("edition") is not None:
        return film
    openings = [run.opening for run in earlier if run.opening and not run.swept.edition]
    if not openings and _has_parents_brief(film):
        openings = list(filter(None, [project(film.parent).brief]))
    return film.with_settings(edition=max(map(edition_in, openings), default=None))


def _has_parents_brief(film: MakeFilm) -> bool:
    opening = project(film.parent).brief
    return bool(opening and opening.payload.brief == film.settings["brief"].strip())


def _with_one_length(
    jobs: dict[Path, MakeFilm], earlier: list[EarlierRun], runner: Runner
) -> dict[Path, MakeFilm]:
    """Give every run of a brief the same length. A run whose length can't be had is left out."""
    lengths: dict[str | None, float | None] = {
        run.opening.payload.brief: run.opening.payload.seconds
        for run in earlier
        if run.opening and run.opening.payload.seconds
    }
    by_brief = defaultdict(list)
    for path, film in jobs.items():
        if not film.kept and not project(load(path)).brief:
            by_brief[film.settings["brief"].strip()].append(path)

    proposals = {}
    for brief, paths in by_brief.items():
        films = [jobs[path] for path in paths]
        if not lengths.get(brief) and _has_parents_brief(films[0]):
            lengths[brief] = running_time(project(films[0].parent))
        is_known = lengths.get(brief) or stated_seconds(brief)
        if not is_known and (proposer := next(filter(_would_ask, films), None)):
            path = paths[0].parent / LENGTHS.replace("*", digest(brief))
            proposals[brief] = Job(
                path if path.exists() else create().save(path), _AskLength(proposer)
            )

    jobs = dict(jobs)
    for brief, job in zip(proposals, runner.run(proposals.values()), strict=True):
        log = load(job.path)
        lengths[brief] = running_time(project(log))
        for path in [] if lengths[brief] else by_brief.pop(brief):
            record_crash(path, f"The film's length couldn't be proposed. {ending(log).reason}")
            del jobs[path]
    for brief, paths in by_brief.items():
        for path in paths:
            jobs[path] = jobs[path].with_settings(seconds=lengths.get(brief))
    return jobs


def _would_ask(film: MakeFilm) -> bool:
    """Whether its first call would be for a length. That depends on its edition and its crew."""
    try:
        film.council_on(log := create()).open(film.settings["brief"])
    except FilmlogError:  # The run will say why.
        return False
    return any(job.kind == "time" for job in owed(tracker_of(log).state))


@dataclass(frozen=True)
class _AskLength:
    """The work of opening a film, and going on only until its length has been proposed."""

    film: MakeFilm

    def __call__(self, log: Log, permit: Permit) -> None:
        council = self.film.opened_on(log, permit)
        for failure in project(log).failures:
            council.retry(failure)
        hold_to(council, permit)
        while not running_time(project(log)) and not permit.is_withdrawn():
            if council.step().state != "ready":
                break
