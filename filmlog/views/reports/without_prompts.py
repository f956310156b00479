"""Copies of logs that hold no prompt, for a report that is to be sent to someone.

Such a report shows no bundle and no raw payload. This takes the prompts out of all that it does
show: comparisons, notes, names, and any reply or error that quotes a prompt whole.
"""

import json
from collections.abc import Iterator
from typing import Any

from filmlog.log import Event, Log, events as ev
from filmlog.log.history import History
from filmlog.log.parsing import parse
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.exchanges import gist
from filmlog.views.run_status import kind_of

_FILM_PROMPTS = ("skill", "task", "system message")  # A film's other parts are the film itself.
_ANSWERS = ("assistant", "tool")
# Outside a film, any other note may be a message to the model, or quote one.
_OWN_NOTES = ("agent", "import", "intervention", "result", "span", "span_end")


class WithoutPrompts:
    """Equal texts get the same stand-in, so that a comparison still tells which of them differ."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, dict[str, str]] = {}

    def stand_in(self, text: str, kind: str = "prompt") -> str:
        known = self._stand_ins.setdefault(kind, {})
        return known.setdefault(text, f"[{kind} {len(known) + 1}]")

    def of(self, log: Log) -> "PromptlessLog":
        return PromptlessLog(log, self)


class PromptlessLog:
    """`log` is the copy. Its events keep their ids, and so their scores and labels."""

    def __init__(self, log: Log, hider: WithoutPrompts) -> None:
        self._stand_in = hider.stand_in
        self.is_a_film = kind_of(log) == "film"
        replies = {gist(e.payload.reply) for e in log if isinstance(e, ev.ActivityCompleted)}
        self._prompts = [
            text for text in dict.fromkeys(self._prompts_in(log)) if text not in replies
        ]
        phrases = {text: "prompt" for text in self._prompts if " " in text}
        # An agent's department is named by the first words of its instructions.
        departments = (e.actor.department for e in log if not self.is_a_film)
        phrases |= {name: "department" for name in departments if " " in name}
        longest_first = sorted(phrases, key=len, reverse=True)
        self._hidden = {text: self._stand_in(text, phrases[text]) for text in longest_first}
        history = History(map(self._event, log), log.lines())
        self.log = Log(history, log.assets, log.name, read_only=True)

    def cleaned(self, value: Any) -> Any:
        """A JSON value, with a stand-in wherever it quotes a whole prompt."""
        if isinstance(value, dict):
            return {key: self.cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.cleaned, value))
        if isinstance(value, str) and " " in value:
            for text, stand_in in self._hidden.items():
                value = value.replace(text, stand_in)
        return value

    def setting(self, name: str, value: Any) -> Any:
        """A setting's value, or a stand-in if it is a phrase or a word that a program sent."""
        if not isinstance(value, str) or (self.is_a_film and name == "brief"):
            return value
        was_sent = not self.is_a_film and any(value in text for text in self._prompts)
        return self._stand_in(value, name) if was_sent or " " in value else value

    def _prompts_in(self, log: Log) -> Iterator[str]:
        for event in log:
            if isinstance(event, ev.DeptWoke):
                for part in whole_bundle(log, event):
                    if part.name in _FILM_PROMPTS if self.is_a_film else part.name not in _ANSWERS:
                        yield part.text.strip()
            elif isinstance(event, ev.NoteRecorded) and event.payload.kind in (
                "message",
                "context",
            ):
                yield event.payload.text.strip()
            for texts in _texts_of(event.payload.get("crew")).values():
                yield from texts.values()

    def _event(self, event: Event) -> Event:
        fields = event.plain()
        payload = fields["payload"]
        kept = {key: payload.pop(key) for key in ("prompts", "crew") if key in payload}
        for key, texts in _texts_of(kept.get("crew")).items():  # Only the schedule reads the rest.
            kept["crew"][key] = {name: self._stand_in(text) for name, text in texts.items()}
        if isinstance(event, ev.DeptWoke):
            kept["bundle"] = [
                {"name": part["name"], "text": self._stand_in(part["text"])}
                for part in payload.pop("bundle")
            ]
            payload.pop("request", None)
            if edits := payload.pop("edits", None):
                kept["edits"] = [[edit[0], 0, 10**9, self._stand_in(str(edit))] for edit in edits]
        elif isinstance(event, ev.NoteRecorded):
            if event.payload.kind == "agent" and isinstance(own := payload.get("settings"), dict):
                payload["settings"] = {name: self.setting(name, str(own[name])) for name in own}
            if "sweep" in payload or not (self.is_a_film or event.payload.kind in _OWN_NOTES):
                payload["text"] = self._stand_in(payload["text"], "note")
            elif event.payload.kind == "result" and "raised" not in payload:
                # Its text is cut short, so it may hold a part of a prompt.
                payload["text"] = f"Returned {self.cleaned(payload.get('returned'))!r}"
        fields |= {"actor": self.cleaned(fields["actor"]), "payload": self.cleaned(payload) | kept}
        return parse(json.dumps(fields).encode())


def _texts_of(crew: Any) -> dict[str, dict[str, str]]:
    """A crew's skills, and its own wordings of tasks."""
    found = {key: crew.get(key) for key in ("skills", "tasks") if isinstance(crew, dict)}
    return {
        key: {name: str(text) for name, text in texts.items()}
        for key, texts in found.items()
        if isinstance(texts, dict)
    }
