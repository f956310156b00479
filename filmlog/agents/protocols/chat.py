"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterator

from filmlog.agents.protocols.base import Body, Protocol, Said, ToolCall, add_delta, dicts
from filmlog.agents.streams import Chunk, json_object
from filmlog.log.record import as_text

_DONE = Chunk.of("[DONE]")


class Chat(Protocol):
    history = "messages"
    has_words = True

    def said(self, reply: Body) -> Said:
        messages = [choice["message"] for choice in reply["choices"]]
        texts = (as_text(said.get("content") or said.get("refusal") or "") for said in messages)
        calls = (call for said in messages for call in said.get("tool_calls") or ())
        return Said(tuple(texts), tuple(map(_tool_call, calls)))

    def reply(self, said: Said, model: str, id: str) -> Body:
        message: Body = {"role": "assistant", "content": said.text}
        if said.tool_calls:
            message["content"] = said.text or None
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in said.tool_calls
            ]
        finish = "tool_calls" if said.tool_calls else "stop"
        return {
            "id": f"chatcmpl-{id}",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def is_last(self, chunk: Chunk) -> bool:
        return chunk.data == _DONE.data

    def is_cut_short(self, chunks: list[Chunk]) -> bool:
        choices = [choice for chunk in chunks for choice in dicts(chunk.body.get("choices"))]
        has_finished = any(choice.get("finish_reason") for choice in choices)
        return bool(choices) and not has_finished and not any(map(self.is_last, chunks))

    def gathered(self, chunks: list[Chunk]) -> Body:
        """A later chunk's `model` wins, since a router may fall back to another."""
        reply: Body = {}
        choices: dict[str, Body] = {}
        for chunk in chunks:
            reply |= {key: value for key, value in chunk.body.items() if value}
            for piece in dicts(chunk.body.get("choices")):
                index = piece.get("index") or 0
                empty = {"index": index, "message": {"role": "assistant", "content": None}}
                _add_to_choice(choices.setdefault(str(index), empty), piece)
        for choice in choices.values():
            for call in choice["message"].get("tool_calls", ()):
                call.pop("index", None)
        whole = {"object": "chat.completion", "choices": list(choices.values())}
        return reply | whole if choices else reply

    def chunks(self, reply: Body) -> Iterator[Chunk]:
        def chunk(choices: list[Body], usage: Body | None = None) -> Chunk:
            fields = {"object": "chat.completion.chunk", "choices": choices, "usage": usage}
            return Chunk.of(json.dumps(reply | fields))

        for choice in reply["choices"]:
            delta = dict(choice["message"])
            if calls := delta.get("tool_calls"):
                delta["tool_calls"] = [call | {"index": i} for i, call in enumerate(calls)]
            others = {key: value for key, value in choice.items() if key != "message"}
            yield chunk([others | {"delta": delta, "finish_reason": None}])
            yield chunk([others | {"delta": {}, "logprobs": None}])
        if reply.get("usage"):
            yield chunk([], reply["usage"])
        yield _DONE

    def with_usage(self, request: Body) -> Body:
        if not _lacks_usage(request):
            return request
        options = (request.get("stream_options") or {}) | {"include_usage": True}
        return request | {"stream_options": options}

    def is_wanted(self, chunk: Chunk, request: Body) -> bool:
        return not (_lacks_usage(request) and chunk.body.get("usage")) or bool(
            chunk.body.get("choices") or chunk.body.get("error")
        )


def _lacks_usage(request: Body) -> bool:
    """Whether it asks for a stream, and not for that stream's usage."""
    options = request.get("stream_options") or {}
    is_valid = isinstance(options, dict)
    return bool(request.get("stream")) and is_valid and not options.get("include_usage")


def _add_to_choice(choice: Body, piece: Body) -> None:
    delta = dict(piece["delta"]) if isinstance(piece.get("delta"), dict) else {}
    for call in dicts(delta.pop("tool_calls", None)):
        add_delta(_call_for(choice["message"].setdefault("tool_calls", []), call), call)
    add_delta(choice, {"message": delta, "logprobs": piece.get("logprobs")})
    choice["finish_reason"] = piece.get("finish_reason") or choice.get("finish_reason")


def _call_for(calls: list[Body], piece: Body) -> Body:
    """The tool call that a piece belongs to. Some servers give every call one index, or none."""
    alike = [call for call in calls if piece.get("index") in (None, call.get("index"))]
    if same := [call for call in alike if piece.get("id") and call.get("id") == piece["id"]]:
        return same[-1]
    if alike:
        is_complete = json_object(_tool_in(alike[-1]).get("arguments") or "") is not None
        if not (_tool_in(piece).get("name") and (piece.get("id") or is_complete)):
            return alike[-1]
    calls.append({"type": "function"})
    return calls[-1]


def _tool_in(call: Body) -> Body:
    return next(iter(dicts([call.get("function"), call.get("custom")])), {})


def _tool_call(call: Body) -> ToolCall:
    tool = _tool_in(call)
    arguments = as_text(tool.get("arguments", tool.get("input", "")))
    return ToolCall(str(call.get("id") or ""), str(tool["name"]), arguments)
