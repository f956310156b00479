"""What can be verified about a film with no model: its length, its references and its texts.

A film's edition lists the faults that its council acts on. So a fault's meaning must never change,
or stored films would stop replaying. To test something new, give it a new name.
"""

import math
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from filmlog.log import Log, snapshot
from filmlog.log.payloads import Part
from filmlog.projections.frames import BOOL, TEXT, table
from filmlog.projections.index import settings_notes
from filmlog.projections.running_time import checked_seconds, running_time, seconds_of
from filmlog.projections.state import State, project
from filmlog.projections.text_faults import faults_in, letters_of

FieldName = Annotated[str, StringConstraints(pattern=r"^[\w-]+\.[\w-]+$")]  # As `cut.shot`.
Parts = dict[str, tuple[Part, ...]]  # By artifact.

_HANDLE = 0.5  # Seconds. Any clip may outlast its shot by this much.
_STOCK_PHRASE = 3  # Words. A cue this short, such as "Silence.", may come any number of times.

_PASSED = {
    "present": "Written.",
    "running_time": "Runs {total} s, for a film of {seconds} s.",
    "coverage": "Covered by {naming}.",
    "reference": "Names {value}.",
    "length": "Holds {value} for {held} s of its {has}.",
    "order": "Follows the {source}.",
    "text": "Readable, and no repeat.",
}
_FAILED = {
    "absent": "The film went on without it.",
    "running_time": "Runs {total} s, but the film should run {seconds} s.",
    "coverage": "No part covers it.",
    "unseen": "No part shows it.",
    "reference": "Names {value}, which the {source} doesn't have.",
    "overrun": "Holds {value} for {held} s, but that runs {has} s.",
    "order": "Goes back from {later} to {earlier}, at {at}.",
    "empty": "Its {field} is empty.",
    "junk": "Its {field} isn't readable text.",
    "placeholder": "Its {field} is a placeholder.",
    "instruction": "Its {field} is an instruction to the crew.",
    "repeat": "Its {field} repeats that of {other}.",
}
# One more fault, "echo", is a repeat that does no harm. Only the second edition acts on it.


class Rules(BaseModel, frozen=True, extra="forbid"):
    """A crew's `[checks]` table. The checks that have no key here follow from these."""

    # The artifacts whose `seconds` must add up to the running time, give or take this share of it.
    running_time: tuple[str, ...] = ("shot_list", "cut")
    tolerance: Annotated[float, Field(ge=0, le=1)] = 0.1
    # For each field: every part of the other artifact must be named in it by some part.
    coverage: dict[FieldName, str] = {"shot_list.beat": "script"}
    # Fields that must name a part of another artifact.
    reference: dict[FieldName, str] = {
        "shot_list.beat": "script",
        "sound_plan.beat": "script",
        "cut.shot": "shot_list",
    }
    # Fields that must hold the work itself, and not the same in two parts.
    text: tuple[FieldName, ...] = (
        "treatment.logline",
        "treatment.approach",
        "script.action",
        "look.description",
        "shot_list.description",
        "sound_plan.description",
        "cut.out",
    )

    def names(self) -> list[str]:
        """Every `artifact` and `artifact.field` that the rules name."""
        timed = (f"{artifact}.seconds" for artifact in self.running_time)
        links = [*self.coverage.items(), *self.reference.items()]
        return [*timed, *(name for link in links for name in link), *self.text]

    def cuts(self) -> Iterator[tuple[str, str, str]]:
        """Each timed artifact that is cut from another: its name, the field, and that source."""
        for name, source in self.reference.items():
            artifact, field = name.split(".")
            if artifact in self.running_time and source in self.running_time:
                yield artifact, field, source


NO_RULES = Rules(running_time=(), coverage={}, reference={}, text=())


class Result(NamedTuple):
    """One check of one artifact or part."""

    check: str
    artifact: str
    part: str | None
    fault: str | None  # How it failed. None if it passed.
    facts: dict[str, Any]  # The values for the sentence that describes it.


def parts_of(state: State) -> Parts:
    return {name: commit.payload.parts for name, commit in state.artifacts.items()}


def results(state: State, rules: Rules, seconds: float | None) -> list[Result]:
    """The result of every check that applies to the film as it stands."""
    parts = parts_of(state)
    return [*_presence(state, rules, seconds), *results_of(parts, rules, seconds, _FAILED)]


