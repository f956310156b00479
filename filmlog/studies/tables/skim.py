"""What a log file says of itself, found without parsing all of its lines."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filmlog.log import Event
from filmlog.log.limits import LINE_BYTES
from filmlog.log.parsing import FormatError, parse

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
    start = sweep = b""
    with suppress(OSError):
        for block in blocks(path):
            if (fork := block.rfind(b'"parent_head":')) >= 0:
                start, sweep = _line_at(block, fork), b""
            start = start or _line_at(block, 0)
            if (found := block.rfind(b'"sweep":', max(fork, 0))) >= 0:
                sweep = _line_at(block, found)
    return Skim(_event(start), _event(sweep))


def _line_at(block: bytes, place: int) -> bytes:
    end = block.find(b"\n", place)
    return block[block.rfind(b"\n", 0, place) + 1 : end if end >= 0 else None]


def _event(line: bytes) -> Event | None:
    """An export has a comma after each event, and an editor may have put a BOM before the first."""
    with suppress(FormatError):
        return parse(line.removeprefix(BOM_UTF8).strip().removesuffix(b",")) if line else None
    return None
