"""A reply as the server sent it, as a log holds it, and as the user may write one in its place."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from filmlog.agents.protocols import PROTOCOLS
from filmlog.agents.protocols.base import EDITED, Body, Chunk, Said, ToolCall
from filmlog.calls.players.billing import Pricing
from filmlog.calls.players.keys import reply_without_keys, without_keys
from filmlog.calls.players.player import Outcome
from filmlog.errors import FilmlogError
from filmlog.log import events as ev
from filmlog.log.record import as_text
from filmlog.words import clip

_UNREADABLE = (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
_SHAPE = "{'text': '', 'tool_calls': [{'name': 'go', 'arguments': {'to': 'north'}}]}"


@dataclass(frozen=True)
class Reply:
    """A whole body, or the chunks of a stream. It can be served as either."""

    path: str
    sent: Body | list[Chunk]

    @classmethod
    def of(cls, path: str, event: ev.ActivityCompleted) -> Self:
        sent = event.payload.plain()["response"]
        return cls(path, sent if isinstance(sent, dict) else [Chunk(*it) for it in sent])

    @classmethod
    def edited(cls, path: str, reply: Body, model: str, id: str) -> Self:
        """The user's reply, from `checked_reply`. `id` sets its ids apart from any others."""
        id = f"{EDITED}_{id}"
        calls = (
            ToolCall(f"{id}_{n}", call["name"], call["arguments"])
            for n, call in enumerate(reply["tool_calls"])
        )
        return cls(path, PROTOCOLS[path].reply(Said(reply["text"], tuple(calls)), model, id))

    @cached_property
    def body(self) -> Body:
        return (
            self.sent if isinstance(self.sent, dict) else PROTOCOLS[self.path].gathered(self.sent)
        )

    @property
    def chunks(self) -> list[Chunk]:
        return (
            self.sent if isinstance(self.sent, list) else [*PROTOCOLS[self.path].chunks(self.sent)]
        )

    @cached_property
    def said(self) -> Said:
        """An embedding says nothing."""
        return PROTOCOLS[self.path].said(self.body) if self.path in PROTOCOLS else Said("")

    def outcome(self, pricing: Pricing, keys: Iterable[str]) -> Outcome:
        """What to record. A reply that holds an error, or can't be read, is a failure."""
        cost = None
        try:
            if self.body.get("usage"):
                cost = pricing.cost_of_body(self.body)
            if error := self.body.get("error"):
                return failed(f"The server sent an error in place of a reply. {error}", keys, cost)
            reply = self.said.plain()
        except _UNREADABLE as error:
            return failed(f"The server's reply can't be read: {error!r}.", keys, cost)
        text = json.dumps([reply, self.sent], ensure_ascii=False)
        reply, sent = json.loads(reply_without_keys(text, keys))
        return Outcome(
            reply, cost=cost or pricing.cost_of_body(self.body), marks={"response": sent}
        )


def failed(error: str, keys: Iterable[str], cost: Body | None = None) -> Outcome:
    """Whether to try again is the program's own affair."""
    return Outcome(error=clip(without_keys(error, keys), 600), retryable=True, cost=cost)


def checked_reply(reply: Any) -> Body:
    """The user's reply as a `text` and `tool_calls`. It may come as `fl.calls` shows one."""
    value = _from_json(reply) if isinstance(reply, str) else reply
    try:
        if not isinstance(value, Mapping) or "tool_calls" not in value:
            return {
                "text": reply if isinstance(reply, str) else json.dumps(reply),
                "tool_calls": [],
            }
        calls = [_checked_call(call) for call in value["tool_calls"]]
        return {"text": str(value.get("text") or ""), "tool_calls": calls}
    except _UNREADABLE:
        raise FilmlogError(f"A reply is text, or tool calls, as {_SHAPE}.") from None


def _checked_call(call: Mapping[str, Any]) -> Body:
    text = as_text(call.get("arguments", {}))
    if not isinstance(json.loads(text), dict):
        raise TypeError(text)
    return {"name": str(call["name"]), "arguments": text}


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
