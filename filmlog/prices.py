"""A call's price, from the list that genai-prices ships. Nothing is fetched."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from filmlog.errors import FilmlogError

if TYPE_CHECKING:
    from genai_prices import Usage

FREE = "free"  # As a `price_as`, it says that a model costs nothing.
# A call with no time is priced at this one: the latest prices, with no off-peak discount.
UNDATED = datetime(2100, 1, 1, 12, tzinfo=UTC)

_STANDARD_TIERS = ("auto", "default", "normal", "standard", "standard_only", "on_demand")
_SELF_HOSTED = re.compile(r"ollama|vllm|lm.?studio|llama.?cpp", re.IGNORECASE)
_OLLAMAS_PORT = re.compile(r":11434\b")
# Anyone may serve these, so at an address that the list doesn't know, no one's price applies.
_OPEN_WEIGHTS = re.compile(r"gpt-oss|gemma|llama|qwen|deepseek-[rv]\d|\d+b\b", re.IGNORECASE)
# Bedrock puts the maker before a model's name, and perhaps a region: `us.anthropic.claude-…`.
_BEDROCK = re.compile(
    r"([a-z-]+\.)?(ai21|amazon|anthropic|cohere|deepseek|meta|mistral|openai|qwen)\."
)


class Price(NamedTuple):
    """An estimate, and the price list's entry that it came from. Both are None if unlisted."""

    usd: float | None = None
    priced_as: str | None = None


class Billed(NamedTuple):
    """What a price depends on, besides the model and the time. A cost has the same keys.

    Every other count of tokens is a part of the input or of the output.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    hour_write_tokens: int = 0  # The cache writes that are kept for an hour.
    audio_input_tokens: int = 0
    cached_audio_tokens: int = 0
    audio_output_tokens: int = 0
    image_input_tokens: int = 0
    image_output_tokens: int = 0
    searches: int = 0
    tier: str | None = None

    def cost(self, estimate: Price, stated: float | None = None) -> dict[str, Any]:
        """The cost as an event holds it. Dollars that the server stated replace the estimate."""
        usd, entry = estimate if stated is None else (stated, estimate.priced_as)
        always = ("input_tokens", "output_tokens", "cached_tokens")
        known = self._asdict() | {"stated": stated is not None}
        used = {key: value for key, value in known.items() if value or key in always}
        return used | {"usd": usd, "seconds": None, "priced_as": entry, "scripted": False}


def special_tier(*tiers: object) -> str | None:
    """The first of these service tiers or speeds that isn't the standard one."""
    named = (tier.lower() for tier in tiers if isinstance(tier, str) and tier)
    return next((tier for tier in named if tier not in _STANDARD_TIERS), None)


def price(
    model: str, *counts: Any, at: datetime | None = None, exact: bool = False, **more: Any
) -> Price:
    """What one call costs on `name` or `provider:name`. `counts` and `more` make a `Billed`.

    The list matches names loosely, and would take a local `deepseek-r1:8b` for the hosted model.
    With `exact`, the name must be the entry's own, with or without a date.
    """
    from genai_prices import calc_price

    if model == FREE:
        return Price(0.0, FREE)
    billed = Billed(*counts, **more)
    usage = _usage(billed)
    # The list files a batch under `processing`, and Anthropic's fast mode under `speed`.
    keys = ("processing", "service_tier", "speed")
    context = dict.fromkeys(keys, billed.tier) if billed.tier else None
    # A colon may follow a provider, or be part of the name, as in Bedrock's `…-v1:0`.
    provider, _, name = model.partition(":")
    if name and _SELF_HOSTED.search(provider):
        return Price()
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
        if not exact or found.model.id in (ref, undated, f"{undated}-latest", f"{undated}-0"):
            return Price(float(found.total_price), f"{found.provider.id}:{found.model.id}")
    return Price()


