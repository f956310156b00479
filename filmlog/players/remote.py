"""Waiting for a server from ordinary code, with a time limit, in a way that can be cancelled."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError, wait
from contextvars import ContextVar
from functools import cache
from numbers import Real
from typing import Any, TypeVar

from filmlog.errors import FilmlogError

T = TypeVar("T")

# Whoever makes a call may set this to a signal that ends it.
CANCELLED: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)
_STARTING = threading.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """A kernel's own loop is busy, and a client can't move between loops. So clients live here."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="filmlog-calls", daemon=True).start()
    return loop


def wait_for(call: Coroutine[Any, Any, T], seconds: float) -> T:
    with _STARTING:  # Or two threads might each make a loop.
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, seconds), loop)
    try:
        while not wait([future], timeout=0.1).done:
            if (cancelled := CANCELLED.get()) and cancelled.is_set():
                raise CancelledError
        return future.result()
    finally:
        future.cancel()  # An interrupt must end the request too.


def checked_amount(name: str, value: object) -> float:
    """A setting in seconds or dollars. A bad one must be refused before anything is paid for."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1e12:
        raise FilmlogError(f"`{name}` is a number from 0 up, not {value!r}.")
    return float(value)
