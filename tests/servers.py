"""A model server on loopback: OpenAI's chat, responses and image protocols, and Anthropic's.

    with Server() as server:
        server.fail("rate_limit", None, "invalid")  # What the next three requests get.
        fl.Council(log, model="gpt-4o-mini", base_url=server.base_url).run()
        server.billed()  # {"calls": …, "input_tokens": …, "output_tokens": …, "cached_tokens": …}

A model called `anthropic:name` speaks Anthropic's protocol to the same `base_url`. For a hosted
`provider:name`, put `server.environ` in the environment.
"""

import json
import random
import re
import threading
from base64 import b64encode
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

from PIL import Image

KEY = "sk-made-up-for-the-tests"

# Each error's status, then its body as OpenAI and as Anthropic document it: see "Error codes" in
# OpenAI's guides, and "Errors" in Anthropic's API reference. The messages are shortened.
ERRORS = {
    "bad_request": (400, "invalid_request_error", None, "invalid_request_error", "Bad request."),
    "bad_key": (401, "invalid_request_error", "invalid_api_key", "authentication_error", None),
    "no_credit": (402, "insufficient_quota", "insufficient_quota", "billing_error", "No credit."),
    "forbidden": (
        403,
        "invalid_request_error",
        "model_not_found",
        "permission_error",
        "No access.",
    ),
    "no_model": (404, "invalid_request_error", "model_not_found", "not_found_error", "Not found."),
    "rate_limit": (429, "requests", "rate_limit_exceeded", "rate_limit_error", "Slow down."),
    "server_error": (500, "server_error", None, "api_error", "Something broke."),
    "overloaded": (529, "server_error", None, "overloaded_error", "Overloaded."),
}
OPENAI_STATUS = {"no_credit": 429, "overloaded": 503}
FAULTS = (*ERRORS, "time_out", "invalid", "wrong_shape", "cut_off", "refusal", "error_in_200")
REFUSAL = "I can't help with that."
WORDS = ("coat", "window", "thread", "lane", "light", "hem", "rain", "hands", "ladder", "bead")


def phrase(chance):
    return " ".join(chance.choices(WORDS, k=4))


def reply_to(schema, chance, lively=False, text=phrase):
    """A value that fits. Unless `lively`, lists are as short as may be: no flags, no requests."""
    # Anthropic's SDK moves the bounds that its API doesn't take into the description.
    moved = re.findall(r"(\w+): (\d+)", schema.get("description", ""))
    schema = schema | {name: int(n) for name, n in moved}
    if "enum" in schema:
        return chance.choice(schema["enum"])
    if schema["type"] == "object":
        return {k: reply_to(it, chance, lively, text) for k, it in schema["properties"].items()}
    if schema["type"] == "array":
        least = schema.get("minItems", 0)
        n = chance.choice((least, chance.randint(least, schema["maxItems"]))) if lively else least
        return [reply_to(schema["items"], chance, lively, text) for _ in range(n)]
    if schema["type"] == "integer":
        return 10
    return text(chance)[: schema.get("maxLength")]


def picture(colour, size=(96, 64)):
    out = BytesIO()
    Image.new("RGB", size, colour).save(out, "PNG")
    return out.getvalue()


@dataclass
class Bill:
    model: str
    input_tokens: int  # The cached ones included.
    output_tokens: int
    cached_tokens: int


@dataclass
class Request:
    path: str
    key: str
    body: dict
    query: str


