"""Storing the picture of each take, under its SHA-256."""

import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from filmlog.errors import disk_errors
from filmlog.log.disk import write_whole
from filmlog.log.events import ActivityCompleted, AssetRendered, Event

_HASH = re.compile(r"[0-9a-f]{64}")


class Assets:
    """A log's pictures. They are in a folder beside its file, or in memory if it has no file.

    A fork in memory can also read those of its `parent`.
    """

    def __init__(self, folder: Path | None = None, parent: "Assets | None" = None) -> None:
        self.folder, self._parent = folder, parent
        self._held: dict[str, bytes] = {}
        self.source: Path | None = None  # The export or the trace that the log was read from.

    @property
    def root(self) -> "Assets":
        """The assets of the first log in this one's line of forks."""
        return self._parent.root if self._parent else self

    def get(self, digest: str) -> bytes | None:
        """The bytes with this SHA-256, or None if they are missing or damaged."""
        if self.folder and _HASH.fullmatch(digest) and (file := self.folder / digest).is_file():
            with disk_errors("read", file):
                data = file.read_bytes()
            return data if sha256(data).hexdigest() == digest else None
        if digest in self._held or not self._parent:
            return self._held.get(digest)
        return self._parent.get(digest)

    def add(self, data: bytes) -> str:
        digest = sha256(data).hexdigest()
        if not self.folder:
            self._held[digest] = data
        elif self.get(digest) is None:
            write_whole(self.folder / digest, [data], replace=True)
        return digest

    def named_by(self, events: Iterable[Event]) -> dict[str, bytes]:
        """The assets that these events refer to, less any that are missing."""
        found = {}
        for event in events:
            if (digest := _digest_in(event)) and (data := self.get(digest)) is not None:
                found[digest] = data
        return found

    def missing(self, events: Iterable[Event]) -> list[str]:
        """The hashes that these events refer to, whose pictures are gone or damaged."""
        digests = dict.fromkeys(filter(None, map(_digest_in, events)))
        return [digest for digest in digests if self.get(digest) is None]


def _digest_in(event: Event) -> str | None:
    if isinstance(event, AssetRendered):
        return event.payload.sha256
    if isinstance(event, ActivityCompleted) and event.payload.kind == "render":
        match event.payload.reply:
            case {"sha256": str(digest)}:
                return digest
    return None
