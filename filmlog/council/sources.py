"""Noting which logs a film on disk reuses and follows, so that a restart doesn't pay by mistake.

Only their names are kept. A log never makes filmlog open another file.
"""

from collections.abc import Sequence

from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.steps import Draft
from filmlog.errors import FilmlogError
from filmlog.log import USER, Log
from filmlog.projections.index import inherited_count, settings_notes


def sources_note(log: Log, reuse: Sequence[Log], follow: Log | None) -> Draft | None:
    """A note of the sources, unless the log has one that says as much."""
    names = _names(reuse, follow)
    if not log.path or names.keys() <= _noted(log).keys():
        return None
    said = " and ".join(f"{argument} = {name}" for argument, name in names.items())
    note = {"kind": "settings", "text": f"Set {said}", "sources": names}
    return Draft("note.recorded", USER, None, note)


def check_sources(log: Log, reuse: Sequence[Log], follow: Log | None) -> None:
    noted = _noted(log)
    if not noted.keys() <= _names(reuse, follow).keys():
        again = ", ".join(f"{argument}=<{name}>" for argument, name in noted.items())
        raise FilmlogError(
            f"This film was being run with {again}, and without that it would pay for calls "
            "again. Load what is named with fl.load, and give it to fl.Council. To go on "
            "without it, give reuse=[]."
        )


def _names(reuse: Sequence[Log], follow: Log | None) -> dict[str, str]:
    names = {"reuse": ", ".join(source.name for source in reuse)} if reuse else {}
    return names if follow is None else names | {"follow": follow.name}


def _noted(log: Log) -> dict[str, str]:
    """The sources that the log last noted. They lapse at a fork, and when the film wraps."""
    state = tracker_of(log).state
    start = inherited_count(log)
    for dailies in state.film.dailies[-1:]:
        if state.has_crew and dailies.gate == state.crew.gates[-1].name:
            start = max(start, log.position(dailies.id))
    notes = (
        note for event, note in reversed(settings_notes(log)) if log.position(event.id) >= start
    )
    return next((dict(note.sources) for note in notes if note.sources), {})
