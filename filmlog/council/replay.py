"""Checking that a log is what its council would write again."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from filmlog.council.config.crew import Crew, crew as read_crew
from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.schedule.next_step import next_step
from filmlog.council.schedule.state import NO_CREW
from filmlog.council.schedule.steps import Calls, Draft, Stop
from filmlog.errors import FilmlogError
from filmlog.log import YOU, Event, Log, StrPath, events as ev, snapshot
from filmlog.words import clip


@dataclass(frozen=True)
class Difference:
    """The first event that the council wouldn't have written. `log[:n]` ends with it."""

    n: int
    event: str
    field: str
    recorded: Any
    replayed: Any

    def __repr__(self) -> str:
        was, now = (json.dumps(v, ensure_ascii=False) for v in (self.recorded, self.replayed))
        agree = next((i for i, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), 0)
        if agree > 40:
            was = "…" + was[agree - 40 :]
            now = "…" + now[agree - 40 :]
        where = f"Event {self.n} ({self.event}) differs in {self.field}"
        return f"{where}\n  recorded: {clip(was)}\n  replayed: {clip(now)}"


class _Mismatch(NamedTuple):
    field: str
    recorded: Any
    replayed: Any


def replay(log: Log, crew: StrPath | Crew | None = None) -> Difference | None:
    """Work out the council's next step at every event, and compare it with what was recorded.

    Nothing is called: your acts, and what each call returned, are taken as they stand. The result
    is None if the whole log agrees, and otherwise the first difference.

    Args:
        log: A film, or a slice of one.
        crew: A crew to try in place of the one that the log records.

    >>> fl.replay(fl.example(), crew=fl.crew().with_skill("camera", "camera@v1")).field
    'actor.skill'
    """
    log = snapshot(log)
    tracker = BatchTracker(None if crew is None else read_crew(crew))
    for n, event in enumerate(log):
        is_outcome = isinstance(event, ev.CallEnded) and event.caused_by in tracker.unanswered
        if not is_outcome and event.actor.department != YOU:
            if not tracker.state.has_crew:
                raise FilmlogError(NO_CREW)
            if found := _mismatch(event, tracker, log[:n]):
                return Difference(n + 1, event.id, *found)
        tracker.extend([event])
    return None


def _mismatch(event: Event, tracker: BatchTracker, before: Log) -> _Mismatch | None:
    match step := next_step(tracker):
        case Stop():
            return _Mismatch("type", event.type, f"nothing: the council is {step.state}")
        case Calls(wakes):
            if not isinstance(event, ev.CallEnded) and not ev.is_bookkeeping(event):
                return _Mismatch("type", event.type, "the outcome of a call")
            if event.caused_by not in [wake.id for wake in wakes]:
                return _Mismatch("caused_by", event.caused_by, wakes[0].id)
            return None
        case Draft():
            gate, round = before.gate_and_round()
            expected = step.fields()
            recorded = event.plain()
            expected |= {"gate": gate, "round": round} | step.when
            return _first({key: recorded.get(key) for key in expected}, expected, "")


def _first(was: Any, now: Any, path: str) -> _Mismatch | None:
    """The first place where two JSON values differ."""
    if was == now:
        return None
    if isinstance(was, list) and isinstance(now, list):
        was, now = dict(enumerate(was)), dict(enumerate(now))
    if isinstance(was, dict) and isinstance(now, dict):
        found = (_first(was.get(k), now.get(k), f"{path}.{k}".lstrip(".")) for k in now | was)
        return next(filter(None, found), None)
    return _Mismatch(path, was, now)
