"""The values that change from run to run of a program, and that the user has said to ignore."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from filmlog.errors import FilmlogError

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|"
    r"Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]*day)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d/\d\d/\d\d|"
    rf"(?:{_MONTH}\.? +{_DAY}|{_DAY} (?:of )?{_MONTH})(?![a-z])(?:,? \d{{4}})?)"
)
KINDS = {
    "uuid": r"(?i)(?<![0-9a-f])[0-9a-f]{8}(-?)(?:[0-9a-f]{4}\1){3}[0-9a-f]{12}(?![0-9a-f])",
    "date": rf"(?<!\d)(?:{_WEEKDAY},? )?{_DATE}(?!\d)",
    "time": r"(?<!\d)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|\+\d\d:?\d\d| ?[AaPp][Mm]\b)?(?!\d)",
}


class Ignored:
    """Finds such values. `kinds` are names from `KINDS`, or regular expressions."""

    def __init__(self, kinds: Iterable[str] = ()) -> None:
        self.kinds = tuple(kinds)
        self._patterns = [_compiled(kind) for kind in self.kinds]
        # A conversation sends the same texts again with each request.
        self.pieces = lru_cache(4096)(self._pieces)

    def masked(self, value: Any) -> tuple[Any, list[str]]:
        """JSON with each ignored value replaced by its order of first appearance, and those."""
        seen: dict[str, int] = {}

        def mask(item: Any) -> Any:
            if isinstance(item, dict):
                return {key: mask(item[key]) for key in sorted(item)}
            if isinstance(item, list):
                return [mask(each) for each in item]
            if not isinstance(item, str):
                return item
            pieces = list(self.pieces(item))
            pieces[1::2] = [f"‹{seen.setdefault(found, len(seen) + 1)}›" for found in pieces[1::2]]
            return "".join(pieces)

        return mask(value) if self._patterns else value, list(seen)

    def removed(self, text: str) -> str:
        return "".join(self.pieces(text)[::2])

    def _pieces(self, text: str) -> tuple[str, ...]:
        """The text in pieces, of which the second, the fourth and so on are ignored values."""
        spans = (found.span() for pattern in self._patterns for found in pattern.finditer(text))
        pieces, position = list[str](), 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if position <= start < end:
                pieces += text[position:start], text[start:end]
                position = end
        return (*pieces, text[position:])


def _compiled(kind: str) -> re.Pattern[str]:
    try:
        return re.compile(KINDS.get(kind, kind))
    except re.error as error:
        raise FilmlogError(
            f"`ignore` takes 'uuid', 'date', 'time' or a regular expression. In {kind!r}: {error}."
        ) from None
