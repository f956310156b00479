"""The combinations of settings that a sweep tries, and the labels that its runs get."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from filmlog.calls.players.keys import blanked
from filmlog.council.config.crew import Crew, crew as read_crew
from filmlog.errors import FilmlogError
from filmlog.studies.running.run_keys import digest

# Takes a setting's name and value, and returns the value to use. It raises for a bad one.
Check = Callable[[str, Any], Any]


class Arm(NamedTuple):
    """One value of an entry of `vary`."""

    label: Any  # What its rows show.
    settings: dict[str, Any]  # One setting, or a bundle of them.


@dataclass
class Combination:
    """An arm of each entry of `vary`."""

    arms: dict[str, Arm]
    bundled: dict[str, list[str]]  # For an entry of bundles, the settings that any of them sets.

    @cached_property
    def labels(self) -> dict[str, Any]:
        return {name: arm.label for name, arm in self.arms.items()}

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {name: value for arm in self.arms.values() for name, value in arm.settings.items()}


def combinations(
    vary: Any, settings: Iterable[str], check: Check, taken: Iterable[str]
) -> list[Combination]:
    """Every combination, in order.

    Args:
        vary: As `fl.sweep` takes it.
        settings: The names that are known to be settings. Any other may name some bundles.
        check: What each setting's value is put through.
        taken: The names that no entry may have.
    """
    if not isinstance(vary, Mapping):
        raise FilmlogError("`vary` gives each setting its values, as {'round_cap': [1, 2, 3]}.")
    known = set(settings)
    of_bundles = [name for name in vary if name not in known and _is_bundles(vary[name])]
    axes = {
        name: _bundles(given, check) if name in of_bundles else _arms(name, given, check)
        for name, given in vary.items()
    }
    if clash := axes.keys() & set(taken):
        raise FilmlogError(f"{clash.pop()!r} already means something else. Give it another name.")
    sets = {name: sorted({key for arm in axes[name] for key in arm.settings}) for name in axes}
    for name, times in Counter(key for keys in sets.values() for key in keys).items():
        if times > 1:
            raise FilmlogError(f"Two entries of `vary` both set {name}. Leave it to one of them.")
    bundled = {name: sets[name] for name in of_bundles}
    each = product(*axes.values())
    return [Combination(dict(zip(axes, arms, strict=True)), bundled) for arms in each]


def _is_bundles(given: Any) -> bool:
    values = list(given.values()) if isinstance(given, Mapping) else []
    return bool(values) and all(isinstance(value, Mapping) for value in values)


def _bundles(given: Mapping[Any, Mapping[str, Any]], check: Check) -> list[Arm]:
    """Arms that each set several settings, or none, under a name of the user's choosing."""
    return [
        Arm(str(key), {name: check(name, plain(value)) for name, value in bundle.items()})
        for key, bundle in given.items()
    ]


def _arms(name: str, given: Any, check: Check) -> list[Arm]:
    if isinstance(given, Mapping) and given:
        return [Arm(str(key), {name: check(name, plain(value))}) for key, value in given.items()]
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    if not (values := [check(name, plain(value)) for value in given] if is_list else []):
        raise FilmlogError(f"`vary` needs a list of values for {name}, with at least one.")
    names = Counter(str(label(value)) for value in values)
    arms = [Arm(_distinct_label(value, names), {name: value}) for value in values]
    if len({arm.label for arm in arms}) < len(arms):
        raise FilmlogError(
            f"Two values of {name} have one name, so their runs couldn't be told apart. "
            "Name them, as {'a': …, 'b': …}. To run one twice, use `repeats`."
        )
    return arms


def plain(value: Any) -> Any:
    """Python's own number for one of numpy's. Any other value is left as it is."""
    return value.item() if type(value).__module__ == "numpy" and not value.ndim else value


def _distinct_label(value: Any, labels: Counter[str]) -> Any:
    """A crew that was changed in Python keeps its old name, so it needs more to tell it apart."""
    is_changed_crew = isinstance(value, Crew) and value != read_crew()
    if is_changed_crew and (value.name == "crew" or labels[value.name] > 1):
        return f"{value.name}-{digest(value.plain(), 4)}"
    return label(value)


def label(value: Any) -> Any:
    """A setting as a row shows it."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={label(item)}" for key, item in blanked(value).items())
    if value is None or isinstance(value, str | int | float):
        return value
    for attribute in ("name", "model_name", "__name__"):
        if name := getattr(value, attribute, None):
            return name
    return str(value) if isinstance(value, list | tuple) else type(value).__name__


def file_words(labels: dict[str, Any]) -> str:
    """The readable start of a run's file name."""
    words = "-".join(f"{name}-{str(label)[:40]}" for name, label in labels.items()) or "run"
    return re.sub(r"[^A-Za-z0-9_]+", "-", words)[:80]
