"""Choosing the log that a run's scores are written to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, create, score_file

# What couldn't be written to each path. It spares paying a judge again while the process lasts.
_UNWRITTEN: dict[Path, Log] = {}


class _EarlierGrades(OtherRuns):
    """Remembers a judge's call that had no price, so that a budget refuses all the later ones."""

    _unpriced = 0

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        yield Outlay(unpriced=self._unpriced)

    def report(self, own: Outlay) -> None:
        self._unpriced |= own.unpriced


class ScoreLogs:
    """Says which log a run's scores are written to, and which they are read from."""

    def __init__(self, folder: Path | None = None) -> None:
        """With a `folder`, the scores of every run go there."""
        self._path = folder and folder.absolute() / score_file.SCORES
        self._read_only = set[Path]()
        self.earlier_grades = _EarlierGrades()

    def to_write(self, run: Log) -> Log:
        """The log that this run's scores go to. If its folder is read-only, that is in memory."""
        path = self._path or score_file.path_beside(run.assets)
        if not path:
            return score_file.in_memory(run)
        score_file.to_read(path)  # A damaged log of scores is an error, not a warning.
        if path not in self._read_only:
            try:
                return score_file.to_write(path)
            except FilmlogError as error:
                self._read_only.add(path)
                warn(f"The scores are in the rows, but they won't be recorded. {error}")
        return _UNWRITTEN.setdefault(path, create())

    def all_of(self, run: Log) -> list[Log]:
        """Every log that may hold something about this run."""
        kept = score_file.all_kept(run)
        return [*kept, score_file.to_read(self._path)] if self._path else kept
