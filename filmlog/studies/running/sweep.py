"""Forking one film across many settings."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl
from tqdm.auto import tqdm

from filmlog.calls.budget import checked_budget
from filmlog.calls.players.player import HOSTED_CONCURRENCY
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, checked_count, warn
from filmlog.loading import example, load
from filmlog.log import Log, StrPath, snapshot
from filmlog.log.fork import fork, fork_point
from filmlog.log.score_file import SCORES
from filmlog.projections.frames import FLOAT, INT
from filmlog.projections.spend import NOTHING
from filmlog.projections.state import project
from filmlog.studies.running import estimates
from filmlog.studies.running.earlier_runs import (
    EarlierRun,
    are_alike,
    budget_in_force,
    earlier_runs,
    spent_by,
    unused_path,
    who_answered,
)
from filmlog.studies.running.grid import Grid, grid, setting
from filmlog.studies.running.runnable import sampling_warnings
from filmlog.studies.running.runner import Job, record_crash, running
from filmlog.studies.running.shared_start import LENGTHS, with_one_edition, with_one_length
from filmlog.studies.running.sweep_run import NO_ASK, Combination, PlannedRun, Trial
from filmlog.studies.tables.endings import ending
from filmlog.studies.tables.files import study_folder
from filmlog.studies.tables.runs import runs
from filmlog.studies.tables.settings import settings_table


def sweep(
    log: Log,
    at: int | str,
    vary: Mapping[str, Iterable[Any]],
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
    **council: Any,
) -> pl.DataFrame:
    """Fork a film for each combination of some settings, run every fork, and return `fl.runs`.

    Args:
        log: The parent film. If the brief varies, it may be an empty log.
        at: Where to fork, as in `fl.fork`. If the brief varies, give 0.
        vary: For each setting, a list of values, or a dict of them by name. A setting is `brief`,
            `answer` (to the first ask after the fork), or any of a council's. Under any other
            name, give bundles of settings, as `{"arm": {"usual": {}, "short": {"round_cap": 1}}}`.
        repeats: How many runs each combination gets.
        folder: Where the runs are kept. A run that it already holds is resumed, and nothing is
            paid for twice. By default it is a temporary one.
        budget_usd: One limit for the new spend of all the runs and judges in the folder. Without
            one, the folder's last budget holds, or else the parent's. `math.inf` lifts it.
        follow: Whether your acts in the parent are done again in each run.
        retry: Whether runs that stopped at a failed call try it again.
        workers: How many runs go on at once, 4 by default. An executor or a Dask client will do.
        progress: Whether to show a progress bar.
        reuse: Whether the first repeat is offered the parent's replies. Other repeats never are.
        concurrency: The most calls at once, over all the runs. By default it is `workers` if you
            give that, and otherwise as for a council.
        dry_run: Call nothing and write nothing. `new_calls` and `new_usd` are then estimates of
            what is still to pay, and the column `estimated` says so.
        **council: A council's settings that don't vary, such as `model` and `base_url`.

    >>> rows = fl.sweep(fl.example(), 8, {"answer": ["A", "C"]}, progress=False)
    >>> rows.select("answer", "outcome").rows()
    [('A', 'wrapped'), ('C', 'wrapped')]
    """
    log = snapshot(log)
    arms = grid(vary)
    fixed = {name: setting(name, value) for name, value in council.items()}
    repeats = checked_count("repeats", repeats)
    checked_budget(budget_usd)
    if concurrency is not None:
        concurrency = checked_count("concurrency", concurrency)
    kept = _events_kept(log, at, arms, fixed)
    common = ({} if kept else _settings_of(log)) | fixed | {"concurrency": concurrency}
    combinations = _combinations(Trial(log, kept, common, False, follow, retry), arms)
    plans = _planned(combinations, arms, repeats, reuse)
    if dry_run:
        return _estimated(plans, _swept_in(study_folder(folder)) if folder else [])

    home = study_folder(folder)
    threads = 4 if workers is None else workers
    trials, claims = [it.trial for it in combinations], [plan.key for plan in plans]
    with running(home, threads, trials, claims, purse="sweeps") as runner:
        earlier = _swept_in(home)
        found, warnings = _found(plans, earlier)
        budget = budget_in_force(budget_usd, earlier, Council(log).budget_usd)
        to_run = [i for i, plan in enumerate(plans) if not _is_done(plan, found.get(i))]
        runner.warn_of(warnings | _warnings([plans[i] for i in to_run], repeats, budget))
        most_calls = concurrency or _most_calls(workers, combinations)
        spent = spent_by(earlier, [home / SCORES, *home.glob(LENGTHS)])
        runner.hold_to(budget, spent, most_calls)

        paths = [
            found[i].path if i in found else plan.new_log().save(unused_path(home, plan.name))
            for i, plan in enumerate(plans)
        ]
        jobs = {paths[i]: with_one_edition(plans[i].trial, earlier) for i in to_run}
        jobs = with_one_length(_those_that_can_run(jobs), earlier, runner)
        ended = runner.run(Job(*job) for job in jobs.items())
        for _ in tqdm(ended, "Runs", len(jobs), leave=False, disable=not progress):
            pass
    return _labelled(runs(paths), plans)


def _events_kept(log: Log, at: int | str, arms: Grid, fixed: dict[str, Any]) -> int:
    """How many of the parent's events each run copies: at least its brief, or else none."""
    opening = project(log).brief
    after_opening = log.position(opening.id) + 1 if opening else 0
    has_own_brief = [
        "brief" in fixed or any("brief" in arm.settings for arm in combination.values())
        for combination in arms.combinations
    ]
    if any(has_own_brief):
        if not all(has_own_brief):
            raise FilmlogError("Only some arms have a brief. Give `brief=` for the others.")
        if fork_point(log, at) > after_opening:
            raise FilmlogError("A run with its own brief starts from nothing. Fork at 0.")
        return 0
    if not opening:
        raise FilmlogError("This log has no brief, so there is no film to sweep. Open one first.")
    return max(fork_point(log, at), after_opening)


