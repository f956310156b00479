"""Running a council or an agent within a study's limits."""

from filmlog.agents.agent import Agent
from filmlog.council.council import Council
from filmlog.council.follow import answer_in, default_answer
from filmlog.log import Log, events as ev
from filmlog.projections.state import project
from filmlog.studies.running.runner import Permit

Runnable = Council | Agent

_FIXED_SEED = "With a fixed `seed`, repeats may all be the same, and each is paid for. Take it out."


def hold_to(runnable: Runnable, permit: Permit) -> None:
    runnable.progress = False
    runnable.budget_usd, runnable.other_runs = permit.budget_usd, permit.other_runs


def run_until_asked(runnable: Runnable, permit: Permit) -> ev.AskOpened | None:
    """Returns the ask that it stopped at, if it did."""

    def watch() -> None:
        if permit.is_withdrawn():
            runnable.stop()

    hold_to(runnable, permit)
    runnable.run(watch)
    if isinstance(runnable, Agent):
        return None
    return project(runnable.log).asks.get(runnable.status.event or "")


def run_to_the_end(runnable: Runnable, parent: Log, permit: Permit) -> None:
    while (ask := run_until_asked(runnable, permit)) and isinstance(runnable, Council):
        runnable.answer(ask.id, usual_answer(ask, parent))


def usual_answer(ask: ev.AskOpened, parent: Log) -> str:
    """The parent's answer to the same question, or else the default."""
    earlier = answer_in(parent, ask)
    return earlier.payload.answer if earlier else default_answer(ask)


def sampling_warnings(runnable: Runnable, repeats: int) -> list[str]:
    """Return a warning if a seed wastes repeats. Also warns now of settings a model ignores."""
    if isinstance(runnable, Agent):
        return []
    sampling = runnable.settings.sampling
    dropped = [model.warn_of_dropped(sampling) for model in runnable.cast.models]
    is_seeded = sampling.get("seed") is not None and any("seed" not in names for names in dropped)
    return [_FIXED_SEED] if is_seeded and repeats > 1 else []
