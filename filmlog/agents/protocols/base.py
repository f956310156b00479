"""What filmlog must know of a model API: how to read a reply, and how to write one."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

Body = dict[str, Any]  # A request or a reply, as JSON.
EDITED = "filmlog_edited"  # It is in each id of a reply that the user wrote.


class Chunk(NamedTuple):
    """One server-sent event."""

    event: str
    data: str

    @classmethod
    def of(cls, type: str, **fields: Any) -> "Chunk":
        return cls(type, json.dumps({"type": type, **fields}))

    @property
    def body(self) -> Body:
        """Its data, if that is a JSON object. Otherwise an empty one."""
        try:
            return found if isinstance(found := json.loads(self.data), dict) else {}
        except ValueError:
            return {}


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it.


class Said(NamedTuple):
    """What a reply says, in any protocol."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()

    def plain(self) -> str | Body:
        """As an event's `reply`. It has no ids, so two replies that say the same are equal."""
        calls = [{"name": it.name, "arguments": it.arguments} for it in self.tool_calls]
        return {"text": self.text, "tool_calls": calls} if calls else self.text


class Protocol(ABC):
    history = "messages"  # The request's key that holds the conversation.

    @abstractmethod
    def said(self, reply: Body) -> Said: ...

    @abstractmethod
    def reply(self, said: Said, model: str, id: str) -> Body:
        """A reply that says this, and used no tokens."""

    @abstractmethod
    def is_last(self, chunk: Chunk) -> bool: ...

    @abstractmethod
    def gathered(self, chunks: list[Chunk]) -> Body:
        """The reply that a stream makes up. If it is unfinished, the reply has an `error`."""

    @abstractmethod
    def chunks(self, reply: Body) -> Iterator[Chunk]:
        """A stream that makes up this reply."""

    def with_usage(self, request: Body) -> Body:
        """The request, changed if need be so that its stream will report what it used."""
        return request

    def is_wanted(self, chunk: Chunk, request: Body) -> bool:
        """Whether the program's own request asked for this chunk."""
        return True


def unfinished(chunks: list[Chunk]) -> Body:
    """The `error` of a stream that has no proper end."""
    errors = (chunk.body.get("error") for chunk in chunks)
    return {"error": next(filter(None, errors), "The stream ended before its reply did.")}
