"""What an agent's log records of how its program was run: settings, `ignore` and `departments`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from filmlog.agents.credentials import without_credentials
from filmlog.calls.players.keys import key_pattern
from filmlog.errors import FilmlogError
from filmlog.log import YOU, Log
from filmlog.projections.ignored import Ignored
from filmlog.projections.index import notes

Ignore = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


class Setup(NamedTuple):
    """Plain JSON, with no key in it."""

    settings: dict[str, Any]
    ignore: list[str]
    departments: dict[str, str]  # The phrase that each is known by, under its name.


def setup_of(*logs: Log) -> Setup:
    """The setup that was last recorded in the first of these logs that has one."""
    found = next((note.payload for log in logs for note in reversed(notes(log, "agent"))), None)
    recorded = found.plain() if found else {}
    settings = recorded.get("settings")
    return Setup(
        settings if isinstance(settings, dict) else {},
        checked_ignore(recorded.get("ignore") or ()),
        checked_departments(recorded.get("departments") or {}),
    )


def checked_ignore(ignore: Any) -> list[str]:
    is_one = isinstance(ignore, str) or not isinstance(ignore, Iterable)
    return list(Ignored(map(_as_text, [ignore] if is_one else ignore)).kinds)


def _as_text(kind: Any) -> str:
    if isinstance(kind, re.Pattern) and isinstance(kind.pattern, str):
        flags = "".join(letter for letter, flag in _FLAGS.items() if kind.flags & flag)
        return f"(?{flags}){kind.pattern}" if flags else kind.pattern
    if not isinstance(kind, str):
        raise FilmlogError(
            f"`ignore` takes 'uuid', 'date', 'time' or a regular expression, not {kind!r}."
        )
    return kind


def checked_departments(departments: Any) -> dict[str, str]:
    if not isinstance(departments, Mapping) or not all(
        isinstance(text, str) and text.strip() for pair in departments.items() for text in pair
    ):
        raise FilmlogError(
            "`departments` gives each name a phrase from its instructions, as "
            "{'planner': 'You plan'}."
        )
    if YOU in departments:
        raise FilmlogError(f"A log calls its user {YOU!r}. Give that department another name.")
    return dict(departments)


def as_recorded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A program's settings as a log can hold them. What isn't JSON is kept as its `repr`."""

    def describe(value: Any) -> str:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))  # The address differs in each run.

    def plain(value: Any) -> Any:
        try:
            return to_jsonable_python(value, fallback=describe, inf_nan_mode="strings")
        except ValueError:
            return describe(value)

    values = {name: plain(value) for name, value in settings.items()}
    return dict(without_credentials(values, key_pattern(()))[0])
