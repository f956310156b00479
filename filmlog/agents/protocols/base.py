"""What filmlog must know of a model API: how to read a reply, and how to write one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from filmlog.agents.streams import Chunk

Body = dict[str, Any]  # A request or a reply, as JSON.
EDITED = "filmlog_edited"  # It is in each id of a reply that the user wrote.


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it.


class Said(NamedTuple):
    """What a reply says, in any protocol."""

    texts: tuple[str, ...] = ()  # One for each choice.
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self.texts))

    def plain(self) -> str | Body:
        """As an event's `reply`. It has no ids, so two replies that say the same are equal."""
        calls = [{"name": call.name, "arguments": call.arguments} for call in self.tool_calls]
        return {"text": self.text, "tool_calls": calls} if calls else self.text


class Protocol:
    """An API whose replies have no words, such as embeddings. The others add to it."""

    history = "input"  # The request's key that holds the conversation.
    has_words = False

    def said(self, reply: Body) -> Said:
        """Raises if the reply isn't in this API's form."""
        return Said()

    def reply(self, said: Said, model: str, id: str) -> Body:
        """A reply that says this, and used no tokens."""
        raise NotImplementedError

    def chunks(self, reply: Body) -> Iterator[Chunk]:
        """A stream that makes up this reply."""
        raise NotImplementedError

    def gathered(self, chunks: list[Chunk]) -> Body:
        """The reply that a stream makes up, as far as it goes."""
        return {}

    def is_last(self, chunk: Chunk) -> bool:
        return False

    def is_cut_short(self, chunks: list[Chunk]) -> bool:
        """Whether these begin a stream of this API's, and don't end it."""
        return False

    def with_usage(self, request: Body) -> Body:
        """The request, changed if need be so that its stream will report what it used."""
        return request

    def is_wanted(self, chunk: Chunk, request: Body) -> bool:
        """Whether the program's own request asked for this chunk."""
        return True


def dicts(value: Any) -> list[Body]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def add_delta(whole: Body, delta: Any) -> None:
    """Add a piece of a stream to what has come so far. A label that is repeated is kept once."""
    for key, new in delta.items() if isinstance(delta, dict) else ():
        old = whole.get(key)
        is_label = key in ("role", "id", "type") or (key == "name" and new == old)
        if isinstance(new, dict):
            whole[key] = old if isinstance(old, dict) else {}
            add_delta(whole[key], new)
        elif isinstance(new, str | list) and type(old) is type(new) and not is_label:
            whole[key] = old + new  # type: ignore[operator]
        elif new or old is None:
            whole[key] = new
