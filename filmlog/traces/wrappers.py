"""Finds the spans in a file, whatever they are wrapped in, and gives them all one shape."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, model_validator

from filmlog.traces.foreign_json import (
    Fields,
    ForeignRecord,
    Id,
    Text,
    Time,
    TraceError,
    dotted,
    first_of,
    from_json_text,
    numbered,
    parse_all,
    parse_outer,
    without_blanks,
)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# The keys under which a file keeps spans, or more wrappers. An object's first such key is read.
WRAPPERS = """
    resourceSpans resource_spans batches
    scopeSpans scope_spans instrumentationLibrarySpans instrumentation_library_spans
    spans trace traces data result
"""
# What a wrapper may say about all the spans inside it.
INHERITED = {"resource", "scope", "instrumentationLibrary", "instrumentation_library", "processes"}
# An object with only these keys is an empty wrapper, or a batch of logs or metrics.
NO_SPANS = INHERITED | {"schemaUrl", "schema_url", "resourceLogs", "resourceMetrics"}
SPAN_ID = "spanId span_id spanID context.span_id context/span_id _spanContext/spanId"


def _plain(value: Any) -> Any:
    """Unwrap one of OTLP's typed values, such as `{"intValue": "3"}`."""
    if not isinstance(value, dict):
        return value
    kind, held = next(iter(without_blanks(value).items()), (None, None))
    match kind, held:
        case "arrayValue" | "array_value", {"values": [*items]}:
            return [_plain(item) for item in items]
        case "kvlistValue" | "kvlist_value", {"values": [*items]}:
            return _pairs(items)
        case "intValue" | "int_value", str(digits) if digits.isdecimal():
            return int(digits)
    return held


def _pairs(items: list[Any]) -> Fields:
    if all(isinstance(item, list) and list(map(type, item[:-1])) == [str] for item in items):
        return dict(items)  # The JavaScript SDK's.
    if not all(isinstance(item, dict) and isinstance(item.get("key"), str) for item in items):
        raise ValueError("Each attribute should be an object with a `key` and a `value`")
    return {item["key"]: _plain(item.get("value")) for item in items}


def _attributes(value: Any) -> Any:
    value = from_json_text(value)
    fields = _pairs(value) if isinstance(value, list) else value
    if not isinstance(fields, dict):
        return fields
    if "mlflow.spanType" in fields or "mlflow.traceRequestId" in fields:
        # MLflow writes every value as JSON text.
        fields = {key: from_json_text(text, '[{"n') for key, text in fields.items()}
    return dotted(fields)


