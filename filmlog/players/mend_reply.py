"""Bringing a reply into line with its schema, where what the model meant is plain.

Nothing is invented. What can't be mended is left as it is, for validation to report.
"""

import json
import re
from contextlib import suppress
from typing import Any

from filmlog.players.player import Schema
from filmlog.words import clip

_NOTHING = ("", "none", "null", "na", "nothing", "empty")  # As `_plain` gives them.


def mended(reply: Any, schema_text: str) -> tuple[Any, list[str]]:
    """The mended reply, and a sentence for each change."""
    mender = _Mender()
    try:
        return mender.mend(reply, json.loads(schema_text), "reply"), mender.changes
    except (ValueError, LookupError, TypeError, AttributeError):  # The schema isn't the council's.
        return reply, []


def _plain(value: Any) -> str:
    """A name without its case, spaces or punctuation: `Eye-Level` is `eyelevel`."""
    return re.sub(r"[\W_]", "", str(value).casefold())


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and _plain(value) in _NOTHING)


def _is_empty_request(request: Any) -> bool:
    """A request is empty if it has no text. A guess is also empty if it assumes nothing."""
    if not isinstance(request, dict):
        return _is_blank(request)
    fields = {_plain(key): value for key, value in request.items()}
    is_guess = _plain(fields.get("tool")) == "guess"
    return _is_blank(fields.get("text")) or (is_guess and _is_blank(fields.get("detail")))


def _is_empty_flag(flag: Any) -> bool:
    if not isinstance(flag, dict) or "reason" not in flag:
        return False
    return _is_blank(flag["reason"]) and _is_blank(flag.get("suggested"))


_IS_EMPTY = {"reply.requests": _is_empty_request, "reply.flags": _is_empty_flag}


def _default(key: str, schema: Schema) -> Any:
    """The value to use if the model leaves this key out. None if the key is required."""
    if schema["type"] == "array" and not schema["minItems"]:
        return []
    if key == "part" and schema.get("enum") and _is_blank(schema["enum"][0]):
        return schema["enum"][0]
    if key in ("detail", "suggested") and "enum" not in schema:
        return ""
    return None


class _Mender:
    def __init__(self) -> None:
        self.changes: list[str] = []

    def mend(self, value: Any, schema: Schema, where: str) -> Any:
        if "enum" in schema:
            return self._choice(value, schema["enum"], where)
        if schema["type"] == "string":
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            return self._read_as(str(value), value, where) if is_number else value
        if isinstance(value, str):  # Tool calls sometimes hold a list or an object as JSON text.
            with suppress(ValueError):
                if isinstance(inner := json.loads(value), list | dict):
                    value = inner
                    self.changes.append(f"{where}: read the JSON in a string.")
        if schema["type"] == "array":
            return self._list(value, schema, where)
        return self._object(value, schema["properties"], where)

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
            number = re.fullmatch(r"\s*(\d*\.?\d+)\s*(?:s|secs?|seconds?)?\s*", str(value))
            fits = [choice for choice in choices if number and choice == float(number[1])]
        return self._read_as(fits[0], value, where) if len(fits) == 1 else value

    def _list(self, value: Any, schema: Schema, where: str) -> Any:
        if _is_blank(value) or value == {}:
            value = self._read_as([], value, where)
        elif not isinstance(value, list):
            value = [value]
            self.changes.append(f"{where}: put a single item in a list.")
        if is_empty := _IS_EMPTY.get(where):
            said = [item for item in value if not is_empty(item)]
            if len(said) < len(value):
                self.changes.append(f"{where}: dropped {len(value) - len(said)} that said nothing.")
            value = said
        if len(value) > (most := schema["maxItems"]):
            self.changes.append(f"{where}: kept the first {most} of {len(value)}.")
        items = enumerate(value[:most])
        return [self.mend(item, schema["items"], f"{where}[{i}]") for i, item in items]

    def _object(self, value: Any, fields: dict[str, Schema], where: str) -> Any:
        if not isinstance(value, dict):
            return value
        names = {_plain(key): key for key in fields}
        known, extra = {}, {}
        for key, item in value.items():
            meant = key if key in fields else names.get(_plain(key))
            if meant is None or (meant != key and meant in value):
                extra[key] = item
            else:
                if meant != key:
                    self._read_as(meant, key, where)
                known[meant] = item

        match list(extra.items()):
            case [(key, dict(inner))] if inner and not known:
                self.changes.append(f"{where}: took it out of the key {clip(repr(key), 60)}.")
                return self._object(inner, fields, where)
        # If an unknown key may hold the missing flags or parts, don't take them to be empty.
        work_is_missing = any(key in fields and key not in known for key in ("flags", "parts"))
        other_list = any(item and isinstance(item, list | dict) for item in extra.values())
        if extra and (not known or (work_is_missing and other_list)):
            return value

        self.changes += [f"{where}: left out the key {clip(repr(key), 60)}." for key in extra]
        for key, schema in fields.items():
            if known.get(key) is None and (default := _default(key, schema)) is not None:
                known[key] = default
                self.changes.append(f"{where}.{key}: was missing, and is taken as {default!r}.")
        return {key: self.mend(item, fields[key], f"{where}.{key}") for key, item in known.items()}
