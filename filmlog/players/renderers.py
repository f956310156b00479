"""Turning an item of the render sheet into a picture."""

import json
import os
from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.log.events import DeptWoke
from filmlog.pictures import picture
from filmlog.players.failures import failure
from filmlog.players.player import Outcome, Player, cost
from filmlog.players.remote import public_url, wait_for, without_keys
from filmlog.players.storyboard import storyboard
from filmlog.words import clip

Shot = dict[str, Any]


def _take(data: bytes, log: Log) -> Outcome:
    if not (image := picture(data)):
        return Outcome(
            error="The renderer's bytes aren't a PNG, JPEG, WebP or GIF.", retryable=True
        )
    return Outcome({"sha256": log.assets.add(data), "media_type": image.get_format_mimetype()})


class Drawing(Player):
    """A function from a shot (its fields, `take`, and your `note` on the last) to image bytes."""

    instant = True

    def __init__(self, draw: Callable[[Shot], bytes] = storyboard) -> None:
        self.name, self._draw = getattr(draw, "__name__", type(draw).__name__), draw

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        try:
            data = self._draw(json.loads(wake.payload.given("shot")))
        except Exception as error:
            return Outcome(error=clip(without_keys(f"{type(error).__name__}: {error}"), 500))
        return _take(data, log)


class ImageModel(Player):
    """An OpenAI-compatible image API. It is priced by `usd_per_image`, or else by its tokens."""

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        size: str = "1536x1024",
        usd_per_image: float | None = None,
        timeout: float = 600,
    ) -> None:
        from openai import AsyncOpenAI

        if base_url is not None:
            public_url(base_url)
        variable = "FILMLOG_API_KEY" if base_url else "OPENAI_API_KEY"
        self._key = api_key or os.environ.get(variable) or (base_url and "none")
        if not self._key:
            raise FilmlogError(f"{name} needs a key. Set {variable}, or give a base_url.")
        self._client = AsyncOpenAI(base_url=base_url, api_key=self._key, max_retries=0)
        self._served = base_url is not None
        self.name, self._size, self._usd, self._timeout = name, size, usd_per_image, timeout

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        shot = json.loads(wake.payload.given("shot"))
        words = (f"{k}: {v}" for k, v in shot.items() if k not in ("id", "beat", "seconds", "take"))
        # Bytes are asked for inline: following a URL would contact a host that you didn't name.
        inline: Any = {} if self.name.startswith("gpt-image") else {"response_format": "b64_json"}
        prompt = "\n".join(["A frame of a film.", *words])
        call = self._client.images.generate(
            model=self.name, prompt=prompt, size=self._size, **inline
        )
        try:
            response = wait_for(call, self._timeout)
        except Exception as error:
            return failure(error, self.name, public_url(str(self._client.base_url)), self._key)
        used = getattr(response, "usage", None)
        read, written = (getattr(used, f"{k}_tokens", 0) or 0 for k in ("input", "output"))
        paid = cost(self.name, read, written, exact=self._served)
        if self._usd is not None:
            paid |= {"usd": self._usd, "priced_as": None}
        try:
            data = b64decode(response.data[0].b64_json)
        except (AttributeError, IndexError, TypeError, ValueError):
            fault = "The server sent no picture. Set it to reply with `b64_json`, then retry."
            return Outcome(error=fault, cost=paid)
        return replace(_take(data, log), cost=paid)
