"""Writing a bundle as its differences from an earlier one, so that a log grows with what is new.

`projections.bundles.whole_bundle` puts it together again.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

Part = dict[str, Any]

_CONVERSATIONS = 256  # How many are remembered. One that is forgotten is written out again, once.
_ANCHOR = 64  # The characters that two texts must share, for one to be written as edits.


class ShortBundles:
    def __init__(self) -> None:
        self._latest: dict[str, list[Part]] = {}  # Each conversation's last bundle, by its wake.

    def continued(self, parts: list[Part]) -> dict[str, Any]:
        """A wake's `bundle`, and its `continues`, `kept` and `edits` if it has any."""
        wake, kept = self._nearest(parts)
        if not wake:
            return {"bundle": parts}
        pairs = enumerate(zip(self._latest[wake][:kept], parts, strict=False))
        edits = [[n, *edit] for n, (old, new) in pairs for edit in _edits(old["text"], new["text"])]
        keys = {"bundle": parts[kept:], "continues": wake, "kept": kept}
        # They are applied in turn. With the last one first, none moves the text under another.
        return keys | {"edits": edits[::-1]} if edits else keys

    def add_wake(self, id: str, parts: list[Part]) -> None:
        wake, kept = self._nearest(parts)
        earlier = self._latest[wake] if wake else []
        if wake and kept == len(earlier) and all(map(_is_much_the_same, earlier, parts)):
            del self._latest[wake]  # This wake carries that conversation on.
        self._latest[id] = parts
        if len(self._latest) > _CONVERSATIONS:
            del self._latest[next(iter(self._latest))]

    def _nearest(self, parts: list[Part]) -> tuple[str | None, int]:
        """The wake that has the most in common with these parts, and how many of them to keep."""
        best: tuple[str | None, int] = (None, 0)
        most = 0
        for wake, earlier in reversed(self._latest.items()):
            shared = 0
            for kept, (old, new) in enumerate(zip(earlier, parts, strict=False), 1):
                if old == new:
                    shared += len(new["text"]) + 1
                elif old | {"text": new["text"]} != new:
                    break
                elif _shared_stretch(old["text"], new["text"]):
                    shared += len(new["text"]) // 2
                if shared > most:
                    best, most = (wake, kept), shared
        return best


def _is_much_the_same(old: Part, new: Part) -> bool:
    is_short = len(old["text"]) < 4 * _ANCHOR
    return is_short or old == new or bool(_shared_stretch(old["text"], new["text"]))


def _edits(old: str, new: str, offset: int = 0) -> Iterator[tuple[int, int, str]]:
    """Each stretch of `old` to replace, and its new text, in order."""
    if old == new:
        return
    sizes = range(1, min(len(old), len(new)) + 1)
    start = bisect_left(sizes, True, key=lambda n: old[:n] != new[:n])
    end = bisect_left(sizes[: len(sizes) - start], True, key=lambda n: old[-n:] != new[-n:])
    old, new, offset = old[start : len(old) - end], new[start : len(new) - end], offset + start
    if found := _shared_stretch(old, new):
        in_old, in_new = found
        yield from _edits(old[:in_old], new[:in_new], offset)
        yield from _edits(old[in_old:], new[in_new:], offset + in_old)
    else:
        yield offset, offset + len(old), new


def _shared_stretch(old: str, new: str) -> tuple[int, int] | None:
    """A place in each text where the same stretch begins, looking from the middle outwards."""
    if len(new) < 4 * _ANCHOR:
        return None
    slack = abs(len(old) - len(new)) + _ANCHOR
    for in_new in (len(new) // 2, len(new) // 4, len(new) * 3 // 4):
        in_old = old.find(new[in_new : in_new + _ANCHOR], max(in_new - slack, 0))
        if in_old >= 0:
            return in_old, in_new
    return None
