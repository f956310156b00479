"""The film's running order: which take is on screen, and for how long."""

from dataclasses import dataclass

from filmlog.log.events import AssetRendered
from filmlog.projections.running_time import seconds_of
from filmlog.projections.state import State

USUAL_SECONDS = 2.0  # For a shot that neither the cut nor the render sheet times.
LONGEST_SECONDS = 600.0


@dataclass(frozen=True)
class Clip:
    """`item` names a line of the render sheet. `take` is its accepted take, if it has one."""

    item: str
    seconds: float
    take: AssetRendered | None


def running_order(state: State) -> list[Clip]:
    """The cut's order and seconds. If there is no cut that names shots, the render sheet's."""
    cut = state.artifacts["cut"].payload.parts if "cut" in state.artifacts else ()
    order = [(str(part["shot"]), seconds_of(part)) for part in cut if part.get("shot")]
    clips = []
    for name, seconds in order or [(name, 0) for name in state.items]:
        item = state.items.get(name)
        seconds = seconds or (seconds_of(item.part) if item else 0) or USUAL_SECONDS
        clips.append(Clip(name, min(seconds, LONGEST_SECONDS), item.accepted if item else None))
    return clips
