"""What every player has in common: it is given a wake, and returns an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from filmlog.calls.players.identity import Identity
from filmlog.log import Log
from filmlog.log.events import DeptWoke
from filmlog.prices import Billed, price

Schema = dict[str, Any]  # A JSON schema.

HOSTED_CONCURRENCY = 4


@dataclass(frozen=True)
class Outcome:
    """The result of one attempt: a reply or an error, and the cost if any was reported."""

    reply: Any = None
    error: str | None = None
    retryable: bool = False
    retry_after: float | None = 0  # Seconds. None leaves the length of the wait to the caller.
    cost: dict[str, Any] | None = None
    picture: bytes | None = None  # A take, which the reply names by its hash.
    text: str | None = None  # The model's own text, if the reply had to be mended.
    mended: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # Sampling settings that the provider doesn't take.
    marks: Mapping[str, Any] = field(default_factory=dict)  # More keys for the event's payload.
    warnings: tuple[str, ...] = ()  # For the caller to give, once the outcome is safely recorded.

    # These are set by the caller, not by a player.
    seconds: float | None = None
    interrupted: bool = False
    intervened: bool = False
    reused: dict[str, Any] | None = None  # The first cost of a reply that is reused.


class Player(ABC):
    name: str
    is_instant = False  # It needs no thread, and no progress bar.
    is_free = False  # A budget doesn't apply to it.
    is_function = False  # It runs in this process, so no server bills it or limits its calls.
    server = ""  # Players on one server share its `concurrency`.
    concurrency = 1  # The calls that it takes at once, unless the council is told otherwise.

    @property
    def identity(self) -> Identity:
        return Identity(self.name)

    @abstractmethod
    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        """Make one attempt. A failure is returned, not raised."""

    def check(self, wake: DeptWoke) -> None:  # noqa: B027
        """Raise or warn, before a call is made, if something is wrong with it."""

    def usd_for(self, read: int, written: int) -> float | None:
        """What a call with these tokens would cost, if that is known."""
        return None

    def why_unpriced(self) -> str | None:
        """Why its calls will have no price, and the remedy. None if they will have one."""
        return None


def is_chat(wake: DeptWoke) -> bool:
    """Whether the bundle is a list of messages, each named by its role, and any reply will do."""
    return not wake.payload.given("reply_schema")


def prompt(wake: DeptWoke) -> tuple[str, str]:
    """The system and user messages. The reply's schema travels beside them."""
    parts = {part.name: part.text for part in wake.payload.bundle if part.name != "reply_schema"}
    system = parts.pop("system message", None) or parts.pop("skill", "")
    return system, "\n\n".join(f"## {name}\n{text}" for name, text in parts.items())


def cost(model: str, read: int, written: int) -> dict[str, Any]:
    """The cost of some tokens at a listed model's prices, as an event holds it."""
    return Billed(read, written).cost(price(model, read, written))
