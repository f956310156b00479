"""Telling a program's agents apart by their instructions. Each is a department in the log."""

from collections.abc import Mapping
from itertools import count

from filmlog.agents.request import Request, text_of
from filmlog.log import YOU
from filmlog.projections.ignored import Ignored
from filmlog.words import clip

UNNAMED = "agent"
_WORDS = 6  # The most that a name takes from the instructions.
_PUNCTUATION = "#*`\"'.,:;!?-–—()[]{}"


class Departments:
    def __init__(self, phrases: Mapping[str, str], ignored: Ignored) -> None:
        self._phrases, self._ignored = phrases, ignored
        self._names: dict[str, str] = {}  # By instructions, less what is ignored.
        self._first: dict[str, str] = {}  # By name: the instructions that took it.

    def of(self, request: Request) -> str:
        """A request with no instructions is searched for the phrases in its first message."""
        instructions = request.instructions
        searched = instructions or "".join(map(text_of, request.messages[:1]))
        if named := [name for name, phrase in self._phrases.items() if phrase in searched]:
            return max(named, key=lambda name: len(self._phrases[name]))
        for message in request.system_messages:
            if isinstance(name := message.get("name"), str) and name not in ("", YOU):
                return clip(name, 60)
        if not (instructions := self._ignored.removed(instructions).strip()):
            return UNNAMED
        if instructions not in self._names:
            self._names[instructions] = name = self._new_name(instructions)
            self._first[name] = instructions
        return self._names[instructions]

    def _new_name(self, instructions: str) -> str:
        """Their first words. If others began so too, the words where they part are added."""
        name = _first_words(instructions.split(maxsplit=4 * _WORDS)[: 4 * _WORDS]) or UNNAMED
        if other := self._first.get(name):
            words, others = instructions.split(), other.split()
            pairs = enumerate(zip(words, others, strict=False))
            parting = next((n for n, (own, its) in pairs if own != its), len(others))
            name = f"{name} … {_first_words(words[parting : parting + 3])}".rstrip(" …")
        names = (name if n == 1 else f"{name} ({n})" for n in count(1))
        return next(free for free in names if free not in (*self._first, *self._phrases, YOU))


def _first_words(words: list[str]) -> str:
    """They stop at the end of a sentence, once there are a few."""
    kept: list[str] = []
    for word in words:
        if bare := word.strip(_PUNCTUATION):
            kept.append(bare)
        if len(kept) == _WORDS or (len(kept) >= 3 and bare and word.endswith((".", "!", "?"))):
            break
    return clip(" ".join(kept), 60)
