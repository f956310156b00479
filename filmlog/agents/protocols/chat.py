"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterator

from filmlog.agents.protocols.base import Body, Chunk, Protocol, Said, ToolCall, unfinished

_DONE = Chunk("message", "[DONE]")


class Chat(Protocol):
    def said(self, reply: Body) -> Said:
        message = reply["choices"][0]["message"]
        calls = tuple(map(_tool_call, message.get("tool_calls") or ()))
        content = message.get("content") or message.get("refusal") or ""
        return Said(content if isinstance(content, str) else json.dumps(content), calls)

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

    def gathered(self, chunks: list[Chunk]) -> Body:
        from openai.lib.streaming.chat import ChatCompletionStreamState
        from openai.types.chat import ChatCompletionChunk

        bodies = [chunk.body for chunk in chunks]
        with_choices = [body for body in bodies if body.get("choices")]
        state: ChatCompletionStreamState[None] = ChatCompletionStreamState()
        for body in with_choices:
            state.handle_chunk(ChatCompletionChunk.construct(**body))
        # The state's final form would raise on a reply that was cut at its token limit.
        reply = state.current_completion_snapshot.to_dict(warnings=False) if with_choices else {}
        reply["usage"] = next((it["usage"] for it in reversed(bodies) if it.get("usage")), None)
        has_finished = any(it.get("finish_reason") for b in with_choices for it in b["choices"])
        has_error = any(body.get("error") for body in bodies)
        is_whole = with_choices and (has_finished or self.is_last(chunks[-1])) and not has_error
        return reply if is_whole else reply | unfinished(chunks)

    def chunks(self, reply: Body) -> Iterator[Chunk]:
        def chunk(choices: list[Body], usage: Body | None = None) -> Chunk:
            fields = {"object": "chat.completion.chunk", "choices": choices, "usage": usage}
            return Chunk("message", json.dumps(reply | fields))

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
        options = (request.get("stream_options") or {}) | {"include_usage": True}
        return request | {"stream_options": options} if request.get("stream") else request

    def is_wanted(self, chunk: Chunk, request: Body) -> bool:
        if (request.get("stream_options") or {}).get("include_usage"):
            return True
        body = chunk.body
        return bool(body.get("choices") or not body.get("usage"))


def _tool_call(call: Body) -> ToolCall:
    tool = call.get("function") or call["custom"]
    return ToolCall(call.get("id") or "", tool["name"], tool.get("arguments", tool.get("input")))
