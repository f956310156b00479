"""The log of scores and labels. It lies beside the runs, so that scoring never alters a film."""

from pathlib import Path
from weakref import WeakKeyDictionary

from filmlog.errors import disk_errors
from filmlog.log import Log, create
from filmlog.log.assets import Assets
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
        """The log of scores that lies beside this run."""
        folder = self._folder or (run.assets.folder and run.assets.folder.parent)
        if not folder:
            return _IN_MEMORY.setdefault(run.assets.root, create())
        if (path := folder / SCORES) not in self._open:
            if to_write and not path.exists():
                with disk_errors("write", path):
                    path.touch()  # An empty file is an empty log.
            if not path.exists():
                return create()
            self._open[path] = open_file(path, append=True)
        self._open[path].refresh()
        return self._open[path]
