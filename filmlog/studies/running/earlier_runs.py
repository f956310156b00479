"""The runs that a study's folder already holds. A run is known by what its log records."""

import math
from collections.abc import Iterable
from itertools import count, product, takewhile
from pathlib import Path
from typing import Any

from filmlog.calls.players.identity import Identity
from filmlog.errors import disk_errors
from filmlog.loading import load
from filmlog.log import YOU, Event, Log, events as ev
from filmlog.projections.index import inherited_count
from filmlog.projections.spend import reused
from filmlog.projections.totals import new_spend
from filmlog.studies.running.runnable import recorded_description
from filmlog.studies.tables.endings import ending
from filmlog.studies.tables.files import files_in


class EarlierRun:
    """What a study needs to know of a fork in its folder. The log itself isn't kept."""

    def __init__(self, path: Path, log: Log) -> None:
        self.path, self.kept = path, inherited_count(log)
        fork, *own = log.since(self.kept)
        self.began = fork.at, fork.id
        self.start = start_of(log[: self.kept])
        self.parent_head: str | None = fork.payload.get("parent_head")
        self.purpose: dict[str, Any] = own[0].payload.plain() if own else {}  # The study's note.
        self.is_blank = all(map(_says_nothing, own[1:]))
        self.is_finished = ending(log).is_finished
        self.spend = new_spend(log)
        self.description = recorded_description(log[: self.kept + 2 + _set_up(own[1:])])
        self.price_as = recorded_description(log).get("price_as")
        self.opening = next((it for it in log if isinstance(it, ev.GateOpened)), None)
        answers = (it.payload for it in own if isinstance(it, ev.AskAnswered))
        self.answers = [(log.typed(it.ask, ev.AskOpened), it.answer) for it in answers]
        self.has_reused = any(map(reused, own))
        self.has_acts = any(map(is_act, own))
        self.answered_by = who_answered(own)
        self.budgets = [(it.at, usd) for it in own if (usd := _budget_set_by(it)) is not None]

    def is_from(self, parent: Log) -> bool:
        """Whether it was forked from this log, which may have grown since."""
        return self.parent_head is None or parent.find(self.parent_head) is not None


def who_answered(events: list[Event]) -> list[Identity]:
    replies = (it for it in events if isinstance(it, ev.ActivityCompleted))
    return [*{repr(it): it for it in map(Identity.of, replies)}.values()]


def are_alike(asked: Iterable[Identity], recorded: list[Identity], warnings: set[str]) -> bool:
    """Whether the recorded calls may stand for new ones. If only the address differs, note that."""
    for player, earlier in product(asked, recorded):
        named = player._replace(name=player.name or earlier.name)
        if named.name == earlier.name and not named.matches(earlier):
            if named.is_same_model(earlier):
                warnings.add(named.other_server_warning(earlier))
            return False
    return True


def earlier_runs(folder: Path) -> list[EarlierRun]:
    """The forks in a folder, in the order that they were made."""
    found = []
    for path in files_in(folder):
        with disk_errors("read", path):
            is_fork = path.suffix == ".jsonl" and b'"parent_head"' in path.read_bytes()
        if is_fork and ev.is_note((log := load(path))[inherited_count(log)], "fork"):
            found.append(EarlierRun(path, log))
    return sorted(found, key=lambda run: str(run.began))


def start_of(past: Log) -> str | None:
    """The id of the last event that a fork of this past shares with its parent's story."""
    return next((it.id for it in reversed(past) if not ev.is_bookkeeping(it)), None)


def is_act(event: Event) -> bool:
    """Whether the user did this, and a run does it only if it follows them."""
    is_usual = isinstance(event, ev.AskAnswered | ev.GateOpened) or ev.is_note(event, "retry")
    return event.actor.department == YOU and not is_usual and not ev.is_bookkeeping(event)


def _says_nothing(event: Event) -> bool:
    """Whether it is a note that tells nothing of a run's settings or its story."""
    return ev.is_note(event, "crash") or (
        ev.is_note(event, "settings") and "sources" in event.payload
    )


def _set_up(events: list[Event]) -> int:
    """How many of these first events it took to record the run's own settings."""
    idle = len(list(takewhile(_says_nothing, events)))
    return idle + sum(_settings_in(event) is not None for event in events[idle : idle + 1])


def _settings_in(event: Event) -> dict[str, Any] | None:
    has_settings = isinstance(event, ev.GateOpened) or ev.is_note(event, "settings")
    return event.payload.plain().get("settings") if has_settings else None


def _budget_set_by(event: Event) -> float | None:
    settings = _settings_in(event) or {}
    if "budget_usd" not in settings:
        return None
    return math.inf if settings["budget_usd"] is None else float(settings["budget_usd"])


def budget_in_force(given: float | None, runs: list[EarlierRun], parents: float | None) -> float:
    """The budget that is given; else the last that these runs were given; else their parent's."""
    earlier = sorted((it for run in runs for it in run.budgets), key=lambda it: str(it[0]))
    choices = [given, *(usd for _, usd in earlier[-1:]), parents]
    return next((usd for usd in choices if usd is not None), math.inf)


def spent_by(runs: list[EarlierRun], other_logs: Iterable[Path]) -> dict[str, float]:
    """What each of these has paid, by its file's name."""
    others = {path.name: new_spend(load(path)).priced_usd for path in other_logs if path.exists()}
    return others | {run.path.name: run.spend.priced_usd for run in runs}


def unused_path(folder: Path, name: str) -> Path:
    """A new file for a run. Its name is only for people to read."""
    paths = (folder / f"{name}{f'-{n}' if n > 1 else ''}.jsonl" for n in count(1))
    return next(path for path in paths if not path.exists())
