"""A scripted model on loopback, which speaks the three protocols, plain and streamed."""

import gzip
import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4

import anthropic
import httpx2
import openai

import filmlog as fl

KEY = "sk-made-up-for-the-agents-tests"
GPT, CLAUDE = "gpt-4o-mini", "claude-haiku-4-5"
HTTP = httpx2.Client(timeout=30, trust_env=False)  # One for all, since it is slow to make.
TOOL_CALL = {"name": "weather", "arguments": '{"city": "Oslo"}'}


def forecaster(request):
    """It asks for the weather, and then reports it. With no tools, it echoes the last message."""
    history = request.get("messages") or request["input"]
    last = history if isinstance(history, str) else history[-1]
    if request.get("tools"):
        return "It is snowing in Oslo." if "snow" in json.dumps(last) else TOOL_CALL
    return f"You said: {last if isinstance(last, str) else last['content']}"


class Raw(NamedTuple):
    """A reply to send as it is. `content` is bytes, JSON, or a list of the pieces of a stream.

    A piece is bytes, an event's JSON, or a function to call at that point.
    """

    content: object
    status: int = 200
    type: str = "application/json"


class Model:
    """`say` is a function from a request's body to a text, a tool call or a `Raw`."""

    def __init__(self, say=forecaster):
        self.say, self.requests, self.bills = say, [], []
        self.faults = deque()  # For each next request: a status, a Raw, "break", "no_usage", None.
        self.urls = []
        self.after_first_chunk = lambda: None

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.model = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def billed(self):
        return len(self.bills), *map(sum, zip(*self.bills, strict=True))


def in_ledger(log):
    return fl.ledger(log).select("calls", "input_tokens", "output_tokens", "cached_tokens").row(0)


def gpt(url, **options):
    return openai.OpenAI(base_url=url, **{"api_key": KEY, "http_client": HTTP} | options)


def claude(url):
    return anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key=KEY, http_client=HTTP)


def ask(client, text, model=GPT, **options):
    messages = [{"role": "user", "content": text}]
    reply = client.chat.completions.create(model=model, messages=messages, **options)
    return reply.choices[0].message.content


def recorded(program, model, path=None, **options):
    agent = fl.Agent(fl.create(path), program, base_url=model.url, **options)
    agent.run()
    return agent


def replay(program, *logs, **options):
    agent = fl.Agent(fl.create(), program, reuse=logs, **options)
    agent.run()
    return agent


def post(url, path="chat/completions", **fields):
    body = {"model": GPT, "messages": [{"role": "user", "content": "Hello."}]} | fields
    return HTTP.post(f"{url}/{path}", json=body, headers={"Authorization": f"Bearer {KEY}"})


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(request, said, id, read, written, cached):
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    head = {"id": f"chatcmpl-{id}", "created": 1, "model": request["model"]}
    if isinstance(said, str):
        message, finish = {"content": said}, "stop"
        deltas = [{"content": half} for half in halves(said)]
    else:
        call = {"id": f"call_{id}", "type": "function", "function": said}
        message, finish = {"content": None, "tool_calls": [call]}, "tool_calls"
        first, second = halves(said["arguments"])
        calls = [
            call | {"function": said | {"arguments": first}},
            {"function": {"arguments": second}},
        ]
        deltas = [{"tool_calls": [it | {"index": 0}]} for it in calls]
    if not request.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    deltas[0]["role"] = "assistant"
    choices = [*({"delta": it} for it in deltas), {"delta": {}, "finish_reason": finish}]
    chunks = [head | {"choices": [{"index": 0} | choice]} for choice in choices]
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append(head | {"choices": [], "usage": usage})
    return [*(f"data: {json.dumps(chunk)}" for chunk in chunks), "data: [DONE]"]


def _events(*events):
    return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]


def _response(request, said, id, read, written, cached):
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    usage["input_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    if isinstance(said, str):
        part = {"type": "output_text", "text": said, "annotations": []}
        item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": [part]}
    else:
        item = {"type": "function_call", "id": f"fc_{id}", "call_id": f"call_{id}"} | said
    item["status"] = "completed"
    reply = {"id": f"resp_{id}", "object": "response", "created_at": 1, "model": request["model"]}
    reply |= {"status": "completed", "output": [item], "usage": usage}
    if not request.get("stream"):
        return reply
    return _events(
        {"type": "response.created", "response": reply | {"output": [], "usage": None}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": reply},
    )


def _message(request, said, id, read, written, cached):
    usage = {"input_tokens": read - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    reply = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": request["model"]}
    if isinstance(said, str):
        block, empty, stop = {"type": "text", "text": said}, {"text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": it} for it in halves(said)]
    else:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": said["name"]}
        block["input"], empty, stop = json.loads(said["arguments"]), {"input": {}}, "tool_use"
        deltas = [
            {"type": "input_json_delta", "partial_json": it} for it in halves(said["arguments"])
        ]
    used = {"output_tokens": written}
    if not request.get("stream"):
        return reply | {"content": [block], "stop_reason": stop, "usage": usage | used}
    return _events(
        {"type": "message_start", "message": reply | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "ping"},
        *({"type": "content_block_delta", "index": 0, "delta": it} for it in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": used},
        {"type": "message_stop"},
    )


_REPLIES = {"completions": _chat, "responses": _response, "messages": _message}


class _Http(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """A program that is killed breaks its connection."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def do_POST(self):
        model, path = self.server.model, self.path.partition("?")[0]
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        key = self.headers["X-Api-Key"] or self.headers.get("Authorization", "")[len("Bearer ") :]
        model.urls.append(self.path)
        model.requests.append((path, key, request))
        fault = model.faults.popleft() if model.faults else None
        if isinstance(fault, Raw):
            return self._raw(fault)
        if isinstance(fault, int):
            return self._send({"error": {"message": f"No, with the key {key}."}}, fault)
        if path.endswith("count_tokens"):
            return self._send({"input_tokens": 7})
        read = len(json.dumps(request)) // 4
        if path.endswith("embeddings"):
            model.bills.append((read, 0, 0))
            data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}]
            usage = {"prompt_tokens": read, "total_tokens": read}
            return self._send({"model": request["model"], "data": data, "usage": usage})
        if isinstance(said := model.say(request), Raw):
            return self._raw(said)
        model.bills.append(bill := (read, len(str(said)) // 4 + 1, read // 5))
        reply = _REPLIES[path.rpartition("/")[2]](request, said, uuid4().hex, *bill)
        if isinstance(reply, dict):
            return self._send(reply | {"usage": None} if fault == "no_usage" else reply)
        return self._stream(reply, breaks=fault == "break")

    def do_GET(self):
        self.do_POST()

    def _raw(self, reply):
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        whole = json.dumps(reply.content).encode() if type(reply.content) is dict else reply.content
        for piece in filter(None, whole if isinstance(whole, list) else [whole]):
            if callable(piece):
                piece()
                continue
            data = piece if isinstance(piece, bytes) else f"data: {json.dumps(piece)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, body, status=200):
        data = gzip.compress(json.dumps(body).encode(), 1)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events, breaks):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for n, event in enumerate(events):
            data = f"{event}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.flush()
            if n == 0:
                self.server.model.after_first_chunk()
            if breaks:
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
