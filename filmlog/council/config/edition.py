"""An edition: the prompts that a film uses, and the rules that its schedule follows.

Changing either would stop a stored film from replaying, and its forks from reusing its replies.
So a film's first event records its edition, and this module shares no wording with the screens.
A log that records no edition was opened with the first.
"""

import re
import tomllib
from pathlib import Path
from string import Template
from typing import Any

from pydantic import BaseModel, ValidationError

from filmlog.errors import FilmlogError
from filmlog.log.events import FlagRaised, GateOpened
from filmlog.log.payloads import Part


class Prompts(BaseModel, frozen=True, extra="forbid"):
    edition: int
    order: tuple[str, ...]  # Of a bundle's parts. "artifacts" stands for all that the job reads.
    system_message: str  # If empty, the department's skill is the system message.
    show_shape: bool  # Describe the reply in words and bound it by tokens, not by `maxLength`.
    no_part: str  # What a model gives as a `part` when it means none.
    tasks: dict[str, str]
    lines: dict[str, str]

    def say(self, line: str, /, **values: object) -> str:
        """One of `lines`, with its `$names` filled in."""
        if line not in self.lines:
            raise FilmlogError(f"This film's prompts have no line {line!r}. Restore the log.")
        return Template(self.lines[line]).safe_substitute(values)


class Schedule(BaseModel, frozen=True, extra="forbid"):
    checks: bool  # Whether failed checks raise flags, and prompts and schemas allow for them.
    critics_read: bool  # Whether a critic is shown what its department `reads`.
    batches: bool  # Whether jobs that don't depend on each other wake together.


class Edition(BaseModel, frozen=True):
    """The prompts and the schedule that a film was opened with."""

    prompts: Prompts
    schedule: Schedule


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value)
        elif value is not None:
            merged[key] = value
    return merged


def _read(number: int) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / f"editions/{number}.toml").read_text("utf-8"))


FIRST = Edition(**_read(1))
LATEST = Edition(**_merged(_read(1), _read(2)))


def edition_of(opening: GateOpened) -> Edition:
    """The edition that a film's first event records. What it leaves out is as in the first."""
    recorded = {"prompts": opening.payload.prompts, "schedule": opening.payload.schedule}
    try:
        return Edition(**_merged(FIRST.model_dump(), recorded))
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
