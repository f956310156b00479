"""A program's request: what makes it the same as another, and how a wake holds it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, Self

from filmlog.agents.credentials import without_credentials, without_query_keys
from filmlog.agents.protocols import protocol_of
from filmlog.agents.protocols.base import Body, dicts
from filmlog.calls.players.keys import (
    POSSIBLE_KEY_VARIABLE,
    blanked,
    reply_without_keys,
    variables_named,
)
from filmlog.log import Log, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.ignored import Ignored

# These don't change what the model says, so they are neither stored nor matched.
_DROPPED = {"stream", "stream_options", "prompt_cache_key", "user", "safety_identifier", "metadata"}
# The fields that are parts of the bundle, with their names there. They come before the messages.
_LEADING = {"tools": "tools", "system": "system", "instructions": "system"}
_IDS = {"id", "call_id", "tool_call_id", "tool_use_id"}


class Canonical(NamedTuple):
    """A request in the form that is matched. Two are the same if their texts are."""

    body: str
    rest: str  # What the first releases left out: the query, and the order within schemas.
    ignored_values: list[str]

    @property
    def text(self) -> str:
        return self.body + self.rest

    @property
    def digest(self) -> str:
        return sha256(self.text.encode(errors="replace")).hexdigest()[:32]


@dataclass(frozen=True)
class Request:
    """A request as it is stored and matched. It holds no key."""

    path: str
    body: Body
    query: str = ""

    @classmethod
    def read(cls, path: str, query: str, sent: Body, keys: set[str]) -> Self:
        """The keys that the request holds are added to `keys`."""
        query, in_query = without_query_keys(query)
        body, in_body = without_credentials({k: v for k, v in sent.items() if k not in _DROPPED})
        keys |= in_query | in_body
        return cls(path, _without_keys(body, keys), query)

    @classmethod
    def read_as_before(cls, path: str, sent: Body, keys: Iterable[str]) -> Self:
        """The request as the first releases stored it: with no query, and with more blanked."""
        body = _without_keys(sent, [*keys, *variables_named(POSSIBLE_KEY_VARIABLE)])
        body = {name: value for name, value in body.items() if name not in _DROPPED}
        if isinstance(tools := body.get("tools"), list):
            body["tools"] = [blanked(t) if "server_url" in t else t for t in dicts(tools)]
        content = {*_LEADING, "messages", "input", "response_format", "text", "output_config"}
        return cls(path, body | blanked({k: v for k, v in body.items() if k not in content}))

    @classmethod
    def of(cls, log: Log, wake: ev.DeptWoke) -> Self:
        """The request that a wake records."""
        return cls.from_parts(wake, whole_bundle(log, wake))

    @classmethod
    def from_parts(cls, wake: ev.DeptWoke, parts: list[BundlePart]) -> Self:
        stored = wake.payload.plain()["request"]
        path, body = stored["path"], stored["fields"]
        history = protocol_of(path).history
        for part in parts:
            value = json.loads(part.text) if part.get("json") else part.text
            if field := part.get("field"):
                body[field] = value
            else:
                message = value if part.get("json") else {"role": part.name, "content": value}
                body.setdefault(history, []).append(message)
        return cls(path, body, stored.get("query", ""))

    @property
    def model(self) -> str:
        """Azure names it in the path."""
        deployment = self.path.partition("deployments/")[2].partition("/")[0]
        return str(self.body.get("model") or deployment)

    @cached_property
    def size(self) -> int:
        return len(json.dumps(self.body))

    @property
    def messages(self) -> list[Any]:
        found = self.body.get(protocol_of(self.path).history)
        return found if isinstance(found, list) else [found]

    @property
    def system_messages(self) -> list[Body]:
        """Its instructions: a field of their own, or the messages that open the conversation."""
        found = [{"content": self.body[k]} for k in ("system", "instructions") if self.body.get(k)]
        for message in dicts(self.messages):
            if message.get("role") not in ("system", "developer"):
                break
            found.append(message)
        return found

    @property
    def instructions(self) -> str:
        return "\n".join(text_of(message) for message in self.system_messages).strip()

    def canonical(self, ignored: Ignored) -> Canonical:
        """A provider makes ids up, so they count by their order alone, as ignored values do."""
        history = protocol_of(self.path).history
        fields = {
            name: value for name, value in self.body.items() if name not in (history, "model")
        }
        body, values = ignored.masked(fields | {history: _numbered(self.messages, {})})
        if "model" in self.body:  # A date in its name is never ignored.
            body["model"] = self.body["model"]
        rest = [*filter(None, [self.query]), *_orders_in_schemas(fields)]
        text = self.path + json.dumps(body, sort_keys=True, ensure_ascii=False)
        return Canonical(text, "".join(f" {line}" for line in rest), values)

    def split(self) -> tuple[list[Body], Body]:
        """The parts of its bundle, and the rest of it. `of` puts them together again."""
        fields, history = dict(self.body), protocol_of(self.path).history
        parts = [
            _part(name, fields.pop(field)) | {"field": field}
            for field, name in _LEADING.items()
            if field in fields
        ]
        if isinstance(fields.get(history), str):
            parts.append(_part("user", fields.pop(history)) | {"field": history})
        elif isinstance(fields.get(history), list) and fields[history]:
            parts += map(_message_part, fields.pop(history))
        return parts, {"path": self.path, "query": self.query, "fields": fields}


def text_of(message: Any) -> str:
    """The words of a message, whether its content is a text or a list of blocks."""
    content = message.get("content") if isinstance(message, dict) else message
    if isinstance(content, str):
        return content
    return "\n".join(str(block["text"]) for block in dicts(content) if "text" in block)


def _without_keys(body: Body, keys: Iterable[str]) -> Body:
    """A lone surrogate goes too. A log can't hold one, and what is stored is what is matched."""
    text = json.dumps(body, ensure_ascii=False).encode(errors="replace").decode()
    return dict(json.loads(reply_without_keys(text, keys)))


def _orders_in_schemas(value: Any, is_in_schema: bool = False) -> Iterator[str]:
    """The order of each object's keys within a schema. A model writes its reply in that order."""
    if isinstance(value, dict):
        is_in_schema = is_in_schema or "properties" in value
        if is_in_schema and len(value) > 1:
            yield f"order({', '.join(value)})"
        value = [value[key] for key in sorted(value)]
    for item in value if isinstance(value, list) else ():
        yield from _orders_in_schemas(item, is_in_schema)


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
