"""The path of every call: reuse it, or check the budget, make it and record its cost."""

import time
import warnings
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event as Signal
from typing import Any

from filmlog.council.cast import Cast
from filmlog.council.minutes import Minutes
from filmlog.council.reuse import Recordings
from filmlog.council.steps import Draft, Stop
from filmlog.errors import FilmlogWarning
from filmlog.log import Log, events as ev
from filmlog.players.player import Outcome
from filmlog.projections.index import new_spend
from filmlog.words import money

WAITS = (3, 9, 27, 60)  # Seconds before each retry, when a server in trouble names no wait.


def refusal(log: Log, wake: ev.DeptWoke, budget: float | None) -> Stop | None:
    """The record that this budget has kept the wake from its call, if there is one."""
    for event in reversed(log.since(log.position(wake.id))):
        if ev.is_note(event, "fork"):
            break  # A fork's spending starts from nothing.
        if isinstance(event, ev.ToolDenied) and event.payload.get("budget", -1) == budget:
            return Stop("over_budget", event.payload.reason, event.id)
    return None


class Caller:
    def __init__(self, log: Log, cast: Cast, recordings: Recordings, stopping: Signal) -> None:
        self._log, self._cast, self._recordings, self._stopping = log, cast, recordings, stopping
        self._warned: set[str] = set()

    def call(self, wake: ev.DeptWoke, m: Minutes) -> bool:
        """Append what comes of a wake. False if the budget, or your stop, kept it from starting."""
        if found := self._recordings.reply_to(wake):
            first = found.cost or found.payload.reused
            payload = found.payload.plain() | {"reused": first and first.plain()}
            self._record(wake, "activity.completed", wake.actor.model, payload)
            return True
        player = self._cast.player(wake, m.settings)
        is_free = player.instant and wake.actor.role == "renderer"
        if not is_free and self._refuses(wake, m.settings.budget_usd):
            return False
        if self._stopping.wait(self._delay(wake, m)):
            return False
        started = time.perf_counter()
        try:
            outcome = player.play(wake, self._log)
        except KeyboardInterrupt:
            cut = {"error": "You interrupted the call.", "retryable": True, "interrupted": True}
            self._record(wake, "activity.failed", player.name, cut)
            raise
        if outcome.retry_after is None:
            attempt = m.work.attempts if m.work else 0
            outcome = replace(outcome, retry_after=WAITS[min(attempt, len(WAITS) - 1)])
        self._record_outcome(wake, player.name, outcome, round(time.perf_counter() - started, 3))
        if m.settings.budget_usd is not None and outcome.cost and outcome.cost["usd"] is None:
            self._warn_of_no_price(wake, player.name)
        return True

    def _refuses(self, wake: ev.DeptWoke, budget: float | None) -> bool:
        if budget is None or (spent := new_spend(self._log).usd or 0) < budget:
            return False
        if not refusal(self._log, wake, budget):
            why = f"The budget of {money(budget)} is spent ({money(spent)}). Raise it to go on."
            denial = {"tool": "model", "reason": why, "budget": budget}
            Draft("tool.denied", wake.actor.plain(), wake.id, denial, wake.target).append_to(
                self._log
            )
        return True

    def _warn_of_no_price(self, wake: ev.DeptWoke, model: str) -> None:
        if wake.actor.role == "renderer":
            remedy = "Give fl.ImageModel a `usd_per_image`."
        else:
            remedy = "Give price_as='provider:name' to price it as a listed model."
        if model not in self._warned:
            self._warned.add(model)
            said = f"The budget can't be enforced, because {model} has no price. {remedy}"
            warnings.warn(said, FilmlogWarning, stacklevel=5)

    @staticmethod
    def _delay(wake: ev.DeptWoke, m: Minutes) -> float:
        """What is left of the wait that a server asked for."""
        failure = m.known.get(wake.caused_by or "")
        if not isinstance(failure, ev.ActivityFailed) or not failure.at:
            return 0
        waited = max(0, (datetime.now(UTC) - failure.at).total_seconds())
        return float(max(0, failure.payload.get("retry_after", 0) - waited))

    def _record_outcome(self, wake: ev.DeptWoke, model: str, it: Outcome, seconds: float) -> None:
        cost = it.cost and it.cost | {"seconds": seconds}
        payload = {"reply": it.reply, "dropped": it.dropped or None}
        if it.error is None:
            payload |= {"text": it.text, "mended": it.mended or None}
            self._record(wake, "activity.completed", model, payload, cost)
            return
        payload |= {"error": it.error, "retryable": it.retryable}
        timing = {"retry_after": it.retry_after or None, "seconds": None if cost else seconds}
        self._record(wake, "activity.failed", model, payload | timing, cost)

    def _record(
        self,
        wake: ev.DeptWoke,
        type: str,
        model: str | None,
        said: dict[str, Any],
        cost: Any = None,
    ) -> None:
        item = wake.payload.get("item")
        payload = {"kind": "render" if item else "model", "item": item, **said}
        self._log.append(
            type,
            actor=wake.actor.plain() | {"model": model},
            caused_by=wake.id,
            target=wake.target,
            payload={key: value for key, value in payload.items() if value is not None},
            cost=cost,
        )
