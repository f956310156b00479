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
            blocks.append("\n".join(f"!{line}" for line in map(_text, field.splitlines()) if line))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(said: str) -> str:
    """One line in which nothing is emphasis, a note or a comment."""
    line = clip(said, len(said)).replace("*", r"\*")
    if line.count("_") > 1:  # One alone underlines nothing, and some readers print its backslash.
        line = line.replace("_", r"\_")
    return re.sub(r"\[(?=\[)", "[ ", line)
