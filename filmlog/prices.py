"""A model's price, from the list that genai-prices ships. Nothing is fetched."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from filmlog.errors import FilmlogError

_SELF_HOSTED = ("ollama", "vllm")
# Bedrock puts the maker before a model's name, and perhaps a region: `us.anthropic.claude-…`.
_BEDROCK = re.compile(
    r"([a-z-]+\.)?(ai21|amazon|anthropic|cohere|deepseek|meta|mistral|openai|qwen)\."
)


class Price(NamedTuple):
    """An estimate, and the price list's entry that it came from. Both are None if unlisted."""

    usd: float | None
    priced_as: str | None


def price(
    model: str,
    input_tokens: int,
    output_tokens: int,
    cached_tokens: int = 0,
    cache_write_tokens: int = 0,
    at: datetime | None = None,
    *,
    hour_write_tokens: int = 0,
    tier: str | None = None,
    exact: bool = False,
) -> Price:
    """What one call costs on `name` or `provider:name`.

    Cache reads and writes are part of the input, and `hour_write_tokens` are the writes that are
    kept for an hour. `tier` is the provider's service tier, such as `flex` or `batch`.

    The list matches names loosely, and would take a local `deepseek-r1:8b` for the hosted model.
    With `exact`, the name must be the entry's own, with or without a date.
    """
    from genai_prices import Usage, calc_price

    cached_tokens = min(cached_tokens, input_tokens)
    cache_write_tokens = min(cache_write_tokens, input_tokens - cached_tokens)
    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached_tokens,
        cache_write_tokens=cache_write_tokens,
        cache_write_1h_tokens=min(hour_write_tokens, cache_write_tokens) or None,
    )
    # The list files a batch under `processing`, and every other tier under `service_tier`.
    context = {"processing" if tier == "batch" else "service_tier": tier} if tier else None
    # A colon may follow a provider, or be part of the name, as in Bedrock's `…-v1:0`.
    provider, _, name = model.partition(":")
    if provider in _SELF_HOSTED:
        return Price(None, None)
    readings = [(name, provider), (model, None), (name, None)] if name else [(model, None)]
    for ref, provider_id in readings:
        try:
            found = calc_price(
                usage,
                ref,
                provider_id=provider_id,
                genai_request_timestamp=at,
                price_context=context,
            )
        except LookupError:
            continue
        undated = re.sub(r"-(\d{4}-?\d\d-?\d\d|latest)$", "", ref)
        if not exact or found.model.id in (ref, undated, f"{undated}-latest"):
            return Price(float(found.total_price), f"{found.provider.id}:{found.model.id}")
    return Price(None, None)


def spellings(model: str, provider: str | None) -> Iterator[str]:
    """The names to try with `price` for a model as a trace names it, with the likeliest first."""
    name = model.partition("[")[0]  # Claude Code adds the size of the context, as `…[1m]`.
    route, _, last = name.rpartition("/")  # Routers write `openai/gpt-4o`, and Bedrock an ARN.
    if _BEDROCK.match(last):
        yield f"aws:{last}"
    if (provider or route).lower().startswith("az"):
        provider, name = "azure", last
    name = re.sub(r"^gpt-([45])(\d)\b", r"gpt-\1.\2", name)  # Azure drops the dot of `gpt-4.1`.
    if not provider and name.startswith(("text-embedding-3", "text-embedding-ada")):
        provider = "openai"
    yield f"{provider}:{name}" if provider else name
    if "/" in name:
        yield name.replace("/", ":", 1)


def listed(model: str) -> str:
    """The price list's entry for a model that the user wants prices from."""
    if isinstance(model, str) and (entry := price(model, 0, 0).priced_as):
        return entry
    raise FilmlogError(
        f"The price list has no model {model!r}. Name a hosted one, as 'openai:gpt-4o-mini'."
    )
