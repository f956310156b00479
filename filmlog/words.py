"""How counts, money and long text are worded, everywhere."""

import re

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


def title(name: str | None) -> str:
    """`shot_list` as people write it."""
    return (name or "").replace("_", " ")
