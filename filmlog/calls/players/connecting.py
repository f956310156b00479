"""From a model's name to a pydantic-ai model."""

import os
import re
from typing import Any

from pydantic_ai import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.providers import infer_provider_class

from filmlog.calls.players.keys import address_and_query
from filmlog.errors import FilmlogError


def connect(name: str, base_url: str | None, api_key: str | None) -> Model:
    """A hosted `provider:name`, or a name on the server at `base_url`. Nothing is called yet."""
    provider, _, bare = name.partition(":")
    try:
        if base_url:
            return _served(name, base_url, api_key or os.environ.get("FILMLOG_API_KEY") or "none")
        if not bare:
            raise UserError("a hosted model is named with its provider, as 'openai:gpt-4o-mini'")
        kind: Any = infer_provider_class(provider)
        return infer_model(name, lambda _: kind(api_key=api_key) if api_key else kind())
    except (UserError, ImportError, ValueError) as error:
        raise FilmlogError(
            f"Can't use the model {name!r}: {_cause(error)}. For a server of your own, "
            "give its base_url; to try filmlog with no key, use model='rehearsal'."
        ) from None


def _cause(error: Exception) -> str:
    """pydantic-ai's advice on a missing key names its own classes, so only the variable is kept."""
    if variable := re.search(r"\b[A-Z][A-Z_]*_(?:KEY|TOKEN)\b", str(error)):
        return f"it needs a key. Set {variable[0]}, or give api_key"
    if "_BASE_URL" in str(error):
        return "it needs an address. Ollama's is usually base_url='http://127.0.0.1:11434/v1'"
    return str(error).rstrip(".")


def _served(name: str, base_url: str, key: str) -> Model:
    base_url, query = address_and_query(base_url)
    if name.startswith("anthropic:"):
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        root = base_url.rstrip("/").removesuffix("/v1")
        provider = AnthropicProvider(
            anthropic_client=AsyncAnthropic(base_url=root, api_key=key, default_query=query)
        )
        return AnthropicModel(name.removeprefix("anthropic:"), provider=provider)

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # Any other colon belongs to the name, as in `mistral:7b`.
    name = re.sub("^(openai|openai-chat|ollama|vllm):", "", name)
    # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores `max_completion_tokens`.
    is_reasoning = (OpenAIProvider.model_profile(name) or {}).get(
        "openai_supports_reasoning", False
    )
    profile: Any = {
        "supports_json_schema_output": True,
        "supports_thinking": True,
        "openai_chat_supports_max_completion_tokens": is_reasoning,
    }
    client = AsyncOpenAI(base_url=base_url, api_key=key, default_query=query)
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)


def members(model: Model) -> list[Model]:
    """The models that may answer: each of a fallback's, or else the model itself."""
    if isinstance(model, FallbackModel):
        return [member for each in model.models for member in members(each)]
    return [model]
