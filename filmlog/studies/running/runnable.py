"""What a study can run: a council, or someone's agent. All that only a council needs is here."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self

from filmlog.calls.budget import OtherRuns
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.player import Player
from filmlog.council.council import Council
from filmlog.council.follow import ActsNotFollowed, answer_in, default_answer
from filmlog.council.schedule.batch import tracker_of
from filmlog.log import Log, StrPath, events as ev
from filmlog.projections.state import project
from filmlog.studies.running.runner import Permit

# A run that goes another way is expected to miss some of the user's acts.
EXPECTED_WARNING = ActsNotFollowed
_FIXED_SEED = "With a fixed `seed`, repeats may all be the same, and each is paid for. Take it out."
_NOT_DESCRIBED = {"budget_usd", "base_url"}  # Each call records its own address.

Description = dict[str, Any]  # The settings that make a run what it is. They compare by ==.


class Standing(Protocol):
    @property
    def state(self) -> str:
        """One of `endings.FINISHED` at the end. Before it, "over_budget" or any other word."""


class Subject(Protocol):
    """Something that makes calls into a log, and can do so again in a fork of it."""

    log: Log
    budget_usd: float | None
    other_runs: OtherRuns

    @property
    def status(self) -> Standing: ...

    @property
    def identities(self) -> Iterable[Identity]:
        """Whom it would call. A name of None stands for any model."""

    def intervene(self, event: str, *, path: StrPath | None = None) -> Self:
        """The same subject on a new fork, in which this call will be made afresh."""

    def resumed(self, fork: Log) -> Self:
        """The same subject on an existing fork. It reuses this log's replies."""

    def run(self, watch: Callable[[], None] | None = None) -> Standing:
        """Go on as far as it can. `watch` is called between calls."""

    def stop(self) -> None: ...


def hold_to(subject: Subject, permit: Permit) -> None:
    if isinstance(subject, Council):
        subject.progress = False
    subject.budget_usd, subject.other_runs = permit.budget_usd, permit.other_runs


def run_until_asked(subject: Subject, permit: Permit) -> ev.AskOpened | None:
    """Run it within a study's limits. Returns the ask that it stopped at, if it did."""

    def watch() -> None:
        if permit.is_withdrawn():
            subject.stop()

    hold_to(subject, permit)
    subject.run(watch)
    if not isinstance(subject, Council):
        return None
    return project(subject.log).asks.get(subject.status.event or "")


def run_to_the_end(subject: Subject, parent: Log, permit: Permit) -> None:
    while (ask := run_until_asked(subject, permit)) and isinstance(subject, Council):
        subject.answer(ask.id, usual_answer(ask, parent))


def usual_answer(ask: ev.AskOpened, parent: Log) -> str:
    """The parent's answer to the same question, or else the default."""
    earlier = answer_in(parent, ask)
    return earlier.payload.answer if earlier else default_answer(ask)


def description(subject: Subject) -> Description:
    """An agent has none, since its program sets everything."""
    if not isinstance(subject, Council):
        return {}
    return subject.settings.model_dump(exclude=_NOT_DESCRIBED) | {"crew": subject.crew}


def recorded_description(log: Log) -> Description:
    """The `description` of whatever last worked on this log."""
    state = tracker_of(log).state
    if not state.has_crew:
        return {}
    return state.settings.model_dump(exclude=_NOT_DESCRIBED) | {"crew": state.crew}


def player_for(subject: Subject, wake: ev.DeptWoke) -> Player | None:
    """Who would make such a call now, if that is known."""
    if not isinstance(subject, Council):
        return None
    name = subject.settings.model_for(wake.actor.department, wake.actor.role)
    return subject.cast.players.get(name)


def sampling_warnings(subject: Subject, repeats: int) -> list[str]:
    """Return a warning if a seed wastes repeats. Also warns now of settings a model ignores."""
    if not isinstance(subject, Council):
        return []
    sampling = subject.settings.sampling
    dropped = [model.warn_of_dropped(sampling) for model in subject.cast.models]
    is_seeded = sampling.get("seed") is not None and any("seed" not in it for it in dropped)
    return [_FIXED_SEED] if is_seeded and repeats > 1 else []
