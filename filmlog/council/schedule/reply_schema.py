"""The JSON schema of each reply: the edition's shape for the task, filled in from the film."""

import math
from collections.abc import Iterable
from itertools import count, islice
from typing import Any, TypeGuard

from filmlog.calls.players.player import Schema
from filmlog.council.config.crew import MOST_PARTS, Slot
from filmlog.council.schedule.jobs import Job, missing_parts
from filmlog.council.schedule.reply_outline import closed_object
from filmlog.council.schedule.state import CouncilState
from filmlog.errors import FilmlogError
from filmlog.projections.running_time import seconds_of

_SHORTEST_STEP = 0.5  # Seconds.
_MOST_STEPS = 240  # Providers limit how many choices a schema may have.
_ROOM_TO_REVISE = 175  # Characters, beyond the longest text that a field has now.


def reply_schema(state: CouncilState, job: Job) -> Schema:
    names = state.prompts.replies | _from_the_film(state, job)
    try:
        return _schema(names[job.kind], names)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise FilmlogError(
            f"This filmlog can't follow `prompts.replies.{job.kind}` in the film's first event. "
            "Upgrade filmlog, or restore the log if it was edited."
        ) from None


def _schema(shape: Any, names: dict[str, Any]) -> Schema:
    """A shape as a schema. `editions/1.toml` explains the notation."""

    def named(value: Any) -> Any:
        return names[value.removeprefix("$")] if isinstance(value, str) else value

    match shape := named(shape):
        case int(chars):
            return {"type": "string", "maxLength": chars}
        case list(choices):
            return _one_of(choices)
        case _Fields():
            return closed_object(**{key: _schema(inner, names) for key, inner in shape.items()})
        case {"each": item, "count": how_many}:
            least, most = named(how_many)
            items = _schema(item, names)
            return {"type": "array", "items": items, "minItems": least, "maxItems": most}
        case {"least": least, "most": most}:
            return {"type": "integer", "minimum": least, "maximum": most}
    fields = _Fields()
    for key, value in shape.items():
        if key == "*":
            fields.update(named(value))
        elif named(value) is not None:
            fields[key] = value
    return _schema(fields, names)


class _Fields(dict[str, Any]):
    """The shapes of an object's keys. A crew may call a field anything, even `each`."""


def _from_the_film(state: CouncilState, job: Job) -> dict[str, Any]:
    """What the `$names` in a shape stand for. A key whose name stands for None is left out."""
    if job.target not in state.crew.artifacts or job.kind == "rule":
        return {
            "fields": _fields(state, locks_to_set(state, job)),
            "id_or_none": None,
            "flag": list(range(1, len(job.flags) + 1)),
            "rulings": (1, len(job.flags)),
        }
    spec = state.crew.artifacts[job.target]
    least, most = part_range(state, job.target)
    if job.kind == "revise" and state.edition.schedule.makes_room:
        asked = sum(len(request.payload.flags) or 1 for request in state.requests_for(job.target))
        most = min(max(most, len(_ids_in(state, job.target)) + asked), MOST_PARTS)
    ids = _part_ids(state, job, most)
    return {
        "fields": _fields(state, spec.fields),
        "held_fields": held_fields(state, job.target),
        "id": ids or [state.prompts.no_part],
        "id_or_none": [state.prompts.no_part, *ids] if ids else None,
        "options": (spec.options, spec.options),
        "parts": (least, most),
        "changes": (0, most),
        "drops": (0, most - spec.parts[0]),
        "ids": (0, len(ids)),
    }


def locks_to_set(state: CouncilState, job: Job) -> dict[str, Slot]:
    """At first the director sets only the locks that you haven't."""
    locks = state.crew.locks.items()
    return {
        name: slot for name, slot in locks if job.kind == "relock" or name not in state.film.locks
    }


def part_range(state: CouncilState, artifact: str) -> tuple[int, int]:
    """The least and the most parts that an artifact may have, in a film of this running time."""
    spec = state.crew.artifacts[artifact]
    least, most = spec.parts
    if state.seconds and spec.seconds_each:
        shortest, longest = spec.seconds_each
        least = max(least, math.ceil(state.seconds / longest))
        most = max(most, math.ceil(state.seconds / shortest))
    least = max(least, len(ids_to_cover(state, artifact)))
    for slot in spec.fields.values():  # A cut has room for every shot.
        if {artifact, slot.part_of} <= set(state.rules.running_time):
            least = max(least, len(_ids_in(state, slot.part_of)))
    return min(least, MOST_PARTS), min(max(least, most), MOST_PARTS)


def ids_to_cover(state: CouncilState, artifact: str) -> list[str]:
    """The parts of other artifacts that this one must name. A shot list must name every beat."""
    fields = {f"{artifact}.{field}" for field in state.crew.artifacts[artifact].fields}
    sources = (source for name, source in state.rules.coverage.items() if name in fields)
    return [id for source in sources for id in _ids_in(state, source)]


def _part_ids(state: CouncilState, job: Job, most: int) -> list[str]:
    """The ids that a reply may use. A maker may also use those of parts that it could add."""
    target = str(job.target)
    spec = state.crew.artifacts[target]
    present = _ids_in(state, target)
    if job.kind in ("review", "propose"):
        return present
    every_id = (f"{spec.part}-{n}" for n in count(1))
    numbered = islice((id for id in every_id if (target, id) not in state.yours.dropped), most)
    return list(dict.fromkeys([*present, *numbered, *missing_parts(state, target)]))


def _ids_in(state: CouncilState, artifact: str | None) -> list[str]:
    commit = state.film.artifacts.get(artifact or "")
    return list(dict.fromkeys(part.id for part in commit.payload.parts)) if commit else []


def _fields(state: CouncilState, slots: dict[str, Slot]) -> _Fields:
    fields = _Fields(
        (name, list(slot.one_of) or _ids_in(state, slot.part_of) or slot.chars)
        for name, slot in slots.items()
    )
    if state.edition.schedule.any_length and _are_numbers(choices := fields.get("seconds")):
        step = max(min(choices), _SHORTEST_STEP)
        steps = min(int(max(choices) / step), _MOST_STEPS)
        multiples = (round(step * n, 2) for n in range(1, steps + 1))
        fields["seconds"] = sorted({*choices, *(n if n % 1 else int(n) for n in multiples)})
    return fields


def _are_numbers(choices: Any) -> TypeGuard[list[float]]:
    return isinstance(choices, list) and _one_of(choices)["type"] == "number"


def held_fields(state: CouncilState, artifact: str) -> _Fields:
    """The fields of a part that is written. If it was fitted, it may keep its seconds."""
    fields = _fields(state, state.crew.artifacts[str(state.crew.source_of(artifact))].fields)
    choices, commit = fields.get("seconds"), state.film.artifacts.get(artifact)
    if commit and _are_numbers(choices):
        fields["seconds"] = sorted({*choices, *filter(None, map(seconds_of, commit.payload.parts))})
    for name, chars in fields.items():
        if commit and isinstance(chars, int) and state.edition.schedule.makes_room:
            lengths = (len(str(part.get(name, ""))) for part in commit.payload.parts)
            fields[name] = max([chars, *lengths]) + _ROOM_TO_REVISE
    return fields


def _one_of(values: Iterable[Any]) -> Schema:
    values = list(values)
    if any(isinstance(value, str) for value in values):
        return {"type": "string", "enum": [str(value) for value in values]}
    return {"type": "number", "enum": values}
