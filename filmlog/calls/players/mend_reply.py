"""Bringing a reply into line with its schema, where what the model meant is plain.

Nothing is invented. What can't be mended is left as it is, for validation to report.
"""

import json
import re
from contextlib import suppress
from typing import Any

from filmlog.calls.players.find_json import parse
from filmlog.calls.players.player import Schema
from filmlog.words import clip

_NO_TEXT = ("", "null", "na")
_NOTHING = (*_NO_TEXT, "none", "nothing", "empty")
_SECONDS = "s|secs?|seconds?"
# What models call a key, when they don't use its own name.
_OTHER_NAMES = {
    "text": ("question", "idea", "message"),
    "detail": ("details", "answer", "guess", "assumption"),
    "reason": ("reasoning", "rationale", "explanation", "justification"),
    "suggested": ("suggestion", "suggestedfix", "fix"),
    "grade": ("score", "rating"),
    "difference": ("differences", "reason", "reasoning"),
    "better": ("choice", "winner"),
}
# The lists that may be cut to their limit. To cut a list of parts would lose the film's end.
_MAY_BE_CUT = ("reply.flags", "reply.requests", "reply.options")
_WEIGHTS = {"block": 1, "note": -1}  # Of a flag's severity, or a request's tool. Others weigh 0.
# A space or a dash inside a name. One between two digits is part of a number.
_JOINT = re.compile(
    r"(?<=[^\W\d])[-\u2010-\u2014\s_/]+(?=\w)|(?<=\d)[-\u2010-\u2014\s_/]+(?=[^\W\d])"
)


def mended(reply: Any, schema_text: str) -> tuple[Any, list[str]]:
    """The mended reply, and a sentence for each change."""
    mender = _Mender()
    try:
        return mender.mend(reply, json.loads(schema_text), "reply"), mender.changes
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return reply, []  # The schema isn't the council's.


def _plain(value: Any) -> str:
    """A name without its case or spacing: `Eye-Level` is `eyelevel`, but `8.5mm` isn't `85mm`."""
    return _JOINT.sub("", str(value).casefold().strip(" \n'\"`*").removesuffix("."))


def _number(value: Any, unit: str) -> float | None:
    """The number in a text that holds nothing else, but perhaps its unit."""
    number = re.fullmatch(rf"\s*(\d*\.?\d+)\s*(?:{unit})?\s*", str(value))
    return float(number[1]) if number else None


def _is_blank(value: Any, words: tuple[str, ...] = _NOTHING) -> bool:
    if isinstance(value, str):
        return re.sub(r"[\W_]", "", value.casefold()) in words
    return value in (None, [], {})


def _names(fields: Schema) -> dict[str, str]:
    """The key that each plain name stands for."""
    others = {name: key for key in fields for name in _OTHER_NAMES.get(key, ())}
    return others | {_plain(key): key for key in fields}


def _says_nothing(item: Any) -> bool:
    """Whether a flag or a request is empty. So is a guess that has only its question."""
    if not isinstance(item, dict):
        return _is_blank(item)
    said = {key: item[key] for key in item if key not in ("tool", "part", "severity")}
    if _plain(item.get("tool")) == "guess" and not _is_blank(said.pop("text", None)):
        return all(_is_blank(value, _NO_TEXT) for value in said.values())  # "None" is an answer.
    is_bare_flag = "severity" in item and "reason" not in item
    return not is_bare_flag and all(map(_is_blank, said.values()))


def _weight(item: Any) -> int:
    kind = item.get("severity") or item.get("tool") if isinstance(item, dict) else None
    return _WEIGHTS.get(_plain(kind), 0)


def _default(key: str, fields: dict[str, Schema]) -> Any:
    """The value to use if the model leaves this key out. None if the key is required."""
    schema = fields[key]
    if schema["type"] == "array" and not schema["minItems"]:
        return []
    if key == "part" and schema.get("enum") and _is_blank(schema["enum"][0]):
        return schema["enum"][0]
    is_optional = key in ("detail", "suggested") or (key == "reason" and "grade" in fields)
    return "" if is_optional and "enum" not in schema else None


def _wrapped(value: Any) -> Any:
    """What a wrapper holds: a list of one, a tool call, or an object with one key. Or else None."""
    match value:
        case [inner] | {"name": str(), "arguments": inner} | {"name": str(), "parameters": inner}:
            return inner
        case {"type": "function", "function": inner} | {"type": "tool_use", "input": inner}:
            return inner
        case dict() if len(value) == 1:
            return next(iter(value.values()))
    return None


def _may_be_misplaced(known: dict[str, Any], extra: dict[str, Any], fields: Schema) -> bool:
    """Whether an unknown key may hold what a known one lacks, so that it can't be left out."""
    held = [item for item in extra.values() if not _is_blank(item)]
    if any(isinstance(item, list | dict) for item in held):
        is_empty = (key in fields and _is_blank(known.get(key)) for key in ("flags", "parts"))
        return any(is_empty) or any(key not in known for key in fields)
    has_text = any(isinstance(item, str) for item in held)
    is_mute = any(key in known and _is_blank(known[key]) for key in ("text", "reason"))
    return has_text and (is_mute or any(key not in known for key in fields if key != "requests"))


