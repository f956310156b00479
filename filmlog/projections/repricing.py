"""What the same tokens would have cost on another model."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from filmlog.errors import unknown
from filmlog.log.limits import COUNT
from filmlog.log.payloads import Cost
from filmlog.prices import UNDATED, Price, listed, price

PriceAs = str | Mapping[str, str]

TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
WRITES = ("cache_write_tokens", "hour_write_tokens")


def entries_by_role(price_as: PriceAs, roles: Iterable[str]) -> dict[str, str]:
    """The price list's entry for each role that `price_as` covers. Pictures keep their price."""
    roles = list(dict.fromkeys(roles))
    if isinstance(price_as, Mapping):
        for role in price_as:
            if role not in (*roles, "maker", "critic", "director", "recorder"):
                raise unknown("role", role, roles)
        entries = {role: listed(model) for role, model in price_as.items()}
    else:
        entries = dict.fromkeys(roles, listed(price_as))
    entries.pop("renderer", None)
    return entries


def price_on(entry: str | None, cost: Cost | Mapping[str, Any], at: datetime | None) -> Price:
    """One call's price on a listed model, as the list stood when the call was made.

    A call that was priced as that model keeps its recorded price, which allows for all that was
    billed, such as its tier and its searches. So does a call that reported no tokens.
    """
    recorded = Price(cost.get("usd"), cost.get("priced_as"))
    counts = [count_in(cost, name) for name in (*TOKENS, *WRITES)]
    if entry is None or entry == recorded.priced_as or not any(counts):
        return recorded
    return Price(_usd(entry, (at or UNDATED).replace(second=0, microsecond=0), *counts), entry)


def count_in(cost: Cost | Mapping[str, Any], name: str) -> int:
    """A count that the format doesn't restrict. Anything but a fitting whole number reads as 0."""
    count = cost.get(name)
    return count if type(count) is int and 0 <= count <= COUNT else 0


@lru_cache(maxsize=4096)
def _usd(entry: str, at: datetime, *counts: int) -> float | None:
    return price(entry, *counts, at=at).usd
