"""The small records that the council's state is made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

from filmlog.calls.players.read_reply import fault_in
from filmlog.council.schedule.steps import Draft
from filmlog.log import events as ev
from filmlog.log.notes import InterventionNote


class Inputs(NamedTuple):
    """The versions of some artifacts and locks, by name."""

    artifacts: dict[str, int]
    locks: dict[str, int]


class Turn(NamedTuple):
    """A department's go at one task. In each round it gets one."""

    department: str
    role: str
    task: str
    target: str | None

    @classmethod
    def of(cls, wake: ev.DeptWoke) -> "Turn":
        return cls(wake.actor.department, wake.actor.role, wake.payload.task, wake.target)


class CheckKey(NamedTuple):
    check: str
    artifact: str
    part: str | None


@dataclass(eq=False)
class OpenJob:
    """A job that a department has woken for and not yet finished, through all its attempts."""

    first: ev.DeptWoke
    wake: ev.DeptWoke  # The latest attempt's.
    requests: list[ev.RevisionRequested]  # The requests that it answers.
    target_at_wake: ev.ArtifactCommitted | None
    intervention: InterventionNote | None = None
    failures: int = 0
    outcome: ev.CallEnded | None = None
    retry: ev.NoteRecorded | None = None  # The user's instruction to try again.
    drafts: list[Draft] = field(default_factory=list)  # Its reply's events, until appended.

    @property
    def has_reply(self) -> bool:
        return isinstance(self.outcome, ev.ActivityCompleted)

    @property
    def is_unusable(self) -> bool:
        """Whether it has a reply that doesn't fit its schema, as an edited log's might."""
        reply = self.outcome
        return isinstance(reply, ev.ActivityCompleted) and bool(
            fault_in(reply.payload.reply, self.wake)
        )
