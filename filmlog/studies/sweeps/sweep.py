"""Running a film or a program under each combination of some settings."""

import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
from tqdm.auto import tqdm

from filmlog.agents.program import Program
from filmlog.calls.budget import checked_budget
from filmlog.calls.players.player import HOSTED_CONCURRENCY
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, checked_count, warn
from filmlog.loading import load
from filmlog.log import Log, StrPath, snapshot
from filmlog.log.score_file import SCORES
from filmlog.projections.endings import ending
from filmlog.projections.frames import FLOAT, INT
from filmlog.projections.spend import NOTHING
from filmlog.studies.running.earlier_runs import (
    EarlierRun,
    earlier_runs,
    spent_by,
    study_budget,
    unused_path,
)
from filmlog.studies.running.runner import Job, running
from filmlog.studies.sweeps.films import FilmRun, film_runs
from filmlog.studies.sweeps.new_films import LENGTHS, ready_to_run
from filmlog.studies.sweeps.plan import PlannedRun, find_runs
from filmlog.studies.sweeps.programs import program_runs
from filmlog.studies.tables.files import study_folder
from filmlog.studies.tables.runs import runs
from filmlog.studies.tables.settings import settings_table

_KINDS = ("film", "program")
_USAGE = (
    "Sweep a film as fl.sweep(log, at, vary), or a program as fl.sweep(program, vary=…, "
    "base_url=…). `at` and `follow` are only for a film. Open a file with fl.load(path)."
)
_NOTHING_TO_GO_BY = (
    "What a program will call can't be told until it has run, so these estimates are null. "
    "Sweep one combination into the folder first."
)


def sweep(
    log: Log | Program,
    at: int | str | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    repeats: int = 1,
    folder: StrPath | None = None,
    budget_usd: float | None = None,
    follow: bool = False,
    retry: bool = False,
    workers: Any = None,
    progress: bool = True,
    reuse: bool = True,
    concurrency: int | None = None,
    dry_run: bool = False,
    **fixed: Any,
) -> pl.DataFrame:
    """Run a film's fork, or a program, for each combination of some settings. Returns `fl.runs`.

    Args:
        log: The parent film, which may be an empty log if the brief varies. Or a program, as
            `fl.Agent` takes it.
        at: Where to fork a film, as in `fl.fork`. If the brief varies, give 0.
        vary: For each setting, a list of values, or a dict of them by name. A film's settings are
            `brief`, `answer` (to the first ask after the fork), and a council's. A program's are
            its keywords, or a command's environment variables. Under any other name, give bundles
            of settings, as `{"arm": {"usual": {}, "short": {"round_cap": 1}}}`.
        repeats: How many runs each combination gets.
        folder: Where the runs are kept. A run that it already holds is resumed, and nothing is
            paid for twice. By default it is a temporary one.
        budget_usd: One limit for the new spend of all the runs and judges in the folder. Without
            one, the folder's last budget holds, or else the parent's. `math.inf` lifts it.
        follow: Whether your acts in the parent are done again in each run.
        retry: Whether films that stopped at a failed call try it again. A program always does.
        workers: How many runs go on at once, 4 by default. An executor or a Dask client will do.
        progress: Whether to show a progress bar.
        reuse: Whether the first repeat is offered the parent's replies. Other repeats never are.
        concurrency: The most calls at once, over all the runs. For films it is by default
            `workers` if you give that, and otherwise as for a council.
        dry_run: Call nothing and write nothing. `new_calls` and `new_usd` are then estimates of
            what is still to pay, and the column `estimated` says so.
        **fixed: Settings that don't vary, such as `model` and `base_url`. With a program, they may
            also be `fl.Agent`'s, such as `ignore` and `departments`.

    >>> rows = fl.sweep(fl.example(), 8, {"answer": ["A", "C"]}, progress=False)
    >>> rows.select("answer", "outcome").rows()
    [('A', 'wrapped'), ('C', 'wrapped')]
    """
    repeats = checked_count("repeats", repeats)
    checked_budget(budget_usd)
    if concurrency is not None:
        concurrency = checked_count("concurrency", concurrency)
    plans: list[PlannedRun]
    if isinstance(log, Log) and at is not None:
        parent = snapshot(log)
        how = {"reuse": reuse, "follow": follow, "retry": retry}
        plans = [*film_runs(parent, at, vary, fixed, repeats, concurrency=concurrency, **how)]
    elif isinstance(log, Log | str | PathLike) or at is not None or follow:
        raise FilmlogError(_USAGE)
    else:
        parent = None
        plans = [*program_runs(log, {} if vary is None else vary, fixed, repeats)]
    if dry_run:
        return _estimated(plans, study_folder(folder) if folder else None, parent)

    home = study_folder(folder)
    work, claims = [plan.work for plan in plans if plan.repeat == 1], [plan.claim for plan in plans]
    with running(home, 4 if workers is None else workers, work, claims, "sweeps") as runner:
        earlier = earlier_runs(home, *_KINDS)
        found, warnings = find_runs(plans, earlier)
        budget = study_budget(budget_usd, earlier, Council(parent).budget_usd if parent else None)
        to_run = [plan for plan in plans if not plan.is_done(found[plan.order])]
        runner.warn_of(warnings.union(*(plan.warnings(repeats, budget) for plan in to_run)))
        spent = spent_by(earlier, [home / SCORES, *home.glob(LENGTHS)])
        runner.hold_to(budget, spent, concurrency or _most_calls(workers, plans))

        paths = [_file_for(plan, found[plan.order], home) for plan in plans]
        for plan in to_run:
            plan.reuse_from(earlier)
        jobs = [Job(paths[plan.order], plan.work) for plan in to_run]
        if parent is not None:
            jobs = ready_to_run(jobs, earlier, runner)
        for _ in tqdm(runner.run(jobs), "Runs", len(jobs), leave=False, disable=not progress):
            pass
    return _labelled(runs(paths), plans)


