"""What a model was given and what it replied, from wherever a span keeps them."""

import re
from collections import defaultdict
from typing import Any

from filmlog.log.record import as_text
from filmlog.traces.builder import Message
from filmlog.traces.foreign_json import Fields, dotted, from_json_text
from filmlog.traces.wrappers import SpanEvent

# The attributes that may hold each part of an exchange. The first one that is present is read.
SYSTEM = """
    gen_ai.system_instructions request.config.system_instruction request.system request.instructions
"""
TOOLS = """
    gen_ai.tool.definitions llm.tools llm.request.functions ai.prompt.tools request.config.tools
    mlflow.chat.tools request.tools
"""
PROMPT = """
    gen_ai.input.messages llm.input_messages gen_ai.prompt ai.prompt.messages events.prompt
    request.contents request_data.messages llm.prompts ai.prompt embedding.text ai.values
    input.value data.input.input request.messages request.input mlflow.spanInputs
    langfuse.observation.input
"""
REPLY = """
    gen_ai.output.messages llm.output_messages gen_ai.completion events.reply response.content
    response_data.message ai.response.text ai.response.object ai.response.toolCalls output.value
    gen_ai.output data.output.response response.choices response.generations response.output
    mlflow.spanOutputs langfuse.observation.output
"""
# Attributes that hold a whole request or response as JSON, by the prefix that is used above.
BODIES = {
    "request": "gcp.vertex.agent.llm_request",
    "response": "gcp.vertex.agent.llm_response",
    "request_data": "request_data",
    "response_data": "response_data",
}
# The keys within one message.
CONTENT = "parts content message.content message.contents message"
CALLS = "tool_calls message.tool_calls function_call"
ROLES = {"system", "user", "human", "assistant", "ai", "tool"}
# The roles of messages that can be sent again as they are.
PLAIN_ROLES = {"system", "developer", "user", "human", "assistant", "ai", "model"}
TOOL_USE = "tool calls or their results are kept as text"
CUT_SHORT = re.compile(r"(\btruncated\b[\w ]{0,30}\W{1,4}|^\W*redacted\W*|_REDACTED_+)$", re.I)


def exchange(attributes: Fields, events: list[SpanEvent]) -> tuple[list[Message], str | None]:
    """Return the bundle and the reply. Both are empty if the producer recorded no content."""
    bodies = {name: from_json_text(attributes.get(key)) for name, key in BODIES.items()}
    fields = dotted(bodies, 2) | _from_events(attributes, events) | attributes
    prompt = _first(fields, PROMPT)
    match from_json_text(prompt):
        case {"messages": [_, *_] as prompt} as request:  # The whole request, as LangSmith has it.
            fields = dotted({"request": request}, 1) | fields
    bundle = []
    if system := from_json_text(_first(fields, SYSTEM)):
        bundle.append(Message("system", text_of(system)))
    if tools := _first(fields, TOOLS):
        bundle.append(Message("tools", as_text(tools), "the tools on offer are kept as text"))
    return bundle + _messages(prompt, "prompt"), _reply(_first(fields, REPLY))


def _reply(value: Any) -> str | None:
    match from_json_text(value):
        case {"generations": [_, *_] as value} | {"choices": [{"message": _}, *_] as value}:
            pass  # The whole response. The pattern has taken its messages.
    return "\n".join(message.text for message in _messages(value, "reply")) or None


def why_partial(
    bundle: list[Message], input_tokens: int | None, *, was_clipped: bool
) -> str | None:
    """Why a bundle isn't the whole request as roles and plain text. None if nothing shows that."""
    if all(message.name in ("system", "tools") for message in bundle):
        return "no prompt was recorded"
    reasons = [message.lost for message in bundle if message.lost]
    if any(message.name not in PLAIN_ROLES and not message.lost for message in bundle):
        reasons.append("the prompt wasn't recorded as messages with roles")
    if was_clipped or any(CUT_SHORT.search(message.text[-80:]) for message in bundle):
        reasons.append("the trace cut some text short")
    # A token holds at least a byte. The margin is for a chat template's own words.
    most_tokens = 200 + sum(len(message.text.encode(errors="replace")) + 8 for message in bundle)
    if not reasons and (input_tokens or 0) > most_tokens:
        reasons.append("the model read more tokens than the recorded messages can hold")
    return "; ".join(dict.fromkeys(reasons)) or None


def text_of(content: Any) -> str:
    """Join a message's parts. Text stays as it is; other parts, such as tool calls, become JSON."""
    return "\n".join(map(_part, _as_list(content)))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _part(part: Any) -> str:
    text = _plain_text(part)
    return as_text(part) if text is None else text


