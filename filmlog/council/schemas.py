"""The shape of each reply. Small and closed, so that a small model can't write a wrong one."""

import math
from collections.abc import Iterable
from typing import Any

from filmlog.council.crew import MOST_PARTS, TOOLS, Artifact, Slot
from filmlog.council.jobs import Job, missing_parts
from filmlog.council.minutes import Minutes
from filmlog.council.shapes import Schema
from filmlog.projections.checks import seconds_of


def reply_schema(m: Minutes, job: Job) -> Schema:
    if job.kind == "record":
        return _object(lead=_text(320))
    ids: list[str] = []
    if job.kind in ("lock", "relock"):
        reply = {"locks": _object(**_slots(m, locks_to_set(m, job)))}
    elif job.kind == "rule":
        reply = {"reason": _text(240), "decision": _one_of(["uphold", "overrule"])}
    else:
        ids = _part_ids(m, job)
        reply = _on_an_artifact(m, job, m.crew.artifacts[str(job.target)], ids)
    request = _object(
        tool=_one_of(TOOLS),
        **({"part": _one_of([m.prompts.no_part, *ids])} if ids else {}),
        text=_text(180),
        detail=_text(140),
    )
    return _object(**reply, requests=_list(request, 0, 2))


def locks_to_set(m: Minutes, job: Job) -> dict[str, Slot]:
    """At first the director sets only the locks that you haven't."""
    locks = m.crew.locks.items()
    return {name: it for name, it in locks if job.kind == "relock" or name not in m.state.locks}


def part_range(m: Minutes, artifact: str) -> tuple[int, int]:
    """The least and the most parts that an artifact may have, in a film of this running time."""
    spec = m.crew.artifacts[artifact]
    least, most = spec.parts
    if not m.edition.schedule.checks:
        return least, most
    if m.seconds and spec.seconds_each:
        shortest, longest = spec.seconds_each
        least = max(least, math.ceil(m.seconds / longest))
        most = max(most, math.ceil(m.seconds / shortest))
    least = max(least, len(ids_to_cover(m, artifact)))
    return min(least, MOST_PARTS), min(max(least, most), MOST_PARTS)


def ids_to_cover(m: Minutes, artifact: str) -> list[str]:
    """The parts of other artifacts that this one must name, as the shot list must each beat."""
    fields = {f"{artifact}.{field}" for field in m.crew.artifacts[artifact].fields}
    sources = (source for name, source in m.crew.checks.coverage.items() if name in fields)
    return [id for source in sources for id in _ids_in(m, source)]


def _on_an_artifact(m: Minutes, job: Job, spec: Artifact, ids: list[str]) -> Schema:
    target = str(job.target)
    fields, (least, most) = _slots(m, spec.fields), part_range(m, target)
    if job.kind == "propose":
        return {"options": _list(_object(title=_text(48), **fields), spec.options, spec.options)}
    if job.kind == "write":
        return {"parts": _list(_object(**fields), least, most), "summary": _text(140)}
    if job.kind == "revise":
        if m.edition.schedule.checks and fields.get("seconds", {}).get("type") == "number":
            # A part that was fitted to the running time may keep its seconds.
            fitted = filter(None, map(seconds_of, m.state.artifacts[target].payload.parts))
            fields["seconds"] = _one_of(sorted({*fields["seconds"]["enum"], *fitted}))
        return {
            "parts": _list(_object(id=_one_of(ids), **fields), 0, most),
            "drop": _list(_one_of(ids), 0, most - least),
            "summary": _text(140),
        }
    flag = _object(
        part=_one_of(ids or [m.prompts.no_part]),
        reason=_text(220),
        suggested=_text(180),
        severity=_one_of(["note", "revise", "block"]),
    )
    return {"flags": _list(flag, 0, 2)}


def _part_ids(m: Minutes, job: Job) -> list[str]:
    target = str(job.target)
    spec, present = m.crew.artifacts[target], _ids_in(m, target)
    if job.kind in ("review", "propose"):
        return present
    numbered = (f"{spec.part}-{i + 1}" for i in range(part_range(m, target)[1]))
    return list(dict.fromkeys([*present, *numbered, *missing_parts(m, target)]))


def _ids_in(m: Minutes, artifact: str | None) -> list[str]:
    commit = m.state.artifacts.get(artifact or "")
    return list(dict.fromkeys(part.id for part in commit.payload.parts)) if commit else []


def _slots(m: Minutes, slots: dict[str, Slot]) -> dict[str, Schema]:
    return {
        name: _one_of(choices)
        if (choices := it.one_of or _ids_in(m, it.part_of))
        else _text(it.chars)
        for name, it in slots.items()
    }


def _object(**fields: Schema) -> Schema:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def _list(item: Schema, least: int, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def _text(chars: int) -> Schema:
    return {"type": "string", "maxLength": chars}


def _one_of(values: Iterable[Any]) -> Schema:
    values = list(values)
    if any(isinstance(value, str) for value in values):
        return {"type": "string", "enum": [str(value) for value in values]}
    return {"type": "number", "enum": values}
