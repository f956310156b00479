"""A whole film as one JSON file."""

import json
import re
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any, overload

from filmlog.errors import FilmlogError, warn
from filmlog.log.assets import Assets
from filmlog.log.disk import StrPath, write_whole
from filmlog.log.history import History
from filmlog.log.limits import IMPORT_BYTES, size
from filmlog.log.log import Log, snapshot
from filmlog.log.parsing import as_line
from filmlog.log.score_file import carry_scores
from filmlog.log.verify import missing_takes

EXPORT_START = b'{"format": "filmlog", '


@overload
def export(log: Log, path: None = None) -> str: ...
@overload
def export(log: Log, path: StrPath) -> Path: ...
def export(log: Log, path: StrPath | None = None) -> str | Path:
    """Write the whole film, with its takes, as one JSON file. `fl.load` and `fl.loads` read it.

    Args:
        log: The film, or a slice of it.
        path: A new file to write. Without one, the JSON is returned as text.

    >>> len(fl.loads(fl.export(fl.example()[:40])))
    40
    """
    log = snapshot(log)
    assets = {name: b64encode(data).decode() for name, data in log.assets.named_by(log).items()}
    data = EXPORT_START + b'"version": 1, "events": [\n%b\n], "assets": %b}\n' % (
        b",\n".join(log.lines()),
        json.dumps(assets, indent=0).encode(),
    )
    if len(data) > IMPORT_BYTES:
        raise FilmlogError(
            f"An export of {log.name} would be over the {size(IMPORT_BYTES)} that filmlog imports. "
            "Use log.save(path), which has no such limit."
        )
    if missing := len(log.assets.missing(log)):
        warn(missing_takes(log, missing))
    if path is None:
        return data.decode()
    written = write_whole(path, [data])
    carry_scores(log, written)
    return written


def parse_values(data: bytes) -> Any:
    """Parse one JSON value. If the file has several in a row, return a list of them."""
    text = data.decode("utf-8-sig")
    values = []
    end = 0
    decoder = json.JSONDecoder()
    while start := re.compile(r"\S").search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
    return values[0] if len(values) == 1 else values


def from_export(document: Any, source: object, name: str) -> Log:
    """The log in a parsed export, or in a bare array of events."""
    if isinstance(document, list):
        document = {"version": 1, "events": document}
    if (version := document.get("version")) != 1:
        raise FilmlogError(
            f"{source}: field `version` is {version!r}, and this filmlog reads only 1. "
            "Upgrade filmlog, or correct the field if it was edited."
        )
    events, assets = document.get("events"), document.get("assets", {})
    if not isinstance(events, list) or not isinstance(assets, dict):
        raise FilmlogError(
            f"{source}: `events` must be an array and `assets` an object. Export the film again."
        )
    history = History()
    history.extend(map(as_line, events), f"{source}, event")
    log = Log(history, Assets(), name)
    for digest, text in assets.items():
        try:
            sound = log.assets.add(b64decode(text)) == digest
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise FilmlogError(
                f"{source}: the bytes of asset {digest} don't match its hash. Export the film "
                "again, or remove that entry from `assets` to open the film without it."
            )
    return log
