"""Who answers a call. Two calls are the same only if this is, as well as their requests."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from filmlog.calls.players.keys import public_url
from filmlog.log.events import CallEnded


class Identity(NamedTuple):
    """A model's name, address and own settings. Where either of the last is None, any will do."""

    name: str | None
    address: str | None = None
    settings: dict[str, Any] | None = None
    same_as: tuple[str, ...] = ()  # Other addresses that the user says serve the same model.
    is_address_given: bool = True  # False where it is only the provider's usual one.

    @classmethod
    def of(cls, outcome: CallEnded) -> Self:
        """Who made a recorded call."""
        return cls(outcome.actor.model, outcome.payload.address, outcome.payload.settings)

    def matches(self, recorded: "Identity") -> bool:
        """Whether a call that `recorded` answered may stand for a call to this."""
        return self.is_same_model(recorded) and self.is_same_server(recorded)

    def is_same_model(self, recorded: "Identity") -> bool:
        is_unknown = self.settings is None or recorded.settings is None
        return self.name == recorded.name and (is_unknown or self.settings == recorded.settings)

    def is_same_server(self, recorded: "Identity") -> bool:
        if self.address is None or recorded.address is None or not self.is_address_given:
            return True
        return root_of(recorded.address) in map(root_of, (self.address, *self.same_as))

    def other_server_warning(self, recorded: "Identity") -> str:
        return (
            f"What {self.name} said at {recorded.address} isn't reused, since it is now asked at "
            f"{self.address}. If the two serve the same model, stop and give "
            f"same_as={recorded.address!r}, as in fl.Model(name, base_url, same_as=…)."
        )


def addresses(same_as: str | Iterable[str]) -> tuple[str, ...]:
    """The `same_as` argument, checked."""
    is_one = isinstance(same_as, str) or not isinstance(same_as, Iterable)
    return tuple(map(public_url, [str(same_as)] if is_one else same_as))


def root_of(address: str) -> str:
    """An address without the endings that one client adds and another leaves out."""
    return address.rstrip("/").removesuffix("/v1")
