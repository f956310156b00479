"""Converting between events and lines of JSON, with a clear error for each kind of bad line."""

import json
from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from filmlog.errors import unknown
from filmlog.log.events import TYPES, Event
from filmlog.log.limits import LINE_BYTES, NESTING, size
from filmlog.words import clip


class FormatError(Exception):
    """A rule of the format is broken. The code that catches this adds the file and line."""

    def __init__(self, field: str | None, fault: str) -> None:
        super().__init__(f"field `{field}`: {fault}" if field else fault)


@cache
def _validator() -> Callable[[bytes], Event]:
    union: Any = reduce(or_, TYPES.values())
    adapter: TypeAdapter[Event] = TypeAdapter(Annotated[union, Field(discriminator="type")])
    return adapter.validator.validate_json


def too_long() -> FormatError:
    return FormatError(
        None,
        f"an event may take up {size(LINE_BYTES)} at most, and this is longer. "
        "Keep large data in a file of its own, and name the file in the event.",
    )


def too_deep() -> FormatError:
    return FormatError(None, f"its JSON is nested more than {NESTING} levels deep. Flatten it.")


def parse(line: bytes) -> Event:
    if len(line) > LINE_BYTES:
        raise too_long()
    try:
        return _validator()(line)
    except ValidationError as error:
        raise _explained(error) from None


def as_line(value: object) -> bytes:
    """Compact JSON. UTF-8 can't hold a lone surrogate, so one becomes "?"."""
    try:
        try:
            return to_json(value)
        except PydanticSerializationError:
            text = json.dumps(value, ensure_ascii=False, default=to_jsonable_python)
            return text.encode(errors="replace")
    except RecursionError:
        raise too_deep() from None
    except (TypeError, ValueError) as error:
        raise FormatError(
            None,
            f"it can't be written as JSON ({error}). Use plain text, numbers, lists and dicts.",
        ) from None


def _not_json(fault: str) -> FormatError:
    """The decoder reads one line at a time, so only its column says anything."""
    if "recursion limit" in fault:  # The decoder enforces filmlog's limit.
        return too_deep()
    return FormatError(
        None,
        f"this isn't one whole JSON object ({fault.replace('line 1 ', '')}). A log is UTF-8, with "
        "one event on each line. Mend the line, or restore the file from a copy.",
    )


def _explained(error: ValidationError) -> FormatError:
    first = error.errors()[0]
    kind = first["type"]
    given = first["input"]
    field = ".".join(map(str, first["loc"][1:]))
    if kind == "json_invalid":
        return _not_json(first["ctx"]["error"])
    if field == "v" or (not field and isinstance(given, dict) and given.get("v", 1) != 1):
        return FormatError("v", "this filmlog reads format version 1 only. Upgrade filmlog.")
    if kind == "union_tag_invalid":
        return FormatError("type", str(unknown("event type", first["ctx"]["tag"], TYPES)))
    if kind in ("missing", "union_tag_not_found"):
        return FormatError(
            field or "type", "it is missing. Add it; docs/format.md lists the fields."
        )
    return FormatError(
        field,
        f"{first['msg'].removeprefix('Value error, ')}, but it is {clip(repr(given), 60)}. "
        "Correct it; docs/format.md lists the fields.",
    )
