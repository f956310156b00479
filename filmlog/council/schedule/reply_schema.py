"""The JSON schema of each reply. They are small and strict, so that small models can fit them."""

import math
from collections.abc import Iterable
from typing import Any

from filmlog.council.config.crew import MOST_PARTS, TOOLS, Artifact, Slot
from filmlog.council.schedule.jobs import Job, missing_parts
from filmlog.council.schedule.reply_outline import closed_object
from filmlog.council.schedule.state import CouncilState
from filmlog.players.player import Schema
from filmlog.projections.running_time import seconds_of


def reply_schema(state: CouncilState, job: Job) -> Schema:
    if job.kind == "record":
        return closed_object(lead=_text(320))
    ids: list[str] = []
    if job.kind in ("lock", "relock"):
        reply = {"locks": closed_object(**_slots(state, locks_to_set(state, job)))}
    elif job.kind == "rule":
        reply = {"reason": _text(240), "decision": _one_of(["uphold", "overrule"])}
    else:
        ids = _part_ids(state, job)
        reply = _on_an_artifact(state, job, state.crew.artifacts[str(job.target)], ids)
    request = closed_object(
        tool=_one_of(TOOLS),
        **({"part": _one_of([state.prompts.no_part, *ids])} if ids else {}),
        text=_text(180),
        detail=_text(140),
    )
    return closed_object(**reply, requests=_list(request, 0, 2))


def locks_to_set(state: CouncilState, job: Job) -> dict[str, Slot]:
    """At first the director sets only the locks that you haven't."""
    locks = state.crew.locks.items()
    return {name: it for name, it in locks if job.kind == "relock" or name not in state.film.locks}


def part_range(state: CouncilState, artifact: str) -> tuple[int, int]:
    """The least and the most parts that an artifact may have, in a film of this running time."""
    spec = state.crew.artifacts[artifact]
    least, most = spec.parts
    if not state.edition.schedule.checks:
        return least, most
    if state.seconds and spec.seconds_each:
        shortest, longest = spec.seconds_each
        least = max(least, math.ceil(state.seconds / longest))
        most = max(most, math.ceil(state.seconds / shortest))
    least = max(least, len(ids_to_cover(state, artifact)))
    for slot in spec.fields.values():  # A cut has room for every shot.
        if {artifact, slot.part_of} <= set(state.crew.checks.running_time):
            least = max(least, len(_ids_in(state, slot.part_of)))
    return min(least, MOST_PARTS), min(max(least, most), MOST_PARTS)


def ids_to_cover(state: CouncilState, artifact: str) -> list[str]:
    """The parts of other artifacts that this one must name. A shot list must name every beat."""
    fields = {f"{artifact}.{field}" for field in state.crew.artifacts[artifact].fields}
    sources = (source for name, source in state.crew.checks.coverage.items() if name in fields)
    return [id for source in sources for id in _ids_in(state, source)]


def _on_an_artifact(state: CouncilState, job: Job, spec: Artifact, ids: list[str]) -> Schema:
    target = str(job.target)
    fields = _slots(state, spec.fields)
    least, most = part_range(state, target)
    if job.kind == "propose":
        option = closed_object(title=_text(48), **fields)
        return {"options": _list(option, spec.options, spec.options)}
    if job.kind == "write":
        return {"parts": _list(closed_object(**fields), least, most), "summary": _text(140)}
    if job.kind == "revise":
        if state.edition.schedule.checks and fields.get("seconds", {}).get("type") == "number":
            # A part that was fitted to the running time may keep its seconds.
            fitted = filter(None, map(seconds_of, state.film.artifacts[target].payload.parts))
            fields["seconds"] = _one_of(sorted({*fields["seconds"]["enum"], *fitted}))
        return {
            "parts": _list(closed_object(id=_one_of(ids), **fields), 0, most),
            "drop": _list(_one_of(ids), 0, most - state.crew.artifacts[target].parts[0]),
            "summary": _text(140),
        }
    flag = closed_object(
        part=_one_of(ids or [state.prompts.no_part]),
        reason=_text(220),
        suggested=_text(180),
        severity=_one_of(["note", "revise", "block"]),
    )
    return {"flags": _list(flag, 0, 2)}


def _part_ids(state: CouncilState, job: Job) -> list[str]:
    """The ids that a reply may use. A maker may also use those of parts that it could add."""
    target = str(job.target)
    spec = state.crew.artifacts[target]
    present = _ids_in(state, target)
    if job.kind in ("review", "propose"):
        return present
    numbered = (f"{spec.part}-{i + 1}" for i in range(part_range(state, target)[1]))
    return list(dict.fromkeys([*present, *numbered, *missing_parts(state, target)]))


def _ids_in(state: CouncilState, artifact: str | None) -> list[str]:
    commit = state.film.artifacts.get(artifact or "")
    return list(dict.fromkeys(part.id for part in commit.payload.parts)) if commit else []


def _slots(state: CouncilState, slots: dict[str, Slot]) -> dict[str, Schema]:
    schemas = {}
    for name, slot in slots.items():
        choices = slot.one_of or _ids_in(state, slot.part_of)
        schemas[name] = _one_of(choices) if choices else _text(slot.chars)
    return schemas


def _list(item: Schema, least: int, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def _text(chars: int) -> Schema:
    return {"type": "string", "maxLength": chars}


def _one_of(values: Iterable[Any]) -> Schema:
    values = list(values)
    if any(isinstance(value, str) for value in values):
        return {"type": "string", "enum": [str(value) for value in values]}
    return {"type": "number", "enum": values}
