"""From a model's text to a reply that fits the schema in its wake."""

import json
from collections.abc import Iterator
from typing import Any

import json5
from jsonschema import Draft202012Validator
from pydantic_core import from_json
from referencing import Registry
from referencing.exceptions import Unresolvable

from filmlog.log.events import DeptWoke
from filmlog.players.mend_reply import mended
from filmlog.players.player import Outcome
from filmlog.words import clip

LONGEST_REPLY = 1_000_000  # Characters.
_LONGEST_SEARCH = 200_000  # Characters. The lenient parser is slow, and no real reply is this long.


def fault_in(reply: Any, wake: DeptWoke) -> str | None:
    """How a reply departs from the schema that its wake gave, if it does.

    A text that is longer than the schema asks is no fault.
    """
    if wake.actor.role == "renderer":
        named = isinstance(reply, dict) and reply.keys() >= {"sha256", "media_type"}
        return None if named else "it names no picture"
    try:
        # The schema comes from the log. With no registry given, a `$ref` in it would be fetched.
        schema = json.loads(wake.payload.given("reply_schema"))
        errors = Draft202012Validator(schema, registry=Registry()).iter_errors(reply)
        found = next((error for error in errors if error.validator != "maxLength"), None)
    except (ValueError, Unresolvable):
        return "its wake gave no schema that can be read"
    return found and clip(f"at {found.json_path}, {found.message}", 240)


def read_reply(
    text: str, wake: DeptWoke, cost: dict[str, Any] | None, *, cut: bool = False
) -> Outcome:
    """Parse a model's text, and mend it to fit its schema. If that fails, the outcome says why.

    `cut` says that the server stopped the model at the token limit.
    """

    def failure(error: str) -> Outcome:
        return Outcome(reply=text, error=error, retryable=True, cost=cost)

    if len(text) > LONGEST_REPLY:
        error = f"The reply has {len(text):,} characters, and may have {LONGEST_REPLY:,} at most."
        return Outcome(reply=text[:2000], error=error, cost=cost)
    candidates: list[tuple[Any, list[str]]]
    try:
        candidates = [(_storable(json.loads(text)), [])]
    except (ValueError, RecursionError) as error:
        if cut:
            return failure(
                "The reply was cut short at the token limit. "
                "If that goes on, raise it with sampling={'max_tokens': …}."
            )
        candidates = [(value, [how]) for value, how in _values_in(text)]
        if not candidates:
            return failure(f"The reply isn't JSON: {error}.")

    faults = []
    for value, notes in candidates:
        reply, changes = mended(value, wake.payload.given("reply_schema"))
        if fault := fault_in(reply, wake):
            faults.append(fault)
        elif notes or changes:
            return Outcome(reply, cost=cost, text=text, mended=(*notes, *changes))
        else:
            return Outcome(reply, cost=cost)
    return failure(f"The reply doesn't fit its schema: {faults[0]}")


def _storable(value: Any) -> Any:
    """The value as a log can hold it: a lone surrogate is replaced, and NaN is refused."""
    line = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    return from_json(line, allow_inf_nan=False)


def _values_in(text: str) -> Iterator[tuple[Any, str]]:
    """The whole JSON objects in a text, longest first, each with a note of how it was found.

    Nothing is completed: a text that ends inside an object, or inside a thought, has none.
    """
    answer = text.rpartition("</think>")[2]
    if "<think>" in answer or len(answer) > _LONGEST_SEARCH:
        return
    found, position = [], 0
    while (start := answer.find("{", position)) >= 0:
        try:
            # JSON5 allows what models write by mistake: trailing commas, single quotes, comments.
            value, error, end = json5.parse(
                answer, start=start, consume_trailing=False, strict=False
            )
            if error is None:
                found.append((answer[start:end], _storable(value)))
            elif end >= len(answer):
                return
        except (ValueError, RecursionError):
            return
        position = max(end, start + 1)
    for source, value in sorted(found, key=lambda pair: -len(pair[0])):
        # An empty object would pass for "no flags", so it counts only if it is all there is.
        if value or (len(found) == 1 and answer.count("{") == 1):
            if source == text.strip():
                yield value, "Read as lenient JSON."
            else:
                yield value, "Took the JSON from the text around it."
