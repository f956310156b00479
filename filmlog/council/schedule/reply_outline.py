"""Describing a reply's schema in words, for the prompt.

Most servers use a schema only to restrict what a model can write, and never show it to the model.
A `maxLength` then cuts a text off in the middle of a word. So lengths are given as guidance, and
the reply as a whole is bounded by tokens.
"""

import json
from collections.abc import Iterator
from typing import Any

from filmlog.calls.players.player import Schema
from filmlog.council.config.edition import Prompts

_CHARS_PER_WORD = 7
_MOST_LISTED = 12  # More lengths than this are given as a range.


def closed_object(**fields: Any) -> Schema:
    """The schema of an object that has all these keys, and no others."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def described(schema: Schema, prompts: Prompts) -> str:
    """An outline of the reply's keys, with the choices or the length of each."""
    return "\n".join([prompts.say("shape"), *_outline(schema, prompts, indent="")])


def _outline(schema: Schema, prompts: Prompts, indent: str) -> Iterator[str]:
    for key, value in schema["properties"].items():
        if key == "requests" and not indent and prompts.say("shape_requests"):
            # Shown a request's keys here, a small model fills them in. The system message has them.
            yield f'- "{key}": {prompts.say("shape_requests")}'
            continue
        is_a_tool = key == "tool" and "change_lock" in value.get("enum", ())
        kind = prompts.lines.get("shape_tool") if is_a_tool else None
        yield f'{indent}- "{key}": {kind or _kind(value, prompts)}'
        inner = value.get("items", value)
        if inner["type"] == "object":
            yield from _outline(inner, prompts, indent + "  ")


def _kind(schema: Schema, prompts: Prompts) -> str:
    if "enum" in schema:
        values = schema["enum"]
        is_long = schema["type"] == "number" and len(values) > _MOST_LISTED
        if is_long and "shape_lengths" in prompts.lines:
            halves = {n / 2 for n in range(1, int(max(values) * 2) + 1)}
            if halves <= set(values):
                return prompts.say("shape_lengths", most=f"{max(halves):g}")
        choices = (json.dumps(choice, ensure_ascii=False) for choice in schema["enum"])
        return prompts.say("shape_choice", choices=", ".join(choices))
    if schema["type"] == "string":
        return prompts.say("shape_text", words=max(1, schema["maxLength"] // _CHARS_PER_WORD))
    if schema["type"] == "integer":
        return prompts.say("shape_number")
    if schema["type"] == "object":
        return prompts.say("shape_object")
    least = schema["minItems"]
    most = schema["maxItems"]
    if least == 0:
        size = prompts.say("shape_optional_list", count=most)
    else:
        size = prompts.say("shape_list", count=how_many(least, most, prompts))
    if schema["items"]["type"] == "object":
        return prompts.say("shape_objects", list=size)
    return prompts.say("shape_values", list=size, value=_kind(schema["items"], prompts))


def how_many(least: int, most: int, prompts: Prompts) -> str:
    if least == most:
        return prompts.say("exactly", count=least)
    return prompts.say("range", least=least, most=most)


def token_limit(schema: Schema) -> int:
    """Room for the longest reply, with each text at about twice the length that was asked for."""
    if schema["type"] == "object":
        return sum(8 + token_limit(value) for value in schema["properties"].values())
    if schema["type"] == "array":
        return int(schema["maxItems"]) * token_limit(schema["items"])
    return 32 + int(schema["maxLength"]) // 2 if "maxLength" in schema else 8


def without_lengths(schema: Schema) -> Schema:
    if schema["type"] == "object":
        fields = {key: without_lengths(value) for key, value in schema["properties"].items()}
        return schema | {"properties": fields}
    if schema["type"] == "array":
        return schema | {"items": without_lengths(schema["items"])}
    return {key: value for key, value in schema.items() if key != "maxLength"}
