"""One request at the endpoint: answering it from a log, or passing it on to the named server."""

import asyncio
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx2
from tornado.iostream import StreamClosedError
from tornado.web import RequestHandler

from filmlog.agents.protocols import PROTOCOLS
from filmlog.agents.protocols.base import Body, Chunk
from filmlog.agents.recorder import Call
from filmlog.agents.replies import Reply, failed
from filmlog.agents.request import Request
from filmlog.calls.path import interrupted
from filmlog.calls.players.keys import reply_without_keys
from filmlog.calls.players.player import Outcome
from filmlog.errors import FilmlogError
from filmlog.log.limits import LINE_BYTES, REQUEST_BYTES, size

if TYPE_CHECKING:
    from filmlog.agents.endpoint import Endpoint

_CALLS = {*PROTOCOLS, "embeddings"}
_LOOKUPS = {"messages/count_tokens", "responses/input_tokens", "models"}
# These are about one connection, or about bytes that are decoded here. No redirect is passed on.
_NOT_PASSED_ON = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
    *("host", "accept-encoding", "content-encoding", "content-length", "proxy-authorization"),
    *("date", "server", "location"),
}
_CUT_OFF = "The call was cut off before its reply came. It may have been billed."


class Relay(RequestHandler):
    def initialize(self, endpoint: "Endpoint") -> None:
        self.endpoint, self.recorder = endpoint, endpoint.recorder
        self._waiting: asyncio.Task[Any] | None = None  # Its own task, until a reply starts.
        self._call: Call | None = None  # Until its outcome is recorded.
        self._sent: Body = {}

    async def post(self, path: str) -> None:
        with self.endpoint.serving(self.request.headers, self.request.query):
            try:
                await self._answer(path)
            except asyncio.CancelledError:
                self._drop_connection()
            except Exception as error:
                self.endpoint.give_up(error)
                self._refuse(400, f"filmlog: {error}")
            finally:
                if self._call:
                    self._record(interrupted(_CUT_OFF))

    get = post

    def on_connection_close(self) -> None:
        """A stream that has begun is read to its end, since only that says what it cost."""
        if self._waiting:
            self._waiting.cancel()

    async def _answer(self, path: str) -> None:
        if path not in _CALLS | _LOOKUPS:
            said = f"filmlog doesn't record {path}. It records {', '.join(sorted(_CALLS))}."
            self.recorder.path.warn_once(said)
            self._refuse(404, said)
            return
        self.endpoint.check_running()
        request = self._read(path)
        if path in _LOOKUPS:
            await self._look_up(request)
        elif isinstance(begun := self.recorder.begin(request), Call):
            await self._make(begun)
        elif self._sent.get("stream"):
            await self._stream(path, begun.chunks)
        else:
            self.write(begun.body)

    def _read(self, path: str) -> Request:
        if len(self.request.body) > REQUEST_BYTES:
            raise FilmlogError(
                f"A request may be {size(REQUEST_BYTES)} at most. Send less at once."
            )
        try:
            text = self.request.body.decode()
            self._sent = json.loads(text or "{}")
            request = Request.read(path, text, self.endpoint.keys)
        except (AttributeError, RecursionError, TypeError, ValueError) as error:
            raise FilmlogError(f"A request to {path} must be a JSON object: {error}.") from None
        if self._sent.get("background"):
            raise FilmlogError("A `background` response can't be recorded. Ask for it at once.")
        return request

    async def _look_up(self, request: Request) -> None:
        if body := self.recorder.looked_up(request):
            self.write(body)
            return
        try:
            response = await self.endpoint.client.send(self._upstream(request.path))
        except httpx2.HTTPError as error:
            self._refuse(502, self._unreachable(error))
            return
        if response.is_success and isinstance(body := _json(response.text), dict):
            text = reply_without_keys(response.text, self.endpoint.keys)
            self.recorder.note_lookup(request, json.loads(text))
        self._start_like(response)
        self.write(response.content)

    async def _make(self, call: Call) -> None:
        path = call.request.path
        self._call, self._waiting, self._started = call, asyncio.current_task(), time.perf_counter()
        try:
            response = await self.endpoint.client.send(self._upstream(path), stream=True)
            try:
                is_stream = "text/event-stream" in response.headers.get("content-type", "")
                if response.is_success and is_stream and path in PROTOCOLS:
                    await self._pass_stream(path, response)
                else:
                    await self._pass_body(path, response)
            finally:
                self._waiting = None
                await response.aclose()
        except httpx2.HTTPError as error:
            self._waiting = None
            if self._call:
                self._record(failed(self._unreachable(error), self.endpoint.keys))
                self._refuse(502, self._unreachable(error))

    async def _pass_body(self, path: str, response: httpx2.Response) -> None:
        await response.aread()
        if response.is_success and isinstance(body := _json(response.text), dict):
            self._record_reply(Reply(path, body))
        else:
            said = f"The server answered {response.status_code}: {response.text}"
            self._record(failed(said, self.endpoint.keys))
        self._start_like(response)
        self.write(response.content)

    async def _pass_stream(self, path: str, response: httpx2.Response) -> None:
        """Each chunk is passed on as it comes. The last waits until the reply is in the log."""
        self._start_like(response)
        chunks: list[Chunk] = []
        try:
            async for event in httpx2.EventSource(response, max_event_size=LINE_BYTES):
                self._waiting = None
                chunks.append(chunk := Chunk(event.event, event.data))
                if self._call and PROTOCOLS[path].is_last(chunk):
                    self._record_reply(Reply(path, chunks))
                await self._stream(path, [chunk])
        except httpx2.HTTPError:
            self._drop_connection()  # So that the program sees the break too.
        if self._call:
            self._record_reply(Reply(path, chunks))

    def _upstream(self, path: str) -> httpx2.Request:
        """The program's request, addressed to the named server."""
        asked = PROTOCOLS[path].with_usage(self._sent) if path in PROTOCOLS else self._sent
        content = self.request.body if asked is self._sent else json.dumps(asked).encode()
        url = self.recorder.upstream.url(path, self.request.query)
        headers = _passed_on(self.request.headers.get_all())
        method = str(self.request.method)
        return self.endpoint.client.build_request(method, url, headers=headers, content=content)

    def _record_reply(self, reply: Reply) -> None:
        assert self._call
        self._record(reply.outcome(self._call.model.pricing, self.endpoint.keys), reply)

    def _record(self, outcome: Outcome, reply: Reply | None = None) -> None:
        call, self._call = self._call, None
        assert call
        seconds = round(time.perf_counter() - self._started, 3)
        self.recorder.end(call, replace(outcome, seconds=seconds), reply)

    def _start_like(self, response: httpx2.Response) -> None:
        self.set_status(response.status_code, response.reason_phrase or "Unknown")
        for name, value in _passed_on(response.headers.items()):
            self.set_header(name, value)

    async def _stream(self, path: str, chunks: list[Chunk]) -> None:
        self.set_header("Content-Type", "text/event-stream; charset=utf-8")
        for chunk in chunks:
            if PROTOCOLS[path].is_wanted(chunk, self._sent):
                name = [] if chunk.event == "message" else [f"event: {chunk.event}"]
                lines = [*name, *(f"data: {line}" for line in chunk.data.split("\n"))]
                self.write("\n".join(lines) + "\n\n")
        with suppress(StreamClosedError):
            await self.flush()

    def _refuse(self, status: int, message: str) -> None:
        """An error in the shape that both SDKs read. They retry a 502, and no 400 or 404."""
        self.set_status(status)
        self.write({"type": "error", "error": {"type": "filmlog_error", "message": message}})

    def _drop_connection(self) -> None:
        self.request.connection.close()  # type: ignore[union-attr]

    def _unreachable(self, error: httpx2.HTTPError) -> str:
        cause = type(error).__name__
        return f"No reply came from {self.recorder.upstream.server} ({cause}). Check `base_url`."


def _passed_on(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]


def _json(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None
