"""Where a council stands, and what you should know about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from filmlog.council.cast import Cast
from filmlog.council.schedule import next_step
from filmlog.council.settings import Settings
from filmlog.council.steps import Calls, Stop
from filmlog.council.tracker import Tracker
from filmlog.log import Event
from filmlog.players.rehearsal import Rehearsal
from filmlog.projections.spend import Spend
from filmlog.projections.summary import summary
from filmlog.words import clip, count, money, title


@dataclass(frozen=True)
class Status:
    """`state` is `waiting`, `failed`, `over_budget` or `wrapped`; or `ready`, with more to do."""

    state: str
    reason: str
    event: str | None  # The ask, the failure or the refusal that the council stopped at.
    options: tuple[tuple[str, str], ...]  # An ask's keys and labels.
    gate: str | None
    round: int
    events: int
    spent: Spend  # What this run paid: the calls after the log's last fork.
    notes: tuple[str, ...] = ()  # Warnings, such as that the budget can't be enforced.

    @property
    def where(self) -> str:
        gate = f"{self.gate}, round {self.round} · " if self.gate else ""
        return f"{gate}{count(self.events, 'event')} · {self.spent} in this run"

    def __repr__(self) -> str:
        lines = [f"[{self.state}] {clip(self.reason, 900)}"]
        lines += [f"  {clip(key)}: {clip(label)}" for key, label in self.options]
        return "\n".join([*lines, *(clip(note, 900) for note in self.notes), self.where])

    def _repr_html_(self) -> str:
        from filmlog.views.reprs import status_html

        return status_html(self)


def standing(tracker: Tracker, budget: float | None) -> Stop:
    """Why the council can't go on, or else that it is ready."""
    step = next_step(tracker)
    if isinstance(step, Stop):
        return step
    if isinstance(step, Calls):
        for wake in step.wakes:
            if (denial := tracker.denials.get(wake.id)) and denial.payload.budget == budget:
                return Stop("over_budget", denial.payload.reason, denial.id)
    return Stop("ready", "There is more to do.")


def budget_notes(tracker: Tracker, settings: Settings, cast: Cast, spent: Spend) -> Iterator[str]:
    if settings.budget_usd is None:
        if tracker.last_budget is not None:
            yield (
                f"The budget of {money(tracker.last_budget)} has lapsed, and nothing limits "
                "spending now. To keep a budget, give each new council `budget_usd`."
            )
        return
    players = (cast.players[name] for name in settings.players if name in cast.players)
    problems = [problem for player in players if (problem := player.why_unpriced())]
    if spent.unpriced and not problems:
        problems = [f"It leaves out {count(spent.unpriced, 'unpriced call')}."]
    for problem in problems:
        yield f"The budget can't be enforced. {problem}"


def unchanged_notes(tracker: Tracker) -> Iterator[str]:
    for wake in tracker.left_unchanged:
        what = title(wake.target) or "locks"
        if wake.actor.model == Rehearsal.name:
            yield (
                f"The rehearsal can't act on your note on the {what}, as it has no prepared reply "
                "for it. A real model can."
            )
        else:
            owner = wake.actor.department
            yield f"Your note on the {what} changed nothing: {owner} left it as it was."


def missed_note(acts: list[Event]) -> str:
    said = "; ".join(summary(act, 80) for act in acts)
    return f"{count(len(acts), 'act')} of yours couldn't be followed in this film: {said}."
