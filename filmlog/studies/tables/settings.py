"""The conditions that each run was made under, and the columns that show where runs differ."""

import json
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

import polars as pl

from filmlog.council.config.crew import validated
from filmlog.council.config.edition import edition_of
from filmlog.council.config.settings import Settings
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log
from filmlog.log.events import GateOpened
from filmlog.log.notes import SettingsNote
from filmlog.log.payloads import Opening
from filmlog.projections.index import inherited_count, settings_notes
from filmlog.projections.state import State

_DEFAULTS = Settings().model_dump()
# What `fl.runs` may have a column for, besides a sweep's own names.
SETTINGS = (*_DEFAULTS, "model_settings", "crew", "skills", "edition", "follow", "reuse")
# Each of these gets a column only if it differs between runs that the other columns make alike.
DETAILS = {
    "running_time": ["brief"],
    "prompts": ["edition"],
    "parent_event": ["parent", "forked_at"],
}
# What a sweep changes along with a setting that it varies.
_GOES_WITH = {
    "model": ["models", "base_url", "price_as", "model_settings"],
    "models": ["model_settings"],
    "crew": ["skills", "models", "model_settings"],
}


class Swept(NamedTuple):
    """What a sweep records in each of its runs."""

    settings: dict[str, Any]  # The label of each arm, by the name of what was varied.
    repeat: int | None = None
    order: int | None = None  # The run's place in its sweep.
    sets: dict[str, list[str]] | None = None  # For each bundle, the settings that its arms change.
    fixed: dict[str, Any] | None = None  # What held for the whole sweep, and isn't a council's.

    def may_be_changed_by(self, name: str) -> bool:
        """Whether a difference in this setting could make a finished run another kind of run.

        A sweep that recorded no `fixed` took any address for the same server when it resumed.
        """
        ignored_the_address = self.repeat is not None and self.fixed is None
        return name != "budget_usd" and not (name == "base_url" and ignored_the_address)

    def axes_that_set(self, name: str) -> list[str]:
        """The names of whatever this sweep varied that changes a setting."""
        sets = {axis: [axis, *(self.sets or {}).get(axis, ())] for axis in self.settings}
        return [
            axis
            for axis, own in sets.items()
            if name in own or any(name in _GOES_WITH.get(it, ()) for it in own)
        ]


def swept_in(note: Event | None) -> Swept | None:
    said = note.payload.sweep if note and isinstance(note.payload, SettingsNote) else None
    if not (said and isinstance(said.get("settings"), dict) and type(said.get("repeat")) is int):
        return None
    kinds = {"order": int, "sets": dict, "fixed": dict}
    more = {key: said[key] for key, kind in kinds.items() if isinstance(said.get(key), kind)}
    return Swept(said["settings"], said["repeat"], **more)


def sweep_note(log: Log) -> Event | None:
    """The note by which a sweep claimed this log, if one did since its last fork."""
    start = inherited_count(log)
    own = (note for note, _ in reversed(settings_notes(log)) if log.position(note.id) >= start)
    return next(filter(swept_in, own), None)


def swept(log: Log) -> Swept | None:
    """The settings and the repeat, if a sweep made this log."""
    return swept_in(sweep_note(log))


class _Crew(NamedTuple):
    name: str
    digest: str  # Of all but its name and its skills' texts.
    skills: frozenset[str]  # Each as its name and a hash of its text.
    gates: frozenset[str]


def _digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]


def _all_settings(log: Log, film: State) -> list[Opening | SettingsNote]:
    opening = [film.brief.payload] if film.brief else []
    return [*opening, *(note for _, note in settings_notes(log))]


def crew_of(log: Log, film: State) -> _Crew | None:
    """The crew that a log last recorded. None if it has none that a council could use."""
    crews = [said.crew for said in _all_settings(log, film) if said.crew]
    return _read_crew(json.dumps(crews[-1])) if crews else None


@lru_cache(maxsize=64)
def _read_crew(text: str) -> _Crew | None:
    try:
        crew = validated(json.loads(text), "The crew")
    except FilmlogError:
        return None
    skills = frozenset(f"{name} #{_digest(it)}" for name, it in crew.skills.items())
    digest = _digest(crew.plain() | {"name": None, "skills": None})
    return _Crew(crew.name, digest, skills, frozenset(gate.name for gate in crew.gates))


def _prompts_digest(opening: GateOpened) -> str | None:
    """Of the whole edition, since a film records only the keys that its filmlog knew."""
    try:
        return _digest(edition_of(opening).model_dump(mode="json"))
    except FilmlogError:
        return None


def edition_number(opening: Opening) -> int | None:
    number = (opening.prompts or {}).get("edition", 1)
    return number if opening.crew and isinstance(number, int) else None


def _is_a_paid_reply(event: Event) -> bool:
    return event.type == "activity.completed" and event.cost is not None