def _from_nanoseconds(value: Any) -> Any:
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    if not isinstance(value, int | float):
        return value
    if isinstance(value, bool) or not 0 <= value < 2**64:
        raise ValueError("Input should be a time since 1970, in nanoseconds")
    return EPOCH + timedelta(microseconds=int(value) // 1000) if value else None


def _from_any_unit(value: Any) -> Any:
    """Read a time whose unit isn't stated, in the one unit that puts it between 2001 and 2286."""
    match value:
        case [seconds, nanoseconds]:  # The JavaScript SDK's.
            with suppress(TypeError, ValueError, OverflowError):  # Validation reports a bad pair.
                value = int(seconds) * 10**9 + int(nanoseconds)
        case str() if re.fullmatch(r"[0-9]{1,20}", value):
            value = int(value)
    # A fake clock counts whole seconds from 1970, in nanoseconds. Those aren't seconds again.
    is_fake = isinstance(value, int) and value < 10**10 and value % 10**9 == 0
    if isinstance(value, int | float) and not is_fake:
        for unit in (10**3, 10**6, 10**9):
            if 10**18 <= value * unit < 10**19:
                return _from_nanoseconds(round(value * (unit // 1000)) * 1000)
    return _from_nanoseconds(value)


Attributes = Annotated[Fields, BeforeValidator(_attributes)]
Nanoseconds = Annotated[Time | None, BeforeValidator(_from_nanoseconds)]
AnyTime = Annotated[Time | None, BeforeValidator(_from_any_unit)]


def _from_jaeger(row: Fields) -> Fields:
    """Jaeger has its own names for a span's parts, and counts time in microseconds."""
    row = row | {"attributes": row.get("tags"), "events": row.get("logs")}
    with suppress(KeyError, TypeError, ValueError, OverflowError):  # `RawSpan` reports a bad time.
        start, length = int(row["startTime"]), int(row["duration"])
        row |= {"startTimeUnixNano": start * 1000, "endTimeUnixNano": (start + length) * 1000}
    match row:
        case {"processes": dict(processes), "processID": str(key)}:
            row["process"] = processes.get(key)
    for link in row["references"] if isinstance(row.get("references"), list) else ():
        in_trace = isinstance(link, dict) and link.get("traceID") in (None, row.get("traceID"))
        if in_trace and (link.get("refType") == "CHILD_OF" or not row.get("parentSpanID")):
            row["parentSpanID"] = link.get("spanID")
    return row


def _from_phoenix(row: Fields) -> Fields:
    """Phoenix puts a span's kind beside its attributes, and may give each attribute a column."""
    columns = {k.removeprefix("attributes."): row[k] for k in row if k.startswith("attributes.")}
    attributes = row.get("attributes") or row.get("span_attributes") or {}
    if not isinstance(attributes, dict):
        return row
    return row | {"attributes": columns | {"span_kind": row.get("span_kind")} | attributes}


class SpanEvent(ForeignRecord):
    name: Text | None = first_of("name event_name Name")
    attributes: Attributes = first_of("attributes Attributes fields", default={})


class RawSpan(ForeignRecord):
    """A span as the file has it. `dialects.Span` keeps the little of it that a log needs."""

    id: Id = first_of(SPAN_ID, default=...)
    trace: Id | None = first_of(
        "traceId trace_id traceID context.trace_id context/trace_id _spanContext/traceId"
    )
    parent: Id | None = first_of(
        "parentSpanId parent_span_id parentSpanID parent_id parentId parent/span_id "
        "parentSpanContext/spanId nested_under"
    )
    name: Text = first_of("name span_name operationName", default="an unnamed span")
    otlp_start: Nanoseconds = first_of("startTimeUnixNano start_time_unix_nano")
    otlp_end: Nanoseconds = first_of("endTimeUnixNano end_time_unix_nano")
    flat_start: AnyTime = first_of("start_time startTime start_timestamp timestamp")
    flat_end: AnyTime = first_of("end_time endTime end_timestamp")
    duration: timedelta | None = Field(None, le=timedelta(days=10_000))
    status: Text = first_of(
        "status/code status/status_code status_code otel_status_code status", default=""
    )
    status_message: Text | None = first_of(
        "status/message status/description status_message otel_status_message"
    )
    attributes: Attributes = first_of("attributes span_attributes", default={})
    dropped: Text | None = first_of("droppedAttributesCount dropped_attributes_count")
    events: list[SpanEvent] = first_of("events span_events", default=[])
    resource: Attributes = first_of(
        "resource/attributes resource_attributes resource/_rawAttributes resource/_attributes",
        default={},
    )
    service: Text | None = first_of("service_name process/serviceName")
    # The library that recorded the span.
    scope: Text | None = first_of(
        "scope/name instrumentationLibrary/name instrumentation_library/name scope_name "
        "instrumentationScope/name instrumentation_scope/name otel_scope_name"
    )

    @model_validator(mode="before")
    @classmethod
    def _one_shape(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        row = _from_jaeger(row) if "spanID" in row and "attributes" not in row else row
        if not str(row.get("duration")).startswith("P"):  # Only ISO 8601, as `PT2S`, has a unit.
            row = row | {"duration": None}
        return _from_phoenix(row)

    @property
    def start(self) -> datetime | None:
        return self.otlp_start or self.flat_start

    @property
    def end(self) -> datetime | None:
        if self.otlp_end or self.flat_end or self.duration is None or self.start is None:
            return self.otlp_end or self.flat_end
        try:
            return self.start + self.duration
        except OverflowError:
            return None


def canonical_id(id: str | None) -> str:
    """Give an id one spelling, whether it is hex, 0x hex or base64. Empty means that it is none."""
    if id and re.fullmatch(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==", id):
        id = b64decode(id).hex()
    if id and (digits := re.fullmatch(r"(?:0x)?([0-9a-f]{16}|[0-9a-f]{32})", id.lower())):
        return digits[1] if int(digits[1], 16) else ""
    return "" if id in (None, "None", "0") else str(id)


class Candidate(NamedTuple):
    """A value that stands where a span should, and the keys that lead to it."""

    value: Any
    path: tuple[str | int, ...]


def raw_spans(document: Any) -> Iterator[RawSpan]:
    """Yield the file's spans in order, parsing one at a time. A file of another kind has none."""
    found, stray = False, None
    for value, place in numbered(document, "trace"):
        for row in _rows(value, (), {}):
            if _is_span(row.value):
                found = True
                yield RawSpan.read(row.value, place, row.path)
            else:
                stray = stray or (row, place)
    if found and stray:
        row, place = stray
        RawSpan.read(row.value, place, row.path)  # This raises an error that says what it lacks.
    if not (found or stray) and document:
        raise TraceError("the trace", "it holds no spans. Flush the exporter, and export it again.")


def _is_span(value: Any) -> bool:
    if not isinstance(value, dict) or {"actor", "payload"} <= value.keys():
        return False  # With `actor` and `payload`, it is a filmlog event and not a span.
    context = parse_outer(value.get("context"))
    in_context = isinstance(context, dict) and "span_id" in context
    return in_context or not value.keys().isdisjoint([*SPAN_ID.split(), "_spanContext"])


def _rows(value: Any, path: tuple[str | int, ...], inherited: Fields) -> Iterator[Candidate]:
    value = parse_outer(value)
    if isinstance(value, list):
        for n, item in enumerate(value):
            yield from _rows(item, (*path, n), inherited)
    elif not isinstance(value, dict):
        yield Candidate(value, path)
    elif _is_span(value):
        span = inherited | {key: parse_all(value[key]) for key in value if key != "child_spans"}
        yield Candidate(span, path)
        inherited = inherited | {"nested_under": span.get("span_id")}
        yield from _rows(
            parse_outer(value.get("child_spans")) or [], (*path, "child_spans"), inherited
        )
    elif key := next((key for key in WRAPPERS.split() if key in value), None):
        inherited = inherited | {name: parse_all(value[name]) for name in INHERITED & value.keys()}
        yield from _rows(parse_outer(value[key]) or [], (*path, key), inherited)
    elif not value.keys() <= NO_SPANS:
        yield Candidate(dict.fromkeys(value), path)
