"""Checking a log's seals."""

from dataclasses import dataclass, field

from filmlog.errors import FilmlogError, warn
from filmlog.log.log import Log, snapshot
from filmlog.log.seals import SEALED, seal
from filmlog.words import count


@dataclass(frozen=True)
class Verified:
    """How many events a log has, how many of them are sealed, and the id of the last."""

    events: int
    sealed: int
    head: str | None
    missing_takes: int = field(default=0, compare=False)  # Their pictures are gone or damaged.

    def __repr__(self) -> str:
        missing = f"; {count(self.missing_takes, 'take')} missing" if self.missing_takes else ""
        return f"{self.sealed:,} of {count(self.events, 'event')} sealed; head {self.head}{missing}"


def missing_takes(log: Log, n: int) -> str:
    folder = log.assets.root.folder or "the assets folder beside its file"
    return (
        f"{log.name} lacks {count(n, 'take')}, whose pictures are gone or damaged. "
        f"Restore {folder} from a copy."
    )


def verify(log: Log, head: str | None = None) -> Verified:
    """Check that no event was edited, removed or moved. Raises at the first that was.

    A take whose picture is gone or damaged gives a warning, and is counted in `missing_takes`.

    Args:
        log: The log to check.
        head: The id of an event that the log must still hold. Removing a log's last events breaks
            no seal, so only an id that you kept elsewhere can reveal it.

    >>> fl.verify(fl.example()).sealed
    199
    """
    log = snapshot(log)
    previous = ""
    sealed = 0
    for n, (event, line) in enumerate(zip(log, log.lines(), strict=True), 1):
        if SEALED.fullmatch(event.id):
            if seal(previous, line) != event.id:
                raise FilmlogError(
                    f"{log.name}: the seal of event {n} ({event.id}) is broken. It was edited, or "
                    "what came before it was removed or moved. Restore the log from a copy; "
                    f"log[:{n - 1}] is intact."
                )
            sealed += 1
        previous = event.id
    if head is not None:
        if not any(event.id.startswith(str(head)) for event in log):
            raise FilmlogError(
                f"{log.name} doesn't hold {head}: its tail was cut, or it is another log. "
                "Restore it from a copy."
            )
        log.position(head)  # Refuses a prefix too short to name one event.
    if missing := len(log.assets.missing(log)):
        warn(missing_takes(log, missing))
    return Verified(len(log), sealed, previous or None, missing)
