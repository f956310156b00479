"""Telling a run from its copies: an export, a duplicate, or a sync tool's conflict file."""

import warnings
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from filmlog.errors import FilmlogError, FilmlogWarning, warn
from filmlog.loading import load
from filmlog.log import Log
from filmlog.log.seals import prefix_hashes
from filmlog.projections.index import inherited_count
from filmlog.studies.tables.settings import sweep_note
from filmlog.studies.tables.skim import skim


def without_copies(files: list[Path]) -> list[Path]:
    """One file for each run: the longest, and of equals the one with the plainest name.

    Only files that begin their own events alike are opened and compared.
    """
    if len(files) < 2:
        return files
    alike = defaultdict[Hashable, list[Path]](list)
    for file in files:
        start = skim(file).start
        if start is None and _is_export(file) and (log := _opened(file)):
            start = log[inherited_count(log)]
        alike[(start.id, start.at) if start else file.stat().st_size].append(file)
    copies = {copy for group in alike.values() if len(group) > 1 for copy in _copies_among(group)}
    return [file for file in files if file not in copies]


def _copies_among(files: list[Path]) -> list[Path]:
    """A copy holds nothing that a longer file lacks. Or it is the same run of the same sweep."""
    hashes: dict[Path, list[str]] = {}
    marks: dict[Path, str] = {}  # Identifies a run by its first events, so a copy has the same.
    for file in files:
        if log := _opened(file):
            hashes[file] = prefix_hashes(log.lines())
            note = sweep_note(log)
            marks[file] = hashes[file][log.position(note.id) + 1 if note else -1]
    held_by: dict[str, Path] = {}
    copies = []
    for file in sorted(hashes, key=lambda f: (-len(hashes[f]), f.suffix != ".jsonl", len(f.name))):
        if (original := held_by.get(marks[file])) is None:
            held_by |= {prefix: file for prefix in hashes[file] if prefix not in held_by}
            continue
        copies.append(file)
        if hashes[file][-1] != hashes[original][-1]:
            warn(
                f"{file.name} is left out, as another state of the same run as {original.name}. "
                "To count both, open them with fl.load and give the logs."
            )
    return copies


def _is_export(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return b'"filmlog"' in opened.read(200)
    return False


def _opened(file: Path) -> Log | None:
    """Whatever is wrong with a file is said when it is read for its rows, not here."""
    with suppress(FilmlogError), warnings.catch_warnings(action="ignore", category=FilmlogWarning):
        return load(file)
    return None
