"""Checking a whole study: every run's seals and takes, and its scores."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path

from filmlog.errors import FilmlogError, FilmlogWarning
from filmlog.loading import load
from filmlog.log import Log, StrPath, events as ev
from filmlog.log.score_file import SCORES
from filmlog.log.verify import verify
from filmlog.projections.index import notes
from filmlog.studies.tables.files import expand
from filmlog.words import count


@dataclass
class Audit:
    files: int = 0
    unsealed: int = 0  # Events that nothing vouches for.
    scores: int = 0  # Labels included.
    faults: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        unsealed = f"; {count(self.unsealed, 'event')} had no seal" if self.unsealed else ""
        checked = f"{count(self.files, 'file')}; scores and labels: {self.scores:,}{unsealed}"
        verdict = count(len(self.faults), "fault") if self.faults else "Nothing is wrong"
        return f"{verdict}. Checked: {checked}."


def audit(folder: StrPath) -> Audit:
    """Check every file in a study's folder. It goes on past a fault, so as to name them all."""
    folder = Path(folder).expanduser()
    found = Audit()
    held = set[str | None]([None])
    for file in expand(folder):
        found.files += 1
        if (log := _checked(file, found)) is not None:
            held.update(event.id for event in log)
            # An attribution scores the film that its runs were forked from.
            held.update(str(note.payload.get("parent_head")) for note in notes(log, "fork"))
    if (folder / SCORES).exists() and (scores := _checked(folder / SCORES, found)):
        for note in scores:
            if ev.is_note(note, "score", "label"):
                found.scores += 1
                if (subject := note.payload.get("event") or note.payload.get("head")) not in held:
                    found.faults.append(
                        f"{SCORES} has “{note.payload.text}”, but no run here holds {subject}. "
                        "That run was deleted, or its tail was cut. Restore it from a copy."
                    )
    return found


def _checked(file: Path, found: Audit) -> Log | None:
    """Open and verify one file, noting its faults. A torn line and a lost take are warnings."""
    log = None
    with warnings.catch_warnings(record=True, action="always", category=FilmlogWarning) as caught:
        try:
            log = load(file)
            if log.path is None:  # A trace's warnings are about its totals, and not its file.
                caught.clear()
            log.name = file.name
            verified = verify(log)
            found.unsealed += verified.events - verified.sealed
        except FilmlogError as error:
            found.faults.append(str(error))
    found.faults += [str(said.message) for said in caught if said.category is FilmlogWarning]
    return log
