"""Noting the cost of every request that a pydantic-ai model makes, as the server reported it.

One attempt can make several: a `FallbackModel` may pay for a reply, reject it, and ask another.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import partial
from typing import Any, cast

from pydantic_ai.models import Model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

from filmlog.calls.players.billing import Cost, Pricing, billed_in
from filmlog.calls.players.failures import may_have_been_billed
from filmlog.errors import FilmlogError

_COSTS: ContextVar[list[Cost]] = ContextVar("costs")  # Those of the attempt under way.
_BODY: ContextVar[dict[str, Any]] = ContextVar("body")  # The reply to the request under way.


@contextmanager
def costs_noted() -> Iterator[list[Cost]]:
    """A list that gains the cost of each request that a metered model makes inside the block."""
    costs: list[Cost] = []
    token = _COSTS.set(costs)
    try:
        yield costs
    finally:
        _COSTS.reset(token)


def metered(model: Model, pricings: Iterator[Pricing]) -> Model:
    """A copy of a model that notes its costs. `pricings` has one for each of its `members`."""
    twin: Any = copy(model)
    if isinstance(model, FallbackModel):
        twin.models = [metered(member, pricings) for member in model.models]
        return cast(Model, twin)
    if isinstance(model, OpenAIChatModel | OpenAIResponsesModel) or _is_anthropics(model):
        _wrap(twin, "_process_response", _keep_body)
    if _is_anthropics(model):  # It may stream, even when it isn't asked to.
        _wrap(twin, "_process_streamed_response", _keep_stream)
    twin.request = partial(_request, twin.request, next(pricings))
    return cast(Model, twin)


def _is_anthropics(model: Model) -> bool:
    """That SDK takes seconds to import, and any model that uses it has imported it already."""
    module = sys.modules.get("pydantic_ai.models.anthropic")
    return module is not None and isinstance(model, module.AnthropicModel)


def _wrap(model: Model, method: str, wrapper: Any) -> None:
    """pydantic-ai drops a stated cost, and has no public way to the reply as it came."""
    try:
        setattr(model, method, partial(wrapper, getattr(model, method)))
    except AttributeError:
        raise FilmlogError(
            f"This version of pydantic-ai has no `{method}`, so filmlog can't learn what a call "
            "costs. Upgrade filmlog, or install pydantic-ai-slim 2.82."
        ) from None


async def _request(request: Any, pricing: Pricing, *args: Any, **kwargs: Any) -> Any:
    costs, body = _COSTS.get(), dict[str, Any]()
    _BODY.set(body)
    try:
        response = await request(*args, **kwargs)
    except BaseException as error:  # A time limit ends a request by cancelling it.
        reported = body or getattr(error, "body", None)
        if isinstance(reported, dict) and reported.get("usage"):
            costs.append(pricing.cost_of_body(reported))
        elif may_have_been_billed(error) and (unknown := pricing.unknown()):
            costs.append(unknown)
        raise
    costs.append(pricing.cost_of_body(body) if body else pricing.cost_of_response(response))
    return response


def _keep_body(process: Any, raw: Any, *args: Any, **kwargs: Any) -> Any:
    if hasattr(usage := getattr(raw, "usage", None), "to_dict"):
        _BODY.get().update(body := raw.to_dict(warnings=False))
        if usage and hasattr(raw, "choices"):  # pydantic-ai refuses a reply with a count missing.
            read, written, *_ = billed_in(body["usage"])
            usage.prompt_tokens, usage.completion_tokens = read, written
            usage.total_tokens = read + written
    return process(raw, *args, **kwargs)


def _keep_stream(process: Any, events: Any, *args: Any, **kwargs: Any) -> Any:
    return process(_WatchedStream(events), *args, **kwargs)


class _WatchedStream:
    """Anthropic's events, passed through. Their usage is kept once the last count has come."""

    def __init__(self, events: Any) -> None:
        self._events, self._body = events, _BODY.get()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._events, name)

    async def __aiter__(self) -> AsyncIterator[Any]:
        opening: dict[str, Any] = {}
        async for event in self._events:
            if event.type == "message_start" and event.message:
                opening = event.message.to_dict(warnings=False, exclude_none=True)
            elif event.type == "message_delta" and event.usage:
                counts = event.usage.to_dict(warnings=False, exclude_none=True)
                self._body.update(opening, usage=opening.get("usage", {}) | counts)
            yield event
