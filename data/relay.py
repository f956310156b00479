"""What the recordings from a large model behind a relay share."""

from typing import Any

import filmlog as fl
from filmlog.log import USER

CAVEAT = (
    "A large model behind a relay: replies are model-written and unedited, tokens and so dollars "
    "are estimates, and times mean nothing."
)
PRICE_AS = "anthropic:claude-sonnet-4-5"  # As for the rehearsal.


def behind_a_relay(url: str) -> dict[str, Any]:
    """A council's settings, with the makers, the critics and the director answered apart."""
    return {
        "model": "relay-maker",
        "models": {"critic": "relay-critic", "director": "relay-director"},
        "base_url": url,
        "price_as": PRICE_AS,
        "timeout": 3600,
        "concurrency": 6,
        "progress": False,
    }


def note_the_relay(log: fl.Log) -> None:
    """Every screen and chart of a log shows a caveat that is noted in it."""
    note = {"kind": "settings", "text": CAVEAT, "caveat": True}
    log.append("note.recorded", actor=USER, payload=note)
