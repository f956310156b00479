"""How counts, money, long text and changes to a text are shown."""

import re
from difflib import SequenceMatcher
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


def spend(usd: float | None, unpriced: int = 0, scripted: int = 0) -> str:
    """A total in words, which says if some calls had no price or were scripted."""
    said = [money(usd)] if usd is not None else []
    if unpriced:
        said.append(f"{count(unpriced, 'call')} unpriced")
    return (" + ".join(said) or "nothing spent") + (" (scripted)" if scripted else "")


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
    """The changes word by word. Texts with little in common give one removal and one addition."""
    old, new = (re.findall(r"\S+\s*", text + " ") for text in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 500)
    all_replaced = [("replace", 0, len(old), 0, len(new))]
    changes = []
    for tag, i, j, k, m in matcher.get_opcodes() if matcher.ratio() > 0.4 else all_replaced:
        if tag == "equal":
            changes.append(Change("same", "".join(old[i:j])))
        else:
            changes += [Change("removed", "".join(old[i:j])), Change("added", "".join(new[k:m]))]
    return [change for change in changes if change.text]