def _plain_text(part: Any) -> str | None:
    """The text of a part that is nothing but text."""
    if isinstance(part, dict):
        flat = dotted(part, 1)
        said = flat.get("text") or flat.get("message_content.text")
        part = said or (part.get("type") == "text" and part.get("content"))
    return part if isinstance(part, str) else None


def _lost_from(parts: list[Any], role: str) -> str | None:
    others = [part for part in parts if _plain_text(part) is None]
    names = str([[*part, part.get("type")] for part in others if isinstance(part, dict)])
    if role in ("tool", "function") or re.search("tool|function", names):
        return TOOL_USE
    return "a picture, or another part that isn't text, is left out" if others else None


def _from_events(attributes: Fields, events: list[SpanEvent]) -> Fields:
    """Gather the messages that were recorded as one event each."""
    found = [(event.name or event.attributes.get("event"), event.attributes) for event in events]
    if isinstance(listed := from_json_text(attributes.get("events")), list):  # Older Logfire.
        found += [(event.get("event.name"), event) for event in listed if isinstance(event, dict)]
    prompt, reply = [], []
    for name, fields in found:
        if role := re.fullmatch(r"gen_ai\.(\w+)\.message", str(name)):
            prompt.append({"role": role[1], **_event_message(fields)})
        elif name == "gen_ai.choice":
            reply.append({"role": "assistant", **_event_message(fields)})
    return {"events.prompt": prompt, "events.reply": reply}


def _event_message(attributes: Fields) -> Fields:
    """Parse the JSON text in an event's message. An event's attributes can't be nested."""
    body = from_json_text(attributes.get("gen_ai.event.content"))
    message = dict(body if isinstance(body, dict) else attributes)
    for key in ("content", "message", "tool_calls"):
        value = from_json_text(message.get(key))
        if isinstance(value, list) or (key == "message" and _is_message(value)):
            message[key] = value
    return message


def _first(fields: Fields, keys: str) -> Any:
    values = (fields.get(key) or _indexed(fields, key) for key in keys.split())
    return next(filter(None, values), None)


def _indexed(fields: Fields, key: str) -> list[Any]:
    """Rebuild a list that was flattened to `key.0.role`, `key.0.content`, `key.1.role` and on."""
    items: defaultdict[int, Fields] = defaultdict(dict)
    prefix = key + "."
    for name, value in fields.items():
        if name.startswith(prefix):
            index, _, rest = name.removeprefix(prefix).partition(".")
            if index.isdecimal() and len(index) < 10:
                items[int(index)][rest] = value
    return [items[i].get("", items[i]) for i in sorted(items)]


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and not dotted(value, 1).keys().isdisjoint(
        ("role", "message.role", "parts", "content", "message.content", "tool_calls")
    )


def _messages(value: Any, name: str) -> list[Message]:
    """Split a value into its messages. Anything else becomes one message called `name`."""
    if value is None:
        return []
    parsed = from_json_text(value)
    # LangChain puts the list of messages inside another list.
    items = [_with_role(item) for group in _as_list(parsed) for item in _as_list(group)]
    is_json_reply = isinstance(value, str) and isinstance(parsed, dict) and items[0] is parsed
    if (is_json_reply and parsed.get("role") != "assistant") or not any(map(_is_message, items)):
        return [Message(name, text_of(value))]
    return [_message(item, name) for item in items]


def _with_role(item: Any) -> Any:
    """Give the usual keys to Monocle's `{"user": "Hello"}`, and to LangChain's stored objects."""
    match item:
        case {"lc": 1, "kwargs": dict(said)} | {"message": {"lc": 1, "kwargs": dict(said)}}:
            return said
    parsed = from_json_text(item)
    if isinstance(parsed, dict) and len(parsed) == 1 and (role := next(iter(parsed))) in ROLES:
        return {"role": role, "content": parsed[role]}
    return item


def _message(item: Any, name: str) -> Message:
    if not isinstance(item, dict):
        return Message(name, as_text(item))
    if not _is_message(item):
        return Message(name, _part(item))
    fields = dotted(item, 1)
    if _is_message(fields.get("message")):
        del fields["message"]
    parts = list(_as_list(_first(fields, CONTENT) or []))
    calls = _as_list(_first(fields, CALLS) or [])
    for call in calls:
        if isinstance(call, dict):  # A call's id is random, and would make equal runs differ.
            call = {key: value for key, value in call.items() if key not in ("id", "tool_call.id")}
        parts.append(call)
    role = fields.get("role") or fields.get("message.role") or fields.get("type") or name
    lost = TOOL_USE if calls else _lost_from(parts, role)
    return Message(as_text(role), text_of(parts), lost)
