"""The server that the user named."""

from dataclasses import dataclass
from types import SimpleNamespace
from urllib.parse import urlsplit

from filmlog.agents.protocols import api_of
from filmlog.calls.players.billing import Pricing
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.keys import keys_of, public_url
from filmlog.prices import FREE


@dataclass(frozen=True)
class Upstream:
    """One model on that server, as the path of a call sees it."""

    base_url: str | None  # None in a replay.
    price_as: str | None
    same_as: tuple[str, ...]
    timeout: float  # The seconds for which it may say nothing.
    name: str = ""
    is_function = False

    @property
    def server(self) -> str:
        return public_url(self.base_url).rstrip("/") if self.base_url else ""

    @property
    def identity(self) -> Identity:
        """A model's settings are in each request, so it has none of its own."""
        return Identity(self.name, self.server or None, None, self.same_as)

    @property
    def is_free(self) -> bool:
        return self.price_as == FREE

    @property
    def pricing(self) -> Pricing:
        return Pricing.of(self.name, self.base_url, self.price_as)

    @property
    def keys(self) -> list[str]:
        """Whatever may be a key in its address."""
        return keys_of(SimpleNamespace(base_url=self.base_url or ""))

    def why_unpriced(self) -> str | None:
        if self.pricing.is_priced:
            return None
        return f"Give {self.name} a listed model's prices with `price_as`, or price_as='free'."

    def url(self, path: str, query: str) -> str:
        """Anthropic's addresses are given without the `/v1`, and some are only a host."""
        parts = urlsplit(self.base_url or "")
        root = parts.path.rstrip("/")
        lacks_v1 = not root or (path.startswith("messages") and not root.endswith("/v1"))
        if lacks_v1 and path == api_of(path):  # A longer path, such as Azure's, is whole already.
            root += "/v1"
        both = "&".join(filter(None, (parts.query, query)))
        return parts._replace(path=f"{root}/{path}", query=both, fragment="").geturl()
