"""Opening what a user has: the content, not the name, picks the reader."""

import json
import re
from codecs import BOM_UTF8
from io import BytesIO
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from filmlog.errors import FilmlogError, disk_errors, unknown
from filmlog.formats.traces import from_trace
from filmlog.log import Log, StrPath, create
from filmlog.log.assets import Assets
from filmlog.log.copies import from_export
from filmlog.log.file import Mark, read_lines, warn_of_fragment
from filmlog.log.limits import IMPORT_BYTES, NESTING, size
from filmlog.log.log import open_file
from filmlog.shipped import films

_HEAD = 65_536
_SEALED_START = b'{"id":"evt_'


def load(path: StrPath, append: bool = False) -> Log:
    """Open a log, read-only unless `append` is set; or read an export or a trace into memory."""
    path = Path(path).expanduser()
    with disk_errors("read", path):
        if not path.exists() and path.parent.is_dir():
            raise unknown("file", str(path), sorted(map(str, path.parent.iterdir())))
        if path.exists() and not path.is_file():
            raise FilmlogError(f"{path} isn't a file. Name a log, an export or a trace.")
        with path.open("rb") as file:
            head = file.read(_HEAD)
    if is_log(head):
        return open_file(path, append=append)
    if append:
        raise FilmlogError(
            f"{path} isn't a log file, so it can't be appended to. "
            "Make one from it with fl.load(path).save('film.jsonl')."
        )
    with disk_errors("read", path):
        _check_size(path.stat().st_size, path)
        data = path.read_bytes()
    return _from_document(data, path, path.stem)


def loads(text: str | bytes) -> Log:
    """Read a log, an export or a trace from pasted text, into memory."""
    if not isinstance(text, str | bytes):
        raise FilmlogError(f"loads takes text, not a {type(text).__name__}. For a file, use load.")
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if not is_log(data[:_HEAD]):
        _check_size(len(data), "The text")
        return _from_document(data, "The text", "pasted")
    log = create()
    mark = read_lines(log.history, BytesIO(data), "The text", Mark())
    warn_of_fragment(mark.fragment, "The text")
    return log


def example(name: str = "the-fitting") -> Log:
    """An in-memory copy of a shipped film."""
    if name not in (shipped := films()):
        raise unknown("example", name, shipped)
    film = open_file(shipped[name])
    return Log(film.history, Assets(parent=film.assets), name)


def is_log(head: bytes) -> bool:
    """Whether a file that starts so is a log: empty, or with an event on its first line."""
    text = head.removeprefix(BOM_UTF8).lstrip().rstrip(b"\0")  # A crash may leave zeros.
    if _SEALED_START.startswith(text) or text.startswith(_SEALED_START):
        return True
    try:
        first = from_json(text.partition(b"\n")[0], allow_partial=True)
    except ValueError:
        return False
    return _is_event(first)


def _is_event(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("actor", "payload", "gate"))


def _check_size(n: int, source: object) -> None:
    if n > IMPORT_BYTES:
        raise FilmlogError(
            f"{source} is {size(n)}, and filmlog imports {size(IMPORT_BYTES)} at most. "
            "Split a trace by run; pass a film on as a log file, which has no such limit."
        )


def _from_document(data: bytes, source: object, name: str) -> Log:
    document = _parse(data, source)
    if isinstance(document, dict) and document.get("format") == "filmlog":
        return from_export(document, source, name)
    if _is_event(document):
        document = [document]
    if isinstance(document, list) and (not document or any(map(_is_event, document))):
        return from_export(document, source, name)
    return from_trace(document, source, name)


def _parse(data: bytes, source: object) -> Any:
    """One JSON value; or, from a file with several in a row, a list of them."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FilmlogError(f"{source} isn't UTF-8 text. Save it again as UTF-8.") from None
    values, end, decoder = [], 0, json.JSONDecoder()
    try:
        while start := re.compile(r"\S").search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except RecursionError:
        raise FilmlogError(
            f"{source} is nested more than {NESTING} levels deep. Flatten it."
        ) from None
    except ValueError as error:
        raise FilmlogError(
            f"{source} isn't whole JSON ({error}). If it was cut short, copy it again. filmlog "
            "reads its own logs and exports, OpenTelemetry traces as JSON, and ATIF trajectories."
        ) from None
    return values[0] if len(values) == 1 else values
