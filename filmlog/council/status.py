"""Where a council stands, and what you should know about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from filmlog.calls.cut_off import cut_off_note
from filmlog.calls.players.rehearsal import Rehearsal
from filmlog.council.cast import Cast
from filmlog.council.config.settings import Settings
from filmlog.council.schedule.batch import BatchTracker, tracker_of
from filmlog.council.schedule.next_step import next_step
from filmlog.council.schedule.steps import Calls, Stop
from filmlog.log import Event, Log
from filmlog.projections.spend import Spend
from filmlog.projections.summary import summary
from filmlog.projections.totals import new_spend
from filmlog.words import clip, count, spaced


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
    notes: tuple[str, ...] = ()  # Warnings, such as that a model has no price.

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


def council_status(log: Log, settings: Settings, cast: Cast, missed: list[Event]) -> Status:
    """`missed` are the acts that the council was to repeat from another log, and hasn't yet."""
    tracker = tracker_of(log)
    film = tracker.state.film
    spent = new_spend(log)
    stop = where_it_stops(tracker, settings.budget_usd)
    notes = [*_budget_notes(settings, cast, spent), *_unchanged_notes(tracker)]
    if cut_off := cut_off_note(log):
        notes.append(cut_off)
    if stop.state == "wrapped" and missed:
        notes.append(missed_note(missed))
    ask = film.asks.get(stop.event or "")
    return Status(
        state=stop.state,
        reason=stop.reason,
        event=stop.event,
        options=tuple((option.key, option.label) for option in ask.payload.options) if ask else (),
        gate=film.gate.opened.gate if film.gate else None,
        round=film.gate.round if film.gate else 0,
        events=len(log),
        spent=spent,
        notes=tuple(notes),
    )


def where_it_stops(tracker: BatchTracker, budget: float | None) -> Stop:
    """Why the council can't go on. If it can, the stop's state is `ready`."""
    step = next_step(tracker)
    if isinstance(step, Stop):
        return step
    if isinstance(step, Calls):
        for wake in step.wakes:
            if (denial := tracker.denials.get(wake.id)) and denial.payload.budget == budget:
                return Stop("over_budget", denial.payload.reason, denial.id)
    return Stop("ready", "There is more to do.")


def _budget_notes(settings: Settings, cast: Cast, spent: Spend) -> list[str]:
    notes = cast.budget_warnings(settings)
    if settings.budget_usd is not None and spent.unpriced and not notes:
        return [f"The budget leaves out {count(spent.unpriced, 'unpriced call')}."]
    return notes


def _unchanged_notes(tracker: BatchTracker) -> Iterator[str]:
    for wake in tracker.left_unchanged:
        what = spaced(wake.target) or "locks"
        if wake.actor.model == Rehearsal.name:
            yield (
                f"The rehearsal can't act on your note on the {what}, as it has no prepared reply "
                "for it. A real model can."
            )
        else:
            owner = wake.actor.department
            yield f"Your note on the {what} changed nothing: {owner} left it as it was."


def missed_note(acts: list[Event]) -> str:
    said = "; ".join(summary(act, 80).removesuffix(".") for act in acts)
    return f"{count(len(acts), 'act')} of yours couldn't be followed in this film: {said}."
