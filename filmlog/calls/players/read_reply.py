"""From a model's text to a reply that fits the schema in its wake."""

import json
import re
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from filmlog.calls.players.find_json import Found, parse, values_in, without_thoughts
from filmlog.calls.players.mend_reply import mended
from filmlog.calls.players.player import Outcome
from filmlog.log.events import DeptWoke
from filmlog.words import clip

LONGEST_REPLY = 1_000_000  # Characters.
_LONGEST_SEARCH = 200_000  # Characters. No real reply is this long.
# Words that make an object an aside, which may not replace the one before it.
_SUPPOSING = re.compile(r"\b(if|would|could|otherwise|example|alternative\w*|or)\b|['’]d\b", re.I)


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
    schema = wake.payload.given("reply_schema")
    notes: list[str] = []
    try:
        value = parse(text)
    except (ValueError, RecursionError) as error:
        if cut:
            return failure(
                "The reply was cut short at the token limit. "
                "If that goes on, raise it with sampling={'max_tokens': …}."
            )
        try:
            value, notes = _answer_in(text, schema, error)
        except (ValueError, RecursionError) as doubt:
            return failure(f"The reply isn't JSON: {doubt}.")

    reply, changes = mended(value, schema)
    if fault := fault_in(reply, wake):
        return failure(f"The reply doesn't fit its schema: {fault}")
    if notes or changes:
        return Outcome(reply, cost=cost, text=text, mended=(*notes, *changes))
    return Outcome(reply, cost=cost)


def _answer_in(text: str, schema: str, error: Exception) -> tuple[Any, list[str]]:
    """The answer in a text that isn't plain JSON, and how it was found."""
    said = without_thoughts(text).strip()
    if len(said) > _LONGEST_SEARCH:
        raise error
    if re.fullmatch(r"\d+ ?(/|out of) ?\d+", said):
        return said, []
    found = list(values_in(said))
    if not found:
        raise error
    answer = _final(found, list(json.loads(schema).get("properties", ())))
    notes = []
    if answer.source != text.strip():
        which = "JSON" if len(found) == 1 else "final JSON"
        notes.append(f"Took the {which} from the text around it.")
    if answer.is_repaired:
        notes.append("Repaired the JSON's punctuation.")
    return answer.value, notes


def _final(found: list[Found], keys: list[str]) -> Found:
    """The last answer, if it plainly replaces those before it. A draft is never fallen back on."""
    *earlier, last = found
    if all(draft.value == last.value for draft in earlier):
        return last

    def work_in(answer: Found) -> set[str]:
        return {key for key in keys if key != "requests" and key in answer.source.lower()}

    is_whole = work_in(last) and all(work_in(draft) <= work_in(last) for draft in earlier)
    if not is_whole or _SUPPOSING.search(last.sentence):
        raise ValueError("it has several objects, and which is the answer isn't plain")
    return last
