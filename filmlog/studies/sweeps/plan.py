"""The runs that a sweep wants, whether of a film or of a program, and finding them in a folder."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from filmlog.log import Log
from filmlog.projections.spend import Spend
from filmlog.studies.running.earlier_runs import EarlierRun
from filmlog.studies.running.run_keys import RunKey, digest, keys_match, record_key
from filmlog.studies.running.runner import Work
from filmlog.studies.sweeps.grid import Combination, file_words, label


@dataclass
class PlannedRun(ABC):
    combination: Combination
    repeat: int
    order: int  # Its place in the sweep.

    @property
    @abstractmethod
    def key(self) -> RunKey:
        """It has no `settings` field if the settings are refused. The run will then say why."""

    @property
    @abstractmethod
    def work(self) -> Work: ...

    @property
    @abstractmethod
    def claim(self) -> str:
        """The same for any sweep that wants this run, so that two never make it at once."""

    @abstractmethod
    def first_events(self) -> Log:
        """What the run starts with, in memory."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """What its log is to say of the sweep, for the columns of `fl.runs`."""

    @abstractmethod
    def could_be(self, run: EarlierRun, warnings: set[str]) -> bool:
        """Whether the run has this key, and went as this one would in what no key can foresee."""

    @abstractmethod
    def known_only_by_label(self) -> list[str]:
        """The entries of `vary` whose arms no key can tell apart, such as the user's functions."""

    @abstractmethod
    def estimate(self, log: Log, like: Log | None) -> Spend | None:
        """What it would cost to finish the log, if it went as `like` did. None if unknown."""

    def is_done(self, run: EarlierRun | None) -> bool:
        """A run that is done isn't touched."""
        return bool(run and run.is_finished)

    def reuse_from(self, earlier: list[EarlierRun]) -> None:  # noqa: B027
        """Note any other runs in the folder whose replies this one may take."""

    def warnings(self, repeats: int, budget: float) -> set[str]:
        """What to know before any call: that the run may be wasted, or cost more."""
        return set()

    @property
    def name(self) -> str:
        return f"{file_words(self.combination.labels)}-r{self.repeat}-{digest(self.claim)}"

    def new_log(self) -> Log:
        self.record_in(log := self.first_events())
        return log

    def record_in(self, log: Log) -> None:
        labels, sets = self.combination.labels, self.combination.bundled
        sweep = {"settings": labels, "repeat": self.repeat, "order": self.order, "sets": sets}
        text = f"A sweep's run: {label(labels)}, repeat {self.repeat}."
        record_key(log, self.key, text, sweep=sweep | self.details())

    def has_key_of(self, run: EarlierRun, more_fields: RunKey) -> bool:
        """Where either one's settings are unknown, they must have the same labels."""
        labels, theirs = self.combination.labels, run.swept.settings
        if "settings" in self.key and "settings" in run.key:
            has_labels = all(
                theirs.get(name) == labels[name] for name in self.known_only_by_label()
            )
        else:
            has_labels = theirs == labels
        return has_labels and keys_match(run.key, self.key | more_fields)


def find_runs(
    plans: list[PlannedRun], earlier: list[EarlierRun]
) -> tuple[list[EarlierRun | None], set[str]]:
    """The earlier run for each plan, if it has one; and why others will be paid for.

    No run stands for two plans. Where two arms are alike, each keeps the run with its own labels.
    """
    found: list[EarlierRun | None] = [None] * len(plans)
    warnings = [set[str]() for _ in plans]
    free = sorted(earlier, key=lambda run: run.is_blank)
    for needs_labels in (True, False):
        for i, plan in enumerate(plans):
            labels = plan.combination.labels
            runs = (run for run in free if not needs_labels or run.swept.settings == labels)
            matches = (run for run in runs if plan.could_be(run, warnings[i]))
            if not found[i] and (match := next(matches, None)):
                found[i] = match
                free.remove(match)
    return found, {
        text for own, run in zip(warnings, found, strict=True) if not run for text in own
    }
