"""Finding the JSON in a model's text. Its punctuation may be repaired, but never its words."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import json_repair
from pydantic_core import from_json

_THOUGHT = r"(?:seed:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad|draft)"
# A JSON string is matched whole, so that a word in brackets within it is never taken for a tag.
_THOUGHT_TAGS = re.compile(
    r"""[{\[,:]\s*+"(?:\\.|[^"\\\n])*+"(?=\s*[,:}\]])|"""
    rf"[<\[◁](?:(?P<opens>{_THOUGHT})|/(?P<closes>{_THOUGHT}))[>\]▷]",
    re.IGNORECASE,
)

# An object with a key, an empty one, or a list of objects. `{review}` in a sentence is none.
_VALUE_STARTS = re.compile(r"""(?:\[\s*)?\{\{?(?=\s*(?:["'“‘}/]|\w+\s*:|\w*$))""")
# A string starts after JSON's punctuation, and ends at a quote that has more of it after.
_TOKEN = re.compile(
    r"""(?<=[{\[,:])\s*(?:"""
    r""""(?:\\.|[^\\])*?(?:"(?=\s*[,:}\]/])|\\?\Z)|"""
    r"""'(?:\\.|[^\\])*?(?:'(?=\s*[,:}\]/])|\\?\Z)|"""
    r"""“(?:\\.|[^\\])*?(?:[”"](?=\s*[,:}\]/])|\\?\Z))|[{}\[\]]""",
    re.DOTALL,
)
_BETWEEN_VALUES = r"(?:[\s,:{}\[\]]|//[^\n]*|/\*[^*]*\*/)*+"
_ESCAPES = re.compile(r"""(?:\\(?:u[0-9a-fA-F]{4}|[nrt"/\\]))+|\\'""")
_LONGEST_REPAIR = 50_000  # Characters. Repair is slow, and no real reply is this long.


class Found(NamedTuple):
    value: Any
    source: str
    sentence: str  # The words that lead up to it, and those after it on its line.
    is_repaired: bool


def parse(text: str) -> Any:
    """Strict JSON, as a log can hold it. A key that is given two values is refused."""
    return _storable(json.loads(text, object_pairs_hook=_each_key_once))


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if twice := [key for key, value in pairs if fields[key] is not value and fields[key] != value]:
        raise ValueError(f"it gives two values for {twice[0][:40]!r}")
    return fields


def _storable(value: Any) -> Any:
    """A lone surrogate is replaced, and NaN is refused."""
    line = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    return from_json(line, allow_inf_nan=False)


def without_thoughts(text: str) -> str:
    """What the model said outside its thoughts. A thought that never ends leaves nothing."""
    said, start, opening = "", 0, None
    for tag in _THOUGHT_TAGS.finditer(text):
        if tag["opens"] and opening is None:
            opening = tag.start()
        elif tag["closes"]:  # A server may leave out the opening tag, which its template wrote.
            said += text[start : opening or start]
            start, opening = tag.end(), None
    return said + text[start:] if opening is None else ""


def values_in(text: str) -> Iterator[Found]:
    """Each object in a text, in order. Raises ValueError if one is unfinished or can't be read."""
    position = 0
    while opening := _VALUE_STARTS.search(text, position):
        start = opening.start()
        lead = re.split(r"[.!?]\s+(?=\w)", text[position:start])[-1]
        position = _end(text, start)
        source, rest = text[start:position], text[position : position + 200]
        if re.match(r"""\s*,\s*["']\w+["']\s*:""", rest):
            raise ValueError("it goes on after its last brace")
        sentence = lead + re.split(r"[.!?\n{]", rest)[0]
        try:
            yield Found(parse(source), source, sentence, is_repaired=False)
        except json.JSONDecodeError:
            yield Found(_repaired(source), source, sentence, is_repaired=True)


def _end(text: str, start: int) -> int:
    """Where the value that starts here ends. Nothing is ever completed."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth == 0:
            return token.end()
    raise ValueError("it ends before its last brace")


def _repaired(source: str) -> Any:
    if len(source) > _LONGEST_REPAIR:
        raise ValueError("it is too long to repair")
    value = _storable(json_repair.loads(source))
    if not _is_spelt_out(value, source):
        raise ValueError("it can't be repaired without changing its words")
    return value


def _is_spelt_out(value: Any, source: str) -> bool:
    """Whether the source holds each key and value to the letter, in order, and nothing else."""
    text = _ESCAPES.sub(
        lambda found: "'" if found[0] == r"\'" else json.loads(f'"{found[0]}"'), source
    )
    # Among quoted keys, a bare word and a colon are more likely part of a text than a key.
    keys_are_bare = re.match(r"[\s\[{]*\w", text) is not None
    pattern = _BETWEEN_VALUES + "".join(_patterns(value, keys_are_bare))
    return re.fullmatch(pattern, text) is not None


def _patterns(value: Any, keys_are_bare: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield rf"{_spelling(key, keys_are_bare)}(?=\s*:){_BETWEEN_VALUES}"
            yield from _patterns(item, keys_are_bare)
    elif isinstance(value, list):
        for item in value:
            yield from _patterns(item, keys_are_bare)
    else:
        yield rf"{_spelling(value, may_be_bare=True)}(?= *[,}}\]/\r\n]){_BETWEEN_VALUES}"


def _spelling(value: Any, may_be_bare: bool) -> str:
    if not isinstance(value, str):  # As JSON or as Python writes it.
        return f"(?>{re.escape(json.dumps(value))}|{re.escape(repr(value))})"
    bare = f"|{value}" if may_be_bare and re.fullmatch(r"[\w/]+", value) else ""
    return f"""(?>["'“‘]{re.escape(value)}["'”’]{bare})"""
