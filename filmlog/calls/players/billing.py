"""What a live call cost: the server's own figure if it states one, or else the list's price."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from filmlog.errors import is_number
from filmlog.prices import FREE, Billed, Price, Route, listed, price, special_tier

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse

# At a `base_url`, these may come before a name. Any other colon is the name's, as in `mistral:7b`.
_PREFIXES = ("openai", "openai-chat", "anthropic", "ollama", "vllm")


class Pricing(NamedTuple):
    """How the calls to one model are priced."""

    route: Route
    price_as: str | None = None

    @classmethod
    def of(cls, model: str, base_url: str | None = None, price_as: str | None = None) -> "Pricing":
        if price_as:
            listed(price_as)  # Raises if the price list doesn't have it.
        provider, _, name = model.partition(":")
        if name and (base_url is None or provider in _PREFIXES):
            return cls(Route(name, provider=provider, address=base_url), price_as)
        return cls(Route(model, address=base_url), price_as)

    @property
    def is_priced(self) -> bool:
        return bool(self.price_as or self.route.price(Billed()).priced_as)

    def cost(
        self, billed: Billed, answered: str | None = None, stated: float | None = None
    ) -> dict[str, Any]:
        """A call's cost as an event holds it. With no tokens reported, there is no estimate."""
        if self.price_as:
            estimate = price(self.price_as, *billed)
        else:
            estimate = self.route._replace(answered=answered).price(billed)
        if self.price_as != FREE and not (billed.input_tokens or billed.output_tokens):
            return billed.cost(Price(), stated)
        return billed.cost(estimate, None if stated == 0 and self.price_as else stated)

    def cost_of_body(self, body: Any) -> dict[str, Any]:
        """The cost of a reply from OpenAI's chat, responses or images, or Anthropic's messages."""
        answered = _at(body, "model")
        usage = _at(body, "usage")
        tier = special_tier(
            _at(usage, "speed"), _at(usage, "service_tier"), _at(body, "service_tier")
        )
        billed = billed_in(usage)._replace(searches=_searches(body), tier=tier)
        return self.cost(billed, answered if isinstance(answered, str) else None, stated_in(usage))

    def cost_of_response(self, response: "ModelResponse") -> dict[str, Any]:
        """The cost of a response that pydantic-ai has read."""
        used, details = response.usage, response.provider_details or {}
        billed = Billed(
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cached_tokens=used.cache_read_tokens,
            cache_write_tokens=used.cache_write_tokens,
            hour_write_tokens=used.cache_write_1h_tokens,
            audio_input_tokens=used.input_audio_tokens,
            cached_audio_tokens=used.cache_audio_read_tokens,
            audio_output_tokens=used.output_audio_tokens,
            image_input_tokens=getattr(used, "input_image_tokens", 0),
            image_output_tokens=getattr(used, "output_image_tokens", 0),
            searches=getattr(used, "web_searches", 0),
            tier=special_tier(details.get("speed"), details.get("service_tier")),
        )
        stated = None if used.cost is None else float(used.cost)
        return self.cost(billed, response.model_name, stated)


def doubt_about(cost: dict[str, Any] | None) -> str | None:
    """A warning, if a server stated that a hosted model's tokens cost nothing."""
    if not (cost and cost.get("stated") and cost["usd"] == 0 and (entry := cost["priced_as"])):
        return None
    if not price(entry, cost["input_tokens"], cost["output_tokens"]).usd:
        return None
    return (
        f"The server says that a call to {entry} cost nothing, and the log and the budget take "
        "its word. If it is billed elsewhere, give `price_as`."
    )


def billed_in(usage: Any) -> Billed:
    """The tokens in a server's `usage`."""

    def tokens(*paths: str) -> int:
        return int(_amount(usage, *paths) or 0)

    def part(side: str, name: str) -> int:
        older = {"input": "prompt", "output": "completion"}[side]
        return tokens(f"{older}_tokens_details.{name}", f"{side}_tokens_details.{name}")

    reads, writes = tokens("cache_read_input_tokens"), tokens("cache_creation_input_tokens")
    read = tokens("prompt_tokens") or tokens("input_tokens") + reads + writes  # Anthropic's apart.
    written = tokens("completion_tokens", "output_tokens")
    if read:  # Some servers count reasoning in the total alone, though it is billed.
        written = max(written, tokens("total_tokens") - read)
    return Billed(
        input_tokens=read,
        output_tokens=written,
        cached_tokens=part("input", "cached_tokens") or reads or tokens("prompt_cache_hit_tokens"),
        cache_write_tokens=part("input", "cache_write_tokens") or writes,
        hour_write_tokens=tokens("cache_creation.ephemeral_1h_input_tokens"),
        audio_input_tokens=part("input", "audio_tokens"),
        audio_output_tokens=part("output", "audio_tokens"),
        image_input_tokens=part("input", "image_tokens"),
        image_output_tokens=part("output", "image_tokens"),
    )


def stated_in(usage: Any) -> float | None:
    """The dollars in a server's `usage`, as OpenRouter and Perplexity write them."""
    stated = _amount(usage, "cost", "cost.total_cost")
    if stated is not None and _at(usage, "is_byok"):  # The provider bills your own key as well.
        stated += _amount(usage, "cost_details.upstream_inference_cost") or 0
    return stated


def _searches(body: Any) -> int:
    counts = ("usage.server_tool_use.web_search_requests", "tool_usage.web_search.num_requests")
    if (counted := _amount(body, *counts)) is not None:
        return int(counted)
    output = _at(body, "output")
    items = output if isinstance(output, list) else []
    actions = [_at(item, "action.type") for item in items if _at(item, "type") == "web_search_call"]
    return actions.count("search")  # Opening a page isn't billed.


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _amount(value: Any, *paths: str) -> float | None:
    """The first of these that is a number which can be billed."""
    found = (_at(value, path) for path in paths)
    return next((n for n in found if is_number(n) and 0 <= n < math.inf), None)
