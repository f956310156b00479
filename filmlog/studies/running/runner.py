"""The one runner of sweeps and attributions, on threads, in processes or on a Dask cluster.

A study and its workers share only a folder. While it goes on, the study has a hidden folder in that
one, with what it has claimed and a ticket for each run. A run goes on while its ticket says "go".
"""

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple, Protocol

from filmlog.calls.budget import OtherRuns
from filmlog.calls.players.keys import without_keys
from filmlog.calls.run_lock import AlreadyRunning
from filmlog.errors import FilmlogError, checked_count, disk_errors, is_number, warn
from filmlog.loading import load
from filmlog.log import USER, Log
from filmlog.log.disk import lock
from filmlog.projections.endings import ending
from filmlog.projections.results import result_of
from filmlog.studies.running.shared_limits import SharedLimits
from filmlog.studies.tables.files import say_how_to_resume

HIDDEN = ".sweep"
_CLAIMS = ".claims"
_CANCELLED = "The task for this run was cancelled. Make the same call again to resume it."


class Permit(NamedTuple):
    """What a run may spend, whom it shares that with, and whether it is still to go on."""

    budget_usd: float
    other_runs: OtherRuns
    is_withdrawn: Callable[[], bool]


class Work(Protocol):
    """What is to be done to a run's log. Unless the workers are threads, it must pickle."""

    def __call__(self, log: Log, permit: Permit, /) -> None: ...


class Job(NamedTuple):
    path: Path
    work: Work


class _Ticket(NamedTuple):
    """A file that a worker locks for as long as it works on a run."""

    file: Path

    def is_withdrawn(self) -> bool:
        try:
            return not self.file.read_bytes()
        except FileNotFoundError:
            return True

    @contextmanager
    def held(self) -> Iterator[None]:
        with disk_errors("open", self.file):
            file = self.file.open("r+b")
        with file:
            lock(file.fileno())
            yield

    def withdraw(self) -> None:
        with suppress(OSError):
            self.file.write_bytes(b"")


def _carry_out(job: Job, ticket: _Ticket, limits: SharedLimits, budget_usd: float) -> None:
    """This is all that runs on a worker."""
    with ticket.held():
        if not ticket.is_withdrawn():
            job.work(load(job.path, append=True), Permit(budget_usd, limits, ticket.is_withdrawn))


@dataclass
class Runner:
    """Carries out a study's jobs. Get one from `running`."""

    pool: Executor
    own_folder: Path
    limits: SharedLimits
    budget_usd: float = float("inf")

    def __post_init__(self) -> None:
        self._sent: deque[tuple[Job, _Ticket, Future[None]]] = deque()

    def hold_to(self, budget_usd: float, spent: dict[str, float], most_calls: float) -> None:
        """Set the limits that all runs share. `spent` is what each has paid, by its file's name."""
        self.budget_usd, self.limits.most_calls = budget_usd, most_calls
        tickets = (file for folder in _other_studies(self.own_folder) for file in folder.glob("*"))
        self.limits.begin(spent, under_way={ticket.name for ticket in tickets})

    def warn_of(self, warnings: Iterable[str]) -> None:
        """Give each warning once, and keep the runs from giving it again."""
        for warning in sorted({*warnings} - self.limits.said):
            self.limits.said |= {warning}
            warn(warning)

    def limits_for(self, name: str) -> SharedLimits:
        return replace(self.limits, run=name)

    def run(self, jobs: Iterable[Job], ahead: int | None = None) -> Iterator[Job]:
        """Yield each job once it has ended, in their order. At most `ahead` are out at once.

        If a run can't go on, the reason is left in its log, and the others go on.
        """
        waiting = iter(jobs)
        while True:
            for job in islice(waiting, ahead and ahead - len(self._sent)):
                self._send(job)
            if not self._sent:
                return
            self._wait_for(*self._sent[0])
            yield self._sent.popleft()[0]

    def _send(self, job: Job) -> None:
        ticket, limits = _Ticket(self.own_folder / job.path.name), self.limits_for(job.path.name)

        def release(ended: Future[None]) -> None:
            """Others may be waiting on the calls that a lost run had in flight."""
            if ended.cancelled() or ended.exception():
                ticket.withdraw()
                limits.end()

        with disk_errors("write", ticket.file):
            ticket.file.write_bytes(b"go")
        future = self.pool.submit(_carry_out, job, ticket, limits, self.budget_usd)
        self._sent.append((job, ticket, future))
        future.add_done_callback(release)

    def _wait_for(self, job: Job, ticket: _Ticket, future: Future[None]) -> None:
        try:
            _wait(future)
        except AlreadyRunning:  # That log belongs to whoever is working on it.
            raise
        except CancelledError:
            with ticket.held():  # Dask gives a task up, but can't end its thread.
                if not ending(load(job.path)).is_finished:
                    record_crash(job.path, _CANCELLED)
        except Exception as error:
            record_crash(job.path, str(error) or repr(error))

    def withdraw(self) -> None:
        """Let no run start another call."""
        for _, ticket, future in self._sent:
            ticket.withdraw()
            future.cancel()

    def stop(self) -> None:
        """Stop every run. The calls in flight finish first, so that their cost is kept."""
        self.withdraw()
        for _, ticket, _ in self._sent:
            with suppress(FilmlogError), ticket.held():
                pass


