"""Turns OpenTelemetry spans into events. What a span returned is recorded when it ends."""

from datetime import datetime
from typing import NamedTuple

from filmlog.prices import Route, special_tier
from filmlog.traces.builder import LogBuilder, PendingEvent, actor, wake
from filmlog.traces.dialects import Span
from filmlog.traces.foreign_json import Fields
from filmlog.traces.messages import why_partial
from filmlog.traces.span_tree import Node, tree, walk
from filmlog.traces.usage import NO_CALLS, CallToPrice, cost_of
from filmlog.traces.wrappers import EPOCH


class SpanEvents(NamedTuple):
    """The event at a span's start, which the spans inside it link to, and those at its end."""

    opening: PendingEvent | None
    closing: list[PendingEvent]


def from_spans(spans: list[Span]) -> LogBuilder:
    builder = LogBuilder(
        "otel",
        "Imported from OpenTelemetry spans. "
        "A parent link here means “ran inside”, not “was caused by”.",
    )
    events: dict[Node | None, SpanEvents] = {None: SpanEvents(None, [])}
    # These times only order the events. A span never comes before its parent, whatever its clock.
    starts: dict[Node | None, datetime] = {None: EPOCH}
    times: dict[PendingEvent, datetime] = {}
    for node, entering in walk(tree(spans, builder)):
        span = node.span
        if entering:
            convert = _model_call if node.is_call else _other_span
            events[node] = convert(node, events[node.parent].opening, builder)
            starts[node] = max(starts[node.parent], span.start or span.end or EPOCH)
            if opening := events[node].opening:
                times[opening] = starts[node]
        else:
            times |= dict.fromkeys(events[node].closing, max(starts[node], span.end or EPOCH))
    builder.events = sorted(times, key=times.__getitem__)
    _mark_final_answer(events, builder.events)
    if not any(node.is_call for node in events if node):
        for span in spans:
            builder.add_doubt(f"{NO_CALLS}. Spans read", span)
    return builder


def _mark_final_answer(events: dict[Node | None, SpanEvents], order: list[PendingEvent]) -> None:
    """Mark the last event that holds a model's reply, or what an agent's span returned."""
    answers = {
        event
        for node, (_, closing) in events.items()
        if node and (node.is_call or node.span.kind == "agent") and not node.span.error
        for event in closing
        if event.payload.get("reply") or event.payload.get("output")
    }
    if last := next((event for event in reversed(order) if event in answers), None):
        last.payload["final"] = True


def _model_call(node: Node, cause: PendingEvent | None, builder: LogBuilder) -> SpanEvents:
    span = node.span
    model = node.fact("model")
    told = next((record for record in node.records if record.bundle), span)
    bundle = told.bundle
    partial = why_partial(bundle, node.usage.input, was_clipped=told.was_clipped)
    reply = next((record.reply for record in node.records if record.reply), None)
    if not bundle:
        builder.add_finding("Model calls whose messages weren't recorded", span)
    if span.kind != "model":
        builder.add_finding("Spans with usage and no call inside, each counted as one call", span)
    if span.has_several_usages:
        builder.add_doubt("Spans whose events give several usages, of which the last is read", span)
    who = actor(node.agent or span.service, model=model)
    asked = wake(model, bundle, partial) | _ids(span)
    woke = PendingEvent("dept.woke", who, span.start, cause, asked)
    call = CallToPrice(
        place=str(span),
        usage=node.usage,
        at=span.start or span.end,
        route=Route(
            node.fact("requested_model"), model, node.fact("provider"), node.fact("address")
        ),
        tier=special_tier(node.fact("speed"), node.fact("tier")),
        seconds=_seconds(span, builder),
        may_be_a_sum=span.kind != "model" or span.instrumentor.label is None,
    )
    cost = cost_of(call, builder)
    details = {"kind": "model", "response_id": node.fact("response_id"), "reply": reply}
    done = _activity(span, who, woke, details | {"seconds": None if cost else call.seconds})
    done.cost = cost
    return SpanEvents(woke, [done])


def _other_span(node: Node, cause: PendingEvent | None, builder: LogBuilder) -> SpanEvents:
    span, facts = node.span, node.span.facts
    who = actor(node.agent or span.service)
    seconds = _seconds(span, builder)
    is_tool = span.kind == "tool"
    opening, closing = None, []
    if node.children or not is_tool:  # A tool needs notes only if there are spans to link to it.
        began = {"kind": "span", "text": f"Began {span.name}", "input": facts.given}
        cause = opening = PendingEvent("note.recorded", who, span.start, cause, began | _ids(span))
    if is_tool:
        call = {"tool_call_id": facts.tool_call_id, "arguments": facts.given}
        result = {"reply": facts.returned, "seconds": seconds}
        closing.append(_activity(span, who, cause, {"kind": "tool", **call, **result}))
    elif span.error:
        kind = "model" if span.kind == "model" else "tool"
        error = f"{span.name}: {span.error}"
        closing.append(_activity(span, who, cause, {"kind": kind, "error": error}))
    if opening:
        output = None if is_tool else facts.returned
        ended = {"kind": "span_end", "text": f"Ended {span.name}", "output": output}
        payload = ended | _ids(span) | {"seconds": seconds}
        closing.append(PendingEvent("note.recorded", who, span.end, opening, payload))
    return SpanEvents(opening, closing)


def _ids(span: Span) -> Fields:
    return {
        "name": span.name,
        "trace_id": span.trace,
        "span_id": span.id,
        "parent_span_id": span.parent,
    }


def _activity(span: Span, who: Fields, cause: PendingEvent | None, details: Fields) -> PendingEvent:
    payload = details | _ids(span)
    if span.error is None:
        return PendingEvent("activity.completed", who, span.end, cause, payload)
    payload = {"error": span.error, "retryable": False} | payload
    return PendingEvent("activity.failed", who, span.end, cause, payload)


def _seconds(span: Span, builder: LogBuilder) -> float | None:
    if span.start is None or span.end is None:
        builder.add_finding("Spans whose start or end time is missing", span)
    elif span.end < span.start:
        builder.add_finding("Spans that end before they start, and so have no duration", span)
    else:
        return (span.end - span.start).total_seconds()
    return None
