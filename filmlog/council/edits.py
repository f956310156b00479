"""Applying the user's edit to an artifact's parts, and refusing one that would break the film."""

from collections.abc import Iterable, Mapping
from typing import Any

from filmlog.council.config.crew import Slot
from filmlog.council.schedule.state import CouncilState
from filmlog.errors import FilmlogError, is_number, pick


def edited(
    state: CouncilState,
    artifact: str,
    changes: Mapping[str, Mapping[str, Any] | None],
    order: Iterable[str] | None,
) -> list[dict[str, Any]]:
    spec = pick("artifact", artifact, state.crew.artifacts)
    commit = state.film.artifacts.get(artifact)
    parts = {part.id: part.plain() for part in commit.payload.parts} if commit else {}
    says_something = isinstance(changes, Mapping) and (changes or order is not None)
    if not says_something or not all(
        isinstance(fields, Mapping | None) for fields in changes.values()
    ):
        raise FilmlogError("Give each part's id and its fields, as {'shot-2': {'seconds': 3}}.")
    slots = state.crew.artifacts[str(state.crew.source_of(artifact))].fields
    for id, fields in changes.items():
        if fields is None:
            pick("part", id, parts)
            del parts[id]
            continue
        for name, value in fields.items():
            if name in slots or not spec.copies:  # A copy has more fields than its source.
                _check(state, f"The {name} of {id}", name, value, pick("field", name, slots))
        parts[id] = parts.get(id, {}) | dict(fields) | {"id": id}
    if order is None:
        return list(parts.values())
    ids = [str(id) for id in order] if isinstance(order, Iterable) else []
    if not parts or sorted(ids) != sorted(parts):
        known = ", ".join(parts) or "it has none yet"
        raise FilmlogError(f"`order` must list each part of the {artifact} once: {known}.")
    return [parts[id] for id in ids]


def _check(state: CouncilState, what: str, name: str, value: Any, slot: Slot) -> None:
    if value is None or not str(value).strip():
        raise FilmlogError(f"{what} can't be empty. Write it, or drop the part.")
    is_timed = name == "seconds" and slot.one_of and all(map(is_number, slot.one_of))
    if is_timed and not (is_number(value) and 0 < value < float("inf")):
        raise FilmlogError(f"{what} can't be {value!r}. Give a number above 0, or drop the part.")
    if source := state.film.artifacts.get(slot.part_of or ""):
        pick(name, str(value), {part.id: part for part in source.payload.parts})