def _file_for(plan: PlannedRun, run: EarlierRun | None, home: Path) -> Path:
    """The run's file, made if need be. One that goes on under a fuller key records that."""
    if not run:
        return plan.new_log().save(unused_path(home, plan.name))
    has_work_left = run.is_blank or not run.is_finished
    if has_work_left and any(plan.key[field] for field in plan.key.keys() - run.key.keys()):
        plan.record_in(load(run.path, append=True))
    return run.path


def _most_calls(workers: Any, plans: list[PlannedRun]) -> int:
    """A program makes as many at once as it would alone."""
    councils = [plan.council for plan in plans if isinstance(plan, FilmRun) and plan.council]
    if workers is not None or not councils:
        return workers if councils and isinstance(workers, int) else sys.maxsize
    limits = (model.concurrency for council in councils for model in council.cast.models)
    return min([HOSTED_CONCURRENCY, *limits])


def _labelled(rows: pl.DataFrame, plans: list[PlannedRun]) -> pl.DataFrame:
    """The rows under this sweep's labels. A run that it found may have recorded others."""
    labels = settings_table([plan.combination.labels for plan in plans], taken=())
    names = dict.fromkeys(["run", *(column.name for column in labels), *rows.columns])
    return rows.with_columns(labels).select(list(names))


def _estimated(plans: list[PlannedRun], folder: Path | None, parent: Log | None) -> pl.DataFrame:
    """The rows of a dry run."""
    earlier = earlier_runs(folder, *_KINDS)
    found, warnings = find_runs(plans, earlier)
    logs, costs = [], []
    for plan, run in zip(plans, found, strict=True):
        log = load(run.path) if run else plan.new_log()
        log.name = log.name if run else plan.name
        logs.append(log)
        is_done = plan.is_done(run)
        costs.append(NOTHING if is_done else plan.estimate(log, _most_like(plan, earlier, parent)))
    if None in costs:
        warnings.add(_NOTHING_TO_GO_BY)
    for warning in sorted(warnings):
        warn(warning)
    return _labelled(runs(logs), plans).with_columns(
        new_calls=pl.Series([cost and cost.calls for cost in costs], dtype=INT),
        new_usd=pl.Series([cost and cost.usd_or_zero for cost in costs], dtype=FLOAT),
        new_unpriced=pl.Series([cost and cost.unpriced for cost in costs], dtype=INT),
        estimated=True,
    )


def _most_like(plan: PlannedRun, earlier: list[EarlierRun], parent: Log | None) -> Log | None:
    """A wrapped run to estimate by: one of the same arm; else the parent; else the nearest."""
    labels = plan.combination.labels

    def in_common(run: EarlierRun) -> int:
        return sum(run.swept.settings.get(name) == value for name, value in labels.items())

    alike = (run for run in earlier if run.key.get("program") == plan.key.get("program"))
    wrapped = [run for run in alike if run.outcome == "wrapped"]
    nearest = max(reversed(wrapped), key=in_common, default=None)
    is_same_arm = (
        nearest and nearest.swept.settings == labels and parent and nearest.is_from(parent)
    )
    if parent and ending(parent).outcome == "wrapped" and not is_same_arm:
        return parent
    return load(nearest.path) if nearest else None
