"""Reads JSON that another system wrote: a piece at a time, leniently, and with clear errors."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Self

import msgspec
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from filmlog.log.events import in_utc
from filmlog.log.record import as_text
from filmlog.words import clip

Fields = dict[str, Any]

# A large trace is never parsed whole. `msgspec.Raw` is a view of JSON that is still unparsed.
_outer_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode


def parse_all(value: Any) -> Any:
    """Parse a value if it is still unparsed."""
    return json.loads(bytes(value).decode()) if isinstance(value, msgspec.Raw) else value


def parse_outer(value: Any) -> Any:
    """Parse only the outer level of an object or an array, and leave its members unparsed."""
    try:
        return _outer_level(value) if isinstance(value, msgspec.Raw) else value
    except msgspec.DecodeError:
        return parse_all(value)


def numbered(document: Any, noun: str) -> Iterator[tuple[Any, str]]:
    """Yield each of a file's values, with what to call it in an error."""
    if isinstance(document, list):
        yield from ((value, f"entry {n}") for n, value in enumerate(document, 1))
    else:
        yield document, f"the {noun}"


def from_json_text(value: Any, starts: str = "[{") -> Any:
    """Parse text that holds JSON. Other text, and JSON that was cut short, stays as it is."""
    if isinstance(value, str) and value.startswith(tuple(starts)):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def without_blanks(fields: Fields) -> Fields:
    """Drop the fields that hold no value: null, empty text, or a dataframe's NaN."""
    return {key: v for key, v in fields.items() if v is not None and v != "" and v == v}


def dotted(fields: Fields, depth: int = 4) -> Fields:
    """Add the fields of nested objects under dotted names, so `{"a": {"b": 1}}` gains `a.b`."""
    flat = without_blanks(fields)
    for key, value in fields.items():
        if depth and isinstance(value, dict):
            for inner, held in dotted(value, depth - 1).items():
                flat.setdefault(f"{key}.{inner}", held)
    return flat


class TraceError(Exception):
    """Something in a trace can't be read. The code that catches this adds the file's name."""

    def __init__(self, place: str, fault: str) -> None:
        super().__init__(f"{place}: {fault}")


class ForeignRecord(BaseModel):
    """An object as another system wrote it. Keys that filmlog has no use for are ignored."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _stated(cls, value: Any) -> Any:
        return without_blanks(value) if isinstance(value, dict) else value

    @classmethod
    def read(cls, value: Any, place: str, path: tuple[str | int, ...] = ()) -> Self:
        """Check a value. An error names its `place` in the file, and its `path` from there."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
        if field := ".".join(map(str, (*path, *first["loc"]))):
            place = f"{place}, field `{field}`"
        if first["type"] == "missing":
            raise TraceError(place, "it is missing. Add it, or export the trace again.")
        rule = first["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
        found = clip(ascii(first["input"]), 60)
        raise TraceError(
            place, f"{rule}, but it is {found}. Correct it, or export the trace again."
        )


def first_of(names: str, *, under: str = "", default: Any = None) -> Any:
    """Declare a field that goes by several names. The first one that is present is read.

    Names are separated by spaces, and `a/b` means the key `b` inside the object `a`. If `under`
    lists prefixes, each name is tried after each prefix, and `/a` means `a` with no prefix.
    """
    full = (
        name[1:] if name.startswith("/") else prefix + name
        for prefix in under.split() or [""]
        for name in names.split()
    )
    paths = (AliasPath(*name.split("/")) for name in dict.fromkeys(full))
    return Field(default, validation_alias=AliasChoices(*paths))


def _number_as_text(value: Any) -> Any:
    exact = type(value) is float and value.is_integer() and abs(value) < 2**53
    return str(int(value)) if exact or type(value) is int else value


Id = Annotated[str, BeforeValidator(_number_as_text)]
Text = Annotated[str, BeforeValidator(as_text)]
Time = Annotated[datetime, AfterValidator(in_utc)]
