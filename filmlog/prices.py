"""A model's price, from the list that genai-prices ships. Nothing is fetched."""

import re
from datetime import datetime
from typing import NamedTuple

from filmlog.errors import FilmlogError

_SELF_HOSTED = ("ollama", "vllm")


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
    exact: bool = False,
) -> Price:
    """What one call costs on `name` or `provider:name`. Cache reads and writes are within input.

    The list matches names loosely, and would take a local `deepseek-r1:8b` for the hosted model.
    With `exact`, the name must be the entry's own, with or without a date.
    """
    from genai_prices import Usage, calc_price

    cached_tokens = min(cached_tokens, input_tokens)
    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached_tokens,
        cache_write_tokens=min(cache_write_tokens, input_tokens - cached_tokens),
    )
    # A colon may part a provider from a name, or belong to the name, as in Bedrock's `…-v1:0`.
    provider, _, name = model.partition(":")
    readings = [(name, provider), (model, None), (name, None)] if name else [(model, None)]
    for ref, provider_id in () if provider in _SELF_HOSTED else readings:
        try:
            found = calc_price(usage, ref, provider_id=provider_id, genai_request_timestamp=at)
        except LookupError:
            continue
        undated = re.sub(r"-(\d{4}-?\d\d-?\d\d|latest)$", "", ref)
        if exact and found.model.id not in (ref, undated, f"{undated}-latest"):
            continue
        return Price(float(found.total_price), f"{found.provider.id}:{found.model.id}")
    return Price(None, None)


def listed(model: str) -> str:
    """The price list's entry for a model that the user wants prices from."""
    if isinstance(model, str) and (entry := price(model, 0, 0).priced_as):
        return entry
    raise FilmlogError(
        f"The price list has no model {model!r}. Name a hosted one, as 'openai:gpt-4o-mini'."
    )