def _settings_of(parent: Log) -> dict[str, Any]:
    """What a run with its own brief takes from the parent, though it shares no event with it."""
    if not project(parent).brief:
        return {}
    council = Council(parent)
    names = {"round_cap", "attempts", "sampling", "price_as"}
    return council.settings.model_dump(include=names) | {"crew": council.crew}


def _combinations(common: Trial, arms: Grid) -> list[Combination]:
    combinations = []
    past = fork(common.parent, common.kept)
    for chosen in arms.combinations:
        own = {name: value for arm in chosen.values() for name, value in arm.settings.items()}
        trial = replace(common, settings=common.settings | own)
        council = None
        with suppress(FilmlogError):  # Its runs will fail with the reason, and the others go on.
            council = trial.council_on(past)
        combinations.append(Combination(chosen, trial, council))
    return combinations


def _planned(
    combinations: list[Combination], arms: Grid, repeats: int, reuse: bool
) -> list[PlannedRun]:
    plans = []
    for order, (combination, repeat) in enumerate(product(combinations, range(1, repeats + 1))):
        trial = replace(combination.trial, reuse=reuse and repeat == 1)
        answer = trial.settings.get("answer")
        record = {
            "settings": combination.labels,
            "repeat": repeat,
            "order": order,
            "sets": arms.bundled,
            "fixed": {
                "follow": bool(trial.follow),
                "reuse": bool(reuse),
                "answer": None if answer is None else str(answer),
            },
            "edition": trial.settings.get("edition"),
        }
        plans.append(PlannedRun(combination, trial, repeat, record))
    return plans


def _swept_in(folder: Path) -> list[EarlierRun]:
    return [run for run in earlier_runs(folder) if run.purpose.get("sweep")]


def _found(
    plans: list[PlannedRun], earlier: list[EarlierRun]
) -> tuple[dict[int, EarlierRun], set[str]]:
    """The earlier run for each plan that has one, by index; and why others will be paid for.

    No run stands for two plans. Where two arms are alike, each keeps the run with its own labels.
    """
    found: dict[int, EarlierRun] = {}
    warnings: dict[int, set[str]] = {i: set() for i in range(len(plans))}
    free = sorted(earlier, key=lambda run: run.is_blank)
    for needs_labels in (True, False):
        for i, plan in enumerate(plans):
            if i in found:
                continue
            runs = (it for it in free if not needs_labels or plan.has_labels_of(it))
            if run := next((it for it in runs if plan.is_made_by(it, warnings[i])), None):
                found[i] = run
                free.remove(run)
    return found, {it for i, own in warnings.items() if i not in found for it in own}


