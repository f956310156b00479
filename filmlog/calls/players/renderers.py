"""Turning an item of the render sheet into a picture."""

import json
import os
from base64 import b64decode
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any

from filmlog.calls.players.billing import Pricing
from filmlog.calls.players.event_loop import wait_for
from filmlog.calls.players.failures import failure, may_have_been_billed
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.keys import address_and_query, keys_of, public_url, without_keys
from filmlog.calls.players.player import HOSTED_CONCURRENCY, Outcome, Player
from filmlog.calls.players.storyboard import storyboard
from filmlog.errors import FilmlogError, checked_amount
from filmlog.log import Log
from filmlog.log.events import DeptWoke
from filmlog.pictures import picture
from filmlog.words import clip

Shot = dict[str, Any]


def _take(data: bytes) -> Outcome:
    if not (image := picture(data)):
        error = "The renderer's bytes aren't a PNG, JPEG, WebP or GIF."
        return Outcome(error=error, retryable=True)
    reply = {"sha256": sha256(data).hexdigest(), "media_type": image.get_format_mimetype()}
    return Outcome(reply, picture=data)


class Drawing(Player):
    """A function from a shot to a picture's bytes.

    The shot is a dict of its fields, with the `take` and the user's `note` on the take before.
    """

    is_free = is_function = True

    def __init__(self, draw: Callable[[Shot], bytes] = storyboard) -> None:
        self.name = getattr(draw, "__name__", type(draw).__name__)
        self._draw = draw
        self.is_instant = draw is storyboard

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        try:
            data = self._draw(json.loads(wake.payload.given("shot")))
        except Exception as error:
            return Outcome(error=clip(without_keys(f"{type(error).__name__}: {error}"), 500))
        return _take(data)


class ImageModel(Player):
    """An OpenAI-compatible image API, to give a council as its `renderer`.

    Args:
        name: The model's name.
        base_url: The server's address, if it isn't OpenAI's.
        api_key: By default OPENAI_API_KEY, or FILMLOG_API_KEY for a server of your own.
        size: Each picture's width and height.
        usd_per_image: Its price. Without one, it is priced by its tokens if the model is listed.
        timeout: The seconds that one call may take.

    >>> fl.ImageModel("flux", "http://127.0.0.1:8080/v1", usd_per_image=0.04).name
    'flux'
    """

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

        self.name = name
        self._size = size
        self._is_served = base_url is not None
        self._timeout = checked_amount("timeout", timeout)
        self._usd = None
        if usd_per_image is not None:
            self._usd = checked_amount("usd_per_image", usd_per_image)
        query = None
        if base_url is not None:
            public_url(base_url)  # Raises if it isn't a web address.
            base_url, query = address_and_query(base_url)
        variable = "FILMLOG_API_KEY" if base_url else "OPENAI_API_KEY"
        key = api_key or os.environ.get(variable)
        if not key and not base_url:
            raise FilmlogError(f"{name} needs a key. Set {variable}, or give a base_url.")
        self._client = AsyncOpenAI(
            base_url=base_url,
            api_key=key or "none",
            default_query=query,
            timeout=self._timeout,
            max_retries=0,
        )
        self.server = public_url(str(self._client.base_url))
        self._pricing = Pricing.of(name, base_url)
        self.concurrency = 1 if base_url else HOSTED_CONCURRENCY

    @property
    def identity(self) -> Identity:
        settings = {"size": self._size}
        return Identity(self.name, self.server, settings, is_address_given=self._is_served)

    def why_unpriced(self) -> str | None:
        if self._usd is not None or self._pricing.is_priced:
            return None
        return f"{self.name} has no price. Give fl.ImageModel a `usd_per_image`."

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        shot = json.loads(wake.payload.given("shot"))
        words = (f"{k}: {v}" for k, v in shot.items() if k not in ("id", "beat", "seconds", "take"))
        # Bytes are asked for inline: following a URL would contact a host that you didn't name.
        inline: Any = {} if "gpt-image" in self.name else {"response_format": "b64_json"}
        prompt = "\n".join(["A frame of a film.", *words])
        call = self._client.images.generate(
            model=self.name, prompt=prompt, size=self._size, **inline
        )
        try:
            response = wait_for(call, self._timeout)
        except Exception as error:
            is_billed = may_have_been_billed(error) and self._usd != 0
            outcome = failure(error, self.name, self.server, keys_of(self._client))
            return replace(outcome, cost=self._pricing.unknown() if is_billed else None)
        paid = self._pricing.cost_of_body(_as_pictures(response))
        if self._usd is not None and not (paid.get("stated") and paid["usd"]):
            paid.pop("stated", None)
            paid |= {"usd": self._usd, "priced_as": None}
        try:
            data = b64decode(response.data[0].b64_json)
        except (AttributeError, IndexError, TypeError, ValueError):
            fault = "The server sent no picture. Set it to reply with `b64_json`, then retry."
            return Outcome(error=fault, cost=paid)
        return replace(_take(data), cost=paid)


def _as_pictures(response: Any) -> dict[str, Any]:
    """A response's usage. Its output is a picture's tokens, unless it says how they divide."""
    used: Any = getattr(response, "usage", None)
    usage = used.to_dict(warnings=False) if hasattr(used, "to_dict") else {}
    details = usage.get("output_tokens_details") or {"image_tokens": usage.get("output_tokens")}
    return {"usage": usage | {"output_tokens_details": details}}
