"""What the schedule can say comes next: write this event, make these calls, or stop."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from filmlog.log import Event, Log
from filmlog.log.events import DeptWoke
from filmlog.projections.state import State


@dataclass(frozen=True)
class Draft:
    """An event yet to be appended. `when` is its gate and round, if not the current ones."""

    type: str
    actor: dict[str, Any]
    caused_by: str | None
    payload: dict[str, Any]
    target: str | None = None
    against: str | None = None
    when: dict[str, Any] = field(default_factory=dict)

    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "when"} | self.when

    def numbered(self, film: State) -> "Draft":
        """Fill in its version numbers. Do it just before appending, as they can change.

        Until then, the payload of a lock change is a plain dict of each lock's new value.
        """
        if self.type == "artifact.committed":
            before = film.artifacts.get(str(self.target))
            version = before.payload.version + 1 if before else 1
            return replace(self, payload={"version": version, **self.payload})
        if self.type == "lock.changed":
            held = {name: change.lock.version for name, change in film.locks.items()}
            locks = [
                {"name": name, "version": held.get(name, 0) + 1, "value": value}
                for name, value in self.payload.items()
            ]
            return replace(self, payload={"locks": locks})
        return self

    def append_to(self, log: Log) -> Event:
        return log.append(**self.fields())


@dataclass(frozen=True)
class Calls:
    """Wakes that have no outcome yet. They don't depend on each other."""

    wakes: tuple[DeptWoke, ...]


@dataclass(frozen=True)
class Stop:
    state: Literal["ready", "waiting", "failed", "over_budget", "wrapped"]
    reason: str
    event: str | None = None


Step = Draft | Calls | Stop
