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

from filmlog.errors import FilmlogError, unknown
from filmlog.loading import load
from filmlog.log import Log, StrPath
from filmlog.log.score_file import SCORES

Paths = StrPath | Iterable[StrPath]
Runs = Log | Paths | Iterable[Log] | pl.DataFrame


def study_folder(folder: StrPath | None) -> Path:
    return Path(folder or mkdtemp(prefix="filmlog-study-")).expanduser().absolute()


def say_how_to_resume(folder: Path) -> None:
    advice = f"To resume, make the same call with folder={str(folder)!r}."
    print(f"Stopping. The runs so far are kept. {advice}", file=sys.stderr, flush=True)


def find(paths: Paths) -> dict[str, Path]:
    """The files, by their runs' names. A run's name is its path from the folder that all share."""
    is_one = isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable)
    named: list[Any] = [paths] if is_one else [*paths]  # type: ignore[misc]
    if not named or not all(isinstance(path, str | os.PathLike) for path in named):
        raise FilmlogError("Name a folder of logs, a glob, or a list of their paths.")
    files = list(dict.fromkeys(file.absolute() for path in named for file in _expand(Path(path))))
    root = os.path.commonpath([file.parent for file in files])
    runs = {file.relative_to(root).with_suffix("").as_posix(): file for file in files}
    return runs if len(runs) == len(files) else {f.relative_to(root).as_posix(): f for f in files}


def _expand(path: Path) -> list[Path]:
    path = path.expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.iterdir() if file.suffix in (".jsonl", ".json")]
    else:
        found = list(map(Path, glob(str(path), recursive=True)))  # noqa: PTH207
    if files := sorted(f for f in found if f.is_file() and f.name[0] != "." and f.name != SCORES):
        return files
    raise FilmlogError(f"There are no logs at {path}. Name a folder of .jsonl files, or a glob.")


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
    items = list(runs) if is_list else [runs]
    if not any(isinstance(item, Log) for item in items):
        yield from ((run, load(path)) for run, path in find(items).items())
        return
    seen = Counter[str]()
    for item in items:
        for log in [item] if isinstance(item, Log) else map(load, find(item).values()):
            seen[log.name] += 1
            yield log.name if seen[log.name] == 1 else f"{log.name} ({seen[log.name]})", log
