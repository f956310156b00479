"""One request at the endpoint: answering it from a log, or passing it on to the named server."""

import asyncio
import json
import time
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import httpx2
from tornado.web import RequestHandler

from filmlog.agents.credentials import keys_in_headers
from filmlog.agents.lookups import Lookup
from filmlog.agents.protocols import CALLS, LOOKUPS, api_of, protocol_of
from filmlog.agents.protocols.base import Body
from filmlog.agents.recorder import Call
from filmlog.agents.replies import Reply, failed
from filmlog.agents.request import Request
from filmlog.agents.session import STOPPED, Session, Stopped
from filmlog.agents.streams import Chunk, Splitter
from filmlog.calls.path import interrupted
from filmlog.calls.players.failures import may_have_been_billed
from filmlog.calls.players.keys import without_keys
from filmlog.calls.players.player import Outcome
from filmlog.errors import FilmlogError
from filmlog.log.limits import REQUEST_BYTES, size

# These are about one connection, or about bytes that are decoded here. No redirect is passed on.
_NOT_PASSED_ON = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
    *("host", "accept-encoding", "content-encoding", "content-length", "proxy-authorization"),
    *("date", "server", "location"),
}
_AFTER_LEAVING = 30  # The seconds of silence to allow a call that the program has left.
_AFTER_THE_LAST_CHUNK = 1  # The seconds to wait for a stream that has ended to close.
_CUT_OFF = "The call was cut off before its reply came. It may have been billed."


