"""Replacing words in a reply, where a stream may have sent them a few characters at a time."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import accumulate
from typing import Any

Replacement = Callable[[re.Match[str]], str]
_Place = tuple[Any, Any]  # An object or a list, and a key in it.


def whole_values(values: Mapping[str, str]) -> tuple[re.Pattern[str], Replacement]:
    """What replaces each of these with its value, except where it is part of a longer word."""
    either = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    # A tool's arguments are JSON, with its escapes. A `T` joins a date to a time.
    before, after = r"(?<![^\W_])|(?<=\\[nrt])|(?<=\dT)|(?=\W)", r"(?![^\W_])|(?=T\d)|(?<=\W)"
    return re.compile(f"(?:{before})(?:{either})(?:{after})"), lambda found: values[found[0]]


def rewrite(bodies: list[dict[str, Any]], pattern: re.Pattern[str], new: Replacement) -> set[int]:
    """Replace each match in a reply's chunks, in place. Returns the positions of those changed.

    The texts that stand at the same place in each chunk are read as one.
    """
    texts: defaultdict[Hashable, list[tuple[int, _Place]]] = defaultdict(list)
    for n, body in enumerate(bodies):
        for route, place in _texts(body, ()):
            texts[route].append((n, place))
    changed = set()
    for pieces in texts.values():
        old = [holder[key] for _, (holder, key) in pieces]
        for (n, (holder, key)), text in zip(pieces, _replaced(old, pattern, new), strict=True):
            if holder[key] != text:
                holder[key] = text
                changed.add(n)
    return changed | {n for n, body in enumerate(bodies) if changed and _drop_logprobs(body)}


def _texts(holder: Any, route: tuple[Hashable, ...]) -> Iterator[tuple[Hashable, _Place]]:
    """Each text in some JSON. A stream tells its choices, blocks and tools apart by an index."""
    if isinstance(holder, dict):
        route += tuple(str(value) for key, value in holder.items() if key.endswith("index"))
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        has_index = isinstance(holder, list) and isinstance(value, dict) and "index" in value
        if isinstance(value, str):
            yield (*route, key), (holder, key)
        elif isinstance(value, dict | list):
            yield from _texts(value, route if has_index else (*route, key))


def _replaced(pieces: list[str], pattern: re.Pattern[str], new: Replacement) -> list[str]:
    """A match's replacement goes in the piece where it began."""
    starts, pieces = list(accumulate(map(len, pieces), initial=0)), list(pieces)
    for found in reversed(list(pattern.finditer("".join(pieces)))):
        first = bisect_right(starts, found.start()) - 1
        for n in range(first, bisect_right(starts, found.end() - 1)):
            before = pieces[n][: found.start() - starts[n]] + new(found) if n == first else ""
            pieces[n] = before + pieces[n][found.end() - starts[n] :]
    return pieces


def _drop_logprobs(value: Any) -> bool:
    """They spell the old text out, token by token. Returns whether there were any."""
    if had_some := isinstance(value, dict) and bool(value.get("logprobs")):
        value["logprobs"] = [] if isinstance(value["logprobs"], list) else None
    within = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(map(_drop_logprobs, within)) > 0 or had_some
