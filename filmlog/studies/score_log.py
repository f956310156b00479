"""The log of scores and labels. It lies beside the runs, so that scoring never alters a film."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, create
from filmlog.log.assets import Assets
from filmlog.log.file import StaleLog
from filmlog.log.log import open_file
from filmlog.studies.files import SCORES

# A log in memory shares its scores with its forks, as it does its assets.
_IN_MEMORY: WeakKeyDictionary[Assets, Log] = WeakKeyDictionary()


class ScoreLogs:
    """Opens each log of scores once. Its file is made only when there is something to write."""

    def __init__(self, folder: Path | None = None) -> None:
        """With a `folder`, the scores of every run go there."""
        self._folder, self._open = folder, dict[Path, Log]()

    def of(self, run: Log, to_write: bool = False) -> Log:
        folder = self._folder or (run.assets.folder and run.assets.folder.parent)
        if not folder:
            return _IN_MEMORY.setdefault(run.assets.root, create())
        if (path := folder / SCORES) not in self._open:
            if to_write and not path.exists():
                try:
                    create(path)
                except FilmlogError:
                    if not path.exists():  # Otherwise someone else has just made it.
                        raise
            if not path.exists():
                return create()
            self._open[path] = open_file(path, append=True)
        self._open[path].refresh()
        return self._open[path]

    def append(self, run: Log, type: str, **fields: Any) -> Event:
        while True:
            with suppress(StaleLog):
                return self.of(run, to_write=True).append(type, **fields)
