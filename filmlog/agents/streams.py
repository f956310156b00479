"""Server-sent events: cutting a stream into them, with every byte kept."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Chunk:
    """One event as it was sent, or a comment between two, or whatever else the bytes hold."""

    raw: bytes

    @classmethod
    def of(cls, data: str, event: str = "message") -> "Chunk":
        name = [] if event == "message" else [f"event: {event}"]
        lines = [*name, *(f"data: {line}" for line in data.split("\n"))]
        return cls(("\n".join(lines) + "\n\n").encode(errors="replace"))

    @classmethod
    def typed(cls, type: str, **fields: Any) -> "Chunk":
        return cls.of(json.dumps({"type": type, **fields}), type)

    @cached_property
    def event(self) -> str:
        return self._field(b"event:") or "message"

    @cached_property
    def data(self) -> str:
        return self._field(b"data:")

    @cached_property
    def body(self) -> dict[str, Any]:
        """Its data, if that is a JSON object. Otherwise an empty one."""
        return json_object(self.data) or {}

    @property
    def type(self) -> str:
        return str(self.body.get("type") or self.event)

    def _field(self, name: bytes) -> str:
        lines = (line for line in self.raw.splitlines() if line.startswith(name))
        values = (line.removeprefix(name).removeprefix(b" ") for line in lines)
        return b"\n".join(values).decode(errors="replace")


class Splitter:
    """Cuts bytes into chunks as they arrive."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []  # The whole lines of an event that hasn't ended.
        self._line = bytearray()

    def feed(self, data: bytes) -> list[Chunk]:
        *ended, unended = data.split(b"\n")
        chunks = []
        for end in ended:
            self._lines.append(line := bytes(self._line) + end + b"\n")
            self._line.clear()
            is_comment = len(self._lines) == 1 and line.startswith(b":")
            if is_comment or not line.strip(b"\r\n"):
                chunks.append(Chunk(b"".join(self._lines)))
                self._lines.clear()
        self._line += unended
        return chunks

    def rest(self) -> list[Chunk]:
        left = b"".join([*self._lines, self._line])
        return [Chunk(left)] if left else []


def chunks_in(content: bytes) -> list[Chunk]:
    splitter = Splitter()
    return splitter.feed(content) + splitter.rest()


def json_object(text: str | bytes) -> dict[str, Any] | None:
    try:
        return found if isinstance(found := json.loads(text), dict) else None
    except (ValueError, RecursionError):
        return None