class _Mender:
    def __init__(self) -> None:
        self.changes: list[str] = []

    def mend(self, value: Any, schema: Schema, where: str) -> Any:
        if "enum" in schema:
            return self._choice(value, schema["enum"], where)
        if schema["type"] == "string":
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            return self._read_as(str(value), value, where) if is_number else value
        if schema["type"] == "integer":
            number = _number(value, _SECONDS) if isinstance(value, str) else None
            is_whole = number is not None and number.is_integer()
            return self._read_as(int(number or 0), value, where) if is_whole else value
        if isinstance(value, str):  # Tool calls sometimes hold a list or an object as JSON text.
            with suppress(ValueError):
                if isinstance(inner := parse(value), list | dict):
                    value = inner
                    self.changes.append(f"{where}: read the JSON in a string.")
        if schema["type"] == "array":
            return self._list(value, schema, where)
        return self._object(value, schema, where)

    def _read_as(self, meant: Any, value: Any, where: str) -> Any:
        self.changes.append(f"{where}: read {clip(repr(value), 60)} as {meant!r}.")
        return meant

    def _choice(self, value: Any, choices: list[Any], where: str) -> Any:
        if value in choices:
            return value
        if isinstance(choices[0], str):
            fits = [choice for choice in choices if _plain(choice) == _plain(value)]
            if not fits and _is_blank(value):
                fits = [choice for choice in choices if _is_blank(choice)]
        else:
            unit = rf"(?:/|out of)\s*{max(choices)}" if where == "reply.grade" else _SECONDS
            fits = [choice for choice in choices if choice == _number(value, unit)]
        return self._read_as(fits[0], value, where) if len(fits) == 1 else value

    def _list(self, value: Any, schema: Schema, where: str) -> Any:
        if value != [] and _is_blank(value):
            value = self._read_as([], value, where)
        elif not isinstance(value, list):
            value = [value]
            self.changes.append(f"{where}: put a single item in a list.")
        if where in ("reply.flags", "reply.requests"):
            fields = schema["items"]["properties"]
            items = [self._renamed(item, fields, f"{where}[{i}]") for i, item in enumerate(value)]
            value = [item for item in items if not _says_nothing(item)]
            if len(value) < len(items):
                self.changes.append(
                    f"{where}: dropped {len(items) - len(value)} that said nothing."
                )
        if len(value) > (most := schema["maxItems"]) and where in _MAY_BE_CUT:
            kept = sorted(sorted(range(len(value)), key=lambda i: -_weight(value[i]))[:most])
            which = f"first {most}" if kept == list(range(most)) else f"{most} most serious"
            self.changes.append(f"{where}: kept the {which} of {len(value)}.")
            value = [value[i] for i in kept]
        return [self.mend(item, schema["items"], f"{where}[{i}]") for i, item in enumerate(value)]

    def _renamed(self, value: Any, fields: dict[str, Schema], where: str) -> Any:
        """An object with each key under the schema's name for it, unless that one is taken."""
        if not isinstance(value, dict):
            return value
        names = _names(fields)
        renamed = dict(value)
        for key in value:
            meant = names.get(_plain(key))
            if meant and key not in fields and _is_blank(renamed.get(meant), _NO_TEXT):
                renamed[self._read_as(meant, key, where)] = renamed.pop(key)
        return renamed

    def _object(self, value: Any, schema: Schema, where: str) -> Any:
        fields = schema["properties"]
        if "grade" in fields and where == "reply" and isinstance(value, str | int | float):
            value = self._read_as({"grade": value}, value, where)
        value = self._renamed(value, fields, where)
        is_wrapper = not isinstance(value, dict) or fields.keys().isdisjoint(value)
        inner = _wrapped(value) if is_wrapper else None
        if inner and str(inner).lstrip().startswith("{"):  # An object, or one as JSON text.
            self.changes.append(f"{where}: took it out of what it was wrapped in.")
            return self.mend(inner, schema, where)
        if not isinstance(value, dict):
            return value

        known = {key: item for key, item in value.items() if key in fields}
        extra = {key: item for key, item in value.items() if key not in fields}
        self._gather(known, extra, fields, where)
        if extra and (not known or _may_be_misplaced(known, extra, fields)):
            return value
        self.changes += [f"{where}: left out the key {clip(repr(key), 60)}." for key in extra]
        for key in fields:
            if known.get(key) is None and (default := _default(key, fields)) is not None:
                known[key] = default
                self.changes.append(f"{where}.{key}: was missing, and is taken as {default!r}.")
        return {key: self.mend(item, fields[key], f"{where}.{key}") for key, item in known.items()}

    def _gather(
        self, known: dict[str, Any], extra: dict[str, Any], fields: Schema, where: str
    ) -> None:
        """Move the keys of one flag or request, written outside its list, into that list."""
        for name in ("flags", "requests"):
            wanted = fields.get(name, {}).get("items", {}).get("properties", {})
            loose = [key for key in extra if _plain(key) in _names(wanted)]
            if len(loose) >= 2:
                listed = [] if _is_blank(known.get(name)) else known[name]
                known[name] = [*listed, {key: extra.pop(key) for key in loose}]
                self.changes.append(f"{where}: moved {', '.join(loose)} into `{name}`.")
