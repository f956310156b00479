"""The runs of an attribution: forks in which one call is drawn again, and controls."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from filmlog.log import USER, Log, events as ev
from filmlog.log.fork import fork
from filmlog.projections.index import inherited_count
from filmlog.projections.spend import NOTHING, Spend
from filmlog.studies.attribution.effects import Draws
from filmlog.studies.running.earlier_runs import EarlierRun, are_alike, earlier_runs, unused_path
from filmlog.studies.running.grid import digest
from filmlog.studies.running.runnable import Description, Subject, description, run_to_the_end
from filmlog.studies.running.runner import Permit
from filmlog.studies.tables.endings import FINISHED

_CHANGE_NO_REPLY = ("price_as", "attempts")


class Redraw(NamedTuple):
    path: str
    score: float | None  # None if the run didn't finish, or got no score.


@dataclass
class Call(Draws):
    """A call of the run, and what came of drawing it again. The controls are one with no wake."""

    event: str = ""
    wake: ev.DeptWoke | None = None
    earlier: list[EarlierRun] = field(default_factory=list)  # Its redraws that the folder held.
    redraws: list[Redraw] = field(default_factory=list)
    spend: Spend = NOTHING


@dataclass(frozen=True)
class GoOn:
    """The work of taking a fork of the subject's log to its end."""

    subject: Subject

    def __call__(self, log: Log, permit: Permit) -> None:
        run = self.subject.resumed(log)
        has_grown = log[inherited_count(log)].payload["parent_head"] != self.subject.log[-1].id
        if run.status.state not in FINISHED or has_grown:  # There may be new acts to follow.
            run_to_the_end(run, self.subject.log, permit)


def study_key(subject: Subject) -> str:
    """The same for any attribution that wants these runs."""
    return digest([subject.log[0].id, _what_matters(description(subject)), [*subject.identities]])


def redraws_in(folder: Path, log: Log) -> list[EarlierRun]:
    """The redraws and controls that attributions of this log have left in a folder."""

    def is_redraw(note: dict[str, Any]) -> bool:
        return "control" in note or ("call" in note and not {"reply", "bundle"} & note.keys())

    runs = (run for run in earlier_runs(folder) if run.parent_head and run.is_from(log))
    return [run for run in runs if is_redraw(run.purpose)]


def take_up(earlier: list[EarlierRun], subject: Subject, calls: list[Call]) -> set[str]:
    """Give each call the earlier redraws that are its own. Returns why some others won't do."""
    log, warnings = subject.log, set[str]()
    by_wake = defaultdict(list)
    for run in earlier:
        by_wake[run.purpose.get("call")].append(run)
    for call in calls:
        runs, reasons = by_wake[call.wake and call.wake.id], set[str]()
        if runs and call.wake:
            wanted = _what_matters(description(subject.resumed(fork(log, call.wake.id))))
            runs = [it for it in runs if it.is_blank or _what_matters(it.description) == wanted]
        call.earlier = [it for it in runs if are_alike(subject.identities, it.answered_by, reasons)]
        if not call.earlier:
            warnings |= reasons
    return warnings


def _what_matters(settings: Description) -> Description:
    return {name: value for name, value in settings.items() if name not in _CHANGE_NO_REPLY}


def paths_for(subject: Subject, calls: list[Call], folder: Path) -> Iterator[Path]:
    """The file of each of these calls' next draw. Each is made only when it is asked for."""
    log, key = subject.log, study_key(subject)
    for call in calls:
        call.count += 1
        if call.count <= len(call.earlier):
            yield call.earlier[call.count - 1].path
        elif call.wake:
            name = f"event-{log.position(call.wake.id) + 1}-r{call.count}-{key}"
            subject.intervene(call.event, path=(path := unused_path(folder, name)))
            yield path
        else:
            control = fork(log, len(log) - 1)
            note = {
                "kind": "settings",
                "text": "A control: no call is drawn again.",
                "control": True,
            }
            control.append("note.recorded", actor=USER, payload=note)
            yield control.save(unused_path(folder, f"control-r{call.count}-{key}"))
