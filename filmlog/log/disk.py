"""Locking, syncing, and writing a file so that a crash leaves all of it or none."""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from filmlog.errors import FilmlogError, disk_errors

StrPath = str | os.PathLike[str]

if sys.platform == "win32":
    import msvcrt

    def lock(fd: int, wait: bool = True) -> None:
        """Take the file's lock, or raise OSError. Closing the file releases it."""
        # Windows locks keep readers out too, so lock a byte far past any log's end.
        os.lseek(fd, 2**40, os.SEEK_SET)
        msvcrt.locking(fd, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)

    def _sync_folder(folder: Path) -> None:
        """Windows can't open a folder to sync it."""

else:
    import fcntl

    def lock(fd: int, wait: bool = True) -> None:
        """Take the file's lock, or raise OSError. Closing the file releases it."""
        fcntl.flock(fd, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _sync_folder(folder: Path) -> None:
        fd = os.open(folder, os.O_RDONLY)
        try:
            sync(fd)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network drives can't.
                raise
        finally:
            os.close(fd)


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise FilmlogError(f"A file is named by its path, as 'film.jsonl', and not by {path!r}.")
    return Path(path).expanduser()


def sync(fd: int) -> None:
    """Wait until the file is on the disk. On macOS, `fsync` only reaches the drive's cache."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems can't.
                raise
    os.fsync(fd)


def read_at(fd: int, length: int, offset: int) -> bytes:
    os.lseek(fd, offset, os.SEEK_SET)
    return os.read(fd, length)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "File exists", str(path))


def _give_new_name(temporary: Path, path: Path) -> None:
    try:
        os.link(temporary, path)  # Unlike a rename, this fails if the name is taken.
    except OSError:  # FAT and many shared drives have no hard links.
        refuse_existing(path)
        temporary.rename(path)


def write_whole(path: StrPath, chunks: Iterable[bytes], *, replace: bool = False) -> Path:
    """Write a file so that a crash leaves all of it or none. Overwrites only if told to."""
    path = checked_path(path)
    temporary = path.parent / f".{uuid4().hex}.part"
    with disk_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("xb") as file:
                file.writelines(chunks)
                file.flush()
                sync(file.fileno())
            if replace:
                temporary.replace(path)
            else:
                _give_new_name(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
        _sync_folder(path.parent)
    return path
