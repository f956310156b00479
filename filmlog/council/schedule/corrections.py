"""From a critic's correction of a few words to the flag that it raises.

A small model finds the wrong words far more often than it can name their part, or write it again
unharmed. So it only quotes them, and the part as it should read is worked out here.
"""

import re
from collections.abc import Sequence
from typing import Any

from filmlog.council.config.edition import part_line
from filmlog.log.payloads import Part

_BETWEEN_FIELDS = " · "
_AROUND_A_QUOTE = ' \n"“”'


def flag_for(
    said: dict[str, str], parts: Sequence[Part], fields: dict[str, Any]
) -> dict[str, Any] | None:
    """None if the words aren't in the work, stay the same, or leave a field with no valid value.

    The part that the critic names counts only if several hold the words. `fields` gives each
    field's choices as a list, if it has any.
    """
    wrong, right = (said[key].strip(_AROUND_A_QUOTE) for key in ("wrong_words", "right_words"))
    if not wrong or wrong.rstrip(".") == right.rstrip("."):
        return None
    for old, new in ((wrong, right), _where_they_differ(wrong, right)):
        quote = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)", re.IGNORECASE)
        holders = [part for part in parts if quote.search(part_line(part))]
        match [part for part in holders if part.id == said["part"]] or holders:
            case [part]:
                before, after = quote.split(part_line(part), maxsplit=1)
                line = (before + new + after if new else before.rstrip() + after).strip()
                changes = _changes(part, line, fields)
                flag = {"part": part.id, "reason": said["reason"], "severity": "revise"}
                return flag | {"suggested": line, "should_read": changes} if changes else None
    return None


def _where_they_differ(wrong: str, right: str) -> tuple[str, str]:
    """The two without the words that open or end both, which a model often misquotes."""
    old, new = wrong.split(), right.split()
    for end in (0, -1):
        while len(old) > 1 and new and old[end] == new[end]:
            del old[end], new[end]
    return " ".join(old), " ".join(new)


def _changes(part: Part, line: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that this line shows differently. Empty if it can't be read as the part's line."""
    held = {name: value for name, value in part.plain().items() if name != "id" and value != ""}
    texts = line.split(_BETWEEN_FIELDS, len(held) - 1)
    if len(texts) < len(held):
        return {}
    changes = {
        name: text
        for name, text in zip(held, texts, strict=True)
        if text != _shown(name, held[name])
    }
    for name, text in changes.items():
        if isinstance(choices := fields.get(name), list):
            by_text = {_shown(name, choice): choice for choice in choices}
            if text not in by_text:
                return {}
            changes[name] = by_text[text]
    return changes


def _shown(field: str, value: Any) -> str:
    return part_line(Part.model_validate({"id": "part", field: value}))
