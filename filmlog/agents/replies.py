"""A reply as the server sent it, as a log holds it, and as the user may write one in its place.

Its bytes are the record. They are read only for its words, its error and its cost, and each of
those is unknown if it can't be read.
"""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from filmlog.agents.protocols import protocol_of
from filmlog.agents.protocols.base import EDITED, Body, Protocol, Said, ToolCall, dicts
from filmlog.agents.rewriting import Replacement, rewrite, whole_values
from filmlog.agents.streams import Chunk, chunks_in, json_object
from filmlog.calls.players.billing import Cost, Pricing
from filmlog.calls.players.failures import GATEWAY_TIMEOUTS
from filmlog.calls.players.keys import BLANK, key_pattern, without_keys
from filmlog.calls.players.player import Outcome
from filmlog.errors import FilmlogError
from filmlog.log.limits import COUNT
from filmlog.log.record import Record, as_text
from filmlog.words import clip

_UNREADABLE = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
_JSON, _EVENTS = "application/json", "text/event-stream; charset=utf-8"
# These refuse the account or the moment. Any other 4xx refuses the request, and would again.
_NOT_THE_REQUESTS_FAULT = (401, 402, 403, 407, 408, 409, 425, 429, 499)
_NO_CREDIT = b"credit balance is too low"  # Anthropic says so with a 400.
_SHAPE = "{'text': '', 'tool_calls': [{'name': 'go', 'arguments': {'to': 'north'}}]}"


