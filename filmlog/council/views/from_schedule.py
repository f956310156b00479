"""What the screens show that no event records. It comes from running the schedule over the log."""

from typing import Any

from filmlog.council.call_sheet import jobs_owed as jobs_owed
from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.schedule.dailies import every_line
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev


class _WholeDigests(BatchTracker):
    """Remembers every line of each digest, before it was cut to stay short."""

    def apply(self, event: Event) -> None:
        if isinstance(event, ev.DailiesRecorded) and self.state.has_crew:
            self.remember(event.id, every_line(self.state))
        super().apply(event)


def left_out(log: Log, digest: ev.DailiesRecorded, section: str) -> list[dict[str, Any]]:
    """The lines that a section's "…and 3 more" stands for. Empty if they can't be worked out."""
    kept = digest.payload[section]
    try:
        whole = _WholeDigests.of(log).at(len(log), digest.id, {})
    except FilmlogError:
        return []
    rest: list[dict[str, Any]] = whole.get(section, [])[len(kept) - 1 :]
    return rest if rest and rest[0]["event"] == kept[-1].event else []