def results_of(
    parts: Parts, rules: Rules, seconds: float | None, faults: Container[str]
) -> list[Result]:
    """The checks of what is written. A fault that isn't among `faults` counts as a pass."""
    found = [
        *_running_time(parts, rules, seconds),
        *_coverage(parts, rules),
        *_references(parts, rules),
        *_clip_lengths(parts, rules),
        *_stories(parts, rules),
        *_texts(parts, rules),
    ]
    # One check may find several faults in a part. Keep one result: the first fault, if any.
    by_part: dict[tuple[str, str, str | None], Result] = {}
    for result in found:
        key = result.check, result.artifact, result.part
        if key not in by_part or not by_part[key].fault:
            counts = result.fault is not None and result.fault in faults
            by_part[key] = result if counts else result._replace(fault=None)
    return list(by_part.values())


def _values(parts: Parts, artifact: str, field: str) -> dict[str, Any]:
    """Each part's value of a field. Empty if no part has that field."""
    values = {part.id: part.get(field) for part in parts.get(artifact, ())}
    return values if any(value is not None for value in values.values()) else {}


def _presence(state: State, rules: Rules, seconds: float | None) -> Iterator[Result]:
    """An artifact that the film went on without also fails all that it would have covered."""
    parts = parts_of(state)
    checked = {name.partition(".")[0] for name in rules.names()}
    stories = {name.split(".")[0]: source for name, source in rules.coverage.items()}
    stories |= {cut: stories[source] for cut, _, source in rules.cuts() if source in stories}
    is_overdue = {
        need: bool(gate.closed) or need in gate.waived
        for gate in state.gates.values()
        for need in gate.opened.payload.needs
        if need in checked
    }
    for artifact, was_due in is_overdue.items():
        if parts.get(artifact):
            yield Result("present", artifact, None, None, {})
        elif was_due or artifact in parts:
            yield Result("present", artifact, None, "absent", {})
            if seconds and artifact in rules.running_time:
                yield Result("running_time", artifact, None, "absent", {})
            for part in parts.get(stories.get(artifact, ""), ()):
                yield Result("coverage", artifact, part.id, "coverage", {})


def _running_time(parts: Parts, rules: Rules, seconds: float | None) -> Iterator[Result]:
    for artifact in rules.running_time:
        if seconds and _values(parts, artifact, "seconds"):
            total = round(math.fsum(map(seconds_of, parts[artifact])), 6)
            fits = round(abs(total - seconds), 6) <= round(seconds * rules.tolerance, 6)
            facts = {"total": f"{total:g}", "seconds": f"{seconds:g}"}
            yield Result("running_time", artifact, None, None if fits else "running_time", facts)


def _coverage(parts: Parts, rules: Rules) -> Iterator[Result]:
    for name, source in rules.coverage.items():
        artifact, field = name.split(".")
        if values := _values(parts, artifact, field):
            for part in parts.get(source, ()):
                naming = [id for id, value in values.items() if value == part.id]
                fault = None if naming else "coverage"
                facts = {"naming": ", ".join(naming), "field": field}
                yield Result("coverage", artifact, part.id, fault, facts)


def _references(parts: Parts, rules: Rules) -> Iterator[Result]:
    for name, source in rules.reference.items():
        artifact, field = name.split(".")
        if source in parts:  # If the source was waived, the field holds free text.
            known = {part.id for part in parts[source]}
            for id, value in _values(parts, artifact, field).items():
                fault = None if str(value) in known else "reference"
                yield Result("reference", artifact, id, fault, {"value": value, "source": source})


def _clip_lengths(parts: Parts, rules: Rules) -> Iterator[Result]:
    for cut, field, source in rules.cuts():
        shots = {part.id: seconds_of(part) for part in parts.get(source, ())}
        for clip in parts.get(cut, ()):
            shot, held = str(clip.get(field)), seconds_of(clip)
            if has := shots.get(shot):
                is_over = round(held - has, 6) > round(max(_HANDLE, has * rules.tolerance), 6)
                facts = {"value": shot, "held": f"{held:g}", "has": f"{has:g}"}
                yield Result("length", cut, clip.id, "overrun" if is_over else None, facts)


