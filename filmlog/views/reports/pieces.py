"""Storing many texts that are much alike, such as a screen at each round, in little space."""

import re
from collections.abc import Iterable

Stretches = list[int | tuple[int, int]]  # A pair stands for the numbers from its first to its last.

# A line; or, of a long line, some sentences. So a small change leaves most pieces the same.
_PIECE = re.compile(r"[^\n]{0,1000}+\n|.{200,1000}?\. |.{1,1000}", re.DOTALL)


class Pieces:
    """Each different piece of text is kept once, and a text is the numbers of its pieces."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def add(self, text: str) -> Stretches:
        numbers = self.numbers
        return stretches(numbers.setdefault(piece, len(numbers)) for piece in _PIECE.findall(text))


def stretches(numbers: Iterable[int]) -> Stretches:
    """The numbers, with each stretch that counts upwards as its two ends."""
    found: list[list[int]] = []
    for number in numbers:
        if found and number == found[-1][1] + 1:
            found[-1][1] = number
        else:
            found.append([number, number])
    return [first if first == last else (first, last) for first, last in found]
