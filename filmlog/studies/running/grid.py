"""The settings that a sweep tries, and the labels that its runs get."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from inspect import signature
from itertools import product
from typing import Any, NamedTuple

from filmlog.calls.players.keys import blanked
from filmlog.council.config.crew import Crew, crew as read_crew
from filmlog.council.config.settings import check_setting
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, unknown
from filmlog.log import create
from filmlog.studies.tables.runs import runs

_THE_SWEEPS_OWN = {"log", "reuse", "follow", "progress", "budget_usd", "concurrency"}
_COUNCILS = [name for name in signature(Council).parameters if name not in _THE_SWEEPS_OWN]
_SETTINGS = ["answer", "brief", *_COUNCILS]
_CONNECTION = ("api_key", "base_url", "timeout")  # These may hold a key, so they label nothing.


class Arm(NamedTuple):
    """One value of an entry of `vary`."""

    label: Any  # What its rows show.
    settings: dict[str, Any]  # One setting, or a bundle of them.


class Grid(NamedTuple):
    combinations: list[dict[str, Arm]]  # In their order. Each has an arm of each entry.
    bundled: dict[str, list[str]]  # For an entry of bundles, the settings that any of them sets.


def grid(vary: Mapping[str, Iterable[Any]]) -> Grid:
    if not isinstance(vary, Mapping):
        raise FilmlogError("`vary` gives each setting its values, as {'round_cap': [1, 2, 3]}.")
    axes = {name: (_arms if name in _SETTINGS else _bundles)(name, vary[name]) for name in vary}
    sets = {name: sorted({it for arm in axes[name] for it in arm.settings}) for name in axes}
    for name, times in Counter(it for names in sets.values() for it in names).items():
        if name in _CONNECTION:
            raise FilmlogError(
                f"{name} can't vary. Vary `model`, with an fl.Model for each server."
            )
        if times > 1:
            raise FilmlogError(f"Two entries of `vary` both set {name}. Leave it to one of them.")
    combinations = [dict(zip(axes, arms, strict=True)) for arms in product(*axes.values())]
    return Grid(combinations, {name: it for name, it in sets.items() if name not in _SETTINGS})


def setting(name: str, value: Any) -> Any:
    """Check a setting's value before any run starts, and return it as a council takes it."""
    if name not in _SETTINGS:
        raise unknown("setting", name, _SETTINGS)
    if type(value).__module__ == "numpy":
        value = value.item()
    if value is not None and name in ("round_cap", "attempts", "sampling"):
        check_setting(name, value)
    if name == "brief" and not (isinstance(value, str) and value.strip()):
        raise FilmlogError(f"A brief is a sentence or two, not {value!r}.")
    return read_crew(value) if name == "crew" and value is not None else value


def _bundles(name: str, given: Any) -> list[Arm]:
    """Arms that each set several settings, or none, under a name of the user's choosing."""
    is_named = isinstance(name, str) and isinstance(given, Mapping) and given
    if not is_named or not all(isinstance(it, Mapping) for it in given.values()):
        raise unknown("setting", name, _SETTINGS)
    if name in {*runs(create()).columns, *_THE_SWEEPS_OWN, "estimated"}:
        raise FilmlogError(f"{name!r} already means something else. Call these bundles 'arm'.")
    return [
        Arm(str(key), {it: setting(it, value) for it, value in bundle.items()})
        for key, bundle in given.items()
    ]


def _arms(name: str, given: Iterable[Any]) -> list[Arm]:
    if isinstance(given, Mapping) and given:
        return [Arm(str(key), {name: setting(name, value)}) for key, value in given.items()]
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    if not (values := [setting(name, value) for value in given] if is_list else []):
        raise FilmlogError(f"`vary` needs a list of values for {name}, with at least one.")
    names = Counter(str(label(value)) for value in values)
    arms = [Arm(_distinct_label(value, names), {name: value}) for value in values]
    if len({arm.label for arm in arms}) < len(arms):
        raise FilmlogError(
            f"Two values of {name} have one name, so their runs couldn't be told apart. "
            "Name them, as {'a': …, 'b': …}. To run one twice, use `repeats`."
        )
    return arms


def _distinct_label(value: Any, labels: Counter[str]) -> Any:
    """A crew that was changed in Python keeps its old name, so it needs more to tell it apart."""
    is_changed_crew = isinstance(value, Crew) and value != read_crew()
    if is_changed_crew and (value.name == "crew" or labels[value.name] > 1):
        return f"{value.name}-{digest(value.plain())[:4]}"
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
    return str(value) if isinstance(value, list) else type(value).__name__


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=lambda crew: crew.plain())
    return sha256(text.encode()).hexdigest()[:8]


def file_words(labels: dict[str, Any]) -> str:
    """The readable start of a run's file name."""
    words = "-".join(f"{name}-{str(label)[:40]}" for name, label in labels.items()) or "run"
    return re.sub(r"[^A-Za-z0-9_]+", "-", words)[:80]
