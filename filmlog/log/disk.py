"""Bytes that reach the disk whole or not at all."""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from filmlog.errors import disk_errors

StrPath = str | os.PathLike[str]

if sys.platform == "win32":
    import msvcrt

    def lock(fd: int) -> None:
        """Wait for the file's write lock, which closing the file releases."""
        # Windows locks keep readers out too, so lock a byte far past any log's end.
        os.lseek(fd, 2**40, os.SEEK_SET)
        msvcrt.locking(fd, msvcrt.LK_LOCK, 1)

    def read_at(fd: int, length: int, offset: int, /) -> bytes:
        os.lseek(fd, offset, os.SEEK_SET)
        return os.read(fd, length)

    def _sync_folder(folder: Path) -> None:
        """Windows can't open a folder to sync it."""

else:
    import fcntl

    read_at = os.pread

    def lock(fd: int) -> None:
        """Wait for the file's write lock, which closing the file releases."""
        fcntl.flock(fd, fcntl.LOCK_EX)

    def _sync_folder(folder: Path) -> None:
        fd = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(fd)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network drives can't.
                raise
        finally:
            os.close(fd)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "File exists", str(path))


def _name_anew(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # Refuses a taken name in the same step.
    except OSError:  # FAT and many shared drives have no hard links.
        refuse_existing(path)
        draft.rename(path)


def write_whole(path: StrPath, chunks: Iterable[bytes], *, replace: bool = False) -> Path:
    """Write a file so that a crash leaves all of it or none. Overwrites only if told to."""
    path = Path(path).expanduser()
    draft = path.parent / f".{uuid4().hex}.part"
    with disk_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            (os.replace if replace else _name_anew)(draft, path)
        finally:
            draft.unlink(missing_ok=True)
        _sync_folder(path.parent)
    return path
