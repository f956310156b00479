"""Which edition and which running time a new film opens with."""

from collections.abc import Sequence
from typing import Any

from filmlog.council.config.edition import LATEST, edition, edition_of
from filmlog.council.schedule.state import CouncilState
from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.projections.running_time import checked_seconds, stated_seconds
from filmlog.projections.state import project


def check_edition(number: int | None, state: CouncilState) -> None:
    """Refuse an edition that doesn't exist, or that an open film isn't on."""
    if number is not None:
        wanted, own = edition(number).prompts.edition, state.prompts.edition
        if state.film.gate and wanted != own:
            raise FilmlogError(
                f"This film is on edition {own}, and keeps it. To use edition {wanted}, "
                "open its brief on an empty log."
            )


def edition_and_length(
    brief: str, seconds: float | None, number: int | None, reuse: Sequence[Log]
) -> dict[str, Any]:
    """What the user left open comes from a film in `reuse` with this brief, so its replies fit."""
    chosen = LATEST if number is None else edition(number)
    length = stated_seconds(brief) if seconds is None else checked_seconds(seconds)
    for opening in filter(None, (project(source).brief for source in reuse)):
        theirs, their_length = edition_of(opening), opening.payload.seconds
        fits = number in (None, theirs.prompts.edition) and seconds in (None, their_length)
        if fits and opening.payload.brief == brief:
            chosen, length = theirs, their_length or length
            break
    return {"seconds": length, **chosen.model_dump(mode="json")}
