"""Coping with what a server does to a request: refusing its schema or its limit, or cutting it."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from filmlog.calls.players.failures import message_in

Fallback = Literal["json_object", "text"]

_SCHEMA = re.compile(r"response_format|json_(schema|object)|structured.output|output_config", re.I)
_LIMIT = re.compile(r"max_(completion_|output_|new_)?tokens|in the completion|output tokens", re.I)
_LARGE_NUMBER = re.compile(r"(?<![\w-])\d{4,7}(?![\w-])")


class Quirks(NamedTuple):
    """What a server has refused so far. A refused request isn't billed, so it is sent again."""

    fallback: Fallback | None = None  # How to ask for JSON, if not by a schema.
    cap: int | None = None  # The highest token limit that it takes.
    too_high: int | None = None  # A limit that didn't fit its context.

    def limit(self, wanted: int | None) -> int | None:
        """The token limit to send. With none, a server stops at the end of its context."""
        limit = min(wanted, self.cap) if wanted and self.cap else wanted
        return None if limit and self.too_high and limit >= self.too_high else limit

    def after(self, error: Exception, wanted: int | None, forms: list[Fallback]) -> "Quirks | None":
        """What a refusal teaches, if anything. `forms` are the fallbacks to try, in order."""
        if isinstance(error, ExceptionGroup):
            lessons = (self.after(each, wanted, forms) for each in error.exceptions)
            return next(filter(None, lessons), None)
        if getattr(error, "status_code", None) not in (400, 422):
            return None
        said = message_in(error)
        if (sent := self.limit(wanted)) and _LIMIT.search(said):
            lower = [n for n in map(int, _LARGE_NUMBER.findall(said)) if n < sent]
            if lower and not re.search("context|input", said):
                return self._replace(cap=max(lower))
            return self._replace(too_high=sent)
        untried = forms[forms.index(self.fallback) + 1 :] if self.fallback in forms else forms
        if untried and _SCHEMA.search(said):
            return self._replace(fallback=untried[0])
        return None

    def marks(self, wanted: int | None, forms: list[Fallback]) -> dict[str, Any]:
        """What a call's event says of how its request differed from its wake."""
        marks: dict[str, Any] = {"fallback": self.fallback} if self.fallback in forms else {}
        if (sent := self.limit(wanted)) != wanted:
            marks["max_tokens"] = sent or "none"
        return marks


def was_cut(prompt: str, tokens_read: int) -> bool:
    """Whether a server read only part of a prompt. Ollama does that in silence.

    A word, or a run of punctuation, takes about a token at the least. A cut prompt has fewer, and
    usually stops at a round number.
    """
    least = len(re.findall(r"\w+|[^\w\s]+", prompt))
    is_round = (tokens_read + 4) % 512 <= 8
    return 1020 <= tokens_read < (least if is_round else least / 2)


def warnings_about(marks: dict[str, Any], model: str) -> Iterator[str]:
    if "fallback" in marks:
        yield (
            f"The server of {model} refuses a JSON schema, so it is only shown one, and more of "
            "its replies may need mending. Each such call has `fallback` in the log."
        )
    if read := marks.get("prompt_cut"):
        yield (
            f"{model} read only {read:,} tokens of a longer prompt, so its context is too small. "
            "For Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768, and make the call again. "
            "Each such call has `prompt_cut` in the log."
        )
