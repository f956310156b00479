"""Reading a file as whichever kind of trace it is."""

from codecs import BOM_UTF8
from typing import Any

import msgspec

from filmlog.errors import FilmlogError, warn
from filmlog.log.export import parse_values
from filmlog.traces.atif import from_trajectories, read_trajectories
from filmlog.traces.builder import LogBuilder
from filmlog.traces.dialects import read_spans
from filmlog.traces.foreign_json import TraceError, parse_outer
from filmlog.traces.otel import from_spans


def read_trace(data: bytes, source: object) -> LogBuilder | None:
    """The events of a trace, ready to be made a log. None if this isn't a trace."""
    try:
        document = parse_outer(_split(data))
        if trajectories := read_trajectories(document):
            trace = from_trajectories(trajectories)
        elif spans := read_spans(document):
            trace = from_spans(spans)
        else:
            return None
    except TraceError as fault:
        raise FilmlogError(f"{source}, {fault}") from None
    if doubts := trace.doubts():
        warn(f"{source} was loaded, but its totals may be wrong. {' '.join(doubts)}")
    return trace


def _split(data: bytes) -> Any:
    """Like `parse_values`, but leave them unparsed, so that a trace can be read span by span."""
    start = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
    try:
        values = msgspec.json.Decoder(msgspec.Raw).decode_lines(memoryview(data)[start:])
    except msgspec.DecodeError:
        return parse_values(data)  # Python's parser accepts NaN, and says where a fault is.
    return values[0] if len(values) == 1 else values
