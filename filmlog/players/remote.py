"""What calls to a server share: one event loop, a time limit, and keeping keys out of logs."""

import asyncio
import os
import re
from collections.abc import Coroutine
from functools import cache
from threading import Lock, Thread
from typing import Any, TypeVar
from urllib.parse import urlsplit

from filmlog.errors import FilmlogError

T = TypeVar("T")
_STARTING = Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """A kernel's own loop is busy, and a client can't move between loops. So clients live here."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="filmlog-calls", daemon=True).start()
    return loop


def wait_for(call: Coroutine[Any, Any, T], seconds: float) -> T:
    with _STARTING:  # Or two threads might each make a loop.
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, seconds), loop)
    try:
        return future.result()
    finally:
        future.cancel()  # An interrupt must end the request too.


def public_url(url: str) -> str:
    """The address without any password or query, either of which may hold a key."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise FilmlogError("base_url must be a web address, as 'http://127.0.0.1:11434/v1'.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def without_keys(text: str, *own: str | None) -> str:
    """Servers quote keys back in their errors."""
    named = (v for name, v in os.environ.items() if re.search(r"_(KEY|TOKEN|SECRET)$", name))
    for key in (*own, *named):
        if key and len(key) >= 8:
            text = text.replace(key, "[key]")
    return re.sub(r'(?<=://)[^/\s@"]+@', "", text)
