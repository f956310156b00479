"""What a trace says that a model call used, and the cost that follows from it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import product
from math import isclose
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from filmlog.log.payloads import Cost
from filmlog.prices import UNDATED, Billed, Price, Route
from filmlog.traces.builder import LogBuilder
from filmlog.words import count, money

NO_CALLS = "No model call was recognised, so this run's cost is unknown, not zero"
NO_USAGE = "Model calls with no tokens and no cost, which the ledger leaves out"
PART_USAGE = "Model calls that lack an input or an output count, which the ledger sums as 0"
BAD_TOTAL = "Model calls whose total of tokens isn't their input plus their output"
NO_TIER = "Model calls on a service tier that has no listed price, priced at the standard rate"
NO_SEARCH = "Model calls whose web searches have no listed price, and are left out"
STATED_ZERO = "Model calls on a hosted model whose stated cost is zero, which the ledger keeps"
LONG_SUM = "Spans that may sum several calls, each priced as one call at the long-context rate"


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


# The bound lets input, cache reads and cache writes together still fit in a log's count.
Tokens = Annotated[int, Field(ge=0, le=10**11), BeforeValidator(_number)]
Dollars = Annotated[float, Field(ge=0, le=10**11), BeforeValidator(_number)]


@dataclass(frozen=True, slots=True)
class Claim:
    """What a trace says was `Billed`. A figure that it doesn't give is absent, which isn't 0."""

    figures: dict[str, Any] = field(default_factory=dict)  # By `Billed`'s names, and `usd`.
    # What `reconciled` added to the input and to the output, and what it couldn't place.
    added_input: int = 0
    added_output: int = 0
    unexplained: int = 0

    @classmethod
    def of(cls, **figures: float | None) -> "Claim":
        return cls({name: figure for name, figure in figures.items() if figure is not None})

    @property
    def input(self) -> int | None:
        return self.figures.get("input_tokens")

    @property
    def output(self) -> int | None:
        return self.figures.get("output_tokens")

    @property
    def cached(self) -> int | None:
        return self.figures.get("cached_tokens")

    @property
    def usd(self) -> float | None:
        return self.figures.get("usd")

    def billed(self, tier: str | None) -> Billed:
        return Billed(**{name: n for name, n in self.figures.items() if name != "usd"}, tier=tier)

    def __bool__(self) -> bool:
        return bool(self.input or self.output or self.usd)

    def __add__(self, other: "Claim") -> "Claim":
        sums = {name: self.figures.get(name, 0) + n for name, n in other.figures.items()}
        return Claim(
            self.figures | sums,
            self.added_input + other.added_input,
            self.added_output + other.added_output,
            self.unexplained + other.unexplained,
        )

    def pooled(self, other: "Claim") -> "Claim":
        """Combine two accounts of one call. The one with more tokens leads, the other fills in."""
        if (other.output or 0, other.input or 0) > (self.output or 0, self.input or 0):
            return other.pooled(self)
        return replace(self, figures=other.figures | self.figures)

    def reconciled(
        self, reasoning: int | None, total: int | None = None, *, cache_apart: bool = False
    ) -> "Claim":
        """Make the input include the cache, and the output include the reasoning.

        The cache or the reasoning is added if the producer is known to leave it out, if it exceeds
        the count that should hold it, or if the total only adds up that way.
        """
        input = self.input
        output = self.output
        reasoning = reasoning or 0
        reads, writes = self.cached or 0, self.figures.get("cache_write_tokens", 0)
        cache = reads + writes
        if total and input is None and output is not None and total >= output:
            input = total - output
            cache_apart = False
        elif total and output is None and input is not None and total >= input + reasoning:
            output = total - input - (cache if cache > input and total >= input + cache else 0)
        more_input = cache if cache_apart or cache > (input or 0) else 0
        more_output = reasoning if reasoning > (output or 0) else 0
        surplus = total - (input or 0) - (output or 0) if total else 0
        inputs = (more_input, 0, cache, reads, writes)
        for a, b in product(inputs, (more_output, reasoning, 0)):
            if a + b == surplus:
                more_input = max(more_input, a)
                more_output = max(more_output, b)
                surplus = 0
                break
        whole = Claim.of(
            input_tokens=(input or 0) + more_input if more_input else input,
            output_tokens=(output or 0) + more_output if more_output else output,
        )
        unexplained = surplus and surplus - more_input - more_output
        return Claim(self.figures | whole.figures, more_input, more_output, unexplained)

    def since(self, earlier: "Claim") -> "Claim":
        """What a running total has grown by."""
        return Claim(
            {name: max(n - earlier.figures.get(name, 0), 0) for name, n in self.figures.items()},
            max(self.added_input - earlier.added_input, 0),
            max(self.added_output - earlier.added_output, 0),
            max(self.unexplained - earlier.unexplained, 0),
        )

    def same_input(self, other: "Claim") -> bool:
        return _agree(self.input, self.added_input, other.input, other.added_input)

    def same_output(self, other: "Claim") -> bool:
        return _agree(self.output, self.added_output, other.output, other.added_output)

    def gaps(self, found: "Claim", with_cache: bool = True) -> list[str]:
        """Describe each figure of this total that differs from what was `found`."""
        gaps = []
        found += Claim.of(input_tokens=0, output_tokens=0, cached_tokens=0)
        for kind, said, held, agrees in (
            ("input", self.input, found.input, self.same_input(found)),
            ("output", self.output, found.output, self.same_output(found)),
            ("cached", self.cached, found.cached, self.cached == found.cached or not with_cache),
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
    usage: Claim
    at: datetime | None
    route: Route
    tier: str | None = None
    seconds: float | None = None
    may_be_a_sum: bool = False


def cost_of(call: CallToPrice, builder: LogBuilder) -> Cost | None:
    """Take the trace's own dollars, or else the price list's, and report what is in doubt."""
    usage = _with_surplus(call, builder)
    if (usage.input, usage.output, usage.usd) == (None, None, None):
        builder.add_doubt(NO_USAGE, call.place)
        return None
    if not usage.input or usage.output is None:
        builder.add_doubt(PART_USAGE, call.place)
    billed = usage.billed(call.tier)
    estimate = Price() if usage.input is None else call.route.price(billed, call.at or UNDATED)
    if estimate.usd and usage.usd == 0:
        builder.add_doubt(STATED_ZERO, f"{call.place}, listed at {money(estimate.usd)}")
    elif estimate.usd and usage.usd is None:
        _check_estimate(call, billed, estimate.usd, builder)
    return Cost.model_validate(billed.cost(estimate, usage.usd) | {"seconds": call.seconds})


def _check_estimate(call: CallToPrice, billed: Billed, usd: float, builder: LogBuilder) -> None:
    def usd_of(other: Billed) -> float:
        return call.route.price(other, call.at or UNDATED).usd or 0

    if billed.tier and usd == usd_of(billed._replace(tier=None)):
        builder.add_doubt(NO_TIER, f"{call.place}, on {billed.tier}")
    if billed.searches and usd == usd_of(billed._replace(searches=0)):
        builder.add_doubt(NO_SEARCH, call.place)
    if call.may_be_a_sum:
        at_short_rate = billed.input_tokens * usd_of(Billed(input_tokens=1))
        if usd_of(Billed(input_tokens=billed.input_tokens)) > at_short_rate * 1.001:
            builder.add_doubt(LONG_SUM, call.place)


def _with_surplus(call: CallToPrice, builder: LogBuilder) -> Claim:
    """Place the tokens that only the total shows, if the model's maker is known to omit them."""
    usage = call.usage
    surplus = call.usage.unexplained
    model = (call.route.answered or "").lower()
    if not surplus:
        return usage
    outcome = "and only the input and output count"
    if surplus > 0 and usage.input is not None and usage.output is not None:
        if "gemini" in model or "grok" in model:
            usage += Claim.of(output_tokens=surplus)
            outcome = "counted as reasoning"
        elif "claude" in model and not usage.cached:
            usage += Claim.of(input_tokens=surplus, cached_tokens=surplus)
            outcome = "counted as cache reads"
    size = f"{abs(surplus):,} {'more' if surplus > 0 else 'fewer'}"
    builder.add_doubt(BAD_TOTAL, f"{call.place} has {size} in its total, {outcome}")
    return usage
