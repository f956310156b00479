"""One run of a sweep: its whole description, how it is run, and whether a folder holds it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from filmlog.calls.players.identity import Identity
from filmlog.council.acts import answer_draft
from filmlog.council.config.edition import LATEST
from filmlog.council.council import Council
from filmlog.errors import FilmlogError
from filmlog.log import USER, Log, events as ev
from filmlog.log.fork import fork
from filmlog.projections.state import project
from filmlog.studies.running.earlier_runs import EarlierRun, are_alike, is_act, start_of
from filmlog.studies.running.grid import Arm, digest, file_words, label
from filmlog.studies.running.runnable import (
    Description,
    description,
    run_to_the_end,
    run_until_asked,
    usual_answer,
)
from filmlog.studies.running.runner import Permit

NO_ASK = "No ask comes after the fork to take `answer`. Fork earlier."
_NOT_THE_COUNCILS = ("answer", "brief", "seconds")


@dataclass(frozen=True)
class Trial:
    """All that a worker needs to make the run. It can be pickled if its settings can."""

    parent: Log
    kept: int  # How many of the parent's events it starts with.
    settings: dict[str, Any]  # A council's, and perhaps `answer`, `brief` and `seconds`.
    reuse: bool
    follow: bool
    retry: bool

    def council_on(self, log: Log, follow: bool = False) -> Council:
        settings = {name: it for name, it in self.settings.items() if name not in _NOT_THE_COUNCILS}
        if project(log).brief and not self.kept:  # It keeps the edition that it was opened with.
            settings.pop("edition", None)
        reuse = [self.parent] if self.reuse and self.parent else []
        followed = self.parent if follow else None
        return Council(log, **settings, progress=False, reuse=reuse, follow=followed)

    def opened_on(self, log: Log, permit: Permit) -> Council:
        council = self.council_on(log)
        if not project(log).brief:
            council.budget_usd = permit.budget_usd
            council.open(self.settings["brief"], self.settings.get("seconds"))
        return council

    def __call__(self, log: Log, permit: Permit) -> None:
        council = self.opened_on(log, permit)
        if self.retry:
            for failure in project(log).failures:
                council.retry(failure)
        answer = self.settings.get("answer")
        if answer is not None and not any(e.type == "ask.answered" for e in log.since(self.kept)):
            if not (ask := run_until_asked(council, permit)):
                if council.status.state == "wrapped":
                    raise FilmlogError(NO_ASK)
                return
            council.answer(ask.id, answer)
        run_to_the_end(self.council_on(log, True) if self.follow else council, self.parent, permit)


@dataclass(frozen=True)
class Combination:
    """An arm of each entry of `vary`, and what a council would make of their settings."""

    arms: dict[str, Arm]
    trial: Trial
    council: Council | None  # None if the settings are refused. Each run will then say why.

    @cached_property
    def labels(self) -> dict[str, Any]:
        return {name: arm.label for name, arm in self.arms.items()}

    @cached_property
    def description(self) -> Description:
        return description(self.council) if self.council else {}

    @cached_property
    def identities(self) -> list[Identity]:
        return list(self.council.identities) if self.council else []

    @cached_property
    def functions(self) -> list[str]:
        """The entries whose arms are the user's own code. Only their labels tell those apart."""

        def is_code(value: Any) -> bool:
            if isinstance(value, dict):
                return any(map(is_code, value.values()))
            return callable(value) or callable(getattr(value, "function", None))

        return [name for name, arm in self.arms.items() if is_code(arm.settings)]


