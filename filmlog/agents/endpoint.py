"""The model API that a program is given: on loopback, at a secret path, for one run."""

import asyncio
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import parse_qsl

import httpx2
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application

from filmlog.agents.recorder import Recorder
from filmlog.agents.relay import Relay
from filmlog.calls.players.keys import keys_in
from filmlog.errors import FilmlogError
from filmlog.log.limits import REQUEST_BYTES


class Stopped(FilmlogError):
    pass


class Endpoint:
    """It serves from a thread of its own, while the program runs in a `with` block."""

    def __init__(self, recorder: Recorder, watch: Callable[[], None] | None) -> None:
        self.recorder, self._watch = recorder, watch
        self.keys = set(recorder.upstream.keys)  # And those that the program sends.
        self.requests = 0
        self.error: Exception | None = None  # The first thing that kept a request from its reply.
        self._tasks: set[asyncio.Task[Any]] = set()
        self._secret = secrets.token_hex(16)
        self._sockets = bind_sockets(0, "127.0.0.1")
        self.url = f"http://127.0.0.1:{self._sockets[0].getsockname()[1]}/{self._secret}/v1"

    def __enter__(self) -> str:
        self._ending = Future[bool]()  # Its result is whether to cancel the calls in flight.
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()
        return self.url

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ending.set_result(kind is not None)
        self._thread.join()

    async def _serve(self) -> None:
        # Anthropic's SDK adds a `/v1` of its own.
        route = (rf"/{self._secret}(?:/v1)+/(.+?)/?", Relay, {"endpoint": self})
        application = Application([route], log_function=lambda _: None)
        # Just over the limit, there is a clear error. Far over it, the body isn't even read.
        server = HTTPServer(application, max_body_size=4 * REQUEST_BYTES)
        no_limit = httpx2.Limits(max_connections=None)
        async with httpx2.AsyncClient(timeout=None, limits=no_limit, verify=_tls()) as self.client:
            server.add_sockets(self._sockets)
            is_cancelled = await asyncio.wrap_future(self._ending)
            server.stop()
            for task in self._tasks if is_cancelled else ():
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await server.close_all_connections()

    @contextmanager
    def serving(self, headers: Mapping[str, str], query: str) -> Iterator[None]:
        """Around each request. Its keys are noted, so that they can be kept out of the log."""
        sent = dict(headers) | dict(parse_qsl(query))
        self.keys.update(keys_in({k: v for k, v in sent.items() if k != "Idempotency-Key"}))
        self.requests += 1
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        try:
            yield
        finally:
            self._tasks.discard(task)

    def check_running(self) -> None:
        """Once a request has been refused, the run is no longer the program's own, so all are."""
        if self._watch:
            self._watch()
        if self.error:
            raise self.error
        if self.recorder.path.run.stopping.is_set():
            raise Stopped("The run was stopped.")

    def give_up(self, error: Exception) -> None:
        self.error = self.error or error


@cache
def _tls() -> SSLContext:
    """It takes longer to make than a replay takes to run."""
    return httpx2.create_ssl_context()
