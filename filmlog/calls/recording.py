"""One attempt at a call: making it, and writing its outcome to the log."""

import time
from dataclasses import replace
from typing import Any, cast

from filmlog.calls.players.identity import Identity
from filmlog.calls.players.keys import without_keys
from filmlog.calls.players.player import Outcome, Player
from filmlog.log import Log, events as ev
from filmlog.log.log import InvalidEvent
from filmlog.words import clip

WAITS = (3, 9, 27, 60)  # Seconds before each retry, when a server in trouble names no wait.


def attempt(player: Player, wake: ev.DeptWoke, log: Log, failures: int) -> Outcome:
    """Make the call and time it. `failures` is how often it has failed so far."""
    started = time.perf_counter()
    try:
        outcome = player.play(wake, log)
    except Exception as error:
        said = clip(without_keys(f"{type(error).__name__}: {error}"), 500)
        outcome = Outcome(error=f"The call went wrong, and may have been billed. {said}")
    if outcome.retry_after is None:
        outcome = replace(outcome, retry_after=WAITS[min(failures, len(WAITS) - 1)])
    return replace(outcome, seconds=round(time.perf_counter() - started, 3))


def record(log: Log, wake: ev.DeptWoke, who: Identity, outcome: Outcome) -> ev.CallEnded:
    """Append the outcome. If the log refuses it, append a failure instead, so its cost is kept."""
    if outcome.picture is not None:
        log.assets.add(outcome.picture)
    try:
        return _append(log, wake, who, outcome)
    except InvalidEvent as error:
        reason = clip(str(error), 400)
        said = f"The call may have been billed, but its outcome can't be kept. {reason}"
        failure = Outcome(error=said, cost=outcome.cost, seconds=outcome.seconds)
        try:
            return _append(log, wake, who, failure)
        except InvalidEvent:  # The cost is at fault.
            return _append(log, wake, who, replace(failure, cost=None))


def _append(log: Log, wake: ev.DeptWoke, who: Identity, outcome: Outcome) -> ev.CallEnded:
    payload: dict[str, Any] = {
        "kind": "render" if wake.payload.item else "model",
        "item": wake.payload.item,
        "reply": outcome.reply,
        "dropped": outcome.dropped or None,
        "address": who.address,
        "settings": who.settings,
        **outcome.marks,
        # The cost holds the seconds. A failure with no cost keeps them here instead.
        "seconds": None if outcome.cost or outcome.error is None else outcome.seconds,
    }
    if outcome.error is None:
        type = "activity.completed"
        payload |= {"text": outcome.text, "mended": outcome.mended or None}
        payload |= {"reused": outcome.reused, "intervened": outcome.intervened or None}
    else:
        type = "activity.failed"
        payload |= {"error": outcome.error, "retryable": outcome.retryable}
        payload |= {
            "retry_after": outcome.retry_after or None,
            "interrupted": outcome.interrupted or None,
        }
    event = log.refresh_and_append(
        type,
        actor=wake.actor.plain() | {"model": who.name},
        caused_by=wake.id,
        target=wake.target,
        payload={key: value for key, value in payload.items() if value is not None},
        cost=outcome.cost and outcome.cost | {"seconds": outcome.seconds},
    )
    return cast(ev.CallEnded, event)
