"""A colour for each department, everywhere. The crew's are Okabe and Ito's, colour-blind safe."""

from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#8A8F98"
_CREW = {
    "you": "#7B68EE",
    "director": "#CC79A7",
    "story": BLUE,
    "design": GREEN,
    "camera": ORANGE,
    "sound": "#56B4E9",
    "edit": RED,
    "producer": GREY,
}
_OTHERS = [*list(_CREW.values())[1:-1], "#999933", "#A6761D", "#AA4499"]


def colours(departments: Iterable[str]) -> dict[str, str]:
    """A different colour for each, while they last. A name keeps its own unless that is taken."""
    found = {name: _CREW.get(name, "") for name in sorted(departments)}
    for name in found:
        start = crc32(name.encode()) % len(_OTHERS)
        choices = _OTHERS[start:] + _OTHERS[:start]
        unused = (choice for choice in choices if choice not in found.values())
        found[name] = found[name] or next(unused, choices[0])
    return found


def colour(department: str) -> str:
    return colours([department])[department]


@lru_cache(1024)
def css_colour(department: str) -> str:
    """The colour that `css_variables` gives a department, or else its own."""
    return _CREW.get(department) or f"var({_variable(department)},{colour(department)})"


def css_variables(departments: Iterable[str]) -> str:
    return ";".join(f"{_variable(name)}:{value}" for name, value in colours(departments).items())


def _variable(department: str) -> str:
    return f"--{crc32(department.encode()):x}"


def in_order(departments: list[str]) -> list[str]:
    """The crew in the order of its call sheet, then any others as they come."""
    return [name for name in _CREW if name in departments] + [
        name for name in dict.fromkeys(departments) if name not in _CREW
    ]