def _usage(billed: Billed) -> "Usage":
    """The counts as the list takes them. It refuses a part that is larger than its whole."""
    from genai_prices import Usage

    read, written = billed.input_tokens, billed.output_tokens
    cached = min(billed.cached_tokens, read)
    audio = min(billed.audio_input_tokens, read)
    image = min(billed.image_input_tokens, read - audio)
    text = read - audio - image
    # What was cached is taken to be text, unless the server says otherwise or the text runs out.
    cached_audio = min(max(billed.cached_audio_tokens, cached - text - image), audio, cached)
    cached_image = max(cached - cached_audio - text, 0)
    writes = min(billed.cache_write_tokens, text - (cached - cached_audio - cached_image))
    spoken = min(billed.audio_output_tokens, written)
    return Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=cached,
        cache_write_tokens=writes,
        cache_write_1h_tokens=min(billed.hour_write_tokens, writes),
        input_audio_tokens=audio,
        input_image_tokens=image,
        cache_audio_read_tokens=cached_audio,
        cache_image_read_tokens=cached_image,
        output_audio_tokens=spoken,
        output_image_tokens=min(billed.image_output_tokens, written - spoken),
        web_searches=billed.searches,
    )


class Route(NamedTuple):
    """Where a call went, which decides whose prices apply. Live calls and traces share this."""

    asked: str | None = None  # The model that the request named.
    answered: str | None = None  # The model that the reply named.
    provider: str | None = None
    address: str | None = None

    def price(self, billed: Billed, at: datetime | None = None) -> Price:
        provider, exact = self.provider, False
        if self.address and _OLLAMAS_PORT.search(self.address):
            return Price()
        # A client names its protocol as the provider, whatever server it is pointed at.
        is_protocol = not provider or provider.lower().startswith(("openai", "anthropic"))
        if self.address and is_protocol:
            biller = _biller(self.address)
            provider, exact = biller or provider, biller is None
        for model in self._models():
            if exact and _OPEN_WEIGHTS.search(model):
                continue
            is_tagged = bool(re.search(r":(latest|\d[\d.x]*b)", model))  # As Ollama's names are.
            for name in _spellings(model, provider):
                found = price(name, *billed, at=at, exact=exact or is_tagged)
                if found.priced_as:
                    return found
        return Price()

    def _models(self) -> list[str]:
        """The names that the model which answered may have, with the likeliest first."""
        if not (self.asked and self.answered):
            return [name for name in (self.asked, self.answered) if name]
        # A reply may leave out a region or a version. Azure says `ada` for `…-ada-002`.
        version = r"($|[-@]\d{3}|-\d+k|-v\d+:|-latest|\[)"
        if re.search(re.escape(self.answered) + version, self.asked):
            return [self.asked, self.answered]
        short, long = sorted((_letters(self.asked), _letters(self.answered)), key=len)
        return [self.answered, self.asked] if short in long else [self.answered]


def _letters(name: str) -> str:
    return re.sub(r"\W", "", name.lower())


@cache
def _biller(address: str) -> str | None:
    """The provider whose API is at a URL or a host name, if the list knows it."""
    from genai_prices.data_snapshot import get_snapshot

    url = address if "://" in address else f"https://{address}"
    providers = get_snapshot().providers
    return next(
        (provider.id for provider in providers if re.match(provider.api_pattern, url)), None
    )


def _spellings(model: str, provider: str | None) -> Iterator[str]:
    """The names to try with `price` for a model, with the likeliest first."""
    name = model.partition("[")[0]  # Claude Code adds the size of the context, as `…[1m]`.
    route, _, last = name.rpartition("/")  # Routers write `openai/gpt-4o`, and Bedrock an ARN.
    if _SELF_HOSTED.search(f"{provider} {route}"):
        return
    if _BEDROCK.match(last):
        yield f"aws:{last}"
    if (provider or route).lower().startswith("az"):
        provider, name = "azure", last
    name = re.sub(r"^gpt-([345])(\d)\b", r"gpt-\1.\2", name)  # Azure drops the dot of `gpt-4.1`.
    if not provider and name.startswith(("text-embedding-3", "text-embedding-ada")):
        provider = "openai"
    yield f"{provider}:{name}" if provider else name
    if "/" in name:
        yield name.replace("/", ":", 1)


def listed(model: str) -> str:
    """The price list's entry for a model that the user wants prices from."""
    if isinstance(model, str) and (entry := price(model).priced_as):
        return entry
    raise FilmlogError(
        f"The price list has no model {model!r}. Name a hosted one, as 'openai:gpt-4o-mini'."
    )
