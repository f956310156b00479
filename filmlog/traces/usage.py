"""What a trace says that a model call used, and the cost that follows from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from itertools import product
from math import isclose
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from filmlog.log.payloads import Cost
from filmlog.prices import Price, price, spellings
from filmlog.traces.builder import LogBuilder
from filmlog.words import count, money

# An undated call is priced at this fixed time: the latest prices, with no off-peak discount.
UNDATED = datetime(2100, 1, 1, 12, tzinfo=UTC)
STANDARD_TIERS = ("auto", "default", "standard", "standard_only", "on_demand")

NO_CALLS = "No model call was recognised, so this run's cost is unknown, not zero"
NO_USAGE = "Model calls with no tokens and no cost, which the ledger leaves out"
PART_USAGE = "Model calls that lack an input or an output count, which the ledger sums as 0"
BAD_TOTAL = "Model calls whose total of tokens isn't their input plus their output"
NO_TIER = "Model calls on a service tier that has no listed price, priced at the standard rate"


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


# The bound lets input, cache reads and cache writes together still fit in a log's count.
Tokens = Annotated[int, Field(ge=0, le=10**11), BeforeValidator(_number)]
Dollars = Annotated[float, Field(ge=0, le=10**11), BeforeValidator(_number)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Tokens and dollars. None is a figure that the trace doesn't give, which isn't 0."""

    input: int | None = None
    output: int | None = None
    usd: float | None = None
    cached: int | None = None
    cache_writes: int | None = None
    hour_writes: int | None = None  # The cache writes that are kept for an hour.
    # What `reconciled` added to the input and to the output, and what it couldn't place.
    added_input: int = 0
    added_output: int = 0
    unexplained: int = 0

    def __bool__(self) -> bool:
        return bool(self.input or self.output or self.usd)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: b if a is None else a + (b or 0) for name, a, b in self._zip(other)})

    def pooled(self, other: "Usage") -> "Usage":
        """Combine two accounts of one call. The one with more tokens leads, the other fills in."""
        if (other.output or 0, other.input or 0) > (self.output or 0, self.input or 0):
            return other.pooled(self)
        return Usage(**{name: b if a is None else a for name, a, b in self._zip(other)})

    def _zip(self, other: "Usage") -> Iterator[tuple[str, Any, Any]]:
        return ((f.name, getattr(self, f.name), getattr(other, f.name)) for f in fields(self))

    def reconciled(
        self, reasoning: int | None, total: int | None = None, *, cache_apart: bool = False
    ) -> "Usage":
        """Make the input include the cache, and the output include the reasoning.

        The cache or the reasoning is added if the producer is known to leave it out, if it exceeds
        the count that should hold it, or if the total only adds up that way.
        """
        input = self.input
        output = self.output
        reasoning = reasoning or 0
        cache = (self.cached or 0) + (self.cache_writes or 0)
        if total and input is None and output is not None and total >= output:
            input = total - output
            cache_apart = False
        elif total and output is None and input is not None and total >= input + reasoning:
            output = total - input - (cache if cache > input and total >= input + cache else 0)
        more_input = cache if cache_apart or cache > (input or 0) else 0
        more_output = reasoning if reasoning > (output or 0) else 0
        surplus = total - (input or 0) - (output or 0) if total else 0
        inputs = (more_input, 0, cache, self.cached or 0, self.cache_writes or 0)
        for a, b in product(inputs, (more_output, reasoning, 0)):
            if a + b == surplus:
                more_input = max(more_input, a)
                more_output = max(more_output, b)
                surplus = 0
                break
        return replace(
            self,
            input=(input or 0) + more_input if more_input else input,
            output=(output or 0) + more_output if more_output else output,
            added_input=more_input,
            added_output=more_output,
            unexplained=surplus and surplus - more_input - more_output,
        )

    def same_input(self, other: "Usage") -> bool:
        return _agree(self.input, self.added_input, other.input, other.added_input)

    def same_output(self, other: "Usage") -> bool:
        return _agree(self.output, self.added_output, other.output, other.added_output)

    def gaps(self, found: "Usage") -> list[str]:
        """Describe each figure of this total that differs from what was `found`."""
        gaps = []
        found += Usage(input=0, output=0, cached=0)
        for kind, said, held, agrees in (
            ("input", self.input, found.input, self.same_input(found)),
            ("output", self.output, found.output, self.same_output(found)),
            ("cached", self.cached, found.cached, self.cached == found.cached),
        ):
            if said is not None and not agrees:
                gaps.append(f"{count(said, f'{kind} token')} against {held:,}")
        if self.usd is not None and not isclose(self.usd, found.usd or 0, abs_tol=1e-4):
            gaps.append(f"{money(self.usd)} against {money(found.usd) if found.usd else 'none'}")
        return gaps