class Relay(RequestHandler):
    def initialize(self, session: Session, client: httpx2.AsyncClient) -> None:
        self.session, self.recorder, self.client = session, session.recorder, client
        self._sent: Body = {}
        self._call: Call | None = None  # Until its outcome is recorded.
        self._held: list[Chunk] = []  # The end of a reply, which waits until it is in the log.
        self._time_limit: asyncio.Timeout | None = None
        self._patience = self.recorder.upstream.timeout
        self._has_begun = self._has_sent_data = False  # What the program has had of the reply.

    async def post(self, path: str) -> None:
        task = cast(asyncio.Task[Any], asyncio.current_task())
        self.session.tasks.add(task)
        self.session.requests += 1
        self.session.keys |= keys_in_headers(self.request.headers.get_all())
        try:
            await self._answer(path)
        except asyncio.CancelledError:
            self.session.give_up(Stopped(STOPPED))
            self._drop_connection()
        except Exception as error:
            self.session.give_up(error)
            self._refuse(400, f"filmlog: {error}")
        finally:
            self.session.tasks.discard(task)

    get = post

    def on_connection_close(self) -> None:
        """The reply is still read to its end, since only that says what it cost."""
        if self._call and not self._has_sent_data:
            self.recorder.abandon(self._call)
        if not self.session.run.stopping.is_set():
            self._allow(min(self._patience, _AFTER_LEAVING))

    async def _answer(self, path: str) -> None:
        if refusal := self._why_unsupported(path):
            self.session.unsupported = refusal[1]
            self.recorder.path.warn_once(refusal[1])
            self._refuse(*refusal)
            return
        self.session.check_running()
        self._sent = self._body(path)
        request = Request.read(path, self.request.query, self._sent, self.session.keys)
        if api_of(path) in LOOKUPS:
            await self._look_up(Lookup(self.recorder, request))
        elif isinstance(begun := self.recorder.begin(request, self._sent, self.session.keys), Call):
            await self._make(begun)
        else:
            self._serve(begun)

    def _why_unsupported(self, path: str) -> tuple[int, str] | None:
        """A client that probes for a WebSocket falls back to HTTP when it gets a 426."""
        if self.request.headers.get("Upgrade", "").lower() == "websocket":
            return 426, "filmlog doesn't record a WebSocket. Have the program use HTTP."
        is_call = api_of(path) in CALLS and self.request.method == "POST"
        if (is_call or api_of(path) in LOOKUPS) and ".." not in path.split("/"):
            return None
        remedy = (
            "That is Ollama's own API. Use an OpenAI client, since Ollama serves that API too."
            if path.startswith("api/")
            else f"It records a POST to {', '.join(sorted(CALLS))}."
        )
        return 404, f"filmlog doesn't record {path}. {remedy}"

    def _body(self, path: str) -> Body:
        content, encoding = self.request.body, self.request.headers.get("Content-Encoding")
        try:
            if encoding not in (None, "identity"):
                either_header = zlib.MAX_WBITS | 32
                content = zlib.decompressobj(either_header).decompress(content, REQUEST_BYTES + 1)
            if len(content) > REQUEST_BYTES:
                limit = size(REQUEST_BYTES)
                raise FilmlogError(f"A request may be {limit} at most. Send less at once.")
            self.request.body, sent = content, dict(**json.loads(content or "{}"))
        except (RecursionError, TypeError, ValueError, zlib.error) as error:
            raise FilmlogError(
                f"A request to {path} must be a JSON object, plain or in gzip: {error}."
            ) from None
        if sent.get("background"):
            raise FilmlogError("A `background` response can't be recorded. Ask for it at once.")
        return sent

    async def _look_up(self, lookup: Lookup) -> None:
        if reply := lookup.recorded(self._sent, self.session.keys):
            self._serve(reply)
            return
        try:
            lookup.end(await self._pass_on(lookup.request.path))
            self._send(self._held)
        except (httpx2.HTTPError, TimeoutError) as error:
            lookup.fail(self._why_no_reply(error))
            self._refuse(502, self._why_no_reply(error))

    async def _make(self, call: Call) -> None:
        self._call = call
        while not self.recorder.may_start(call):
            await asyncio.sleep(0.02)
            self.session.check_running()
            if call.is_abandoned:
                return
        started, reply, outcome = time.perf_counter(), None, interrupted(_CUT_OFF)
        try:
            reply = await self._pass_on(call.request.path)
            outcome = self._outcome(reply, call)
        except (httpx2.HTTPError, TimeoutError) as error:
            cost = call.model.pricing.unknown() if may_have_been_billed(error) else None
            outcome = failed(self._why_no_reply(error), cost)
        finally:
            self._call, seconds = None, round(time.perf_counter() - started, 3)
            self.recorder.end(call, replace(outcome, seconds=seconds), reply)
        if reply:
            self._send(self._held)
        else:
            self._refuse(502, str(outcome.error))

    def _outcome(self, reply: Reply, call: Call) -> Outcome:
        outcome = reply.outcome(call.model.pricing)
        if not outcome.error:
            return outcome
        error = without_keys(outcome.error, self.session.keys)
        if withheld := self._withheld():  # So a refusal may not be the request's own fault.
            return failed(f"{withheld} {error}", outcome.cost)
        return replace(outcome, error=error)

    async def _pass_on(self, path: str) -> Reply:
        """Ask the server, and give the program its reply as it comes, but for what is `_held`."""
        try:
            async with asyncio.timeout(self._patience) as self._time_limit:
                response = await self._response(path)
                try:
                    content = await self._pass_content(path, response)
                finally:
                    await response.aclose()
        finally:
            self._time_limit = None
        kind, streamed = response.headers.get("content-type", ""), bool(self._sent.get("stream"))
        reply = Reply(path, content, streamed, response.status_code, kind)
        return reply.without_keys(self.session.keys)

    async def _response(self, path: str) -> httpx2.Response:
        """A stream is asked for its usage. If the server refuses, it is sent as it came."""
        with_usage = protocol_of(path).with_usage(self._sent)
        if with_usage is self._sent or not self.session.may_ask_for_usage:
            return await self._ask(path, self.request.body)
        response = await self._ask(path, json.dumps(with_usage).encode())
        if response.status_code in (400, 422):
            await response.aclose()
            response = await self._ask(path, self.request.body)
            self.session.may_ask_for_usage = not response.is_success
        return response

    async def _ask(self, path: str, content: bytes) -> httpx2.Response:
        if withheld := self._withheld():
            self.recorder.path.warn_once(withheld)
        headers = [
            header
            for header in _passed_on(self.request.headers.get_all())
            if not keys_in_headers([header]) & self.session.foreign_keys.keys()
        ]
        url, method = self.recorder.upstream.url(path, self.request.query), str(self.request.method)
        request = self.client.build_request(method, url, headers=headers, content=content)
        return await self.client.send(request, stream=True)

    def _withheld(self) -> str | None:
        """Why a key in this request isn't passed on, if one isn't."""
        for key in keys_in_headers(self.request.headers.get_all()):
            if reason := self.session.foreign_keys.get(key):
                return (
                    f"{reason}, so it isn't sent to {self.recorder.upstream.server}. If it is that "
                    "server's key, set the SDK's variable for its address to `base_url`."
                )
        return None

    async def _pass_content(self, path: str, response: httpx2.Response) -> bytes:
        self.set_status(response.status_code, response.reason_phrase or "Unknown")
        for name, value in _passed_on(response.headers.items()):
            self.set_header(name, value)
        protocol, splitter, content = protocol_of(path), Splitter(), bytearray()
        pieces = response.aiter_bytes()
        try:
            # Once the last chunk has come, nothing that the connection does is a fault.
            while piece := await asyncio.wait_for(
                anext(pieces, b""), _AFTER_THE_LAST_CHUNK if self._held else None
            ):
                content += piece
                for chunk in splitter.feed(piece):
                    if chunk.data and chunk.type != "ping":
                        self._allow(self._patience)
                    if self._held or protocol.is_last(chunk):
                        self._held.append(chunk)
                    else:
                        self._send([chunk])
        except (httpx2.HTTPError, TimeoutError):
            if not self._held:
                raise
        self._held += splitter.rest()
        return bytes(content)

    def _send(self, chunks: list[Chunk]) -> None:
        """It never waits for the program to read, since that may be waiting for another call."""
        protocol = protocol_of(self.path_args[0])
        for chunk in chunks:
            if protocol.is_wanted(chunk, self._sent):
                self.write(chunk.raw)
                self._has_sent_data |= bool(chunk.data)
        self._has_begun = True
        self.flush().add_done_callback(lambda sent: sent.cancelled() or sent.exception())

    def _serve(self, recorded: Reply) -> None:
        reply = recorded.for_request(self._sent)
        self.set_status(reply.status)
        if reply.content_type:
            self.set_header("Content-Type", reply.content_type)
        if reply.content:
            self.write(reply.content)

    def _allow(self, seconds: float) -> None:
        """Give the server this long to say more. What only keeps a stream alive doesn't count."""
        self._patience = seconds
        if self._time_limit and not self._time_limit.expired():
            self._time_limit.reschedule(asyncio.get_running_loop().time() + seconds)

    def _refuse(self, status: int, message: str) -> None:
        """An error in the shape that both SDKs read. They retry a 502, and no 400 or 404."""
        if self._has_begun:
            self._drop_connection()
            return
        self.clear()
        self.set_status(status)
        self.write({"type": "error", "error": {"type": "filmlog_error", "message": message}})

    def _drop_connection(self) -> None:
        self.request.connection.close()  # type: ignore[union-attr]

    def _why_no_reply(self, error: Exception) -> str:
        server, cause = self.recorder.upstream.server, type(error).__name__
        if isinstance(error, TimeoutError):
            seconds = f"{self._patience:g} seconds"
            return f"{server} said nothing for {seconds}. For a slow model, raise `timeout`."
        if may_have_been_billed(error):
            return f"The reply from {server} broke off ({cause}). It may have been billed."
        return f"No reply came from {server} ({cause}). Check `base_url`."


def _passed_on(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]
