"""Which sampling settings a provider would drop. pydantic-ai leaves them out without saying so."""

from collections.abc import Mapping
from typing import Any, cast

from pydantic_ai import ModelSettings, UserError
from pydantic_ai.models import Model, ModelRequestParameters

from filmlog.errors import FilmlogError

_REFUSED_WHILE_REASONING = {
    "temperature",
    "top_p",
    "presence_penalty",
    "frequency_penalty",
    "logit_bias",
}


def dropped_settings(model: Model, name: str, sampling: Mapping[str, Any]) -> tuple[str, ...]:
    """The names in `sampling` that wouldn't reach the model. An error calls the model `name`."""
    profile = cast(dict[str, Any], model.profile)
    settings = cast(ModelSettings, dict(sampling))
    try:
        kept, request = model.prepare_request(settings, ModelRequestParameters())
    except UserError as error:
        raise FilmlogError(f"{name} can't take this `sampling`: {error}") from None
    sent = set(kept or ()) - model.unsupported_settings
    sent -= set(profile.get("openai_unsupported_model_settings", ()))
    if request.thinking is not None:
        sent.add("thinking")

    effort = sampling.get("openai_reasoning_effort", request.thinking)
    if effort is None:
        effort = profile.get("thinking_enabled_by_default", False)
    is_reasoning = effort not in (False, "none") or profile.get("thinking_always_enabled")
    if is_reasoning and profile.get("openai_supports_reasoning"):
        sent -= _REFUSED_WHILE_REASONING

    # A misspelt name is dropped too. A provider's own settings start with its name.
    providers = (f"{model.system}_", "openai_", "anthropic_", "google_")
    sent = {
        key for key in sent if key in ModelSettings.__annotations__ or key.startswith(providers)
    }
    sent.add("cache")  # `prepare_request` takes it out of the settings, but acts on it.
    return tuple(key for key in sampling if key not in sent)
