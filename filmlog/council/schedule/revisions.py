"""Applying an owner's revision to an artifact, without undoing anything that the user did.

The user's latest act on a part stands, until they ask for a change to that part or a ruling on a
later flag does.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from filmlog.council.config.crew import Artifact
from filmlog.council.schedule.records import OpenJob
from filmlog.council.schedule.rulings import read_at
from filmlog.council.schedule.state import CouncilState
from filmlog.log import Event, events as ev

Fields = dict[str, Any]
Requests = Sequence[ev.RevisionRequested]


def as_part(spec: Artifact, id: str, said: Fields) -> Fields:
    return {"id": id, **{name: said.get(name, "") for name in spec.fields}}


def with_your_words(state: CouncilState, artifact: str, part: Fields) -> Fields:
    commit = state.film.artifacts.get(artifact)
    return part | state.yours.wrote(commit, part["id"]) if commit else part


def revised(state: CouncilState, work: OpenJob, said: Fields) -> tuple[list[Fields], list[str]]:
    """The artifact's parts after a revision, and what the revision wasn't allowed to change."""
    name = str(work.wake.target)
    spec = state.crew.artifacts[name]
    before, read = _parts(state.film.artifacts[name]), _parts(work.target_at_wake)
    edited_since = {id for id in before | read if before.get(id) != read.get(id)}
    held = held_parts(state, name, work.requests)

    wanted = {part["id"]: as_part(spec, part["id"], part) for part in said["parts"]}
    changed = {
        id: with_your_words(state, name, part) if id in held else part
        for id, part in wanted.items()
        if id not in edited_since
    }
    parts = before | changed
    for id in said["drop"]:
        may_go = id not in changed or state.edition.schedule.drop_wins
        if may_go and id not in edited_since and id not in held and len(parts) > spec.parts[0]:
            parts.pop(id, None)
    held_back = [
        id
        for id in dict.fromkeys([*wanted, *said["drop"]])
        if (id in held or (name, id) in state.yours.dropped)
        and parts.get(id) != (None if id in said["drop"] else wanted[id])
    ]

    moved = _in_order(parts, said.get("order", []))
    ordering = state.yours.orderings.get(name)
    is_order_held = ordering and not any(_asked_after(state, ordering, work.requests))
    if is_order_held and _have_changed_places(moved, _parts(ordering)):
        held_back.append("the order")
    elif not _have_changed_places(before, read):
        parts = moved
    return list(parts.values()), held_back


def held_parts(state: CouncilState, artifact: str, requests: Requests) -> list[str]:
    """The parts with words of the user's that a revision for these requests must leave alone."""
    commit = state.film.artifacts[artifact]
    held = []
    for part in commit.payload.parts:
        if state.yours.wrote(commit, part.id):
            asked = _asked_after(state, state.yours.edits[artifact, part.id].commit, requests)
            if not any(_is_about(state, remark, part.id) for remark in asked):
                held.append(part.id)
    return held


def _asked_after(state: CouncilState, act: Event, requests: Requests) -> Iterator[Event]:
    """The flags, guesses, offers and asks behind these requests that are later than an act."""
    for request in requests:
        cause = state.by_id[str(request.caused_by)]
        if not request.payload.flags and state.position[cause.id] > state.position[act.id]:
            yield state.by_id[ev.referred_to(cause)[0]]
        for id in request.payload.flags:
            if not state.is_from_a_check(id) and read_at(state, id) > state.position[act.id]:
                yield state.by_id[id]


def _is_about(state: CouncilState, remark: Event, part: str) -> bool:
    """Whether a remark is on this part or on the whole artifact, or its fix names the part."""
    ruling = state.responses.get(remark.id)
    fix = (ruling and ruling.payload.get("instruction")) or remark.payload.get("suggested") or ""
    is_named = re.search(rf"(?<![\w-]){re.escape(part)}(?![\w-])", fix, re.IGNORECASE)
    return remark.payload.get("part") in (None, part) or bool(is_named)


def _parts(commit: ev.ArtifactCommitted | None) -> dict[str, Fields]:
    return {part.id: part.plain() for part in commit.payload.parts} if commit else {}


def _have_changed_places(parts: dict[str, Fields], others: dict[str, Fields]) -> bool:
    return [id for id in parts if id in others] != [id for id in others if id in parts]


def _in_order(parts: dict[str, Fields], order: list[str]) -> dict[str, Fields]:
    """The parts that `order` names change places with each other. The rest stay where they are."""
    named = [id for id in dict.fromkeys(order) if id in parts]
    moving = iter(named)
    ids = [next(moving) if id in named else id for id in parts]
    return {id: parts[id] for id in ids}
