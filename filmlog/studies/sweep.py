"""Forking one film across many settings."""

import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl
from tqdm.auto import tqdm

from filmlog.council.config.settings import check_setting
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, checked_count, warn
from filmlog.loading import load
from filmlog.log import USER, Log, StrPath, snapshot
from filmlog.log.fork import fork, fork_point
from filmlog.players.player import HOSTED_CONCURRENCY
from filmlog.projections.state import project
from filmlog.projections.totals import new_spend
from filmlog.studies.files import say_how_to_resume, study_folder
from filmlog.studies.grid import Arm, digest, file_name, grid, label, setting
from filmlog.studies.runs import runs, swept
from filmlog.studies.shared_limits import FOLDER, SharedLimits
from filmlog.studies.trial import NO_ASK, Trial, sampling_warnings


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
    **council: Any,
) -> pl.DataFrame:
    """Fork a film for each combination of some settings, run every fork, and return `fl.runs`.

    Args:
        log: The parent film. If the brief varies, it may be an empty log.
        at: Where to fork, as in `fl.fork`. If the brief varies, give 0.
        vary: For each setting, a list of values, or a dict of them by name. A setting is `brief`,
            `answer` (to the first ask after the fork), or any of a council's.
        repeats: How many runs each combination gets.
        folder: Where the runs are kept. The same call on the same folder resumes, and pays for
            nothing twice. By default it is a temporary one.
        budget_usd: One limit for the new spend of all the runs in the folder.
        follow: Whether your acts in the parent are done again in each run.
        retry: Whether runs that stopped at a failed call try it again.
        workers: How many runs go on at once, 4 by default. An executor or a Dask client will do.
        progress: Whether to show a progress bar.
        reuse: Whether the first repeat is offered the parent's replies. Other repeats never are.
        concurrency: The most calls at once, over all the runs. By default it is `workers` if you
            give that, and otherwise as for a council.
        **council: A council's settings that don't vary, such as `model` and `base_url`.

    >>> rows = fl.sweep(fl.example(), 8, {"answer": ["A", "C"]}, progress=False)
    >>> rows.select("answer", "outcome").rows()
    [('A', 'wrapped'), ('C', 'wrapped')]
    """
    log = snapshot(log)
    combinations = grid(vary)
    fixed = {name: setting(name, value) for name, value in council.items()}
    repeats = checked_count("repeats", repeats)
    check_setting("budget_usd", budget_usd)
    if concurrency is not None:
        concurrency = checked_count("concurrency", concurrency)
    kept = _events_kept(log, at, has_own_brief="brief" in vary or "brief" in fixed)
    common = {} if kept else _settings_of(log)
    common |= fixed | {"budget_usd": budget_usd, "concurrency": concurrency}

    def settings_for(arms: dict[str, Arm]) -> dict[str, Any]:
        return common | {name: arm.value for name, arm in arms.items()}

    usual_calls = _look_ahead(log, kept, list(map(settings_for, combinations)), repeats)
    if workers is None:
        workers = 4
        most_calls = concurrency or usual_calls
    else:
        most_calls = concurrency or (workers if isinstance(workers, int) else sys.maxsize)

    # A run's file name depends on all this, so that only the same sweep resumes it.
    opening = project(log).brief
    is_first_edition = bool(kept and opening and not opening.payload.prompts)
    head = log[-1].id if log else None
    study_key = [head, kept, follow] if reuse else [head, kept, follow, "no reuse"]

    with _executor(workers) as pool:
        home = study_folder(folder)
        parent = home / FOLDER / f"parent-{digest(head)}.jsonl"
        if not parent.exists():
            log.save(parent)
        trials = []
        for order, (arms, repeat) in enumerate(product(combinations, range(1, repeats + 1))):
            words, ending = file_name(arms, fixed, repeat, study_key, is_first_edition)
            if not (path := next(home.glob(f"*{ending}"), None)):
                path = _fork(log, kept, arms, repeat, order).save(home / f"{words}{ending}")
            limits = SharedLimits(home / FOLDER, path.name, most_calls)
            settings = settings_for(arms)
            reuses = reuse and repeat == 1
            trials.append(Trial(path, parent, kept, limits, settings, reuses, follow, retry))
        SharedLimits(home / FOLDER).begin({} if budget_usd is None else _spent_so_far(home))
        _run_all(_those_that_can_run(trials, log, kept), home, pool, progress)
    return runs([trial.path for trial in trials])


