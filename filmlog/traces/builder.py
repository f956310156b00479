"""Collects an import's events and findings, and then writes them as a log.

Nothing can be appended as it is read, because the log's first event lists all the findings.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from filmlog.log import USER, YOU, Log, create
from filmlog.log.payloads import Cost
from filmlog.traces.foreign_json import Fields
from filmlog.words import clip, count

ABSENT = "Things that the trajectory refers to, which are missing from this file"


class Message(NamedTuple):
    """One part of what a model was given. Its name is usually the speaker's role."""

    name: str
    text: str
    lost: str | None = None  # What the text doesn't hold of the message as it was sent.


@dataclass(eq=False, slots=True)
class PendingEvent:
    """An event that isn't in a log yet, and so has no id."""

    type: str
    actor: Fields
    at: datetime | None
    cause: "PendingEvent | None"
    payload: Fields
    cost: Cost | None = None


def actor(agent: str, role: str = "agent", model: str | None = None) -> Fields:
    department = f"{agent} (agent)" if agent == YOU else agent
    return {"department": department, "role": role, "model": model}


def wake(model: str | None, bundle: list[Message], partial: str | None) -> Fields:
    """`partial` says why the bundle isn't the whole request as roles and plain text."""
    return {"task": f"call {model or 'a model'}", "bundle": bundle, "locks": {}, "partial": partial}


class LogBuilder:
    def __init__(self, format: str, text: str) -> None:
        # `text` is the same for every run, so `compare` finds no difference in this note.
        self._note = {"kind": "import", "text": text, "format": format}
        self.events: list[PendingEvent] = []
        self._cases: defaultdict[str, list[str]] = defaultdict(list)
        self._doubtful: set[str] = set()

    def add_finding(self, finding: str, case: object) -> None:
        """Add a case to a finding. Each finding is one sentence, however many cases it has."""
        self._cases[finding].append(str(case))

    def add_doubt(self, finding: str, case: object) -> None:
        """Add a case to a finding which means that the totals may be wrong."""
        self.add_finding(finding, case)
        self._doubtful.add(finding)

    def doubts(self) -> list[str]:
        return [self._sentence(finding) for finding in self._cases if finding in self._doubtful]

    def log(self, name: str) -> Log:
        log = create()
        log.name = name
        others = [self._sentence(f) for f in self._cases if f not in self._doubtful]
        note = self._note | {"findings": self.doubts() + others}
        began = min((event.at for event in self.events if event.at), default=None)
        log.append("note.recorded", actor=USER, payload=note, at=began)
        ids: dict[PendingEvent | None, str | None] = {None: None}
        for pending in self.events:
            payload = {key: value for key, value in pending.payload.items() if value is not None}
            if bundle := payload.get("bundle"):
                payload["bundle"] = [{"name": part.name, "text": part.text} for part in bundle]
            event = log.append(
                pending.type,
                actor=pending.actor,
                payload=payload,
                caused_by=ids[pending.cause],
                cost=pending.cost,
                at=pending.at,
            )
            ids[pending] = event.id
            pending.payload = {}  # The log has its texts now, so free these.
        return log

    def _sentence(self, finding: str) -> str:
        cases = self._cases[finding]
        most = len(cases) if finding == ABSENT else 5  # These are named nowhere else in the log.
        shown = [clip(case, 300) for case in cases[:most]]
        if len(cases) > most:
            shown.append(f"and {count(len(cases) - most, 'other')}")
        return f"{finding} ({len(cases):,}): {'; '.join(shown)}."
