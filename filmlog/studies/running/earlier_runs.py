"""The runs that a study's folder already holds, and what they have spent."""

import math
from collections.abc import Iterable
from itertools import count, product
from pathlib import Path

from filmlog.calls.players.identity import Identity
from filmlog.errors import disk_errors
from filmlog.loading import load
from filmlog.log import Event, Log, events as ev
from filmlog.projections.endings import ending
from filmlog.projections.index import inherited_count
from filmlog.projections.state import project
from filmlog.projections.totals import new_spend
from filmlog.studies.running.old_keys import key_from_events
from filmlog.studies.running.run_keys import is_only_a_remark
from filmlog.studies.tables.files import files_in
from filmlog.studies.tables.settings import Swept, swept


class EarlierRun:
    """What a study needs to know of a run in its folder. The log itself isn't kept."""

    def __init__(self, path: Path, log: Log) -> None:
        own = log.since(inherited_count(log))
        self.path, self.began = path, (str(own[0].at), own[0].id)
        self.parent_head: str | None = own[0].payload.get("parent_head")
        end = ending(log)
        self.outcome, self.is_finished = end.outcome, end.is_finished
        self.is_blank = all(map(is_only_a_remark, own))
        keys = (event.payload.plain()["run_key"] for event in own[::-1] if _has_key(event))
        self.key = next(keys, None) or key_from_events(log, self.is_finished) or {}
        if not self.is_finished and not self.key.get("price_as"):
            self.key.pop("price_as", None)  # If it stopped for want of a price, it can take one.
        self.swept = swept(log) or Swept({})
        self.opening = project(log).brief
        answers = (event.payload for event in own if isinstance(event, ev.AskAnswered))
        self.answers = [(log.typed(given.ask, ev.AskOpened), given.answer) for given in answers]
        self.answered_by = who_answered(own)
        self.spend = new_spend(log)
        self.budgets = [(str(event.at), usd) for event in own for usd in _budget_set_by(event)]

    def is_from(self, parent: Log) -> bool:
        """Whether it was forked from this log, which may have grown since."""
        return self.parent_head is None or parent.find(self.parent_head) is not None


def earlier_runs(folder: Path | None, *kinds: str) -> list[EarlierRun]:
    """The runs whose keys are `of` one of these kinds, in the order that they were made."""
    found = []
    for path in files_in(folder) if folder else []:
        with disk_errors("read", path):
            text = path.read_bytes() if path.suffix == ".jsonl" else b""
        if b'"run_key"' in text or b'"parent_head"' in text:
            found.append(EarlierRun(path, load(path)))
    return sorted((run for run in found if run.key.get("of") in kinds), key=lambda run: run.began)


def _has_key(event: Event) -> bool:
    return ev.is_note(event, "settings") and "run_key" in event.payload


def who_answered(events: Iterable[Event]) -> list[Identity]:
    replies = (event for event in events if isinstance(event, ev.ActivityCompleted))
    return [*{repr(model): model for model in map(Identity.of, replies)}.values()]


def same_models(asked: Iterable[Identity], recorded: list[Identity], warnings: set[str]) -> bool:
    """Whether the recorded calls may stand for new ones. If only the address differs, note that."""
    for player, earlier in product(asked, recorded):
        named = player._replace(name=player.name or earlier.name)
        if named.name == earlier.name and not named.matches(earlier):
            if named.is_same_model(earlier):
                warnings.add(named.other_server_warning(earlier))
            return False
    return True


def _budget_set_by(event: Event) -> list[float]:
    """The budget that this event sets, if it sets one."""
    has_settings = isinstance(event, ev.GateOpened) or ev.is_note(event, "settings")
    settings = (event.payload.get("settings") if has_settings else None) or {}
    if "budget_usd" not in settings:
        return []
    return [math.inf if settings["budget_usd"] is None else float(settings["budget_usd"])]


def study_budget(given: float | None, runs: list[EarlierRun], parents: float | None) -> float:
    """The budget that is given; else the last that these runs were given; else their parent's."""
    earlier = sorted((change for run in runs for change in run.budgets), key=lambda pair: pair[0])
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
