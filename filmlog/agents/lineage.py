"""How a request follows from the run so far: which replies it quotes."""

import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from filmlog.agents.protocols.base import Said
from filmlog.agents.request import Request

_SHORTEST_QUOTE = 4  # Characters. Anything shorter counts only as a whole message.
_SURE_QUOTE = 40  # Anything shorter may be a word that the prompts use anyway.
SHORTEST_PIECE = 12  # A shorter piece of a reply, such as an id, is in many texts by chance.
_MOST_PIECES = 2000  # Only the latest are looked for within other texts, as each takes a search.
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])\s")
_NO_DIGITS = str.maketrans("", "", "0123456789")


class _Turn(NamedTuple):
    """Enough of a request to tell whether a later one carries its conversation on."""

    speaker: int
    length: int
    last_messages: list[Any]


class Lineage:
    def __init__(self) -> None:
        self._whole: dict[str, str] = {}  # The reply that has each text, piece or tool call's id.
        self._quotable: dict[
            str, str
        ] = {}  # The same, for whole texts that are told within others.
        self._pieces: deque[tuple[str, str]] = deque(maxlen=_MOST_PIECES)  # Each with its reply.
        self._turns: dict[str, _Turn] = {}  # By reply.

    def add_reply(self, id: str, said: Said, request: Request) -> None:
        messages, sent = request.messages, set(_texts(request.body))
        self._turns[id] = _Turn(_speaker(request), len(messages), messages[-1:])
        self._whole |= {call.id: id for call in said.tool_calls if call.id}
        for text in filter(None, map(str.strip, said.texts)):
            self._whole[text] = id
            may_be_a_word = len(text) < _SURE_QUOTE
            was_in_its_prompt = may_be_a_word and any(text in prompt for prompt in sent)
            if len(text) >= _SHORTEST_QUOTE and not was_in_its_prompt:
                self._quotable[text] = id
        self._add_pieces(id, said, sent)

    def _add_pieces(self, id: str, said: Said, sent: set[str]) -> None:
        """A plan is passed on a step at a time. A piece belongs to the first reply that had it."""
        for piece in pieces_of([*said.texts, *(call.arguments for call in said.tool_calls)]):
            if len(piece) >= _SHORTEST_QUOTE and piece not in sent and piece not in self._whole:
                self._whole[piece] = id
                if len(piece) >= SHORTEST_PIECE and not any(piece in prompt for prompt in sent):
                    self._pieces.append((piece, id))

    def quoted_by(self, request: Request) -> list[str]:
        """The replies that it quotes, in order, since its own last turn in the conversation."""
        messages, speaker = request.messages, _speaker(request)
        found: list[str] = []
        n, start = len(messages), 0
        while n > start:
            n -= 1
            found[:0] = quoted = self.quoted_in(messages[n])
            for turn in (self._turns[id] for id in quoted):
                is_carried_on = messages[turn.length - 1 : turn.length] == turn.last_messages
                if is_carried_on and turn.speaker == speaker:
                    start = max(start, turn.length)
        if not start:
            found[:0] = self.quoted_in([request.body.get(k) for k in ("system", "instructions")])
        return _last_of_each(found)

    def quoted_in(self, value: Any) -> list[str]:
        """The replies that are quoted in some JSON, in order, as far as that can be told."""
        found = []
        for text in map(str.strip, _texts(value)):
            found += [self._whole[text]] if text in self._whole else self._quoted_within(text)
        return _last_of_each(found)

    def _quoted_within(self, text: str) -> list[str]:
        """A reply that is there only as a part of a longer one doesn't count."""
        quotable = chain(self._pieces, self._quotable.items())
        found, places = {quote: id for quote, id in quotable if quote in text}, {}
        for quote in sorted(found, key=len, reverse=True):
            if quote in text and _is_in_words(quote, text):
                places[text.rfind(quote)] = found[quote]
                text = text.replace(quote, " " * len(quote))
        return [places[place] for place in sorted(places)]


def pieces_of(reply: Any) -> Iterator[str]:
    """What a program might pass on: a reply, its lines less their bullets, and its JSON's texts."""
    if isinstance(reply, str):
        lines = (_BULLET.sub("", line) for line in reply.splitlines())
        yield from filter(None, map(str.strip, [reply, *lines]))
        with suppress(ValueError, RecursionError):
            yield from pieces_of(json.loads(reply))
    elif isinstance(reply, dict | list):
        for item in reply.values() if isinstance(reply, dict) else reply:
            yield from pieces_of(item)


def _speaker(request: Request) -> int:
    """The same for two requests whose instructions differ only in a number, such as a step's."""
    return hash(request.instructions.translate(_NO_DIGITS))


def _last_of_each(ids: list[str]) -> list[str]:
    return list(dict.fromkeys(reversed(ids)))[::-1]


def _is_in_words(quote: str, text: str) -> bool:
    return len(quote) >= _SURE_QUOTE or bool(re.search(rf"(?<!\w){re.escape(quote)}(?!\w)", text))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([item for key, item in value.items() if key not in ("role", "type")])
