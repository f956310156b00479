"""A run's key says which run it is. It is recorded when the run is made, and looked up to resume.

A key is a few named fields. Two keys match if they agree in every field that both have.
"""

import json
from hashlib import sha256
from typing import Any

from filmlog.council.config.crew import Crew
from filmlog.council.config.settings import Settings
from filmlog.log import USER, Event, Log, events as ev

RunKey = dict[str, Any]

# Each call records its own address, and a run keeps its key whatever its budget.
_NOT_IN_A_KEY = {"budget_usd", "base_url", "price_as"}


def keys_match(recorded: RunKey, wanted: RunKey) -> bool:
    return all(recorded[field] == wanted[field] for field in recorded.keys() & wanted.keys())


def record_key(log: Log, key: RunKey, text: str, **more: Any) -> None:
    note = {"kind": "settings", "text": text, **more, "run_key": key}
    log.append("note.recorded", actor=USER, payload=note)


def council_fields(settings: Settings, crew: Crew, is_redraw: bool = False) -> RunKey:
    """A council's part of a key. Defaults are left out, so that a new setting changes no key."""
    left_out = _NOT_IN_A_KEY | {"attempts"} if is_redraw else _NOT_IN_A_KEY
    plain_crew = crew.model_dump(mode="json", exclude_defaults=True)
    fields = {
        "settings": digest(settings.model_dump(exclude=left_out, exclude_defaults=True), 16),
        "crew": digest(plain_crew, 16),
    }
    return fields if is_redraw else fields | {"price_as": settings.price_as}


def start_of(past: Log) -> str | None:
    """The id of the last event of the story that a fork of this past would go on from."""
    return next((event.id for event in reversed(past) if not ev.is_bookkeeping(event)), None)


def is_only_a_remark(event: Event) -> bool:
    """True for a note that changes no setting, and is no part of the run's story."""
    return ev.is_note(event, "fork", "crash", "settings") and "settings" not in event.payload


def digest(value: Any, length: int = 8) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]
