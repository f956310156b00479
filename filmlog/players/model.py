"""Real models, through pydantic-ai. It makes one request for each attempt, and never retries."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from filmlog.errors import FilmlogError, checked_amount, warn
from filmlog.log import Log
from filmlog.log.events import DeptWoke
from filmlog.players.event_loop import wait_for
from filmlog.players.failures import failure
from filmlog.players.identity import Identity, addresses
from filmlog.players.keys import (
    blanked,
    keys_in,
    keys_of,
    public_url,
    reply_without_keys,
    without_keys,
)
from filmlog.players.player import HOSTED_CONCURRENCY, Outcome, Player, cost, is_chat
from filmlog.players.read_reply import read_reply
from filmlog.prices import FREE, listed
from filmlog.words import clip

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse, models

_THINKING_TOKENS = 16_384  # A token limit counts thoughts too, so a model that thinks gets more.


def name_of(model: Any) -> str:
    """What a log calls a model that was given by name or as an object."""
    if isinstance(model, Player):
        return model.name
    return f"{model.system}:{model.model_name}" if hasattr(model, "request") else str(model)


def _own_settings(model: "models.Model") -> dict[str, Any]:
    """The settings of a model object that can change its replies, as a log can hold them."""
    settings = blanked(model.settings or {})
    kept = {name: it for name, it in settings.items() if name not in ("timeout", "extra_headers")}
    return dict(to_jsonable_python(kept, fallback=repr, inf_nan_mode="strings"))


class Model(Player):
    """A model with settings of its own, for a council that mixes models from several places.

    Args:
        model: "provider:name", a name on the server at `base_url`, or a pydantic-ai model.
        base_url: The address of an OpenAI-compatible server, such as Ollama.
        api_key: By default, a hosted model takes its provider's usual variable. A server of your
            own is sent FILMLOG_API_KEY, and never a provider's key.
        price_as: A listed model whose prices to use, or "free".
        timeout: The seconds that one call may take.
        same_as: Another address, or several, that served the same model. What was recorded there
            is then reused, where it would otherwise be asked again.

    >>> fl.Model("llama3.2", "http://127.0.0.1:11434/v1").name
    'llama3.2'
    """

    def __init__(
        self,
        model: "str | models.Model",
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        price_as: str | None = None,
        timeout: float = 600,
        same_as: str | Iterable[str] = (),
    ) -> None:
        # pydantic-ai would otherwise look for its own updates.
        os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
        os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        from filmlog.players.connecting import connect, counting_all_tokens

        if base_url is not None:
            public_url(base_url)  # Raises if it isn't a web address.
        if not isinstance(model, str) and not hasattr(model, "request"):
            raise FilmlogError(f"{model!r} is no model. Give a name, or a pydantic-ai model.")
        connected = connect(model, base_url, api_key) if isinstance(model, str) else model
        self.name = name_of(model)
        self._model = counting_all_tokens(connected)
        self._timeout = checked_amount("timeout", timeout)
        self._keys = [*keys_of(getattr(connected, "client", None)), *keys_in(connected.settings)]
        self.server = public_url(connected.base_url) if connected.base_url else "its provider"

        # OpenAI's client can be pointed at another server by a variable, or by the user's code.
        is_elsewhere = connected.system == "openai" and "//api.openai.com" not in self.server
        is_served = bool(base_url) or is_elsewhere  # Its name must then match a price exactly.
        # A variable usually points at a gateway, and the user's own client at a single machine.
        is_one_machine = bool(base_url) or (is_elsewhere and not isinstance(model, str))
        self.concurrency = 1 if is_one_machine else HOSTED_CONCURRENCY
        if price_as:
            listed(price_as)  # Raises if the price list doesn't have it.
        self._pricing: Any = {"model": price_as or self.name, "exact": is_served and not price_as}
        self._is_priced = cost(read=1, written=1, **self._pricing)["usd"] is not None
        # For a served model, this is known only once a reply shows thinking.
        self._thinks = bool(connected.profile.get("supports_thinking")) and not base_url
        self._dropped: dict[str, tuple[str, ...]] = {}
        self.is_free = price_as == FREE

        alike = addresses(same_as)
        address = self.server.rstrip("/") if connected.base_url else None
        is_given = is_served or not isinstance(model, str)
        self._identity = Identity(self.name, address, _own_settings(connected), alike, is_given)
        options = {"api_key": api_key, "price_as": price_as, "timeout": timeout, "same_as": alike}
        self._made_again = partial(Model, model, base_url, **options)  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        """A client can't be pickled, so a copy connects anew."""
        return self._made_again, ()

    @property
    def identity(self) -> Identity:
        return self._identity

    def why_unpriced(self) -> str | None:
        if self._is_priced:
            return None
        return (
            f"{self.name} has no price. Give price_as='provider:name' to use a listed model's, "
            "or price_as='free' if it costs nothing."
        )

    def check(self, wake: DeptWoke) -> None:
        self.warn_of_dropped(wake.payload.sampling or {})

    def warn_of_dropped(self, sampling: Mapping[str, Any]) -> tuple[str, ...]:
        """The settings that the provider doesn't take. The first time, there is a warning too."""
        from filmlog.players.sampling import dropped_settings

        key = repr(sampling)
        if sampling and key not in self._dropped:
            self._dropped[key] = dropped = dropped_settings(self._model, self.name, sampling)
            if dropped:
                warn(
                    f"{self.name} doesn't take {', '.join(dropped)}, so it is called without. "
                    "Take that out of `sampling`, or name another model."
                )
        return self._dropped.get(key, ())

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        dropped = self.warn_of_dropped(wake.payload.sampling or {})
        asked = wake.payload.plain().get("sampling") or {}
        sampling = {name: value for name, value in asked.items() if name not in dropped}
        keys = [*self._keys, *keys_in(sampling)]
        try:
            response = wait_for(self._request(wake, sampling), self._timeout)
        except Exception as error:
            outcome = failure(error, self.name, self.server, keys)
            return replace(outcome, dropped=dropped, cost=self._cost_in(error))
        return replace(self._read(response, wake, keys), dropped=dropped)

    def _cost_in(self, error: Exception) -> dict[str, Any] | None:
        """The cost in an error's body. A response may be billed even if it can't be used."""
        from filmlog.players.connecting import tokens_in

        match getattr(error, "body", None):
            case {"usage": dict(usage)}:
                read, written = tokens_in(usage)
                cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
                return cost(read=read, written=written, cached=cached, **self._pricing)
        return None

    def _read(self, response: "ModelResponse", wake: DeptWoke, keys: list[str]) -> Outcome:
        used = response.usage
        details = response.provider_details or {}
        paid = cost(
            read=used.input_tokens,
            written=used.output_tokens,
            cached=used.cache_read_tokens,
            cache_writes=used.cache_write_tokens,
            hour_write_tokens=getattr(used, "cache_write_1h_tokens", 0),
            tier=details.get("service_tier"),
            **self._pricing,
        )
        calls = response.tool_calls
        text = calls[0].args_as_json_str() if calls else response.text or ""
        if response.finish_reason == "content_filter":
            reason = clip(without_keys(details.get("refusal") or text or "no reason", keys), 500)
            error = f"{self.name} refused: “{reason}” Retry on another model, or skip this call."
            return Outcome(error=error, cost=paid)
        if response.thinking or used.details.get("reasoning_tokens") or "think>" in text:
            self._thinks = True
        was_cut = response.finish_reason == "length"
        if is_chat(wake):
            fault = "The reply was cut short at the token limit." if was_cut else None
            return Outcome(reply_without_keys(text, keys), error=fault, cost=paid)
        outcome = read_reply(reply_without_keys(text, keys), wake, paid, cut=was_cut)
        if outcome.error:  # It may be a gateway's complaint, which quotes a key.
            reply = without_keys(outcome.reply, keys)
            return replace(outcome, reply=reply, error=without_keys(outcome.error, keys))
        return outcome

    async def _request(self, wake: DeptWoke, sampling: dict[str, Any]) -> "ModelResponse":
        from pydantic_ai.direct import model_request

        from filmlog.players.requests import messages, reply_shape

        settings: Any = {"timeout": self._timeout, "max_retries": 0}
        own_limit = (self._model.settings or {}).get("max_tokens")
        if (limit := wake.payload.max_tokens) and not own_limit:
            thinks = sampling.get("thinking") or self._thinks
            settings["max_tokens"] = limit + _THINKING_TOKENS if thinks else limit
        return await model_request(
            self._model,
            messages(wake),
            model_settings=settings | sampling,
            model_request_parameters=reply_shape(wake, self._model),
        )
