"""Opening a film: its edition, its running time, and any work of the user's to start from."""

from collections.abc import Mapping, Sequence
from typing import Any

from filmlog import __version__
from filmlog.council.acts import Acts
from filmlog.council.config.crew import MOST_PARTS, Crew, check_placeholders
from filmlog.council.config.edition import LATEST, Edition, edition, edition_of
from filmlog.council.config.settings import Settings
from filmlog.council.schedule.state import CouncilState
from filmlog.errors import FilmlogError, is_number, pick
from filmlog.log import USER, Log, create, events as ev
from filmlog.projections.running_time import checked_seconds, stated_seconds
from filmlog.projections.state import project

Given = Mapping[str, Sequence[Mapping[str, Any]]]  # The parts of each artifact.
_PartsById = dict[str, dict[str, Any]]


def check_is_a_film(log: Log) -> None:
    """Refuse a log that holds something else, so that a council never writes into it."""
    if not project(log).gate and not all(map(ev.is_bookkeeping, log)):
        raise FilmlogError(
            "This log isn't a film, so a council can't work on it. Open it with fl.inspector(log), "
            "or fork an agent's with fl.Agent. For a new film, give the council fl.create()."
        )


def check_edition(number: int | None, state: CouncilState, crew: Crew | None) -> None:
    """Refuse an edition that doesn't exist, or that doesn't fit the film or the crew."""
    prompts = state.prompts if number is None else edition(number).prompts
    if state.film.gate and prompts.edition != state.prompts.edition:
        raise FilmlogError(
            f"This film is on edition {state.prompts.edition}, and keeps it. To use edition "
            f"{prompts.edition}, open its brief on an empty log."
        )
    is_the_films_own = state.has_crew and crew == state.crew
    if crew and not is_the_films_own and (state.film.gate or number):
        check_placeholders(crew, prompts, f"The crew, on edition {prompts.edition}")


def edition_and_length(
    brief: str, seconds: float | None, number: int | None, reuse: Sequence[Log]
) -> tuple[Edition, float | None]:
    """What the user left open comes from a film in `reuse` with this brief, so its replies fit."""
    length = stated_seconds(brief) if seconds is None else checked_seconds(seconds)
    for opening in filter(None, (project(source).brief for source in reuse)):
        theirs, their_length = edition_of(opening), opening.payload.seconds
        fits = number in (None, theirs.prompts.edition) and seconds in (None, their_length)
        if fits and opening.payload.brief == brief:
            return theirs, their_length or length
    return LATEST if number is None else edition(number), length


def open_film(
    log: Log,
    brief: str,
    seconds: float | None,
    settings: Settings,
    crew: Crew,
    edition: Edition,
    given: Given | None,
) -> None:
    check_placeholders(crew, edition.prompts, f"The crew, on edition {edition.prompts.edition}")
    artifacts = {} if given is None else _numbered(given, crew)
    gate = crew.gates[0]
    payload = {
        "brief": brief,
        "needs": gate.needs,
        "round_cap": settings.round_cap,
        "settings": settings.model_dump(exclude={"round_cap"}),
        "crew": crew.plain(),
        "filmlog": __version__,
        "seconds": seconds or _length_of(artifacts, crew),
        **edition.model_dump(mode="json"),
    }
    # The user's work is tried on a scratch log first, so that a fault in it leaves theirs empty.
    for each in (create(), log) if artifacts else (log,):
        each.append("gate.opened", actor=USER, payload=payload, gate=gate.name, round=1)
        for name, parts in artifacts.items():
            Acts(each).edit(name, parts, "You gave it to start from.")


def _numbered(given: Given, crew: Crew) -> dict[str, _PartsById]:
    """The user's artifacts, each after those that it reads, with an id for every part."""
    example = "as given={'script': [{'action': 'She opens the door.'}]}"
    if not isinstance(given, Mapping):
        raise FilmlogError(f"`given` holds the parts of each artifact, {example}.")
    artifacts = {}
    for name, parts in given.items():
        noun = pick("artifact", name, crew.artifacts).part
        is_a_list = isinstance(parts, list | tuple) and 0 < len(parts) <= MOST_PARTS
        if not is_a_list or not all(part and isinstance(part, Mapping) for part in parts):
            raise FilmlogError(f"Give the {name} as 1 to {MOST_PARTS} dicts of fields, {example}.")
        artifacts[name] = {
            str(part.get("id", f"{noun}-{n}")): {key: part[key] for key in part if key != "id"}
            for n, part in enumerate(parts, 1)
        }
        if len(artifacts[name]) < len(parts):
            raise FilmlogError(f"Two parts of the {name} have one id. Change it, or leave ids out.")
    return dict(sorted(artifacts.items(), key=lambda item: len(crew.made_from(item[0]))))


def _length_of(artifacts: dict[str, _PartsById], crew: Crew) -> float | None:
    """How long the user's own cut or shots run, if they gave any."""
    for name in reversed(crew.checks.running_time):
        lengths = [part.get("seconds", "") for part in artifacts.get(name, {}).values()]
        if lengths and all(map(is_number, lengths)):
            return checked_seconds(round(sum(lengths), 6))
    return None