@dataclass(frozen=True)
class PlannedRun:
    """A run that a sweep wants."""

    combination: Combination
    trial: Trial
    repeat: int
    record: dict[str, Any]  # What its log is to say of it, beside its ordinary settings.

    @property
    def name(self) -> str:
        return f"{file_words(self.combination.labels)}-r{self.repeat}-{self.key}"

    @cached_property
    def key(self) -> str:
        """The same for any sweep that wants this run."""
        own = [self.trial.settings.get(name) for name in ("answer", "brief", "edition")]
        how = [self.combination.description, self.combination.identities, self.trial.follow]
        return digest([self._start, own, how, self.repeat])

    @cached_property
    def _start(self) -> str | None:
        return start_of(self.trial.parent[: self.trial.kept])

    def new_log(self) -> Log:
        log = fork(self.trial.parent, self.trial.kept)
        text = f"A sweep's run: {label(self.combination.labels)}, repeat {self.repeat}."
        note = {"kind": "settings", "text": text, "sweep": self.record}
        log.append("note.recorded", actor=USER, payload=note)
        return log

    def has_labels_of(self, run: EarlierRun) -> bool:
        return bool(run.purpose["sweep"]["settings"] == self.combination.labels)

    def is_made_by(self, run: EarlierRun, warnings: set[str]) -> bool:
        """Whether the earlier run is this one, or the start of it, whatever it was called."""
        record = run.purpose["sweep"]
        is_from_here = run.start == self._start and run.is_from(self.trial.parent)
        if not is_from_here or record["repeat"] != self.repeat:
            return False
        if run.is_blank or not self.combination.council:  # There is nothing else to go by.
            fixed = self.record["fixed"]
            return self.has_labels_of(run) and record.get("fixed", fixed) == fixed
        labels = self.combination.labels
        return (
            self._has_settings_of(run)
            and all(record["settings"].get(it) == labels[it] for it in self.combination.functions)
            and self._draws_on_the_parent_like(run)
            and self._answers_like(run)
            and are_alike(self.combination.identities, run.answered_by, warnings)
        )

    def _has_settings_of(self, run: EarlierRun) -> bool:
        wanted = self.combination.description
        # A run that stopped for want of a price goes on when it is given one.
        price_as = run.price_as or (None if run.is_finished else wanted["price_as"])
        if run.description | {"price_as": price_as} != wanted or not run.opening:
            return False
        brief = self.trial.settings.get("brief")
        if brief and brief.strip() != run.opening.payload.brief:
            return False
        given = self.record["edition"]
        if given is None and run.purpose["sweep"].get("edition") is None:
            return True  # The default may have moved since.
        return edition_in(run.opening) == (given or LATEST.prompts.edition)

    def _draws_on_the_parent_like(self, run: EarlierRun) -> bool:
        """Whether it reuses and follows alike. The earliest runs show that only by their events."""
        trial, recorded = self.trial, run.purpose["sweep"].get("fixed")
        if not trial.parent:
            return True
        if recorded:
            reused = recorded["reuse"] and self.repeat == 1
            return (reused, recorded["follow"]) == (trial.reuse, trial.follow)
        would_act = trial.follow and any(map(is_act, trial.parent.since(trial.kept)))
        return run.has_acts == would_act and (trial.reuse or not run.has_reused)

    def _answers_like(self, run: EarlierRun) -> bool:
        """Whether its asks got the answers that they would get now."""
        first, record = self.trial.settings.get("answer"), run.purpose["sweep"]
        if not run.answers:
            if "fixed" in record:
                return bool(record["fixed"]["answer"] == self.record["fixed"]["answer"])
            return bool(record["settings"].get("answer") == self.combination.labels.get("answer"))
        for n, (ask, given) in enumerate(run.answers):
            is_swept = n == 0 and first is not None
            wanted = str(first) if is_swept else usual_answer(ask, self.trial.parent)
            is_followed = self.trial.follow and ask.payload.kind == "cap" and not is_swept
            if given != _as_recorded(wanted, ask) and not is_followed:
                return False
        return True


def _as_recorded(answer: str, ask: ev.AskOpened) -> str | None:
    try:
        return str(answer_draft(ask, answer).payload["answer"])
    except FilmlogError:
        return None


def edition_in(opening: ev.GateOpened) -> int:
    return int((opening.payload.prompts or {}).get("edition", 1))