def _stories(parts: Parts, rules: Rules) -> Iterator[Result]:
    """A cut must show each beat that its shots must cover, and in the script's order."""
    for cut, field, source in rules.cuts():
        shot_of = _values(parts, cut, field)
        for name, script in rules.coverage.items():
            artifact, beat_field = name.split(".")
            beat_of = _values(parts, artifact, beat_field) if artifact == source else {}
            if shot_of and beat_of and script in parts:
                shown = {clip: str(beat_of.get(str(shot))) for clip, shot in shot_of.items()}
                beats = [part.id for part in parts[script]]
                for beat in beats:
                    naming = ", ".join(clip for clip, its_beat in shown.items() if its_beat == beat)
                    shots = ", ".join(
                        shot for shot, its_beat in beat_of.items() if its_beat == beat
                    )
                    facts = {"naming": naming, "field": field, "shots": shots}
                    yield Result("coverage", cut, beat, None if naming else "unseen", facts)
                yield _order(cut, shown, beats, script)


def _order(cut: str, shown: dict[str, str], beats: list[str], script: str) -> Result:
    place = {beat: n for n, beat in enumerate(beats)}
    clips = [(clip, beat) for clip, beat in shown.items() if beat in place]
    for (_, before), (clip, beat) in pairwise(clips):
        if place[beat] < place[before]:
            facts = {"later": before, "earlier": beat, "at": clip, "source": script}
            return Result("order", cut, None, "order", facts)
    return Result("order", cut, None, None, {"source": script})


def _texts(parts: Parts, rules: Rules) -> Iterator[Result]:
    # Cues and clips only go with another artifact's parts. A sound or a cutting point may recur.
    may_recur = {name.split(".")[0] for name in rules.reference.keys() - rules.coverage.keys()}
    for name in rules.text:
        artifact, field = name.split(".")
        if not _values(parts, artifact, field):
            continue
        first_with: dict[str, str] = {}
        first_like: dict[str, str] = {}
        for part in parts[artifact]:
            text = "" if part.get(field) is None else str(part[field])
            other = first_with.setdefault(letters_of(text), part.id)
            whole = [value for key, value in part.plain().items() if key not in ("id", "seconds")]
            is_copy = first_like.setdefault(letters_of(str(whole)), part.id) != part.id
            faults: list[str | None] = [*faults_in(text)]
            if other != part.id:
                is_padding = is_copy and len(text.split()) > _STOCK_PHRASE
                faults.append("echo" if artifact in may_recur and not is_padding else "repeat")
            for fault in faults or [None]:
                yield Result("text", artifact, part.id, fault, {"field": field, "other": other})


def rules_of(log: Log) -> Rules:
    """The rules of the crew that the log last recorded, or the default ones."""
    opening = project(log).brief
    crews = [note.crew for _, note in reversed(settings_notes(log))]
    for crew in [*crews, opening.payload.crew if opening else None]:
        if crew:
            try:
                return Rules.model_validate(crew.get("checks", {}))
            except ValidationError:
                break
    return Rules()


def detail(result: Result) -> str:
    wording = _FAILED[result.fault] if result.fault else _PASSED[result.check]
    return wording.format_map(result.facts)


def checks(log: Log, seconds: float | None = None) -> pl.DataFrame:
    """Check a film with no model: a row for each check of each artifact or part.

    The checks are `present` (nothing was skipped), `running_time` (the shot list and the cut are
    within 10% of it), `coverage` (every beat has a shot and a clip), `reference` (what a part names
    exists), `length` (no clip outlasts its shot), `order` (the cut follows the script) and `text`
    (none is empty, junk, a placeholder, an instruction or a repeat). A crew's `[checks]` table can
    change them.

    Args:
        log: The film, or a slice of it.
        seconds: The running time to check against. By default it is the film's own. If it has
            none, its length isn't checked.

    >>> fl.checks(fl.example("smollm2")).filter(check="text", passed=False)["part"].to_list()
    ['beat-2', 'beat-3']
    """
    log = snapshot(log)
    state = project(log)
    seconds = running_time(state) if seconds is None else checked_seconds(seconds)
    return table(
        results(state, rules_of(log), seconds),
        check=(TEXT, lambda result: result.check),
        artifact=(TEXT, lambda result: result.artifact),
        part=(TEXT, lambda result: result.part),
        passed=(BOOL, lambda result: not result.fault),
        detail=(TEXT, detail),
    )
