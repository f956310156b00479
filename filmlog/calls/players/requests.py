"""From a wake to what pydantic-ai sends: the messages, and the shape that the reply must have."""

import json
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolDefinition,
    UserPromptPart,
)
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition

from filmlog.calls.players.connecting import members
from filmlog.calls.players.player import is_chat, prompt
from filmlog.calls.players.quirks import Fallback
from filmlog.log.events import DeptWoke


async def send(
    model: Model, wake: DeptWoke, settings: Any, fallback: Fallback | None
) -> ModelResponse:
    """Make one request. With a `fallback`, the schema is shown to the model and not enforced."""
    if fallback == "json_object":
        own: Any = settings.get("extra_body") or (model.settings or {}).get("extra_body") or {}
        settings = settings | {"extra_body": {"response_format": {"type": fallback}, **own}}
    shape = ModelRequestParameters() if fallback else reply_shape(wake, model)
    said = messages(wake, with_schema=fallback is not None)
    return await model_request(model, said, model_settings=settings, model_request_parameters=shape)


def fallbacks(wake: DeptWoke, model: Model) -> list[Fallback]:
    """The other ways to ask for this reply, if the server refuses a schema."""
    if is_chat(wake):
        return []
    has_json_mode = all(isinstance(member, OpenAIChatModel) for member in members(model))
    return ["json_object", "text"] if has_json_mode else ["text"]


def messages(wake: DeptWoke, *, with_schema: bool = False) -> list[ModelMessage]:
    if is_chat(wake):
        return [_message(part.name, part.text) for part in wake.payload.bundle]
    system, user = prompt(wake)
    if with_schema:
        user += f"\n\n## reply_schema\n{wake.payload.given('reply_schema')}"
    return [ModelRequest([SystemPromptPart(system), UserPromptPart(user)])]


def _message(role: str, text: str) -> ModelMessage:
    if role == "assistant":
        return ModelResponse([TextPart(text)])
    return ModelRequest([SystemPromptPart(text) if role == "system" else UserPromptPart(text)])


def reply_shape(wake: DeptWoke, model: Model) -> ModelRequestParameters:
    if is_chat(wake):
        return ModelRequestParameters()
    schema = json.loads(wake.payload.given("reply_schema"))
    if all(member.profile.get("supports_json_schema_output") for member in members(model)):
        shape = OutputObjectDefinition(schema, name="reply")
        return ModelRequestParameters(output_mode="native", output_object=shape)
    tool = ToolDefinition(name="reply", parameters_json_schema=schema, kind="output")
    return ModelRequestParameters(output_mode="tool", output_tools=[tool], allow_text_output=False)