def _is_done(plan: PlannedRun, run: EarlierRun | None) -> bool:
    """A run that is done isn't touched. It isn't done while it has new acts to follow."""
    if not run or not run.is_finished or (run.is_blank and plan.combination.council):
        return False
    parent = plan.trial.parent
    return not (plan.trial.follow and parent and run.parent_head != parent[-1].id)


def _warnings(plans: list[PlannedRun], repeats: int, budget: float) -> set[str]:
    """What to know of these runs before any call: that they may be wasted, or cost more."""
    found: set[str] = set()
    for plan in plans:
        if council := plan.combination.council:
            council.budget_usd = budget
            found.update(council.cast.budget_warnings(council.settings))
            found.update(sampling_warnings(council, repeats))
            if plan.trial.reuse:
                offered = plan.trial.parent.since(plan.trial.kept)
                are_alike(council.identities, who_answered(offered), found)
    return found


def _most_calls(workers: Any, combinations: list[Combination]) -> int:
    if workers is not None:
        return workers if isinstance(workers, int) else sys.maxsize
    models = (model for it in combinations if it.council for model in it.council.cast.models)
    return min([HOSTED_CONCURRENCY, *(model.concurrency for model in models)])


def _has_no_ask(trial: Trial) -> bool:
    """Whether it has an `answer`, though its parent shows that no ask will come."""
    if not trial.kept or trial.settings.get("answer") is None:
        return False
    past, later = trial.parent[: trial.kept], trial.parent.since(trial.kept)
    has_ask = project(past).asks or any(event.type == "ask.opened" for event in later)
    return not has_ask and any(event.type == "ask.answered" for event in past)


def _those_that_can_run(jobs: dict[Path, Trial]) -> dict[Path, Trial]:
    if hopeless := [path for path, trial in jobs.items() if _has_no_ask(trial)]:
        warn(NO_ASK)
    for path in hopeless:
        record_crash(path, NO_ASK)
    return {path: trial for path, trial in jobs.items() if path not in hopeless}


def _labelled(rows: pl.DataFrame, plans: list[PlannedRun]) -> pl.DataFrame:
    """The rows under this sweep's labels. A run that it found may have recorded others."""
    labels = settings_table([plan.combination.labels for plan in plans], taken=())
    names = ["run", *(column.name for column in labels)]
    return rows.with_columns(labels).select(*names, *(it for it in rows.columns if it not in names))


def _estimated(plans: list[PlannedRun], earlier: list[EarlierRun]) -> pl.DataFrame:
    """The rows of a dry run. A run is taken to go as a finished one in its arm, or its parent."""
    found, warnings = _found(plans, earlier)
    for warning in sorted(warnings):
        warn(warning)
    finished = {id(plans[i].combination): run.path for i, run in found.items() if run.is_finished}
    parent = plans[0].trial.parent
    others = [run.path for run in earlier if run.is_finished]
    is_whole = ending(parent).outcome == "wrapped"
    usual = parent if is_whole else load(others[-1]) if others else example()
    logs, costs = [], []
    for i, plan in enumerate(plans):
        log = load(found[i].path) if i in found else plan.new_log()
        log.name = log.name if i in found else plan.name
        logs.append(log)
        council = plan.combination.council
        if not council or _is_done(plan, found.get(i)) or _has_no_ask(plan.trial):
            costs.append(NOTHING)
        else:
            like = load(path) if (path := finished.get(id(plan.combination))) else usual
            costs.append(estimates.rest_of_film(plan.trial, log.copy(log.name), council, like))
    return _labelled(runs(logs), plans).with_columns(
        new_calls=pl.Series([cost.calls for cost in costs], dtype=INT),
        new_usd=pl.Series([cost.usd_or_zero for cost in costs], dtype=FLOAT),
        new_unpriced=pl.Series([cost.unpriced for cost in costs], dtype=INT),
        estimated=True,
    )
