"""How counts, money, long text and changes to a text are shown."""

import re
from collections.abc import Iterable
from difflib import Match, SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def money(usd: float | None) -> str:
    """Dollars, with enough places that a small price is never shown as none."""
    if usd is None:
        return "unpriced"
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}"


def spend(usd: float | None, unpriced: int = 0, scripted: int = 0, cut_off: int = 0) -> str:
    """A total in words, which says if some calls had no price, were scripted or were cut off."""
    said = [money(usd)] if usd is not None else []
    if unpriced:
        said.append(f"{count(unpriced, 'call')} unpriced")
    total = " + ".join(said) or ("cost unknown" if cut_off else "nothing spent")
    if scripted:
        total += " (scripted)"
    if cut_off:
        total += f" ({count(cut_off, 'call was', 'calls were')} cut off, and may have been billed)"
    return total


def printable(line: str) -> str:
    """The line without the control characters that a terminal would obey."""
    return _CONTROLS.sub("", line)


def clip(text: str, chars: int = 160) -> str:
    """One printable line of at most `chars` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= chars else line[: chars - 1].rstrip() + "…"


def spaced(name: str | None) -> str:
    """`shot_list` as people write it."""
    return (name or "").replace("_", " ")


class Change(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Change]:
    """The changes, word by word."""
    old, new = _words(before), _words(after)
    changes = []
    i = k = 0
    for old_start, new_start, size in _matches(old, new):
        changes.append(Change("removed", "".join(old[i:old_start])))
        changes.append(Change("added", "".join(new[k:new_start])))
        i, k = old_start + size, new_start + size
        changes.append(Change("same", "".join(new[new_start:k])))
    return [change for change in changes if change.text]


def not_in_all(text: str, others: Iterable[str]) -> list[Change]:
    """The text, with each word that any of the others lacks marked as removed."""
    own = _words(text)
    kept = set(range(len(own)))
    for other in set(others) - {text}:
        matches = _matches(own, _words(other))
        kept &= {start + i for start, _, size in matches for i in range(size)}
    stretches = groupby(enumerate(own), lambda pair: pair[0] in kept)
    return [
        Change("same" if is_kept else "removed", "".join(word for _, word in stretch))
        for is_kept, stretch in stretches
    ]


def _words(text: str) -> list[str]:
    """Each word with the space after it, which is one blank or one line break."""
    found = re.findall(r"(\S+)(\s*)", text)
    return [word + ("\n" if "\n" in space else " ") for word, space in found]


def _matches(old: list[str], new: list[str]) -> list[Match]:
    """The stretches in common, and then an empty one at the end of both.

    In texts with little in common, a word or two that match by chance would only clutter the marks.
    """
    bare_old, bare_new = ([word.rstrip() for word in words] for words in (old, new))
    matcher = SequenceMatcher(None, bare_old, bare_new, autojunk=len(new) > 1000)
    shortest = 1 if matcher.ratio() > 0.4 else 4
    *found, end = matcher.get_matching_blocks()
    return [*(match for match in found if match.size >= shortest), end]
