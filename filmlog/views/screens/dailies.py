"""The lines that a digest left out to stay short, and counts in a line such as "…and 3 more"."""

from typing import Any

from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.schedule.dailies import every_line
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev


class _WholeDigests(BatchTracker):
    """The log doesn't hold those lines, so they come from running the schedule over it."""

    def apply(self, event: Event) -> None:
        if isinstance(event, ev.DailiesRecorded) and self.state.has_crew:
            self.remember(event.id, every_line(self.state))
        super().apply(event)


def left_out(log: Log, digest: ev.DailiesRecorded, section: str) -> list[dict[str, Any]]:
    """The lines that a section's last one stands for. Empty if they can't be worked out."""
    kept = digest.payload[section]
    try:
        whole = _WholeDigests.of(log).at(len(log), digest.id, {})
    except FilmlogError:
        return []
    rest: list[dict[str, Any]] = whole.get(section, [])[len(kept) - 1 :]
    return rest if rest and rest[0]["event"] == kept[-1].event else []
