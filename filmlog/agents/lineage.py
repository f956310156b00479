"""How a request follows from the run so far: which call it quotes, and which it continues."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from filmlog.agents.protocols.base import Body, Said
from filmlog.agents.request import Request

_SHORTEST_QUOTE = 4  # Characters. Anything shorter counts only as a whole message.
_SURE_QUOTE = 40  # Anything shorter may be a word that the prompts use anyway.


@dataclass
class _Opening:
    """Some parts that a bundle began with, the first wake that sent them, and what came next."""

    wake: str | None = None
    after: dict[tuple[Any, ...], "_Opening"] = field(default_factory=dict)


class Lineage:
    def __init__(self) -> None:
        self._openings = _Opening()
        self._whole: dict[str, str] = {}  # The latest reply to have each text or tool call's id.
        self._quotable: dict[str, str] = {}  # The same, for texts that can be told within others.

    def continued(self, parts: list[Body]) -> Body:
        """A wake's keys for this bundle, holding only what no earlier wake began with."""
        opening, kept = self._openings, 0
        while kept < len(parts) and (longer := opening.after.get(tuple(parts[kept].items()))):
            opening, kept = longer, kept + 1
        earlier = {"continues": opening.wake, "kept": kept} if kept else {}
        return {"bundle": parts[kept:], **earlier}

    def add_wake(self, id: str, parts: list[Body]) -> None:
        opening = self._openings
        for part in parts:
            opening = opening.after.setdefault(tuple(part.items()), _Opening(id))

    def add_reply(self, id: str, said: Said, request: Request) -> None:
        text = said.text.strip()
        self._whole |= {mark: id for mark in (text, *(it.id for it in said.tool_calls)) if mark}
        was_in_its_prompt = len(text) < _SURE_QUOTE and text in request.canonical
        if len(text) >= _SHORTEST_QUOTE and not was_in_its_prompt:
            self._quotable[text] = id

    def quoted_in(self, messages: list[Any]) -> str | None:
        """The reply that is quoted last in these messages, if that can be told."""
        for message in reversed(messages):
            texts = [text.strip() for text in _texts(message)]
            if whole := [self._whole[text] for text in texts if text in self._whole]:
                return whole[-1]
            within = "\n".join(texts)
            found = [it for it in self._quotable if it in within and _is_in_words(it, within)]
            if found:
                return self._quotable[
                    max(found, key=lambda it: (within.rfind(it) + len(it), len(it)))
                ]
        return None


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
