"""What a live call cost: the server's own figure if it states one, or else the list's price."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from filmlog.errors import is_number
from filmlog.prices import FREE, Billed, Price, Route, listed, price, special_tier

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse

# At a `base_url`, these may come before a name. Any other colon is the name's, as in `mistral:7b`.
_PREFIXES = ("openai", "openai-chat", "anthropic", "ollama", "vllm")
# Tools that the provider runs and charges for, at prices that the list doesn't have.
_CHARGED_APART = ("file_search_call", "code_interpreter_call", "image_generation_call")
_TICKS_PER_USD = 1e10

Cost = dict[str, Any]  # As an event holds it.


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

    def unknown(self) -> Cost | None:
        """The cost of a call that may have been billed and never said. None if it is free."""
        return None if self.price_as == FREE else unknown_cost()

    def cost(
        self, billed: Billed, answered: str | None = None, stated: float | None = None
    ) -> Cost:
        """A call's cost as an event holds it. With no tokens reported, there is no estimate."""
        if self.price_as:
            estimate = price(self.price_as, *billed)
        else:
            estimate = self.route._replace(answered=answered).price(billed)
        if self.price_as != FREE and not (billed.input_tokens or billed.output_tokens):
            return billed.cost(Price(), stated)
        return billed.cost(estimate, None if stated == 0 and self.price_as else stated)

    def cost_of_body(self, body: Any) -> Cost:
        """The cost of a reply from OpenAI's chat, responses or images, or Anthropic's messages."""
        usage = _at(body, "usage")
        tier = special_tier(
            _at(usage, "speed"), _at(usage, "service_tier"), _at(body, "service_tier")
        )
        # Anthropic lists each pass that it made, such as a compaction or another model's attempt.
        # Its own totals leave some of them out.
        passes = _list_at(usage, "iterations") or [usage]
        searches = [0] * (len(passes) - 1) + [_searches(body)]
        costs = [
            self.cost(
                billed_in(used)._replace(searches=searched, tier=tier),
                _model_in(used) or _model_in(body),
            )
            for used, searched in zip(passes, searches, strict=True)
        ]
        cost = total_cost(costs) or unknown_cost()
        stated = stated_in(usage)
        if stated is not None and (stated or not self.price_as):
            return cost | {"usd": stated, "stated": True}
        return cost | {"usd": None} if _has_other_charges(body) and self.unknown() else cost

    def cost_of_response(self, response: "ModelResponse") -> Cost:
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


def unknown_cost() -> Cost:
    return Billed().cost(Price())


def total_cost(costs: Sequence[Cost]) -> Cost | None:
    """Several costs as one, under the last one's price. Its dollars are unknown if any are."""
    if len(costs) < 2:
        return next(iter(costs), None)
    counts = {key for cost in costs for key in cost if key in Billed._fields and key != "tier"}
    total = costs[-1] | {key: sum(cost.get(key, 0) for cost in costs) for key in sorted(counts)}
    dollars = [cost["usd"] for cost in costs]
    if not all(cost.get("stated") for cost in costs):
        total.pop("stated", None)
    return total | {"usd": None if None in dollars else sum(dollars)}


def doubt_about(cost: Cost | None) -> str | None:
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
    """The dollars in a server's `usage`, as OpenRouter, Perplexity and xAI write them."""
    if (ticks := _amount(usage, "cost_in_usd_ticks")) is not None:
        return ticks / _TICKS_PER_USD
    stated = _amount(usage, "cost", "cost.total_cost")
    if stated is not None and _at(usage, "is_byok"):  # The provider bills your own key as well.
        stated += _amount(usage, "cost_details.upstream_inference_cost") or 0
    return stated


def _searches(body: Any) -> int:
    counts = ("usage.server_tool_use.web_search_requests", "tool_usage.web_search.num_requests")
    if (counted := _amount(body, *counts)) is not None:
        return int(counted)
    items = _list_at(body, "output")
    actions = [_at(item, "action.type") for item in items if _at(item, "type") == "web_search_call"]
    return actions.count("search")  # Opening a page isn't billed.


def _has_other_charges(body: Any) -> bool:
    """Whether the provider ran a tool that it charges for, other than a search of the web."""
    uses = _at(body, "usage.server_tool_use")
    counted = [name for name, n in uses.items() if n] if isinstance(uses, dict) else []
    return (
        any(not name.startswith(("web_search", "web_fetch")) for name in counted)
        or any(_at(item, "type") in _CHARGED_APART for item in _list_at(body, "output"))
        or bool(_amount(body, "usage.num_sources_used"))
        or bool(_amount(body, "usage.num_server_side_tools_used"))
    )


def _model_in(value: Any) -> str | None:
    return model if isinstance(model := _at(value, "model"), str) else None


def _list_at(value: Any, path: str) -> list[Any]:
    return found if isinstance(found := _at(value, path), list) else []


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _amount(value: Any, *paths: str) -> float | None:
    """The first of these that is a number which can be billed."""
    found = (_at(value, path) for path in paths)
    return next((n for n in found if is_number(n) and 0 <= n < math.inf), None)
