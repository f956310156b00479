"""A log's JSON Lines file: reading what is new in it, and adding a line."""

import os
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydantic_core import from_json

from filmlog.errors import FilmlogError, FilmlogWarning, disk_errors
from filmlog.log.disk import lock, read_at, sync, write_whole
from filmlog.log.history import History
from filmlog.log.limits import LINE_BYTES
from filmlog.log.parsing import too_long

TAIL = 1024
_APPENDING = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0)
_LONGEST = LINE_BYTES + len(b"\r\n")


class StaleLog(FilmlogError):
    """Someone else has appended to the file since this log last read it."""


class ReadPosition(NamedTuple):
    """How far a file has been read."""

    events: int = 0
    size: int = 0  # The bytes read, not counting the fragment.
    line: int = 1  # The number of the line that the next byte belongs to.
    tail: bytes = b""  # The last bytes read. If the file no longer has them, it was rewritten.
    fragment: bytes = b""  # A last line that was cut short.

    @property
    def mid_line(self) -> bool:
        """Whether the last event has no newline after it, as when an editor saved the file."""
        return self.tail[-1:] != b"\n" and self.tail not in (b"", BOM_UTF8)


def read_lines(
    history: History, file: BinaryIO, source: object, mark: ReadPosition
) -> ReadPosition:
    """Add the events that follow `mark`, and return the new mark."""
    file.seek(mark.size - len(mark.tail))
    if file.read(len(mark.tail)) != mark.tail:
        raise _rewritten(source)
    if not mark.size and file.read(len(BOM_UTF8)) != BOM_UTF8:
        file.seek(0)
    newlines, fragment = 0, b""

    def lines() -> Iterator[bytes]:
        nonlocal newlines, fragment
        while (line := file.readline(_LONGEST)).endswith(b"\n"):
            yield line
            newlines += 1
        if len(line) == _LONGEST:
            raise FilmlogError(f"{source}, line {mark.line + newlines}: {too_long()}")
        fragment = _cut_part(line)
        yield line.removesuffix(fragment)

    rest = lines()
    first = next(rest)
    if mark.mid_line and first.strip():
        raise _rewritten(source)
    history.extend(chain([first], rest), f"{source}, line", mark.line)
    size = file.tell() - len(fragment)
    tail = file.read(size - file.seek(max(0, size - TAIL)))
    return ReadPosition(len(history.events), size, mark.line + newlines, tail, fragment)


def _cut_part(line: bytes) -> bytes:
    """The part of a file's last line that a crash left unfinished: half an object, or zeros.

    A line with an error before its end was damaged in another way. The parser will report it.
    """
    start = line.rstrip(b"\0")
    try:
        from_json(start)
    except ValueError as error:
        if start.lstrip().startswith(b"{") and str(error).startswith("EOF"):
            return line
    return line[len(start) :]


def _rewritten(source: object) -> FilmlogError:
    return FilmlogError(f"{source} was cut or rewritten after it was opened. Load it again.")


def warn_of_fragment(fragment: bytes, source: object) -> None:
    if fragment:
        warnings.warn(
            f"{source} ends in a line that was cut short ({len(fragment)} bytes), which is left "
            "out. Every whole event was read; the next append to a file sets the fragment aside.",
            FilmlogWarning,
            stacklevel=4,
        )


class LogFile:
    """A log's file. `mark` says how far it has been read, which reveals a write by anyone else.

    A read or a write takes effect when `mark` is assigned. If anything stops it before then, even
    a KeyboardInterrupt, both the file and the history go back to the old mark.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.mark = ReadPosition()

    def create(self, lines: list[bytes]) -> None:
        data = b"\n".join([*lines, b""])
        write_whole(self.path, [data])
        self.mark = ReadPosition(len(lines), len(data), len(lines) + 1, data[-TAIL:])

    def catch_up(self, history: History) -> None:
        """Add to the history whatever has been written since the mark."""
        try:
            with disk_errors("read", self.path), self.path.open("rb") as file:
                self.mark = read_lines(history, file, self.path, self.mark)
        except BaseException:
            history.cut(self.mark.events)
            raise

    def append(self, line: bytes) -> None:
        """Write and sync one line, or leave the file as it was."""
        was = self.mark
        data = b"\n%b\n" % line if was.mid_line else line + b"\n"
        after = ReadPosition(
            was.events + 1, was.size + len(data), was.line + data.count(b"\n"), data[-TAIL:]
        )
        with disk_errors("append to", self.path):
            fd = os.open(self.path, _APPENDING)
            try:
                lock(fd)
                if read_at(fd, len(was.tail) + 1, was.size - len(was.tail)) != was.tail:
                    self._set_fragment_aside(fd)
                try:
                    while data:
                        data = data[os.write(fd, data) :]
                    sync(fd)
                    self.mark = after
                except BaseException:
                    os.ftruncate(fd, self.mark.size)
                    raise
            finally:
                os.close(fd)

    def _set_fragment_aside(self, fd: int) -> None:
        """Move the fragment to a file of its own. If anything else follows the mark, raise."""
        mark = self.mark
        known = mark.tail + mark.fragment
        if read_at(fd, len(known) + 1, mark.size - len(mark.tail)) != known:
            raise StaleLog(
                f"{self.path} has changed since this log last read it, so nothing was appended. "
                "Call log.refresh(), then try again."
            )
        aside = f"{self.path}.{sha256(mark.fragment).hexdigest()[:8]}.fragment"
        write_whole(aside, [mark.fragment], replace=True)
        os.ftruncate(fd, mark.size)
