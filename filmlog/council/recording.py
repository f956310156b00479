"""Writing a call's outcome to the log. Whatever was paid for must get there."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from filmlog.council.steps import Draft
from filmlog.log import Log, events as ev
from filmlog.log.file import StaleLog
from filmlog.log.log import InvalidEvent
from filmlog.players.player import Outcome
from filmlog.words import clip


def record(log: Log, wake: ev.DeptWoke, model: str | None, outcome: Outcome) -> None:
    """If the outcome breaks a rule of the format, it is recorded as a failure that says so."""
    if outcome.picture is not None:
        log.assets.add(outcome.picture)
    try:
        _append(log, wake, model, outcome)
    except InvalidEvent as error:
        said = (
            f"The call may have been billed, but its outcome can't be kept. {clip(str(error), 400)}"
        )
        failure = Outcome(error=said, cost=outcome.cost, seconds=outcome.seconds)
        try:
            _append(log, wake, model, failure)
        except InvalidEvent:  # The cost is at fault.
            _append(log, wake, model, replace(failure, cost=None))


def _append(log: Log, wake: ev.DeptWoke, model: str | None, it: Outcome) -> None:
    payload: dict[str, Any] = {
        "kind": "render" if wake.payload.item else "model",
        "item": wake.payload.item,
        "reply": it.reply,
        "dropped": it.dropped or None,
        "seconds": None if it.cost or it.error is None else it.seconds,
    }
    if it.error is None:
        type = "activity.completed"
        payload |= {"text": it.text, "mended": it.mended or None}
        payload |= {"reused": it.reused, "intervened": it.intervened or None}
    else:
        type = "activity.failed"
        payload |= {"error": it.error, "retryable": it.retryable}
        payload |= {"retry_after": it.retry_after or None, "interrupted": it.interrupted or None}
    said = {key: value for key, value in payload.items() if value is not None}
    draft = Draft(type, wake.actor.plain() | {"model": model}, wake.id, said, wake.target)
    cost = it.cost and it.cost | {"seconds": it.seconds}
    while True:
        with suppress(StaleLog):
            log.append(**draft.fields(), cost=cost)
            return
        log.refresh()