def _wait(future: Future[Any]) -> None:
    """Wait in short steps. Once polars is imported, an untimed wait never sees Ctrl-C."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.1)
    future.result()


def record_crash(path: Path, reason: str) -> None:
    """Leave the reason in the log of a run that couldn't go on."""
    log = load(path, append=True)
    text = without_keys(reason)
    if ending(log) != ("failed", text) and not result_of(log):
        log.append("note.recorded", actor=USER, payload={"kind": "crash", "text": text})


@contextmanager
def running(
    home: Path, workers: Any, work: list[Any], claims: Iterable[str], account: str
) -> Iterator[Runner]:
    """A runner for a study in this folder. Whatever ends the block, its runs have stopped by then.

    Args:
        home: The study's folder.
        workers: A count of threads, an executor or a Dask client.
        work: What the jobs will carry, to check that it can reach the workers.
        claims: Names for the runs. If another study has claimed one of them, this one is refused.
        account: Studies that give the same name here share one budget.
    """
    with _executor(workers) as pool:
        _check_can_be_sent(work, pool)
        with _claimed(home, set(claims)) as own_folder:
            runner = Runner(pool, own_folder, SharedLimits(home / HIDDEN / f"{account}.json"))
            try:
                yield runner
            except KeyboardInterrupt:
                runner.withdraw()
                say_how_to_resume(home)
                raise
            finally:
                runner.stop()


def _executor(workers: Any) -> AbstractContextManager[Executor]:
    """Threads of our own are shut down afterwards. The user's executor is left as it was."""
    if is_number(workers):
        return ThreadPoolExecutor(checked_count("workers", workers))
    if hasattr(workers, "get_executor"):
        return nullcontext(workers.get_executor(pure=False, retries=0))
    if isinstance(workers, ProcessPoolExecutor):
        context: Any = vars(workers)["_mp_context"]
        if context.get_start_method() == "fork":
            raise FilmlogError(
                "This pool forks its processes, which would hang without filmlog's threads. Make "
                "it with mp_context=multiprocessing.get_context('spawn'), or use threads."
            )
    if isinstance(workers, Executor):
        return nullcontext(workers)
    raise FilmlogError(
        f"`workers` is a count of threads, an executor or a Dask client: not {workers!r}."
    )


def _check_can_be_sent(work: list[Any], pool: Executor) -> None:
    try:
        _wait(pool.submit(len, work))
    except Exception as error:
        cause = without_keys(f"{type(error).__name__}: {error.__cause__ or error}")[:300]
        raise FilmlogError(
            "These runs can't be sent to the workers. Use threads, as with workers=4, or give "
            f"only what can be pickled, such as a model's name. {cause}"
        ) from None


@contextmanager
def _claimed(home: Path, claims: set[str]) -> Iterator[Path]:
    """A folder for this study's tickets. Its file of claims is locked until the study ends."""
    with ExitStack() as stack:
        with disk_errors("write", home):
            (home / HIDDEN).mkdir(parents=True, exist_ok=True)
            with (home / HIDDEN / "lock").open("ab") as one_at_a_time:
                lock(one_at_a_time.fileno())
                own = Path(mkdtemp(prefix="study-", dir=home / HIDDEN))
                stack.callback(shutil.rmtree, own, ignore_errors=True)
                shutil.copymode(home / HIDDEN, own)  # Workers may run as another user.
                file = stack.enter_context((own / _CLAIMS).open("wb", buffering=0))
                lock(file.fileno())
                others = _other_studies(own)
                if any(claims & theirs for theirs in others.values()):
                    raise AlreadyRunning(
                        f"Another study is already running these runs in {home}, and two would "
                        "pay for each call twice. Wait for it to end, then call again."
                    )
                for killed in {*own.parent.glob("study-*")} - {own, *others}:
                    shutil.rmtree(killed, ignore_errors=True)
                file.write("\n".join(claims).encode())
        yield own


def _other_studies(own: Path) -> dict[Path, set[str]]:
    """The hidden folders of the other studies that are under way, and what each has claimed."""
    found = {}
    for folder in {*own.parent.glob("study-*")} - {own}:
        with suppress(FileNotFoundError), (folder / _CLAIMS).open("r+") as file:
            try:
                lock(file.fileno(), wait=False)
            except OSError:
                found[folder] = set(file.read().split())
    return found