def _agree(a: int | None, added_to_a: int, b: int | None, added_to_b: int) -> bool:
    """Whether two counts can be the same one, either as they were written or as reconciled."""
    return a is None or b is None or not {a, a - added_to_a}.isdisjoint((b, b - added_to_b))


class CallToPrice(NamedTuple):
    """What is needed to price a model call. `place` names the call in a finding."""

    place: str
    usage: Usage
    at: datetime | None
    model: str | None
    requested_model: str | None = None
    provider: str | None = None
    tier: str | None = None
    seconds: float | None = None


def cost_of(call: CallToPrice, builder: LogBuilder) -> Cost | None:
    """Take the trace's own dollars, or else the price list's, and report what is in doubt."""
    usage = _with_surplus(call, builder)
    if (usage.input, usage.output, usage.usd) == (None, None, None):
        builder.add_doubt(NO_USAGE, call.place)
        return None
    if not usage.input or usage.output is None:
        builder.add_doubt(PART_USAGE, call.place)
    found = Price(usage.usd, None)
    if usage.usd is None and usage.input is not None:
        found = _price(call, usage, None)
        if found.usd and call.tier and call.tier.lower() not in STANDARD_TIERS:
            standard = found
            found = _price(call, usage, call.tier.lower())
            if found == standard:
                builder.add_doubt(NO_TIER, f"{call.place}, on {call.tier}")
    cost = {
        "input_tokens": usage.input or 0,
        "output_tokens": usage.output or 0,
        "cached_tokens": usage.cached or 0,
        "usd": found.usd,
        "seconds": call.seconds,
        "priced_as": found.priced_as,
    }
    return Cost.model_validate(cost)


def _with_surplus(call: CallToPrice, builder: LogBuilder) -> Usage:
    """Place the tokens that only the total shows, if the model's maker is known to omit them."""
    usage = call.usage
    surplus = call.usage.unexplained
    model = (call.model or "").lower()
    if not surplus:
        return usage
    outcome = "and only the input and output count"
    if surplus > 0 and usage.input is not None and usage.output is not None:
        if "gemini" in model or "grok" in model:
            usage += Usage(output=surplus)
            outcome = "counted as reasoning"
        elif "claude" in model and not usage.cached:
            usage += Usage(input=surplus, cached=surplus)
            outcome = "counted as cache reads"
    size = f"{abs(surplus):,} {'more' if surplus > 0 else 'fewer'}"
    builder.add_doubt(BAD_TOTAL, f"{call.place} has {size} in its total, {outcome}")
    return usage


def _price(call: CallToPrice, usage: Usage, tier: str | None) -> Price:
    models = [call.model] if call.model else []
    if call.model and call.requested_model:
        # The response names the model that answered, but Azure may say `ada` for the request's
        # `text-embedding-ada-002`. If one name is part of the other, the longer is tried first.
        short, long = sorted((call.requested_model, call.model), key=len)
        if re.sub(r"\W", "", short.lower()) in re.sub(r"\W", "", long.lower()):
            models = [long, short]
    for name in (name for model in models for name in spellings(model, call.provider)):
        found = price(
            name,
            usage.input or 0,
            usage.output or 0,
            usage.cached or 0,
            usage.cache_writes or 0,
            call.at or UNDATED,
            hour_write_tokens=usage.hour_writes or 0,
            tier=tier,
        )
        if found.priced_as:
            return found
    return Price(None, None)
