"""The model API that a program is given: on loopback, at a secret path, for one run."""

import asyncio
import secrets
import threading
from concurrent.futures import Future, wait
from functools import cache
from ssl import SSLContext

import httpx2
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application

from filmlog.agents.relay import Relay
from filmlog.agents.session import Session
from filmlog.log.limits import REQUEST_BYTES

_GLANCE = 0.1  # The seconds between two looks at whether the run is to stop.


class Endpoint:
    """It serves from a thread of its own, while the program runs in a `with` block.

    The block ends once the calls in flight have, so that their cost is kept. Ctrl-C cancels them.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._secret = secrets.token_hex(16)
        self._sockets = bind_sockets(0, "127.0.0.1")
        self.url = f"http://127.0.0.1:{self._sockets[0].getsockname()[1]}/{self._secret}/v1"
        self._ending, self._closed = Future[None](), Future[None]()

    def __enter__(self) -> str:
        threading.Thread(target=self._run, name="filmlog-endpoint", daemon=True).start()
        return self.url

    def __exit__(self, *_: object) -> None:
        self._session.has_ended = True
        self._ending.set_result(None)
        try:
            while not wait([self._closed], _GLANCE).done:
                pass
        except KeyboardInterrupt:
            self._session.run.cancelling.set()
            self._closed.result()
            raise

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        finally:
            self._closed.set_result(None)

    async def _serve(self) -> None:
        session, ending = self._session, asyncio.wrap_future(self._ending)
        no_limit = httpx2.Limits(max_connections=None)
        async with httpx2.AsyncClient(timeout=None, limits=no_limit, verify=_tls()) as client:
            # One SDK adds a `/v1` of its own, and another leaves it out.
            shared = {"session": session, "client": client}
            route = (rf"/{self._secret}(?:/v1)*/(.+?)/?", Relay, shared)
            application = Application([route], log_function=lambda _: None)
            # Just over the limit, there is a clear error. Far over it, the body isn't even read.
            server = HTTPServer(application, max_body_size=4 * REQUEST_BYTES)
            server.add_sockets(self._sockets)
            while awaited := (session.tasks if ending.done() else {ending}):
                await asyncio.wait(awaited, timeout=_GLANCE)
                session.look()
                for task in session.tasks if session.run.cancelling.is_set() else ():
                    task.cancel()
            server.stop()
            await server.close_all_connections()


@cache
def _tls() -> SSLContext:
    """It takes longer to make than a replay takes to run."""
    return httpx2.create_ssl_context()
