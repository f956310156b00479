"""Sending an agent's recorded request again, tools and all, to a model that the user names."""

import json
from dataclasses import replace
from typing import Any

from filmlog.agents.replies import Reply
from filmlog.agents.request import Request
from filmlog.calls.players.event_loop import wait_for
from filmlog.calls.players.failures import failure, may_have_been_billed
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.model import Model
from filmlog.calls.players.player import Outcome, Player
from filmlog.log import Log, events as ev

# The paths that each SDK's client can send, and what it needs before them.
_ROOTS = {"openai": {"chat/completions": "/", "responses": "/"}, "anthropic": {"messages": "/v1/"}}


class Resender(Player):
    """A model that sends a wake's `request` as it is. Any other wake it plays as usual."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.name, self.server = model.name, model.server
        self.concurrency, self.is_free = model.concurrency, model.is_free
        self.paths = _ROOTS.get(type(model.client).__module__.partition(".")[0], {})

    @property
    def identity(self) -> Identity:
        return self._model.identity

    def check(self, wake: ev.DeptWoke) -> None:
        self._model.check(wake)

    def usd_for(self, read: int, written: int) -> float | None:
        return self._model.usd_for(read, written)

    def why_unpriced(self) -> str | None:
        return self._model.why_unpriced()

    def play(self, wake: ev.DeptWoke, log: Log) -> Outcome:
        model = self._model
        if not wake.payload.request:
            return model.play(wake, log)
        request = Request.of(log, wake)
        client: Any = model.client
        sending = client.with_options(max_retries=0, timeout=model.timeout).post(
            self.paths[request.path] + request.path,
            body=request.body | {"model": model.model_name},
            cast_to=object,
        )
        try:
            body = wait_for(sending, model.timeout)
        except Exception as error:
            cost = model.pricing.unknown() if may_have_been_billed(error) else None
            return replace(failure(error, self.name, self.server, model.keys), cost=cost)
        content = json.dumps(body if isinstance(body, dict) else {"error": body}).encode()
        return Reply(request.path, content).without_keys(model.keys).outcome(model.pricing)
