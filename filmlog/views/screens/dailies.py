"""The lines that a digest left out to stay short, and counts in a line such as "…and 3 more"."""

from typing import Any

from filmlog.errors import FilmlogError
from filmlog.log import Log, events as ev


def left_out(log: Log, digest: ev.DailiesRecorded, section: str) -> list[dict[str, Any]]:
    """The lines that a section's last one stands for. Empty if the section is whole."""
    kept = digest.payload[section]
    if not (kept and kept[-1].text.startswith("…")):
        return []
    rest = _every_line(log, digest).get(section, [])[len(kept) - 1 :]
    return rest if rest and rest[0]["event"] == kept[-1].event else []


def _every_line(log: Log, digest: ev.DailiesRecorded) -> dict[str, list[dict[str, Any]]]:
    """The log doesn't hold them, so the schedule is run up to the digest, once."""
    from filmlog.council.schedule.batch import tracker_of
    from filmlog.council.schedule.dailies import every_line

    key: Any = (_every_line, digest.id)
    if key not in log.cache:
        try:
            log.cache[key] = every_line(tracker_of(log[: log.position(digest.id)]).state)
        except FilmlogError:  # No council made this log.
            log.cache[key] = {}
    found: dict[str, list[dict[str, Any]]] = log.cache[key]
    return found
