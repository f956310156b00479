"""Opening a log, an export or a trace. The content decides which it is."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from filmlog.errors import FilmlogError, disk_errors, pick, unknown
from filmlog.log import Log, StrPath
from filmlog.log.disk import checked_path
from filmlog.log.events import TYPES
from filmlog.log.export import EXPORT_START, from_export, parse_values
from filmlog.log.limits import IMPORT_BYTES, NESTING, size
from filmlog.log.log import from_bytes, open_file
from filmlog.shipped import films

_READS = (
    "filmlog reads its own logs and exports; OpenTelemetry spans as JSON (OTLP, Tempo, Jaeger, "
    "MLflow, or a list of spans); and ATIF 1 trajectories. docs/other-runs.md shows how to record "
    "a run as spans."
)
_HEAD = 65_536
_SEALED_START = b'{"id":"evt_'


def load(path: StrPath, append: bool = False) -> Log:
    """Open a log file. An export or another system's trace is read into memory instead.

    Args:
        path: The file. Its content, not its name, decides how it is read.
        append: Whether a log may be written to. By default it is read-only.

    >>> len(fl.load("data/the-fitting.jsonl"))
    199
    """
    path = checked_path(path)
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
        log = _from_document(path.read_bytes, path, path.stem)
    log.assets.source = path.absolute()
    return log


def loads(text: str | bytes) -> Log:
    """Read a log, an export or a trace into memory.

    Args:
        text: What such a file would hold.

    >>> len(fl.loads(fl.export(fl.example())))
    199
    """
    if not isinstance(text, str | bytes):
        raise FilmlogError(f"loads takes text, not a {type(text).__name__}. For a file, use load.")
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if not is_log(data[:_HEAD]):
        _check_size(len(data), "The text")
        return _from_document(lambda: data, "The text", "pasted")
    return from_bytes(data, "The text")


def example(name: str = "the-fitting") -> Log:
    """A copy in memory of a film that ships with filmlog.

    Args:
        name: `night-shift`, `last-customer` or `le-phare`, from a large model behind a relay;
            `snowman`, `laundrette`, `postman`, `smollm3` or `smollm2`, from small local models; or
            `the-fitting`, `the-delivery` or `the-runway`, which are scripted.

    >>> fl.example("the-runway").name
    'the-runway'
    """
    return open_file(pick("example", name, films())).copy(name)


def is_log(head: bytes) -> bool:
    """Whether these first bytes are a log's: it is empty, or has an event on its first line."""
    text = head.removeprefix(BOM_UTF8).lstrip().rstrip(b"\0")  # A crash may leave zeros.
    if _SEALED_START.startswith(text) or text.startswith(_SEALED_START):
        return True
    try:
        first = from_json(text.partition(b"\n")[0], allow_partial=True)
    except ValueError:
        return False
    return _is_event(first)


def _is_event(value: Any) -> bool:
    """Whether a value is one of filmlog's events, perhaps a damaged one."""
    if not isinstance(value, dict):
        return False
    has_department = isinstance(value.get("actor"), dict) and "department" in value["actor"]
    has_place = "payload" in value and ("gate" in value or "round" in value)
    return has_department or has_place or str(value.get("type")) in TYPES


def _check_size(n: int, source: object) -> None:
    if n > IMPORT_BYTES:
        raise FilmlogError(
            f"{source} is {size(n)}, and filmlog imports {size(IMPORT_BYTES)} at most. "
            "Split a trace by run; pass a film on as a log file, which has no such limit."
        )


def _from_document(read: Callable[[], bytes], source: object, name: str) -> Log:
    """Read a trace or an export. The file's bytes are let go before a trace's log is built."""
    try:
        data = read()
        if data.startswith(EXPORT_START):
            return _from_export(data, source, name)
        from filmlog.traces.reading import read_trace

        if not (trace := read_trace(data, source)):
            return _from_export(data, source, name)
    except RecursionError:
        raise FilmlogError(
            f"{source} is nested more than {NESTING} levels deep. Flatten it."
        ) from None
    except ValueError as error:
        raise FilmlogError(f"{source} isn't whole JSON in UTF-8 ({error}). {_READS}") from None
    del data
    return trace.log(name)


def _from_export(data: bytes, source: object, name: str) -> Log:
    document = parse_values(data)
    if isinstance(document, dict) and document.get("format") == "filmlog":
        return from_export(document, source, name)
    if _is_event(document):
        document = [document]
    if isinstance(document, list) and (not document or any(map(_is_event, document))):
        return from_export(document, source, name)
    raise FilmlogError(f"{source} is in a format that can't be loaded. {_READS}")
