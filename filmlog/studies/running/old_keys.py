"""The key of a run that recorded none, as version 0.1.0 didn't, worked out from its events."""

from typing import Any

from filmlog.council.config.crew import Crew
from filmlog.council.schedule.batch import tracker_of
from filmlog.log import YOU, Event, Log, events as ev
from filmlog.projections.index import inherited_count
from filmlog.projections.spend import reused
from filmlog.studies.running.run_keys import (
    RunKey,
    council_fields,
    digest,
    is_only_a_remark,
    start_of,
)


def key_from_events(log: Log, is_finished: bool) -> RunKey | None:
    """None if the log is no run of a study."""
    kept = inherited_count(log)
    if len(log) < kept + 2 or not ev.is_note(log[kept], "fork"):
        return None
    note, own = log[kept + 1].payload.plain(), log.since(kept + 2)
    if "sweep" in note:
        return _sweep_key(log, note["sweep"], own)
    if "control" in note:
        return {"of": "control"}
    is_redraw = "call" in note and not {"reply", "bundle"} & note.keys()
    if not is_redraw or (is_finished and not any(event.payload.get("intervened") for event in own)):
        return None
    return {"of": "redraw", "call": note["call"], "ignore": [], **_council(log, own, True)}


def _sweep_key(log: Log, record: dict[str, Any], own: list[Event]) -> RunKey:
    kept = inherited_count(log)
    key = {"of": "film", "start": start_of(log[:kept]), "repeat": record["repeat"]}
    key |= _council(log, own, False)
    if "settings" not in key:
        return key
    state, has_parent = tracker_of(log).state, bool(log[kept].payload.get("parent_head"))
    key |= {"price_as": state.settings.price_as, "brief": None if kept else state.brief}
    if fixed := record.get("fixed"):
        is_offered_replies = has_parent and fixed["reuse"] and record["repeat"] == 1
        return key | {"reuse": is_offered_replies, "follow": has_parent and fixed["follow"]}
    # The first two releases recorded neither, so only what the run did can tell.
    key["repeats_acts"] = any(map(_is_users_act, own))
    return key | ({"reuse": True} if any(map(reused, own)) else {})


def _council(log: Log, own: list[Event], is_redraw: bool) -> RunKey:
    """The settings that it began with. They are unknown if it hasn't begun, or is an agent's."""
    first = next((event for event in own if not is_only_a_remark(event)), None)
    if not first:
        return {}
    sets_up = isinstance(first, ev.GateOpened) or ev.is_note(first, "settings")
    state = tracker_of(log[: log.position(first.id) + sets_up]).state
    if not state.has_crew:
        return {}
    fields = council_fields(state.settings, state.crew, is_redraw)
    if not any(artifact.seconds_each for artifact in state.crew.artifacts.values()):
        del fields["crew"]
        fields["early_crew"] = _early_crew(state.crew)
    return fields


def old_fields(crew: Crew, acts_to_repeat: list[Event]) -> RunKey:
    """The fields that only such a key has, as a run that is wanted now would have had them."""
    repeats_acts = any(map(_is_users_act, acts_to_repeat))
    return {"early_crew": _early_crew(crew), "repeats_acts": repeats_acts}


def _early_crew(crew: Crew) -> str:
    """The default crew gained `seconds_each` in the third release, as did any made from it."""
    left_out = {"artifacts": {"__all__": {"seconds_each"}}}
    return digest(crew.model_dump(mode="json", exclude=left_out, exclude_defaults=True), 16)


def _is_users_act(event: Event) -> bool:
    """True for a user's act, other than those that a sweep does itself."""
    is_usual = isinstance(event, ev.AskAnswered | ev.GateOpened) or ev.is_note(event, "retry")
    return event.actor.department == YOU and not is_usual and not ev.is_bookkeeping(event)
