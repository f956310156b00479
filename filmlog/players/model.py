"""Real models, through pydantic-ai. It makes one request for each attempt, and never retries."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from filmlog.errors import FilmlogError, FilmlogWarning
from filmlog.log import Log
from filmlog.log.events import DeptWoke
from filmlog.players.failures import failure
from filmlog.players.player import Outcome, Player, cost, prompt
from filmlog.players.reading import read_reply
from filmlog.players.remote import public_url, wait_for, without_keys
from filmlog.prices import listed
from filmlog.words import clip

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse, models

_THINKING_TOKENS = 16_384  # A token limit counts thoughts too, so a model that thinks gets more.


class Model(Player):
    """`provider:name`, a name on the OpenAI-compatible server at `base_url`, or a pydantic-ai one.

    A hosted model takes its key from the provider's usual variable. A server of your own is sent
    `api_key` or FILMLOG_API_KEY, never a provider's key.
    """

    def __init__(
        self,
        model: "str | models.Model",
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        price_as: str | None = None,
        timeout: float = 600,
    ) -> None:
        # pydantic-ai would otherwise look for its own updates.
        os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
        os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        from filmlog.players.connecting import connect

        self._model = connect(model, base_url, api_key) if isinstance(model, str) else model
        if not hasattr(self._model, "request"):
            raise FilmlogError(f"{model!r} is no model. Give a name, or a pydantic-ai model.")
        self.name = model if isinstance(model, str) else f"{model.system}:{model.model_name}"
        self._price_as = price_as and listed(price_as) and price_as
        self._timeout = timeout
        self._key = api_key or getattr(getattr(self._model, "client", None), "api_key", None)
        self._address = public_url(url) if (url := self._model.base_url) else "its provider"
        is_elsewhere = self._model.system == "openai" and "//api.openai.com" not in self._address
        self._served = bool(base_url) or is_elsewhere
        # Nothing tells whether a served model thinks, until a reply shows that it does.
        self._thinks = bool(self._model.profile.get("supports_thinking")) and not base_url
        self._warned: set[tuple[str, ...]] = set()

    def dropped(self, sampling: Mapping[str, Any]) -> tuple[str, ...]:
        """The sampling settings that this model's provider doesn't take."""
        from pydantic_ai import ModelSettings
        from pydantic_ai.models import ModelRequestParameters

        model, profile = self._model, self._model.profile
        settings: Any = dict(sampling)
        kept, request = model.prepare_request(settings, ModelRequestParameters())
        sent = set(kept or ()) - model.unsupported_settings
        sent -= set(profile.get("openai_unsupported_model_settings", ()))
        if request.thinking is not None:
            sent.add("thinking")
        effort = sampling.get("openai_reasoning_effort", request.thinking)
        if effort is None:
            effort = profile.get("thinking_enabled_by_default", False)
        reasoning = effort not in (False, "none") or profile.get("thinking_always_enabled")
        if reasoning and profile.get("openai_supports_reasoning"):
            sent -= {"temperature", "top_p", "presence_penalty", "frequency_penalty", "logit_bias"}
        # pydantic-ai takes a misspelt name without a word. A provider's own start with its name.
        own = (f"{model.system}_", "openai_", "anthropic_", "google_")
        sent = {
            name for name in sent if name in ModelSettings.__annotations__ or name.startswith(own)
        }
        return tuple(name for name in sampling if name not in sent and name != "cache")

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        sampling = wake.payload.plain().get("sampling") or {}
        try:
            dropped = self.dropped(sampling) if sampling else ()
        except Exception as error:
            return failure(error, self.name, self._address, self._key)
        self._warn_of(dropped)
        sampling = {name: value for name, value in sampling.items() if name not in dropped}
        try:
            response = wait_for(self._request(wake, sampling), self._timeout)
        except Exception as error:
            outcome = failure(error, self.name, self._address, self._key)
        else:
            outcome = self._read(response, wake)
        return replace(outcome, dropped=dropped)

    def _warn_of(self, dropped: tuple[str, ...]) -> None:
        if dropped and dropped not in self._warned:
            self._warned.add(dropped)
            warnings.warn(
                f"{self.name} doesn't take {', '.join(dropped)}, so it is called without. "
                "Take that out of `sampling`, or name another model.",
                FilmlogWarning,
                stacklevel=2,
            )

    def _read(self, response: "ModelResponse", wake: DeptWoke) -> Outcome:
        used = response.usage
        paid = cost(
            self._price_as or self.name,
            used.input_tokens,
            used.output_tokens,
            used.cache_read_tokens,
            used.cache_write_tokens,
            exact=self._served and not self._price_as,
        )
        calls = response.tool_calls
        text = without_keys(
            calls[0].args_as_json_str() if calls else response.text or "", self._key
        )
        if response.finish_reason == "content_filter":
            reason = (
                (response.provider_details or {}).get("refusal") or text or "It gave no reason."
            )
            reason = clip(without_keys(reason, self._key), 500)
            error = f"{self.name} refused: “{reason}” Retry on another model, or skip this call."
            return Outcome(error=error, cost=paid)
        if response.thinking or used.details.get("reasoning_tokens") or "think>" in text:
            self._thinks = True
        return read_reply(text, wake, paid, cut=response.finish_reason == "length")

    async def _request(self, wake: DeptWoke, sampling: dict[str, Any]) -> "ModelResponse":
        from pydantic_ai import ModelRequest, SystemPromptPart, ToolDefinition, UserPromptPart
        from pydantic_ai.direct import model_request
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition

        (system, user), schema = prompt(wake), json.loads(wake.payload.given("reply_schema"))
        if self._model.profile.get("supports_json_schema_output"):
            shape = OutputObjectDefinition(schema, name="reply")
            output = ModelRequestParameters(output_mode="native", output_object=shape)
        else:
            tool = ToolDefinition(name="reply", parameters_json_schema=schema, kind="output")
            output = ModelRequestParameters(
                output_mode="tool", output_tools=[tool], allow_text_output=False
            )
        settings: Any = {"timeout": self._timeout, "max_retries": 0}
        own_limit = (self._model.settings or {}).get("max_tokens")
        if (limit := wake.payload.get("max_tokens")) and not own_limit:
            thinks = sampling.get("thinking") or self._thinks
            settings["max_tokens"] = limit + _THINKING_TOKENS if thinks else limit
        return await model_request(
            self._model,
            [ModelRequest([SystemPromptPart(system), UserPromptPart(user)])],
            model_settings=settings | sampling,
            model_request_parameters=output,
        )
