"""What can be verified about a film with no model: its length, its references and its texts.

The council raises flags on these results, so changing a check would stop stored films from
replaying. To add a check, add a key to `Rules` that is off for films that don't record it.
"""

import math
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import BaseModel, Field, StringConstraints, ValidationError

from filmlog.log import Log, snapshot
from filmlog.log.payloads import Part
from filmlog.projections.frames import BOOL, TEXT, table
from filmlog.projections.index import settings_notes
from filmlog.projections.running_time import checked_seconds, running_time, seconds_of
from filmlog.projections.state import State, project

FieldName = Annotated[str, StringConstraints(pattern=r"^[\w-]+\.[\w-]+$")]  # As `cut.shot`.


class Rules(BaseModel, frozen=True, extra="forbid"):
    """A crew's `[checks]` table. A rule is skipped if the film lacks its artifact or field."""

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
    # Fields that must not be empty, junk, or the same in two parts.
    text: tuple[FieldName, ...] = (
        "treatment.logline",
        "treatment.approach",
        "script.action",
        "look.description",
        "shot_list.description",
        "sound_plan.description",
        "cut.out",
    )


class Result(NamedTuple):
    """One check of one artifact or part."""

    check: str
    artifact: str
    part: str | None
    fault: str | None  # How it failed, as a key of `_FAILED`. None if it passed.
    facts: dict[str, Any]  # The values for the sentence that describes it.


def results(state: State, rules: Rules, seconds: float | None) -> list[Result]:
    """The result of every check that applies to the film as it stands."""
    parts = {name: commit.payload.parts for name, commit in state.artifacts.items()}
    found = [
        *_running_time(parts, rules, seconds),
        *_coverage(parts, rules),
        *_references(parts, rules),
        *_texts(parts, rules),
    ]
    # One check may cover several fields of a part. Keep one result: the first fault, if any.
    by_part: dict[tuple[str, str, str | None], Result] = {}
    for result in found:
        key = result.check, result.artifact, result.part
        if key not in by_part or not by_part[key].fault:
            by_part[key] = result
    return list(by_part.values())


Parts = dict[str, tuple[Part, ...]]


def _values(parts: Parts, artifact: str, field: str) -> dict[str, Any]:
    """Each part's value of a field. Empty if no part has that field."""
    values = {part.id: part.get(field) for part in parts.get(artifact, ())}
    return values if any(value is not None for value in values.values()) else {}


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


def _texts(parts: Parts, rules: Rules) -> Iterator[Result]:
    for name in rules.text:
        artifact, field = name.split(".")
        first_with: dict[str, str] = {}
        for id, value in _values(parts, artifact, field).items():
            text = "" if value is None else "".join(str(value).casefold().split())
            letters = "".join(c for c in text if unicodedata.category(c)[0] in "LMN")
            other = first_with.setdefault(letters, id)
            fault: str | None
            if not text:
                fault = "empty"
            elif len(letters) * 2 <= len(text) or (text[0], text[-1]) == ("<", ">"):
                fault = "junk"  # Mostly punctuation, or a placeholder such as <action>.
            else:
                fault = "repeat" if other != id else None
            yield Result("text", artifact, id, fault, {"field": field, "other": other})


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


_PASSED = {
    "running_time": "Runs {total} s, for a film of {seconds} s.",
    "coverage": "Covered by {naming}.",
    "reference": "Names {value}.",
    "text": "Readable, and no repeat.",
}
_FAILED = {
    "running_time": "Runs {total} s, but the film should run {seconds} s.",
    "coverage": "No part covers it.",
    "reference": "Names {value}, which the {source} doesn't have.",
    "empty": "Its {field} is empty.",
    "junk": "Its {field} isn't readable text.",
    "repeat": "Its {field} repeats that of {other}.",
}


def detail(result: Result) -> str:
    wording = _FAILED[result.fault] if result.fault else _PASSED[result.check]
    return wording.format_map(result.facts)


def checks(log: Log, seconds: float | None = None) -> pl.DataFrame:
    """Check a film with no model: a row for each check of each artifact or part.

    The checks are `running_time` (the shot list and the cut are within 10% of it), `coverage`
    (every beat has a shot), `reference` (what a part names exists) and `text` (none is empty, junk
    or a repeat). A crew's `[checks]` table can change them.

    Args:
        log: The film, or a slice of it.
        seconds: The running time to check against. By default it is the one that the film was
            opened with, or the one in its brief. With neither, lengths aren't checked.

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
