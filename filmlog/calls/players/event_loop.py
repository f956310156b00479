"""Running an async request from ordinary code, with a time limit and a way to cancel it."""

import asyncio
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_CANCELLED: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)
_STARTING = threading.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One event loop for all calls. A notebook's own is busy, and a client can't change loops."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="filmlog-calls", daemon=True).start()
    return loop


@contextmanager
def cancelled_by(signal: threading.Event) -> Iterator[None]:
    """Inside this, `wait_for` gives up as soon as the signal is set."""
    token = _CANCELLED.set(signal)
    try:
        yield
    finally:
        _CANCELLED.reset(token)


def wait_for(call: Coroutine[Any, Any, T], seconds: float) -> T:
    with _STARTING:  # Or two threads might each make a loop.
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, seconds), loop)
    try:
        while not wait([future], timeout=0.1).done:
            if (cancelled := _CANCELLED.get()) and cancelled.is_set():
                raise CancelledError
        return future.result()
    finally:
        future.cancel()  # An interrupt must end the request too.
