"""An edition: a film's prompts, the shapes of its replies, and the choices of its schedule.

Changing any would stop a stored film from replaying, and its forks from reusing its replies.
So a film's first event records its edition, and this module shares no wording with the screens.
A log that records no edition was opened with the first.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from pydantic import BaseModel, ValidationError

from filmlog.errors import FilmlogError
from filmlog.log.events import FlagRaised, GateOpened
from filmlog.log.payloads import Part

_FILES = Path(__file__).parent / "editions"
_NUMBERS = range(1, len(list(_FILES.glob("*.toml"))) + 1)


class Prompts(BaseModel, frozen=True, extra="forbid"):
    """`editions/1.toml` explains each key."""

    edition: int
    order: tuple[str, ...]
    system_message: str
    show_shape: bool
    no_part: str
    briefing: tuple[str, ...]
    placeholders: tuple[str, ...]
    tasks: dict[str, str]
    replies: dict[str, dict[str, Any]]
    lines: dict[str, str]

    def say(self, line: str, /, **values: object) -> str:
        """One of `lines`, with its `$names` filled in."""
        if line not in self.lines:
            raise FilmlogError(f"This film's prompts have no line {line!r}. Restore the log.")
        return Template(self.lines[line]).safe_substitute(values)

    def asked_by(self, value: object) -> str:
        """What a lock with this value asks of the work. Empty if the value speaks for itself."""
        return self.lines.get(f"asks_{value}", "")


class Schedule(BaseModel, frozen=True, extra="forbid"):
    """`editions/1.toml` explains each key."""

    checks: bool
    faults: dict[str, str]
    critics_read: bool
    critics_read_sources: bool
    batches: bool
    guesses_time: bool
    compares: bool
    drop_wins: bool
    keeps_late_replies: bool
    upholds_yours: bool
    last_word: bool
    rules_together: bool
    revises_at_once: bool
    sees_the_film: bool
    drops_repeats: bool
    makes_room: bool
    any_length: bool
    fits_safely: bool
    whole_sentences: bool


class Edition(BaseModel, frozen=True):
    """The prompts and the schedule that a film was opened with."""

    prompts: Prompts
    schedule: Schedule


def _merged(base: dict[str, Any], changes: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Tables are merged only to this `depth`, so that a reply's shape is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        if depth and isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value, depth - 1)
        elif value is not None:
            merged[key] = value
    return merged


@cache
def _read(number: int) -> Edition:
    """An edition's file gives only what differs from the one before."""
    before = _read(number - 1).model_dump() if number > 1 else {}
    return Edition(**_merged(before, tomllib.loads((_FILES / f"{number}.toml").read_text("utf-8"))))


def edition(number: int) -> Edition:
    if isinstance(number, bool) or number not in _NUMBERS:
        raise FilmlogError(f"There is no edition {number!r}. Give one from 1 to {_NUMBERS[-1]}.")
    return _read(int(number))


FIRST = edition(1)
LATEST = edition(_NUMBERS[-1])


def edition_of(opening: GateOpened) -> Edition:
    """The edition that a film's first event records. What it omits is as in that one's file."""
    recorded = {"prompts": opening.payload.prompts, "schedule": opening.payload.schedule}
    number = (opening.payload.prompts or {}).get("edition")
    shipped = _read(int(number)) if number in _NUMBERS and number else FIRST
    try:
        return Edition(**_merged(shipped.model_dump(), recorded))
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise FilmlogError(
            f"This filmlog can't follow `{where}` in the film's first event, {opening.id}. "
            "Upgrade filmlog, or restore the log if it was edited."
        ) from None


# Stored films hold what the functions below return, so their results must never change.
# That is why they repeat the screens' own, in `words` and `summary`, which are free to change.


def spaced(name: str | None) -> str:
    """`shot_list` as `shot list`."""
    return (name or "").replace("_", " ")


def shortened(text: str, chars: int) -> str:
    """The text on one line of at most `chars` characters."""
    line = re.sub("[\x00-\x1f\x7f-\x9f]", "", " ".join(text[: chars * 4].split()))
    return line if len(line) <= chars else line[: chars - 1].rstrip() + "…"


def part_line(part: Part) -> str:
    """A part's fields on one line, in the order that they were written."""
    fields = {name: value for name, value in part.plain().items() if name != "id" and value != ""}
    return " · ".join(f"{v}s" if name == "seconds" else str(v) for name, v in fields.items())


def place(event: FlagRaised) -> str:
    """What a flag is on, as `script beat-2`."""
    return f"{spaced(event.target)} {event.payload.part or ''}".strip()
