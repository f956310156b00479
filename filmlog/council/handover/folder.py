"""Writing several files so that a crash leaves all of them, none, or some that a retry accepts."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from filmlog.errors import disk_errors
from filmlog.log.disk import refuse_existing, write_whole


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write each file under its name. Nothing is overwritten."""
    with disk_errors("hand over to", folder):
        if folder.exists():
            _add_to(folder, files)
            return
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", suffix=".part", dir=folder.parent) as hidden:
            staged = Path(hidden) / "files"
            _add_to(staged, files)
            staged.rename(folder)


def _add_to(folder: Path, files: Mapping[str, bytes]) -> None:
    """A folder that is in use can't be swapped whole, so finish what a killed writer began."""
    wanted = {folder / name: data for name, data in files.items()}
    missing = [
        path for path, data in wanted.items() if not path.is_file() or path.read_bytes() != data
    ]
    for path in missing or wanted:
        refuse_existing(path)
    with ExitStack() as undo:
        for path in missing:
            undo.callback(write_whole(path, [wanted[path]]).unlink)
        undo.pop_all()
