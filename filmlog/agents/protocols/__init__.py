"""The model APIs that are recorded. Each is known by how its path ends."""

from filmlog.agents.protocols.base import Protocol
from filmlog.agents.protocols.chat import Chat
from filmlog.agents.protocols.messages import Messages
from filmlog.agents.protocols.responses import Responses

# The APIs that hold a conversation, and so have replies that can be edited.
PROTOCOLS: dict[str, Protocol] = {
    "chat/completions": Chat(),
    "responses": Responses(),
    "messages": Messages(),
}
CALLS = (*PROTOCOLS, "responses/compact", "embeddings")
LOOKUPS = ("messages/count_tokens", "responses/input_tokens", "models")  # These aren't billed.


def api_of(path: str) -> str | None:
    """Which of `CALLS` or `LOOKUPS` a path is, as Azure's `deployments/NAME/embeddings` is."""
    return next((api for api in (*CALLS, *LOOKUPS) if f"/{path}".endswith(f"/{api}")), None)


def protocol_of(path: str) -> Protocol:
    return PROTOCOLS.get((api_of(path) or "").removesuffix("/compact")) or Protocol()
