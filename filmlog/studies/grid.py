"""The settings that a sweep tries, and the names that its runs get."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import sha256
from inspect import signature
from itertools import product
from typing import Any, NamedTuple

from filmlog.council.config.crew import Crew, crew as read_crew
from filmlog.council.config.edition import FIRST
from filmlog.council.config.settings import check_setting
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, unknown
from filmlog.players.keys import blanked

_THE_SWEEPS_OWN = {"log", "reuse", "follow", "progress", "budget_usd", "concurrency"}
_COUNCILS = [name for name in signature(Council).parameters if name not in _THE_SWEEPS_OWN]
_SETTINGS = ["answer", "brief", *_COUNCILS]
# These may hold a key, so they are never recorded, and are no part of a run's name.
_CONNECTION = ("api_key", "base_url", "timeout")


class Arm(NamedTuple):
    """One value of a setting that varies."""

    label: Any  # What its rows show.
    value: Any
    is_named: bool = False  # Whether the user chose the label.


def grid(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Arm]]:
    """Every combination of the values in `vary`, in their order."""
    if not isinstance(vary, Mapping):
        raise FilmlogError("`vary` gives each setting its values, as {'round_cap': [1, 2, 3]}.")
    axes = [_arms(name, values) for name, values in vary.items()]
    return [dict(zip(vary, arms, strict=True)) for arms in product(*axes)]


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


def _arms(name: str, given: Iterable[Any]) -> list[Arm]:
    if name in _CONNECTION:
        raise FilmlogError(f"{name} can't vary. Vary `model`, with an fl.Model for each server.")
    if isinstance(given, Mapping) and given:
        return [Arm(str(key), setting(name, value), True) for key, value in given.items()]
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    if not (values := [setting(name, value) for value in given] if is_list else []):
        raise FilmlogError(f"`vary` needs a list of values for {name}, with at least one.")
    if len({digest(_identity(value)) for value in values}) < len(values):
        raise FilmlogError(
            f"Two values of {name} have one name, so their runs couldn't be told apart. "
            "Name them, as {'a': …, 'b': …}. To run one twice, use `repeats`."
        )
    labels = Counter(str(label(value)) for value in values)
    return [Arm(_distinct_label(value, labels), value) for value in values]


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


def _identity(value: Any, first_edition: bool = False) -> Any:
    """What tells one value of a setting from another, as JSON."""
    if not isinstance(value, Crew):
        return label(value)
    plain = value.plain()
    if first_edition:  # Hash the crew as the first release did, so its sweeps still resume.
        del plain["checks"]
        plain["tasks"] = FIRST.prompts.tasks | value.tasks
        for artifact in plain["artifacts"].values():
            artifact.pop("seconds_each", None)
    return plain


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def file_name(
    arms: dict[str, Arm],
    fixed: dict[str, Any],
    repeat: int,
    study_key: list[Any],
    first_edition: bool,
) -> tuple[str, str]:
    """A run's file name in two parts: readable words, then an ending that identifies the run."""
    values = fixed | {name: arm.value for name, arm in arms.items()}
    same = {k: _identity(v, first_edition) for k, v in values.items() if k not in _CONNECTION}
    same |= {f"{name} arm": arm.label for name, arm in arms.items() if arm.is_named}
    words = "-".join(f"{name}-{str(arm.label)[:40]}" for name, arm in arms.items()) or "run"
    return re.sub(r"[^A-Za-z0-9_]+", "-", words)[
        :80
    ], f"-r{repeat}-{digest([study_key, same])}.jsonl"