def conditions_of(log: Log, film: State, sweep: Swept) -> dict[str, Any]:
    """The latest value of each setting. A run that isn't a film has only the models it called."""
    if not (film.brief and (crew := crew_of(log, film))):
        models = dict.fromkeys(event.actor.model for event in log if event.type == "dept.woke")
        return {"model": ", ".join(sorted(filter(None, models))) or None}
    found = dict(_DEFAULTS)
    for said in _all_settings(log, film):
        found |= said.settings or {}
        found["round_cap"] = said.round_cap or found["round_cap"]
    kept = inherited_count(log)
    # A model that was given as an object has its address and settings only on its calls.
    calls = {it.actor.model: it.payload for it in log.since(kept) if _is_a_paid_reply(it)}
    if calls:
        own = {model: call.get("settings") for model, call in calls.items()}
        found["model_settings"] = {model: it for model, it in own.items() if it}
    if not found["base_url"]:
        del found["base_url"]
        if last_call := calls.get(found["model"]):
            found["base_url"] = last_call.get("address")
    return found | {
        "crew": crew._replace(skills=frozenset()),
        "skills": crew.skills,
        "edition": edition_number(film.brief.payload),
        "running_time": film.brief.payload.seconds,  # As given. A model's guess is an outcome.
        "prompts": _prompts_digest(film.brief),
        "parent_event": log[kept - 1].id if kept else None,
        **{name: it for name, it in (sweep.fixed or {}).items() if name not in sweep.settings},
    }


class SettingColumns(NamedTuple):
    causes: list[pl.Series]  # What was swept, and whatever else differs between the runs.
    entailed: list[pl.Series]  # What differs only because an arm sets it, or can't matter.


def setting_columns(
    sweeps: list[Swept], conditions: list[dict[str, Any]], rows: pl.DataFrame
) -> SettingColumns:
    """A column for each thing that differs between the runs in `rows`."""
    labels = {it.name: it for it in settings_table([it.settings for it in sweeps], taken=())}
    causes, entailed = [], []
    for name in dict.fromkeys(name for run in conditions for name in run):
        known = pl.Series([name in run for run in conditions])
        values = pl.Series(name, _cells([run.get(name) for run in conditions]), strict=False)
        axes = dict.fromkeys(axis for it in sweeps for axis in it.axes_that_set(name))
        if name in labels:  # A sweep that held it fixed shows the value that it held.
            held = [it.repeat is not None and name not in it.settings for it in sweeps]
            cells = zip(held, values, labels[name], strict=True)
            labels[name] = pl.Series(name, [a if it else b for it, a, b in cells], strict=False)
            known &= pl.Series([it.repeat is not None for it in sweeps])
        shown_by = [labels[axis] for axis in axes] + [rows[it] for it in DETAILS.get(name, ())]
        may_matter = pl.Series([it.may_be_changed_by(name) for it in sweeps])
        if _varies(values, shown_by, known & may_matter):
            causes.append(values.alias(f"actual_{name}" if name in labels else name))
        elif _varies(values, [], known) and name not in labels and name not in DETAILS:
            entailed.append(values)
    return SettingColumns([*labels.values(), *causes], entailed)


def _varies(values: pl.Series, alike_in: list[pl.Series], known: pl.Series) -> bool:
    """Whether the values differ between any two runs that are alike in some other columns."""
    rows = pl.DataFrame({str(i): it for i, it in enumerate([values, *alike_in])}).filter(known)
    return rows.n_unique() > (rows.drop("0").n_unique() if alike_in else 1)


def _cells(values: list[Any]) -> list[Any]:
    """One setting's values as a table shows them. They look the same only if they are."""
    if crews := {it for it in values if isinstance(it, _Crew)}:
        # A crew that was only renamed is the same crew.
        names = {it.digest: it.name for it in sorted(crews, reverse=True)}
        if len(set(names.values())) < len(names):
            names = {digest: f"{name} #{digest}" for digest, name in names.items()}
        return [it and names[it.digest] for it in values]
    if skills := [it for it in values if isinstance(it, frozenset)]:
        common = frozenset.intersection(*skills)
        return [None if it is None else ", ".join(sorted(it - common)) for it in values]
    return [json.dumps(it, sort_keys=True) if isinstance(it, dict | list) else it for it in values]


def settings_table(settings: list[dict[str, Any]], taken: Iterable[str]) -> list[pl.Series]:
    """A column for each setting that any run has, unless its name is `taken`."""
    names = dict.fromkeys(name for run in settings for name in run if name not in (*taken, "run"))
    return [pl.Series(name, [run.get(name) for run in settings], strict=False) for name in names]


def causes_in(rows: pl.DataFrame) -> list[str]:
    """The columns of a study's rows that hold a setting: those between `run` and `repeat`."""
    names = rows.columns
    if "run" in names and "repeat" in names:
        return names[names.index("run") + 1 : names.index("repeat")]
    return [name for name in names if name in (*SETTINGS, *DETAILS) and name != "budget_usd"]
