"""OpenAI's Responses."""

from collections.abc import Iterator

from filmlog.agents.protocols.base import Body, Protocol, Said, ToolCall
from filmlog.agents.streams import Chunk
from filmlog.log.record import as_text

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
# The keys of a tool's item that aren't what the model asked of it.
_NOT_ASKED = {"type", "id", "call_id", "status", "result", "results", "outputs"}


class Responses(Protocol):
    has_words = True

    def said(self, reply: Body) -> Said:
        items = reply["output"]
        parts = (part for item in items if item["type"] == "message" for part in item["content"])
        text = "".join(part.get("text") or part.get("refusal", "") for part in parts)
        calls = (_tool_call(item) for item in items if item["type"].endswith("_call"))
        return Said((text,), tuple(calls))

    def reply(self, said: Said, model: str, id: str) -> Body:
        output: list[Body] = []
        if said.text or not said.tool_calls:
            text = {"type": "output_text", "text": said.text, "annotations": [], "logprobs": []}
            message = {"type": "message", "role": "assistant", "content": [text]}
            output.append(message | {"id": f"msg_{id}", "status": "completed"})
        for call_id, name, arguments in said.tool_calls:
            call = {"type": "function_call", "name": name, "arguments": arguments}
            output.append(call | {"id": f"fc_{call_id}", "call_id": call_id, "status": "completed"})
        return {
            "id": f"resp_{id}",
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "completed",
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 0,
                "output_tokens": 0,
                "total_tokens": 0,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }

    def is_last(self, chunk: Chunk) -> bool:
        return chunk.type in _ENDINGS

    def is_cut_short(self, chunks: list[Chunk]) -> bool:
        has_begun = any(chunk.type.startswith("response.") for chunk in chunks)
        return has_begun and not any(map(self.is_last, chunks))

    def gathered(self, chunks: list[Chunk]) -> Body:
        """The last event holds the whole reply, though some servers leave its items out."""
        reply: Body = {}
        items = []
        for chunk in chunks:
            match chunk.body:
                case {"response": dict(response)}:
                    reply |= response
                case {"type": "response.output_item.done", "item": item}:
                    items.append(item)
        return reply and reply | {"output": reply.get("output") or items}

    def chunks(self, reply: Body) -> Iterator[Chunk]:
        for n, (type, fields) in enumerate(_events(reply)):
            yield Chunk.typed(f"response.{type}", sequence_number=n, **fields)


def _tool_call(item: Body) -> ToolCall:
    """A built-in tool, such as the shell, has no name, and keys of its own for its arguments."""
    asked = {key: value for key, value in item.items() if key not in _NOT_ASKED}
    arguments = as_text(item.get("arguments", item.get("input", asked)))
    name = item.get("name") or item["type"].removesuffix("_call")
    return ToolCall(str(item.get("call_id") or ""), name, arguments)


def _events(reply: Body) -> Iterator[tuple[str, Body]]:
    yield "created", {"response": reply | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(reply["output"]):
        place = {"output_index": index, "item_id": item.get("id")}
        empty: Body = {"message": {"content": []}, "function_call": {"arguments": ""}}
        yield "output_item.added", place | {"item": item | empty.get(item["type"], {})}
        if item["type"] == "function_call":
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            call = {"name": item["name"], "arguments": item["arguments"]}
            yield "function_call_arguments.done", place | call
        elif item["type"] == "message":
            for n, part in enumerate(item["content"]):
                yield from _part_events(part, place | {"content_index": n})
        yield "output_item.done", place | {"item": item}
    yield "incomplete" if reply.get("status") == "incomplete" else "completed", {"response": reply}


def _part_events(part: Body, place: Body) -> Iterator[tuple[str, Body]]:
    key = "text" if part["type"] == "output_text" else "refusal"
    yield "content_part.added", place | {"part": part | {key: ""}}
    yield f"{part['type']}.delta", place | {"delta": part[key], "logprobs": []}
    yield f"{part['type']}.done", place | {key: part[key], "logprobs": []}
    yield "content_part.done", place | {"part": part}
