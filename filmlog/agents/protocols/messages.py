"""Anthropic's Messages."""

import json
from collections.abc import Iterator
from typing import Any, cast

from filmlog.agents.protocols.base import Body, Chunk, Protocol, Said, ToolCall, unfinished


class Messages(Protocol):
    def said(self, reply: Body) -> Said:
        blocks = reply["content"]
        calls = (
            ToolCall(it["id"], it["name"], json.dumps(it["input"], ensure_ascii=False))
            for it in blocks
            if it["type"] == "tool_use"
        )
        return Said("".join(it["text"] for it in blocks if it["type"] == "text"), tuple(calls))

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
        return chunk.event == "message_stop"

    def gathered(self, chunks: list[Chunk]) -> Body:
        from anthropic.lib.streaming import MessageStream

        if not any(chunk.event == "message_start" for chunk in chunks):
            return unfinished(chunks)
        stream: MessageStream[None] = MessageStream(cast(Any, _Events(chunks)), None)
        stream.until_done()
        reply = stream.current_message_snapshot.to_dict(warnings=False)
        return reply if self.is_last(chunks[-1]) else reply | unfinished(chunks)

    def chunks(self, reply: Body) -> Iterator[Chunk]:
        yield Chunk.of("message_start", message=reply | {"content": [], "stop_reason": None})
        for index, block in enumerate(reply["content"]):
            start, deltas = _in_deltas(block)
            yield Chunk.of("content_block_start", index=index, content_block=start)
            for delta in deltas:
                yield Chunk.of("content_block_delta", index=index, delta=delta)
            yield Chunk.of("content_block_stop", index=index)
        ending = {key: reply.get(key) for key in ("stop_reason", "stop_sequence", "stop_details")}
        yield Chunk.of("message_delta", delta=ending, usage=reply.get("usage"))
        yield Chunk.of("message_stop")


class _Events(list[Any]):
    """Chunks as the SDK's own events, for its reader of streams."""

    def __init__(self, chunks: list[Chunk]) -> None:
        from anthropic import types

        kinds: dict[str, Any] = {
            "message_start": types.RawMessageStartEvent,
            "message_delta": types.RawMessageDeltaEvent,
            "content_block_start": types.RawContentBlockStartEvent,
            "content_block_delta": types.RawContentBlockDeltaEvent,
        }
        super().__init__(kinds[it.event].construct(**it.body) for it in chunks if it.event in kinds)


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
