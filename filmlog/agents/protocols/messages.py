"""Anthropic's Messages."""

import json
from collections.abc import Iterator

from filmlog.agents.protocols.base import Body, Protocol, Said, ToolCall, add_delta
from filmlog.agents.streams import Chunk, json_object


class Messages(Protocol):
    history = "messages"
    has_words = True

    def said(self, reply: Body) -> Said:
        blocks = reply["content"]
        calls = (
            ToolCall(str(use["id"]), use["name"], json.dumps(use["input"], ensure_ascii=False))
            for use in blocks
            if use["type"].endswith("tool_use")
        )
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        return Said((text,), tuple(calls))

    def reply(self, said: Said, model: str, id: str) -> Body:
        text = [{"type": "text", "text": said.text}] if said.text or not said.tool_calls else []
        calls = [
            {"type": "tool_use", "id": id, "name": name, "input": json.loads(arguments)}
            for id, name, arguments in said.tool_calls
        ]
        return {
            "id": f"msg_{id}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [*text, *calls],
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def is_last(self, chunk: Chunk) -> bool:
        return chunk.type == "message_stop"

    def is_cut_short(self, chunks: list[Chunk]) -> bool:
        types = {chunk.type for chunk in chunks}
        return "message_start" in types and "message_stop" not in types

    def gathered(self, chunks: list[Chunk]) -> Body:
        reply: Body = {}
        blocks: dict[int, Body] = {}
        for chunk in chunks:
            match chunk.body:
                case {"message": dict(message)}:
                    reply |= message
                case {"index": int(index), "content_block": dict(block)}:
                    blocks[index] = dict(block)
                    match block:
                        case {"type": "fallback", "to": {"model": model}}:
                            reply["model"] = model
                case {"index": int(index), "delta": dict(delta)} if index in blocks:
                    pieces = {key: value for key, value in delta.items() if key != "type"}
                    if "citation" in pieces:
                        pieces = {"citations": [pieces["citation"]]}
                    add_delta(blocks[index], pieces)
                case {"type": "message_delta", "delta": dict(ending), "usage": dict(usage)}:
                    counts = {key: value for key, value in usage.items() if value is not None}
                    reply |= ending | {"usage": (reply.get("usage") or {}) | counts}
        for block in blocks.values():
            if arguments := block.pop("partial_json", None):
                block["input"] = json_object(arguments) or {}
        return reply and reply | {"content": list(blocks.values())}

    def chunks(self, reply: Body) -> Iterator[Chunk]:
        yield Chunk.typed("message_start", message=reply | {"content": [], "stop_reason": None})
        for index, block in enumerate(reply["content"]):
            start, deltas = _in_deltas(block)
            yield Chunk.typed("content_block_start", index=index, content_block=start)
            for delta in deltas:
                yield Chunk.typed("content_block_delta", index=index, delta=delta)
            yield Chunk.typed("content_block_stop", index=index)
        ending = {key: reply.get(key) for key in ("stop_reason", "stop_sequence", "stop_details")}
        yield Chunk.typed("message_delta", delta=ending, usage=reply.get("usage"))
        yield Chunk.typed("message_stop")


def _in_deltas(block: Body) -> tuple[Body, list[Body]]:
    """A block as a stream starts it, and the deltas that complete it."""
    match block:
        case {"type": "text", "text": text}:
            return block | {"text": ""}, [{"type": "text_delta", "text": text}]
        case {"input": arguments}:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            return block | {"input": {}}, [delta]
        case {"type": "thinking", "thinking": thought, "signature": signature}:
            thinking = {"type": "thinking_delta", "thinking": thought}
            signed = {"type": "signature_delta", "signature": signature}
            return block | {"thinking": "", "signature": ""}, [thinking, signed]
    return block, []
