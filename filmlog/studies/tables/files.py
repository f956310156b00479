"""A study's files: its folder, and the logs that a path, a glob or a table of runs names."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl

from filmlog.errors import FilmlogError, disk_errors, unknown
from filmlog.loading import load
from filmlog.log import Log, StrPath
from filmlog.log.disk import checked_path
from filmlog.log.score_file import SCORES, TEMPORARY_STUDY
from filmlog.studies.tables.copies import without_copies

Paths = StrPath | Iterable[StrPath]
Runs = Log | Paths | Iterable[Log] | pl.DataFrame


def study_folder(folder: StrPath | None) -> Path:
    return checked_path(folder or mkdtemp(prefix=TEMPORARY_STUDY)).absolute()


def say_how_to_resume(folder: Path) -> None:
    advice = f"To resume, make the same call with folder={str(folder)!r}."
    print(f"Stopping. The runs so far are kept. {advice}", file=sys.stderr, flush=True)


def find(paths: Paths) -> dict[str, Path]:
    """The files, by their runs' names. A run's name is its path from the folder that all share."""
    is_one = isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable)
    named: list[Any] = [paths] if is_one else [*paths]  # type: ignore[misc]
    if not named or not all(isinstance(path, str | os.PathLike) for path in named):
        raise FilmlogError("Name a folder of logs, a glob, or a list of their paths.")
    # A list that Python's own glob made has the `._` files that macOS leaves.
    named = [path for path in named if not Path(path).name.startswith("._")] or named
    files = list(dict.fromkeys(file.absolute() for path in named for file in expand(Path(path))))
    files = without_copies(files)
    root = os.path.commonpath([file.parent for file in files])
    runs = {file.relative_to(root).with_suffix("").as_posix(): file for file in files}
    return runs if len(runs) == len(files) else {f.relative_to(root).as_posix(): f for f in files}


def files_in(folder: Path) -> list[Path]:
    """One file for each run in a folder, which may be empty or not yet made."""
    return without_copies(_listed(folder)) if folder.is_dir() else []


def expand(path: Path) -> list[Path]:
    """Every file of a run that a path, a folder or a glob names, copies included."""
    path = path.expanduser()
    if path.is_file():
        return [path]
    if files := _listed(path) if path.is_dir() else _matched(path):
        return files
    raise FilmlogError(f"There are no logs at {path}. Name a folder of .jsonl files, or a glob.")


def _listed(folder: Path) -> list[Path]:
    with disk_errors("read", folder):
        return _runs_among(file for file in folder.iterdir() if file.suffix in (".jsonl", ".json"))


def _matched(pattern: Path) -> list[Path]:
    """The folders that exist are taken as they are spelled, though they hold `[` or `*`."""
    root = next((folder for folder in pattern.parents if folder.is_dir()), Path())
    names = glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return _runs_among(root / name for name in names)


def _runs_among(paths: Iterable[Path]) -> list[Path]:
    shown = (path for path in paths if path.is_file() and not path.name.startswith("."))
    return sorted(path for path in shown if path.suffix not in (Path(SCORES).suffix, ".fragment"))


def is_table(value: object) -> bool:
    """Whether this is a polars or a pandas table."""
    return isinstance(value, pl.LazyFrame) or hasattr(value, "columns")


def checked_rows(rows: Any, *names: str | None) -> pl.DataFrame:
    """Return a study's rows as a polars frame. Raise an error unless they have these columns."""
    if not is_table(rows) or isinstance(rows, pl.LazyFrame) or "caused_by" in rows.columns:
        raise FilmlogError("This takes a row for each run. Give what fl.runs or fl.score returned.")
    frame = pl.DataFrame(rows)
    for name in filter(None, names):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    return frame


def logs_in(runs: Any) -> Iterator[tuple[str, Log]]:
    """Each run's name and log, from a log, some logs or paths, a folder, or a study's rows."""
    if is_table(runs):
        rows = checked_rows(runs)
        if not {"run", "path"} <= set(rows.columns) or rows["path"].has_nulls():
            raise FilmlogError("These rows don't say where their logs are. Give the logs instead.")
        yield from ((run, load(path)) for run, path in rows.select("run", "path").rows())
        return
    is_list = isinstance(runs, Iterable) and not isinstance(runs, Log | str)
    seen = set[int]()  # A log may be given twice, or a trace beside the log that was made of it.
    for name, log in _named(list(runs) if is_list else [runs]):
        if (content := hash(tuple(log.lines()))) not in seen or not log:
            seen.add(content)
            yield name, log


def _named(items: list[Any]) -> Iterator[tuple[str, Log]]:
    if not any(isinstance(item, Log) for item in items):
        yield from ((run, load(path)) for run, path in find(items).items())
        return
    seen = Counter[str]()
    for item in items:
        for log in [item] if isinstance(item, Log) else map(load, find(item).values()):
            seen[log.name] += 1
            yield log.name if seen[log.name] == 1 else f"{log.name} ({seen[log.name]})", log
