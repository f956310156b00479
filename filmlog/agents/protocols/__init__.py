"""The model APIs that are recorded, by their paths under `/v1`."""

from filmlog.agents.protocols.base import Protocol
from filmlog.agents.protocols.chat import Chat
from filmlog.agents.protocols.messages import Messages
from filmlog.agents.protocols.responses import Responses

PROTOCOLS: dict[str, Protocol] = {
    "chat/completions": Chat(),
    "responses": Responses(),
    "messages": Messages(),
}
