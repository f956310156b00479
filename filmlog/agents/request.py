"""A program's request: what makes it the same as another, and how a wake holds it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

from filmlog.agents.protocols import PROTOCOLS
from filmlog.agents.protocols.base import Body
from filmlog.calls.players.keys import blanked, reply_without_keys
from filmlog.log import Log, events as ev
from filmlog.projections.bundles import whole_bundle

# These don't change what the model says, so they are neither stored nor matched.
_IGNORED = {"stream", "stream_options", "prompt_cache_key", "user", "safety_identifier", "metadata"}
# The fields that are parts of the bundle, with their names there. They come before the messages.
_LEADING = {"tools": "tools", "system": "system", "instructions": "system"}
_IDS = {"id", "call_id", "tool_call_id", "tool_use_id"}


@dataclass(frozen=True)
class Request:
    """A request as it is stored and matched. It holds no key."""

    path: str
    body: Body

    @classmethod
    def read(cls, path: str, text: str, keys: Iterable[str]) -> Self:
        body = json.loads(reply_without_keys(text, keys) or "{}")
        kept = {name: value for name, value in body.items() if name not in _IGNORED}
        # A tool that the provider runs, such as an MCP server, may come with a key of its own.
        if isinstance(tools := kept.get("tools"), list):
            kept["tools"] = [blanked(it) if "server_url" in it else it for it in tools]
        content = {*_LEADING, "messages", "input", "response_format", "text", "output_config"}
        return cls(path, kept | blanked({k: v for k, v in kept.items() if k not in content}))

    @classmethod
    def of(cls, log: Log, wake: ev.DeptWoke) -> Self:
        """The request that a wake records."""
        request = wake.payload.plain()["request"]
        path, body = request["path"], request["fields"]
        for part in whole_bundle(log, wake):
            value = json.loads(part.text) if part.get("json") else part.text
            if field := part.get("field"):
                body[field] = value
            else:
                message = value if part.get("json") else {"role": part.name, "content": value}
                body.setdefault(_history(path), []).append(message)
        return cls(path, body)

    @property
    def model(self) -> str:
        return str(self.body.get("model") or "")

    @property
    def messages(self) -> list[Any]:
        found = self.body.get(_history(self.path))
        return found if isinstance(found, list) else [found]

    @cached_property
    def canonical(self) -> str:
        """The text that is matched. A provider makes ids up, so they count by their order alone."""
        numbered = {_history(self.path): _numbered(self.messages, {})}
        return self.path + json.dumps(self.body | numbered, sort_keys=True, ensure_ascii=False)

    @cached_property
    def digest(self) -> str:
        return sha256(self.canonical.encode(errors="replace")).hexdigest()[:32]

    def split(self) -> tuple[list[Body], Body]:
        """The parts of its bundle, and its other fields. `of` puts them together again."""
        fields, history = dict(self.body), _history(self.path)
        parts = [
            _part(name, fields.pop(field)) | {"field": field}
            for field, name in _LEADING.items()
            if field in fields
        ]
        if isinstance(fields.get(history), str):
            parts.append(_part("user", fields.pop(history)) | {"field": history})
        elif isinstance(fields.get(history), list) and fields[history]:
            parts += map(_message_part, fields.pop(history))
        return parts, fields


def _history(path: str) -> str:
    return PROTOCOLS[path].history if path in PROTOCOLS else "input"


def _part(name: str, value: Any) -> Body:
    if isinstance(value, str):
        return {"name": name, "text": value}
    return _json_part(name, value)


def _json_part(name: str, value: Any) -> Body:
    return {"name": name, "text": json.dumps(value, ensure_ascii=False), "json": True}


def _message_part(message: Any) -> Body:
    match message:
        case {"role": str(role), "content": str(text), **others} if not others:
            return _part(role, text)
        case {"role": str(name)} | {"type": str(name)}:
            return _json_part(name, message)
    return _json_part("input", message)


def _numbered(value: Any, seen: dict[str, int]) -> Any:
    """Messages, with each id replaced by its place among them. Tools' arguments are left alone."""
    if isinstance(value, list):
        return [_numbered(item, seen) for item in value]
    if not isinstance(value, dict) or value.get("type") == "item_reference":
        return value
    numbered = {}
    for key, item in sorted(value.items()):
        if key in _IDS and isinstance(item, str):
            numbered[key] = seen.setdefault(item, len(seen))
        else:
            numbered[key] = item if key == "input" else _numbered(item, seen)
    return numbered
