"""Telling a part's text from what only stands in its place. The words that it knows are English.

Stored films depend on these results, as on all the checks', so they must never change.
"""

import re
import unicodedata
from collections.abc import Iterator

_PLACEHOLDER = re.compile(
    r"tb[acd]|todo|na|none|null|x{3,}|placeholder|notapplicable|loremipsum.*"
    r"|tobe(?:announced|confirmed|decided|determined|written)|(?:sameas|see)above|unchanged|nochange"
)
# An order to change the work, and soon after it a word for a piece of the work. "Add salt" is none.
_INSTRUCTION = re.compile(
    r"\W*(?:please |consider )?"
    r"(?:add|remov|delet|replac|revis|rewrit|reword|reorder|shorten|lengthen|extend|trim|includ"
    r"|insert(?= an? )|chang(?=e th)|fix(?= th))(?:e|ing)? "
    r"(?:[\w'’-]+ ){0,4}"
    r"(?:shot|beat|clip|cue|scene|close-?up|cutaway|description|script|sequence)s?\b",
    re.IGNORECASE,
)


def letters_of(text: str) -> str:
    """The text without its case, spaces or punctuation."""
    return "".join(c for c in text.casefold() if unicodedata.category(c)[0] in "LMN")


def faults_in(text: str) -> Iterator[str]:
    packed, letters = "".join(text.casefold().split()), letters_of(text)
    if not packed:
        yield "empty"
    elif len(letters) * 2 <= len(packed) or (packed[0], packed[-1]) == ("<", ">"):
        yield "junk"  # Mostly punctuation, or a slot such as <action>.
    elif _PLACEHOLDER.fullmatch(letters):
        yield "placeholder"
    elif _INSTRUCTION.match(text):
        yield "instruction"
