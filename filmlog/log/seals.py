"""Seals. An event's id is a hash of the event and of the id before it, so an edit shows."""

import re
from collections.abc import Iterable
from hashlib import sha256
from itertools import accumulate
from typing import Any

from msgspec import Raw, json

from filmlog.log.parsing import as_line, parse

SEALED = re.compile(r"evt_[0-9a-f]{24}")


def _number(text: str) -> Raw:
    # 2.0 and 2 are one number, so a tool that rewrites one as the other breaks no seal.
    value = float(text)
    return Raw(repr(int(value) if value.is_integer() and abs(value) < 2**53 else value))


_decode = json.Decoder(float_hook=_number).decode
_encode = json.Encoder(order="sorted").encode


def seal(previous_id: str, line: bytes) -> str:
    """The id that the event in `line` should have. `docs/format.md` defines it."""
    event = _decode(line)
    event.pop("id", None)
    return "evt_" + sha256(previous_id.encode() + _encode(event)).hexdigest()[:24]


def sealed_line(fields: dict[str, Any], previous_id: str) -> bytes:
    """The line for a new event, with its seal as its id."""
    body = as_line(fields)
    try:
        id = seal(previous_id, body)
    except (ValueError, RecursionError):
        # It holds a NaN, or is too deep. Parse it with a dummy id, to raise a clearer error.
        parse(b'{"id":"",' + body[1:])
        raise
    return b'{"id":"%b",%b' % (id.encode(), body[1:])


def prefix_hashes(lines: Iterable[bytes]) -> list[str]:
    """A hash of a log's first n lines, for each n from 0. It doesn't depend on the file."""
    return list(accumulate(lines, seal, initial=""))
