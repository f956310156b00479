"""Real models, through pydantic-ai. An attempt makes one request that can be billed."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from filmlog.calls.players.billing import Pricing, doubt_about, total_cost
from filmlog.calls.players.event_loop import wait_for
from filmlog.calls.players.failures import failure
from filmlog.calls.players.identity import Identity, addresses
from filmlog.calls.players.keys import blanked, keys_in, keys_of, public_url
from filmlog.calls.players.player import HOSTED_CONCURRENCY, Outcome, Player
from filmlog.calls.players.quirks import Fallback, Quirks, warnings_about, was_cut
from filmlog.calls.players.responses import read_response
from filmlog.errors import FilmlogError, checked_amount, warn
from filmlog.log import Log
from filmlog.log.events import DeptWoke
from filmlog.prices import FREE, Billed

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse, models

TIMEOUT = 600  # Seconds.
_THINKING_TOKENS = 16_384  # A token limit counts thoughts too, so a model that thinks gets more.


def name_of(model: Any) -> str:
    """What a log calls a model that was given by name or as an object."""
    if isinstance(model, Player):
        return model.name
    return f"{model.system}:{model.model_name}" if hasattr(model, "request") else str(model)


def _own_settings(model: "models.Model") -> dict[str, Any]:
    """The settings of a model object that can change its replies, as a log can hold them."""
    settings = blanked(model.settings or {})
    kept = {
        name: value for name, value in settings.items() if name not in ("timeout", "extra_headers")
    }
    return dict(to_jsonable_python(kept, fallback=repr, inf_nan_mode="strings"))


def _is_elsewhere(model: "models.Model") -> bool:
    """Whether OpenAI's client was pointed at another server, by a variable or the user's code."""
    return model.system == "openai" and "//api.openai.com" not in str(model.base_url)


def _pricing(model: "models.Model", price_as: str | None) -> Pricing:
    address = model.base_url if _is_elsewhere(model) else None
    return Pricing.of(name_of(model), address, price_as)


class Model(Player):
    """A model with settings of its own, for a council that mixes models from several places.

    Args:
        model: "provider:name", a name on the server at `base_url`, or a pydantic-ai model.
        base_url: The address of an OpenAI-compatible server, such as Ollama.
        api_key: By default, a hosted model takes its provider's usual variable. A server of your
            own is sent FILMLOG_API_KEY, and never a provider's key.
        price_as: A listed model whose prices to use, or "free".
        timeout: The seconds that one call may take. By default it is the council's, or else 600.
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
        timeout: float | None = None,
        same_as: str | Iterable[str] = (),
    ) -> None:
        # pydantic-ai would otherwise look for its own updates.
        os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
        os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        from filmlog.calls.players.connecting import connect, members
        from filmlog.calls.players.metering import metered

        if base_url is not None:
            public_url(base_url)  # Raises if it isn't a web address.
        if not isinstance(model, str) and not hasattr(model, "request"):
            raise FilmlogError(f"{model!r} is no model. Give a name, or a pydantic-ai model.")
        connected = connect(model, base_url, api_key) if isinstance(model, str) else model
        self.name = name_of(model)
        self.model_name = connected.model_name  # The name that is sent.
        self.client = getattr(connected, "client", None)
        self.timeout = TIMEOUT if timeout is None else checked_amount("timeout", timeout)
        self.server = public_url(connected.base_url) if connected.base_url else "its provider"
        self._members = members(connected)
        self.keys = [
            key
            for member in self._members
            for key in (*keys_of(getattr(member, "client", None)), *keys_in(member.settings))
        ]

        is_elsewhere = any(map(_is_elsewhere, self._members))
        is_served = self._is_served = bool(base_url) or is_elsewhere
        # A variable usually points at a gateway, and the user's own client at a single machine.
        is_one_machine = bool(base_url) or (is_elsewhere and not isinstance(model, str))
        self.concurrency = 1 if is_one_machine else HOSTED_CONCURRENCY
        if base_url and isinstance(model, str):
            pricings = [Pricing.of(model, base_url, price_as)]
        else:
            pricings = [_pricing(member, price_as) for member in self._members]
        self._model = metered(connected, iter(pricings))
        self.pricing = pricings[0]
        self._is_priced = all(pricing.is_priced for pricing in pricings)
        # For a served model, this is known only once a reply shows thinking.
        can_think = any(member.profile.get("supports_thinking") for member in self._members)
        self._thinks = can_think and not base_url
        self._quirks = Quirks()
        self._dropped: dict[str, tuple[str, ...]] = {}
        self.is_free = price_as == FREE

        alike = addresses(same_as)
        address = self.server.rstrip("/") if connected.base_url else None
        is_given = is_served or not isinstance(model, str)
        self._identity = Identity(self.name, address, _own_settings(connected), alike, is_given)
        self._arguments: dict[str, Any] = {
            "model": model,
            "base_url": base_url,
            "api_key": api_key,
            "price_as": price_as,
            "timeout": timeout,
            "same_as": alike,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A client can't be pickled, so a copy connects anew."""
        return partial(Model, **self._arguments), ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        # pydantic-ai's models compare equal even if they call different servers.
        return (self._arguments, self.identity) == (other._arguments, other.identity)

    def __hash__(self) -> int:
        return hash((self.name, self.server))

    def with_default_timeout(self, seconds: float) -> "Model":
        """This model, with that time limit unless it was given one of its own."""
        if self._arguments["timeout"] is not None or seconds == self.timeout:
            return self
        arguments: dict[str, Any] = self._arguments | {"timeout": seconds}
        return Model(**arguments)

    @property
    def identity(self) -> Identity:
        return self._identity

    def usd_for(self, read: int, written: int) -> float | None:
        usd: float | None = self.pricing.cost(Billed(read, written))["usd"]
        return usd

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
        from filmlog.calls.players.sampling import dropped_settings

        key = repr(sampling)
        if sampling and key not in self._dropped:
            each = (dropped_settings(member, self.name, sampling) for member in self._members)
            self._dropped[key] = dropped = tuple(dict.fromkeys(chain(*each)))
            if dropped:
                warn(
                    f"{self.name} doesn't take {', '.join(dropped)}, so it is called without. "
                    "Take that out of `sampling`, or name another model."
                )
        return self._dropped.get(key, ())

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        from filmlog.calls.players.metering import costs_noted

        with costs_noted() as costs:
            outcome = self._attempt(wake)
        cost = total_cost(costs)
        warnings = filter(None, (doubt_about(cost), *outcome.warnings))
        return replace(outcome, cost=cost, warnings=tuple(warnings))

    def _attempt(self, wake: DeptWoke) -> Outcome:
        from filmlog.calls.players.requests import fallbacks

        dropped = self.warn_of_dropped(wake.payload.sampling or {})
        asked = wake.payload.plain().get("sampling") or {}
        sampling = {name: value for name, value in asked.items() if name not in dropped}
        keys = [*self.keys, *keys_in(sampling)]
        limit, forms = self._limit(wake, sampling), fallbacks(wake, self._model)
        quirks = self._quirks
        while True:
            marks = quirks.marks(limit, forms)
            try:
                response = self._send(wake, sampling, quirks.limit(limit), marks.get("fallback"))
            except Exception as error:
                if lesson := quirks.after(error, limit, forms):
                    quirks = lesson
                    continue
                outcome = failure(error, self.name, self.server, keys)
                return replace(outcome, dropped=dropped, marks=marks)
            self._quirks = quirks
            return replace(self._read(response, wake, keys, marks), dropped=dropped)

    def _limit(self, wake: DeptWoke, sampling: dict[str, Any]) -> int | None:
        """The token limit that filmlog wants. None if the user has set one."""
        settings = (sampling, *(member.settings or {} for member in self._members))
        if not (limit := wake.payload.max_tokens) or any(
            each.get("max_tokens") for each in settings
        ):
            return None
        return limit + _THINKING_TOKENS if sampling.get("thinking") or self._thinks else limit

    def _send(
        self, wake: DeptWoke, sampling: dict[str, Any], limit: int | None, fallback: Fallback | None
    ) -> "ModelResponse":
        from filmlog.calls.players.requests import send

        settings = {"timeout": self.timeout, "max_retries": 0} | sampling
        if limit:
            settings["max_tokens"] = limit
        return wait_for(send(self._model, wake, settings, fallback), self.timeout)

    def _read(
        self, response: "ModelResponse", wake: DeptWoke, keys: list[str], marks: dict[str, Any]
    ) -> Outcome:
        used = response.usage
        has_tags = re.search(r"think(ing)?[>\]]", response.text or "", re.IGNORECASE)
        if response.thinking or used.details.get("reasoning_tokens") or has_tags:
            self._thinks = True
        sent = (part.text for part in wake.payload.bundle if part.name != "reply_schema")
        if self._is_served and was_cut(" ".join(sent), used.input_tokens):
            marks = marks | {"prompt_cut": used.input_tokens}
        outcome = read_response(response, wake, self.name, keys)
        return replace(outcome, marks=marks, warnings=tuple(warnings_about(marks, self.name)))
