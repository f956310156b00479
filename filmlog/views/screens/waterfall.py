"""A log in clock time: a bar for each span and each call."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import SpanNote
from filmlog.projections.event_table import seconds_taken
from filmlog.projections.spend import NOTHING, Spend, paid_for
from filmlog.projections.summary import task

SORTS = {"start": "Start", "seconds": "Duration", "tokens": "Tokens", "usd": "Cost"}
_SIZES = {
    "seconds": lambda bar: bar.seconds or 0,
    "tokens": lambda bar: bar.spend.tokens,
    "usd": lambda bar: bar.spend.priced_usd,
}


@dataclass
class Bar:
    event: Event  # What a click on it opens.
    name: str
    kind: str  # "span", "model" or "tool".
    depth: int
    start: datetime | None
    span_id: str | None = None
    seconds: float | None = None
    has_ended: bool = False
    is_call: bool = False
    spend: Spend = NOTHING
    offset: float = 0  # Where it starts on the axis, in seconds.


class Waterfall(NamedTuple):
    bars: list[Bar]
    began: datetime | None  # None if the run records no times.
    length: float  # Of the axis, in seconds.
    pauses: list[tuple[float, float]]  # Those cut from the axis: where each was, and how long.


def waterfall(log: Log, sort: str = "start") -> Waterfall:
    """The bars on one axis. A pause that is longer than any call would squeeze them, so it is cut.

    Such pauses are common: a film waits for your answer, and a fork may come days later.
    """
    found = bars(log, sort)
    timed = sorted((bar.start, n, bar) for n, bar in enumerate(found) if bar.start)
    if not timed:
        return Waterfall(found, None, 0, [])
    began = timed[0][0]
    longest_call = max([1, *(bar.seconds or 0 for bar in found if bar.is_call)])
    pauses = []
    length = cut = 0.0
    for start, _, bar in timed:
        bar.offset = (start - began).total_seconds() - cut
        if (pause := bar.offset - length) > longest_call:
            pauses.append((length, pause))
            cut, bar.offset = cut + pause, length
        length = max(length, bar.offset + (bar.seconds or 0))
    return Waterfall(found, began, length, pauses)


def bars(log: Log, sort: str = "start") -> list[Bar]:
    """All bars in the order that they started. With another `sort`, the calls, greatest first."""
    found = _bars(log)
    if sort not in _SIZES:
        has_times = all(bar.start for bar in found)
        return sorted(found, key=lambda bar: bar.start or 0) if has_times else found
    return sorted((bar for bar in found if bar.is_call), key=_SIZES[sort], reverse=True)


def _bars(log: Log) -> list[Bar]:
    by_id: dict[str | None, Bar] = {}  # By the event that began each.
    for event in log:
        outer = by_id.get(event.caused_by)
        depth = outer.depth + 1 if outer and outer.kind == "span" else 0
        if isinstance(event.payload, SpanNote):
            name = event.payload.name or event.payload.text
            by_id[event.id] = Bar(event, name, "span", depth, event.at, event.payload.span_id)
        elif isinstance(event, ev.DeptWoke):
            by_id[event.id] = Bar(event, _call_name(event), "model", depth, event.at)
        elif outer and ev.is_note(event, "span_end"):
            outer.has_ended = True
            outer.seconds = _between(outer.start, event.at)
        elif isinstance(event, ev.CallEnded):
            seconds = seconds_taken(event)
            if outer and outer.span_id and outer.span_id == event.payload.span_id:
                # A tool that has spans inside it, or a span that failed.
                outer.event = event
                outer.is_call = seconds is not None
                outer.spend = paid_for(event)
                continue
            start = event.at and event.at - timedelta(seconds=min(seconds or 0, 1e9))
            is_tool = event.payload.kind == "tool"  # It may end inside a model's call.
            if is_tool or not (outer and outer.kind == "model" and not outer.has_ended):
                name = event.payload.name or "a tool"
                outer = by_id[event.id] = Bar(event, name, "tool", depth, start)
            elif start and outer.start:  # A film's wake may wait its turn before the call starts.
                outer.start = max(start, outer.start)
            outer.event, outer.has_ended, outer.is_call = event, True, True
            outer.seconds = seconds
            outer.spend = paid_for(event)
    return list(by_id.values())


def _call_name(wake: ev.DeptWoke) -> str:
    """A film's calls differ in their tasks, and any other log's in their models."""
    return task(wake) if wake.gate else wake.actor.model or "a model"


def _between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end and start <= end else None
