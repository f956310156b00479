"""A log's JSON Lines file: reading what is new in it, and adding a line."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydantic_core import from_json

from filmlog.errors import FilmlogError, disk_errors, warn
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
    history: History, file: BinaryIO, source: object, read_to: ReadPosition
) -> ReadPosition:
    """Add the events that follow `read_to`, and return the new position."""
    file.seek(read_to.size - len(read_to.tail))
    if file.read(len(read_to.tail)) != read_to.tail:
        raise _rewritten(source)
    if not read_to.size and file.read(len(BOM_UTF8)) != BOM_UTF8:
        file.seek(0)
    newlines, fragment = 0, b""

    def lines() -> Iterator[bytes]:
        nonlocal newlines, fragment
        while (line := file.readline(_LONGEST)).endswith(b"\n"):
            yield line
            newlines += 1
        if len(line) == _LONGEST:
            raise FilmlogError(f"{source}, line {read_to.line + newlines}: {too_long()}")
        fragment = _unfinished_part(line)
        yield line.removesuffix(fragment)

    rest = lines()
    first = next(rest)
    if read_to.mid_line and first.strip():
        raise _rewritten(source)
    history.extend(chain([first], rest), f"{source}, line", read_to.line)
    size = file.tell() - len(fragment)
    file.seek(max(0, size - TAIL))
    tail = file.read(min(size, TAIL))
    return ReadPosition(len(history.events), size, read_to.line + newlines, tail, fragment)


def _unfinished_part(line: bytes) -> bytes:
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
        warn(
            f"{source} ends in a line that was cut short ({len(fragment)} bytes), which is left "
            "out. Every whole event was read; the next append to a file sets the fragment aside."
        )


class LogFile:
    """A log's file. `read_to` says how far it has been read, which reveals a write by anyone else.

    A read or a write takes effect when `read_to` is assigned. If anything stops it before then,
    even a KeyboardInterrupt, both the file and the history go back to the old position.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.read_to = ReadPosition()

    def create(self, lines: list[bytes]) -> None:
        data = b"\n".join([*lines, b""])
        write_whole(self.path, [data])
        self.read_to = ReadPosition(len(lines), len(data), len(lines) + 1, data[-TAIL:])

    def catch_up(self, history: History) -> None:
        """Add to the history whatever has been written since the last read."""
        try:
            with disk_errors("read", self.path), self.path.open("rb") as file:
                self.read_to = read_lines(history, file, self.path, self.read_to)
        except BaseException:
            history.truncate(self.read_to.events)
            raise

    def append(self, line: bytes) -> None:
        """Write and sync one line, or leave the file as it was."""
        before = self.read_to
        data = b"\n%b\n" % line if before.mid_line else line + b"\n"
        after = ReadPosition(
            before.events + 1,
            before.size + len(data),
            before.line + data.count(b"\n"),
            data[-TAIL:],
        )
        with disk_errors("append to", self.path):
            fd = os.open(self.path, _APPENDING)
            try:
                lock(fd)
                if read_at(fd, len(before.tail) + 1, before.size - len(before.tail)) != before.tail:
                    self._set_fragment_aside(fd)
                try:
                    while data:
                        data = data[os.write(fd, data) :]
                    sync(fd)
                    self.read_to = after
                except BaseException:
                    os.ftruncate(fd, self.read_to.size)
                    raise
            finally:
                os.close(fd)

    def _set_fragment_aside(self, fd: int) -> None:
        """Move the fragment to a file of its own. If anything else follows `read_to`, raise."""
        read_to = self.read_to
        known = read_to.tail + read_to.fragment
        if read_at(fd, len(known) + 1, read_to.size - len(read_to.tail)) != known:
            raise StaleLog(
                f"{self.path} has changed since this log last read it, so nothing was appended. "
                "Call log.refresh(), then try again."
            )
        aside = f"{self.path}.{sha256(read_to.fragment).hexdigest()[:8]}.fragment"
        write_whole(aside, [read_to.fragment], replace=True)
        os.ftruncate(fd, read_to.size)
