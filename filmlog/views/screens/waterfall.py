"""A log in clock time: a bar for each span and each call."""

from datetime import datetime, timedelta
from typing import NamedTuple

from filmlog.log import Event, Log, events as ev
from filmlog.log.notes import SpanNote
from filmlog.projections.event_table import seconds_taken
from filmlog.projections.spend import NOTHING, Spend, paid_for
from filmlog.projections.summary import task
from filmlog.projections.timeline import Timeline

SORTS = {"start": "Start", "seconds": "Duration", "tokens": "Tokens", "usd": "Cost"}
_SIZES = {
    "seconds": lambda bar: bar.seconds or 0,
    "tokens": lambda bar: bar.spend.tokens,
    "usd": lambda bar: bar.spend.priced_usd,
}


class Bar(NamedTuple):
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


class Waterfall(NamedTuple):
    bars: list[Bar]
    offsets: dict[datetime, float]  # Where each bar's start is on the axis, in seconds.
    length: float  # Of the axis, in seconds.
    pauses: list[tuple[float, float]]  # Those cut from the axis: where each was, and how long.


def waterfall(log: Log, sort: str = "start") -> Waterfall:
    """The bars on one axis. A pause that is longer than any call would squeeze them, so it is cut.

    Such pauses are common: a film waits for your answer, and a fork may come days later. The time
    after a paid call with no duration is never cut, since that call may have been running.
    """
    found = bars(log, sort)
    timed = sorted((bar.start, bar.seconds or 0) for bar in found if bar.start)
    longest_call = max([1, *(bar.seconds or 0 for bar in found if bar.is_call)])
    untimed = {bar.start for bar in found if bar.spend.calls and bar.seconds is None}
    offsets: dict[datetime, float] = {}
    pauses, length, cut, last = [], 0.0, 0.0, None
    for start, seconds in timed:
        offset = (start - timed[0][0]).total_seconds() - cut
        if (pause := offset - length) > longest_call and last not in untimed:
            pauses.append((length, pause))
            cut, offset = cut + pause, length
        offsets[start], length, last = offset, max(length, offset + seconds), start
    return Waterfall(found, offsets, length, pauses)


def bars(log: Log, sort: str = "start") -> list[Bar]:
    """All bars in the order that they started. With another `sort`, the calls, greatest first."""
    found = list(_Bars.of(log).all_at(len(log)).values())
    if sort not in _SIZES:
        has_times = all(bar.start for bar in found)
        return sorted(found, key=lambda bar: bar.start or 0) if has_times else found
    return sorted((bar for bar in found if bar.is_call), key=_SIZES[sort], reverse=True)


class _Bars(Timeline):
    """Each bar, by the id of the event that began it."""

    def apply(self, event: Event) -> None:
        outer: Bar | None = self.at(self.n, event.caused_by)
        depth = outer.depth + 1 if outer and outer.kind == "span" else 0
        if isinstance(span := event.payload, SpanNote):
            name = span.name or span.text
            self.remember(event.id, Bar(event, name, "span", depth, event.at, span.span_id))
        elif isinstance(event, ev.DeptWoke):
            self.remember(event.id, Bar(event, _call_name(event), "model", depth, event.at))
        elif outer and ev.is_note(event, "span_end"):
            seconds = _between(outer.start, event.at)
            self.remember(event.caused_by, outer._replace(has_ended=True, seconds=seconds))
        elif isinstance(event, ev.CallEnded):
            self._end_call(event, outer, depth)

    def _end_call(self, event: ev.CallEnded, outer: Bar | None, depth: int) -> None:
        seconds, spend = seconds_taken(event), paid_for(event)
        if outer and outer.span_id and outer.span_id == event.payload.span_id:
            # A tool that has spans inside it, or a span that failed.
            span = outer._replace(event=event, is_call=seconds is not None, spend=spend)
            self.remember(event.caused_by, span)
            return
        start = event.at and event.at - timedelta(seconds=min(seconds or 0, 1e9))
        is_tool = event.payload.kind == "tool"  # It may end inside a model's call.
        if outer and outer.kind == "model" and not outer.has_ended and not is_tool:
            # A film's wake may wait its turn before the call starts.
            start = max(start, outer.start) if start and outer.start else outer.start
            id, bar = event.caused_by, outer._replace(event=event, start=start)
        else:
            id, bar = event.id, Bar(event, event.payload.name or "a tool", "tool", depth, start)
        self.remember(id, bar._replace(has_ended=True, is_call=True, seconds=seconds, spend=spend))


def _call_name(wake: ev.DeptWoke) -> str:
    """A film's calls differ in their tasks, and any other log's in their models."""
    return task(wake) if wake.gate else wake.actor.model or "a model"


def _between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end and start <= end else None