def _spent_so_far(folder: Path) -> dict[str, float]:
    """What each of the runs that sweeps have left in a folder paid, by its file's name."""
    logs = ((path.name, load(path)) for path in folder.glob("*.jsonl"))
    return {name: new_spend(log).priced_usd for name, log in logs if swept(log)}


def _events_kept(log: Log, at: int | str, has_own_brief: bool) -> int:
    """How many of the parent's events each run copies: at least its brief, or else none."""
    opening = project(log).brief
    after_opening = log.position(opening.id) + 1 if opening else 0
    if has_own_brief:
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


def _look_ahead(log: Log, kept: int, combinations: list[dict[str, Any]], repeats: int) -> int:
    """Warn of runs that would be wasted, before any call. Returns the models' usual concurrency."""
    found = []
    usual = HOSTED_CONCURRENCY
    for settings in combinations:
        own = {name: value for name, value in settings.items() if name not in ("answer", "brief")}
        with suppress(FilmlogError):  # That run will fail with the reason, and the others go on.
            council = Council(fork(log, kept), **own)
            found += council.cast.budget_warnings(council.settings)
            found += sampling_warnings(council, repeats)
            usual = min([usual, *(model.concurrency for model in council.cast.models)])
    for warning in dict.fromkeys(found):
        warn(warning)
    return usual


def _those_that_can_run(trials: list[Trial], log: Log, kept: int) -> list[Trial]:
    """Leave out the runs that have an `answer`, if the parent shows that no ask will come."""
    if not kept or not any(trial.settings.get("answer") is not None for trial in trials):
        return trials
    has_ask = project(log[:kept]).asks or any(e.type == "ask.opened" for e in log.since(kept))
    if has_ask or not any(e.type == "ask.answered" for e in log[:kept]):
        return trials
    warn(NO_ASK)
    for trial in trials:
        if trial.settings.get("answer") is not None:
            trial.record(FilmlogError(NO_ASK))
    return [trial for trial in trials if trial.settings.get("answer") is None]


def _fork(log: Log, kept: int, arms: dict[str, Arm], repeat: int, order: int) -> Log:
    run = fork(log, kept)
    labels = {name: arm.label for name, arm in arms.items()}
    note = {
        "kind": "settings",
        "text": f"A sweep's run: {label(labels)}, repeat {repeat}.",
        "sweep": {"settings": labels, "repeat": repeat, "order": order},
    }
    run.append("note.recorded", actor=USER, payload=note)
    return run


def _executor(workers: Any) -> AbstractContextManager[Executor]:
    """Threads of our own are shut down afterwards. The user's executor is left as it was."""
    if isinstance(workers, int) and workers > 0:
        return ThreadPoolExecutor(workers)
    if hasattr(workers, "get_executor"):
        return nullcontext(workers.get_executor(pure=False, retries=0))
    if isinstance(workers, Executor):
        return nullcontext(workers)
    raise FilmlogError(
        f"`workers` is a count of threads, an executor or a Dask client: not {workers!r}."
    )


def _run_all(trials: list[Trial], home: Path, pool: Executor, progress: bool) -> None:
    futures = {}
    try:
        for trial in trials:
            futures[pool.submit(trial.run)] = trial
        done = as_completed(futures)
        for future in tqdm(done, "Runs", len(futures), leave=False, disable=not progress):
            futures[future].limits.end()
            if isinstance(error := future.exception(), Exception):
                futures[future].record(error)
            elif error:
                raise error
    except BaseException:
        say_how_to_resume(home)
        SharedLimits(home / FOLDER).stop.touch()  # Calls in flight finish, so their cost is kept.
        wait(futures)
        raise