class Server:
    """A `lively` one flags, asks, guesses and offers at random. Otherwise a gate takes a round."""

    def __init__(self, lively=False, seed=0):
        self.lively, self.retry_after = lively, "0"
        self.before_reply = None  # A function of the request. It may block, to stand for latency.
        self.write = None  # A function from a prompt and a valid reply, to the reply to send.
        self.refuse = None  # A function from a request's body, to a status and a body or to None.
        self.in_flight = self.most_in_flight = 0
        self.requests, self.bills = [], []
        self.stalled = threading.Event()  # Set once a request is being left to time out.
        self._chance, self._faults = random.Random(seed), deque()
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        root = f"http://127.0.0.1:{self._http.server_port}"
        self.base_url = f"{root}/v1"
        self.environ = {
            "OPENAI_BASE_URL": self.base_url,
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": root,
            "ANTHROPIC_API_KEY": KEY,
        }
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def fail(self, *faults):
        """Queue for each next request one of FAULTS, None, or a function that edits the body."""
        assert all(callable(fault) or fault in (*FAULTS, None) for fault in faults)
        self._faults.extend(faults)

    def billed(self):
        """The totals, under the ledger's own column names."""
        names = ("input_tokens", "output_tokens", "cached_tokens")
        return {"calls": len(self.bills)} | {
            name: sum(getattr(bill, name) for bill in self.bills) for name in names
        }

    def _answer(self, request):
        with self._lock:
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            answer = self._decide(request)
            if self.before_reply:
                self.before_reply(request)
            return answer
        finally:
            with self._lock:
                self.in_flight -= 1

    def _decide(self, request):
        """A status and a body; or None, having stalled until the server closed."""
        with self._lock:
            self.requests.append(request)
            if refusal := self.refuse and self.refuse(request.body):
                return refusal
            fault = self._faults.popleft() if self._faults else None
            endpoint = request.path.rpartition("/")[2]
            if fault in ERRORS:
                return _error(fault, endpoint, request.key)
            if fault == "error_in_200" and endpoint == "responses":
                error = {"code": "server_error", "message": "The upstream model is down."}
                return 200, {"id": "r", "status": "failed", "error": error, "output": []}
            if fault == "error_in_200":  # As OpenRouter sends one that comes from upstream.
                return 200, {"error": {"code": 502, "message": "The upstream model is down."}}
            if callable(fault):
                return 200, fault(self._serve(endpoint, request.body, None))
            if fault != "time_out":
                return 200, self._serve(endpoint, request.body, fault)
        self.stalled.set()
        self._closing.wait(60)
        return None

    def _serve(self, endpoint, body, fault):
        read = len(json.dumps(body)) // 4
        if endpoint == "generations":
            self.bills.append(Bill(body["model"], read, 100, 0))
            data = b"no picture" if fault else picture(tuple(self._chance.randbytes(3)))
            usage = {"input_tokens": read, "output_tokens": 100, "total_tokens": read + 100}
            return {"created": 1, "data": [{"b64_json": b64encode(data).decode()}], "usage": usage}
        reply = reply_to(_schema_in(body), self._chance, self.lively)
        text = json.dumps(
            self.write(body["messages"][-1]["content"], reply) if self.write else reply
        )
        spoiled = {
            "invalid": "Here you are!",
            "wrong_shape": '{"mood": "sunny"}',
            "cut_off": text[:12],
        }
        text = spoiled.get(fault, text)
        self.bills.append(bill := Bill(body["model"], read, len(text) // 4 + 1, read // 5))
        protocol = {"completions": _chat, "responses": _response, "messages": _message}[endpoint]
        return protocol(body, text, bill, fault)


def _error(fault, endpoint, key):
    status, type, code, anthropic_type, message = ERRORS[fault]
    message = message or f"Incorrect API key: {key}"
    if endpoint == "messages":
        return status, {"type": "error", "error": {"type": anthropic_type, "message": message}}
    error = {"message": message, "type": type, "param": None, "code": code}
    return OPENAI_STATUS.get(fault, status), {"error": error}


def _schema_in(body):
    if body.get("tools"):
        return body["tools"][0]["input_schema"]
    if "## reply_schema\n" in (asked := str(body.get("messages", [{}])[-1].get("content"))):
        return json.loads(asked.rpartition("## reply_schema\n")[2])
    if "response_format" in body:
        return body["response_format"]["json_schema"]["schema"]
    return (body.get("output_config") or body["text"])["format"]["schema"]


def _chat(body, text, bill, fault):
    cut, message = fault == "cut_off", {"role": "assistant", "content": text, "refusal": None}
    if fault == "refusal":
        message |= {"content": None, "refusal": REFUSAL}
    return {
        "id": "chat",
        "object": "chat.completion",
        "created": 1,
        "model": bill.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": {
            "prompt_tokens": bill.input_tokens,
            "completion_tokens": bill.output_tokens,
            "total_tokens": bill.input_tokens + bill.output_tokens,
            "prompt_tokens_details": {"cached_tokens": bill.cached_tokens},
        },
    }


def _response(body, text, bill, fault):
    cut, content = fault == "cut_off", [{"type": "output_text", "text": text, "annotations": []}]
    if fault == "refusal":
        content = [{"type": "refusal", "refusal": REFUSAL}]
    return {
        "id": "response",
        "object": "response",
        "created_at": 1,
        "model": bill.model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [{"type": "message", "id": "message", "role": "assistant", "content": content}],
        "usage": {
            "input_tokens": bill.input_tokens,
            "output_tokens": bill.output_tokens,
            "total_tokens": bill.input_tokens + bill.output_tokens,
            "input_tokens_details": {"cached_tokens": bill.cached_tokens},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _message(body, text, bill, fault):
    """One message; or, if it was asked for as a stream, a list of the events that make it up."""
    usage = {
        "input_tokens": bill.input_tokens - bill.cached_tokens,  # Anthropic counts them apart.
        "cache_read_input_tokens": bill.cached_tokens,
        "output_tokens": bill.output_tokens,
    }
    message = {"id": "m", "type": "message", "role": "assistant", "model": bill.model}
    block, ending = {"type": "text", "text": text}, {"stop_reason": "end_turn"}
    if body.get("tools") and text.endswith("}"):
        block = {"type": "tool_use", "id": "call", "name": "reply", "input": json.loads(text)}
    if fault == "cut_off":
        ending = {"stop_reason": "max_tokens"}
    if fault == "refusal":
        details = {"type": "refusal", "category": None, "explanation": REFUSAL}
        block = {"type": "text", "text": ""}
        ending = {"stop_reason": "refusal", "stop_details": details}
    if not body.get("stream"):
        return message | ending | {"content": [block], "usage": usage}
    opening = message | {"content": [], "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": bill.output_tokens}},
        {"type": "message_stop"},
    ]


class _Http(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["X-Api-Key"] or self.headers["Authorization"].removeprefix("Bearer ")
        path, _, query = self.path.partition("?")
        answer = self.server.owner._answer(Request(path, key, body, query))
        if answer is None:
            return
        status, said = answer
        kind, text = "application/json", json.dumps(said)
        if isinstance(said, list) and status == 200:
            events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in said)
            kind, text = "text/event-stream", "".join(events)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        if status >= 429 and self.server.owner.retry_after is not None:
            self.send_header("Retry-After", self.server.owner.retry_after)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
