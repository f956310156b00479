"""What a log file says of itself, found without parsing all of its lines."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filmlog.log import Event, events as ev
from filmlog.log.limits import LINE_BYTES
from filmlog.log.parsing import FormatError, parse
from filmlog.studies.tables.settings import swept_in

BLOCK_BYTES = 16 << 20


class Skim(NamedTuple):
    """Either is None if the file has none, or isn't a sound log. Loading it would say why."""

    start: Event | None  # The first event that the run didn't inherit.
    sweep: Event | None  # The last note by a sweep since then.


def blocks(path: Path) -> Iterator[bytes]:
    """A file's bytes, in blocks of whole lines.

    They are read, never mapped into memory: a writer that drops a torn line shortens the file, and
    touching a mapped page past the new end would kill the process.
    """
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            yield block + file.readline(LINE_BYTES + 1)


def skim(path: Path) -> Skim:
    start, sweep = None, None
    with suppress(OSError):
        for n, block in enumerate(blocks(path)):
            place, fork = _last(block, b'"parent_head":', 0, lambda note: ev.is_note(note, "fork"))
            if fork:
                start, sweep = fork, None
            elif n == 0:
                start = _event(_line_at(block, 0))
            sweep = _last(block, b'"sweep":', place, swept_in)[1] or sweep
    return Skim(start, sweep)


def _last(
    block: bytes, key: bytes, after: int, is_wanted: Callable[[Event], object]
) -> tuple[int, Event | None]:
    """The last wanted event with this key, and its place. Any payload may use the key too."""
    end = len(block)
    while (place := block.rfind(key, after, end)) >= 0:
        if (event := _event(_line_at(block, place))) and is_wanted(event):
            return place, event
        end = block.rfind(b"\n", 0, place) + 1
    return 0, None


def _line_at(block: bytes, place: int) -> bytes:
    end = block.find(b"\n", place)
    return block[block.rfind(b"\n", 0, place) + 1 : end if end >= 0 else None]


def _event(line: bytes) -> Event | None:
    """An export has a comma after each event, and an editor may have put a BOM before the first."""
    with suppress(FormatError):
        return parse(line.removeprefix(BOM_UTF8).strip().removesuffix(b",")) if line else None
    return None
