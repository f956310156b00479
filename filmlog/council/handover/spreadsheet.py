"""CSV in which no cell becomes a formula."""

import csv
import json
import re
from collections.abc import Iterable
from io import StringIO

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


def as_csv(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    out = StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, row) for row in (header, *rows))
    return out.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
