"""From a wake to what pydantic-ai sends: the messages, and the shape that the reply must have."""

import json

from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolDefinition,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from filmlog.log.events import DeptWoke
from filmlog.players.player import is_chat, prompt


def messages(wake: DeptWoke) -> list[ModelMessage]:
    if is_chat(wake):
        return [_message(part.name, part.text) for part in wake.payload.bundle]
    system, user = prompt(wake)
    return [ModelRequest([SystemPromptPart(system), UserPromptPart(user)])]


def _message(role: str, text: str) -> ModelMessage:
    if role == "assistant":
        return ModelResponse([TextPart(text)])
    return ModelRequest([SystemPromptPart(text) if role == "system" else UserPromptPart(text)])


def reply_shape(wake: DeptWoke, model: Model) -> ModelRequestParameters:
    if is_chat(wake):
        return ModelRequestParameters()
    schema = json.loads(wake.payload.given("reply_schema"))
    if model.profile.get("supports_json_schema_output"):
        shape = OutputObjectDefinition(schema, name="reply")
        return ModelRequestParameters(output_mode="native", output_object=shape)
    tool = ToolDefinition(name="reply", parameters_json_schema=schema, kind="output")
    return ModelRequestParameters(output_mode="tool", output_tools=[tool], allow_text_output=False)
