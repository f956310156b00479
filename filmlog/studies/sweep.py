"""Forking one film across many settings."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import product
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl
from tqdm.auto import tqdm

from filmlog.council.council import Council
from filmlog.council.limits import checked_concurrency
from filmlog.council.settings import Settings
from filmlog.errors import FilmlogError, FilmlogWarning
from filmlog.loading import load
from filmlog.log import USER, Log, StrPath, moment
from filmlog.log.fork import fork, fork_point
from filmlog.players.model import Model
from filmlog.players.player import HOSTED_CONCURRENCY
from filmlog.projections.spend import new_spend
from filmlog.projections.state import project
from filmlog.studies.grid import Arm, digest, file_name, grid, label, setting
from filmlog.studies.runs import runs, swept
from filmlog.studies.shared import FOLDER, SharedLimits
from filmlog.studies.trial import NO_ASK, Trial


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
    log, combinations = moment(log), grid(vary)
    fixed = {name: setting(name, value) for name, value in council.items()}
    checked_repeats(repeats)
    Settings().changed({"budget_usd": budget_usd})
    kept = _events_kept(log, at, has_own_brief="brief" in vary or "brief" in fixed)
    shared = {"budget_usd": budget_usd, "concurrency": checked_concurrency(concurrency)}
    inherited = {} if kept else _settings_of(log)

    def settings_for(arms: dict[str, Arm]) -> dict[str, Any]:
        return inherited | fixed | {name: arm.value for name, arm in arms.items()} | shared

    usual_calls = _look_ahead(log, kept, list(map(settings_for, combinations)), repeats)
    most_calls = concurrency or (usual_calls if workers is None else workers)
    opening = project(log).brief
    is_first_edition = bool(kept and opening and not opening.payload.prompts)
    head = log[-1].id if log else None
    origin = [head, kept, follow] if reuse else [head, kept, follow, "no reuse"]

    with _executor(4 if workers is None else workers) as pool:
        home, trials = study_folder(folder), []
        if not (parent := home / FOLDER / f"parent-{digest(head)}.jsonl").exists():
            log.save(parent)
        for order, (arms, repeat) in enumerate(product(combinations, range(1, repeats + 1))):
            words, ending = file_name(arms, fixed, repeat, origin, is_first_edition)
            if not (path := next(home.glob(f"*{ending}"), None)):
                path = _fork(log, kept, arms, repeat, order).save(home / f"{words}{ending}")
            bound = most_calls if isinstance(most_calls, int) else float("inf")
            limits = SharedLimits(home / FOLDER, path.name, bound)
            reuses = reuse and repeat == 1
            trials.append(
                Trial(path, parent, kept, limits, settings_for(arms), reuses, follow, retry)
            )
        logs = {path.name: path for path in home.glob("*.jsonl")} if budget_usd is not None else {}
        spent = {name: new_spend(it).priced_usd for name in logs if swept(it := load(logs[name]))}
        SharedLimits(home / FOLDER).begin(spent)
        _run_all(_those_that_can_run(trials, log, kept), home, pool, progress)
    return runs([trial.path for trial in trials])


def checked_repeats(repeats: object) -> None:
    if not isinstance(repeats, int) or repeats < 1:
        raise FilmlogError(f"`repeats` is a whole number from 1 up, not {repeats!r}.")


def study_folder(folder: StrPath | None) -> Path:
    return Path(folder or mkdtemp(prefix="filmlog-study-")).expanduser().absolute()


def say_how_to_resume(folder: Path) -> None:
    print(
        "Stopping. The runs so far are kept. "
        f"To resume, make the same call with folder={str(folder)!r}.",
        file=sys.stderr,
        flush=True,
    )


def _events_kept(log: Log, at: int | str, has_own_brief: bool) -> int:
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
    kept = council.settings.model_dump(include={"round_cap", "attempts", "sampling", "price_as"})
    return kept | {"crew": council.crew}


def _look_ahead(log: Log, kept: int, combinations: list[dict[str, Any]], repeats: int) -> int:
    """Warn of runs that would be wasted, before any call. Returns the usual concurrency."""
    said: dict[str, None] = {}
    usual = HOSTED_CONCURRENCY
    for settings in combinations:
        with suppress(FilmlogError):  # That run will fail with the reason, and the others go on.
            own = {
                name: value for name, value in settings.items() if name not in ("answer", "brief")
            }
            council = Council(fork(log, kept), **own)
            said |= dict.fromkeys(note for note in council.status.notes if "enforced" in note)
            said |= dict.fromkeys(wasted_repeats(council, repeats))
            models = (it for it in council.cast.players.values() if isinstance(it, Model))
            usual = min([usual, *(model.concurrency for model in models)])
    for warning in said:
        warnings.warn(warning, FilmlogWarning, stacklevel=3)
    return usual


def wasted_repeats(council: Council, repeats: int) -> list[str]:
    """A warning, if a fixed seed will make repeats the same. Dropped settings are warned of too."""
    sampling = council.settings.sampling
    models = [it for it in council.cast.players.values() if isinstance(it, Model)]
    dropped = [model.warn_of_dropped(sampling) for model in models]
    if repeats > 1 and sampling.get("seed") is not None and any("seed" not in it for it in dropped):
        return [
            "With a fixed `seed`, repeats may all be the same, and each is paid for. Take it out."
        ]
    return []


def _those_that_can_run(trials: list[Trial], log: Log, kept: int) -> list[Trial]:
    """If the parent ran to its end with no ask after the fork, no run can be given an `answer`."""
    if not kept or not any(trial.settings.get("answer") is not None for trial in trials):
        return trials
    has_ask = project(log[:kept]).asks or any(e.type == "ask.opened" for e in log.since(kept))
    if has_ask or not any(e.type == "ask.answered" for e in log[:kept]):
        return trials
    warnings.warn(NO_ASK, FilmlogWarning, stacklevel=3)
    for trial in trials:
        if trial.settings.get("answer") is not None:
            trial.record(FilmlogError(NO_ASK))
    return [trial for trial in trials if trial.settings.get("answer") is None]


def _fork(log: Log, kept: int, arms: dict[str, Arm], repeat: int, order: int) -> Log:
    run, labels = fork(log, kept), {name: arm.label for name, arm in arms.items()}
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