@dataclass(frozen=True)
class Reply:
    path: str
    content: bytes
    streamed: bool = False  # Whether its request asked for a stream.
    status: int = 200
    content_type: str = _JSON

    @classmethod
    def of(cls, path: str, payload: Record) -> Self:
        """The reply that an event holds. The first releases kept it as JSON, not as its bytes."""
        stored, http = payload["response"], payload.get("http") or {}
        if isinstance(stored, dict):
            return cls(path, json.dumps(stored).encode())
        if isinstance(stored, list):
            content = b"".join(Chunk.of(data, event).raw for event, data in stored)
            return cls(path, content, streamed=True, content_type=_EVENTS)
        content = b64decode(stored) if http.get("base64") else stored.encode()
        return cls(path, content, http["streamed"], http["status"], http["content_type"])

    @classmethod
    def edited(cls, path: str, reply: Body, model: str, id: str) -> Self:
        """The user's reply, from `checked_reply`. `id` sets its ids apart from any others."""
        id = f"{EDITED}_{id}"
        calls = (
            ToolCall(f"{id}_{n}", call["name"], call["arguments"])
            for n, call in enumerate(reply["tool_calls"])
        )
        body = protocol_of(path).reply(Said((reply["text"],), tuple(calls)), model, id)
        return cls(path, json.dumps(body).encode())

    @property
    def stored(self) -> Body:
        """The keys that hold it in an event."""
        http = {"status": self.status, "content_type": self.content_type, "streamed": self.streamed}
        try:
            return {"response": self.content.decode(), "http": http}
        except UnicodeDecodeError:
            return {"response": b64encode(self.content).decode(), "http": http | {"base64": True}}

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_refusal(self) -> bool:
        """Whether the server found fault with the request itself. That is part of the run."""
        is_own_fault = self.status not in _NOT_THE_REQUESTS_FAULT and _NO_CREDIT not in self.content
        return 400 <= self.status < 500 and is_own_fault

    @cached_property
    def body(self) -> Body:
        """The reply as one object, gathered if it is a stream. Empty if it can't be read."""
        with suppress(*_UNREADABLE):
            return self._whole or self._protocol.gathered(self._chunks)
        return {}

    @cached_property
    def said(self) -> Said | None:
        with suppress(*_UNREADABLE):
            return self._protocol.said(self.body)
        return None

    @cached_property
    def error(self) -> str | None:
        """What the server said went wrong, with any status."""
        bodies = [self.body, *(chunk.body for chunk in self._chunks)]
        holders = [*bodies, *(choice for body in bodies for choice in dicts(body.get("choices")))]
        errors = (
            holder.get("error") or (holder.get("type") == "error" and holder) for holder in holders
        )
        if error := next(filter(None, errors), None):
            return str(error.get("message") or error) if isinstance(error, dict) else str(error)
        if not self.is_success:
            return self.content.decode(errors="replace")
        if self._is_cut_short:
            return "The stream ended before its reply did."
        return None

    def outcome(self, pricing: Pricing | None = None) -> Outcome:
        """What to record. Only a reply or a refusal keeps its bytes, and so can be replayed."""
        cost = self._cost(pricing) if pricing else None
        if self.error is None:
            return Outcome(self.said and self.said.plain(), cost=cost, marks=self.stored)
        how = (
            "sent an error in place of a reply." if self.is_success else f"answered {self.status}:"
        )
        failure = failed(f"The server {how} {self.error}", cost)
        return replace(failure, retryable=False, marks=self.stored) if self.is_refusal else failure

    def without_keys(self, keys: Iterable[str]) -> Self:
        pattern = key_pattern(keys)
        text = pattern.sub(BLANK, self.content.decode(errors="surrogateescape"))
        whole_ones_gone = replace(self, content=text.encode(errors="surrogateescape"))
        return whole_ones_gone._rewritten(pattern, lambda _: BLANK)

    def with_values(self, new: Mapping[str, str]) -> Self:
        """The reply with each old value that it quotes replaced by the new one."""
        changed = {old: value for old, value in new.items() if old != value}
        has_words = self._protocol.has_words
        return self._rewritten(*whole_values(changed)) if changed and has_words else self

    def for_request(self, sent: Body) -> Self:
        """The reply as this request wants it. It is the same bytes, if it was asked for alike."""
        reply, wants_stream = self, bool(sent.get("stream"))
        if self.is_success and self.said and wants_stream != self.streamed:
            with suppress(*_UNREADABLE):
                reply = self._as_stream() if wants_stream else self._as_whole()
        wanted = (c.raw for c in chunks_in(reply.content) if self._protocol.is_wanted(c, sent))
        return replace(reply, content=b"".join(wanted))

    @property
    def _protocol(self) -> Protocol:
        return protocol_of(self.path)

    @cached_property
    def _whole(self) -> Body | None:
        return json_object(self.content)

    @cached_property
    def _chunks(self) -> list[Chunk]:
        return chunks_in(self.content) if self._whole is None else []

    @cached_property
    def _is_cut_short(self) -> bool:
        return self._protocol.is_cut_short(self._chunks)

    def _cost(self, pricing: Pricing) -> Cost | None:
        """None if it surely wasn't billed. What a broken stream reports is only a part."""
        holds_only_an_error = self.error and self._whole and not self.said
        was_turned_away = holds_only_an_error or not self.is_success
        if was_turned_away and not self.body.get("usage") and self.status not in GATEWAY_TIMEOUTS:
            return None
        with suppress(*_UNREADABLE):
            cost = pricing.cost_of_body(self.body)
            if max(cost["input_tokens"], cost["output_tokens"], cost["cached_tokens"]) <= COUNT:
                return cost | {"usd": None} if self._is_cut_short and pricing.unknown() else cost
        return pricing.unknown()

    def _as_stream(self) -> Self:
        content = b"".join(chunk.raw for chunk in self._protocol.chunks(self.body))
        return replace(self, content=content, streamed=True, content_type=_EVENTS)

    def _as_whole(self) -> Self:
        content = json.dumps(self.body).encode()
        return replace(self, content=content, streamed=False, content_type=_JSON)

    def _rewritten(self, pattern: re.Pattern[str], new: Replacement) -> Self:
        """Only the chunks that change are written anew."""
        with suppress(RecursionError):
            bodies = deepcopy([self._whole] if self._whole else [c.body for c in self._chunks])
            if changed := rewrite(bodies, pattern, new):
                if self._whole:
                    return replace(self, content=json.dumps(bodies[0]).encode())
                chunks = list(self._chunks)
                for n in changed:
                    chunks[n] = Chunk.of(json.dumps(bodies[n]), chunks[n].event)
                return replace(self, content=b"".join(chunk.raw for chunk in chunks))
        return self


def failed(error: str, cost: Cost | None = None) -> Outcome:
    """Whether to try again is the program's own affair."""
    return Outcome(error=clip(without_keys(error), 600), retryable=True, cost=cost)


def checked_reply(reply: Any) -> Body:
    """The user's reply as a `text` and `tool_calls`. It may come as `fl.calls` shows one."""
    value = json_object(reply) if isinstance(reply, str) else reply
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
