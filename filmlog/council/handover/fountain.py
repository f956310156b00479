"""The script as Fountain (https://fountain.io/syntax), which screenwriting programs open."""

import re
from collections.abc import Iterable, Mapping

from filmlog.log.payloads import Part
from filmlog.words import clip


def fountain(title_page: Mapping[str, str], beats: Iterable[Part]) -> str:
    """Each beat is a section, which doesn't print, and each of its fields a paragraph of action."""
    blocks = ["\n".join(f"{key}: {_text(said)}" for key, said in title_page.items() if _text(said))]
    for beat in beats:
        blocks.append(f"# {_text(beat.id).lstrip('# ') or 'beat'}")
        fields = (str(v) for name, v in beat.plain().items() if name != "id" and v is not None)
        for field in fields:
            # The `!` makes a line action, even one that looks like a scene heading or a name.
            lines = (_text(piece) for line in field.splitlines() for piece in _pieces(line))
            blocks.append("\n".join(f"!{line}" for line in lines if line))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _pieces(line: str) -> list[str]:
    """Break a line between words with underscores, since underlining never crosses a break.

    Fountain's own way is a backslash, but some readers print that and underline all the same.
    """
    return re.findall(r"[^_]*_\S*(?:[^_]*$)?|.+", line)


def _text(said: str) -> str:
    """One line in which nothing is emphasis, a note or a comment."""
    line = clip(said, len(said)).replace("*", r"\*")
    before, first, after = line.partition("_")  # One underscore alone underlines nothing.
    line = before + first + after.replace("_", "\N{FULLWIDTH LOW LINE}")
    return re.sub(r"\[(?=\[)", "[ ", line)
