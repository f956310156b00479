"""The conditions that each run was made under, and the columns that show where runs differ."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from filmlog.agents.setup import setup_of
from filmlog.council.config.crew import validated
from filmlog.council.config.edition import edition_of
from filmlog.council.config.settings import Settings
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log
from filmlog.log.events import GateOpened
from filmlog.log.notes import SettingsNote
from filmlog.log.payloads import Opening
from filmlog.projections.index import inherited_count, settings_notes
from filmlog.projections.results import is_an_agents
from filmlog.projections.state import State
from filmlog.studies.running.run_keys import digest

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
    edition: int | None = None  # The edition that the sweep was given, if it was given one.
    program_settings: dict[str, Any] | None = None  # All that a program is given. A film has none.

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
            if name in own or any(name in _GOES_WITH.get(setting, ()) for setting in own)
        ]


def swept_in(note: Event | None) -> Swept | None:
    said = note.payload.sweep if note and isinstance(note.payload, SettingsNote) else None
    if not (said and isinstance(said.get("settings"), dict) and type(said.get("repeat")) is int):
        return None
    kinds = {"order": int, "sets": dict, "fixed": dict, "edition": int, "program_settings": dict}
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


def is_a_programs(log: Log) -> bool:
    """Whether it is an agent's run, or a sweep's run of a program that hasn't started."""
    return is_an_agents(log) or (swept(log) or Swept({})).program_settings is not None


class _Crew(NamedTuple):
    name: str
    digest: str  # Of all but its name and its skills' texts.
    skills: frozenset[str]  # Each as its name and a hash of its text.


def _all_settings(log: Log, film: State) -> list[Opening | SettingsNote]:
    opening = [film.brief.payload] if film.brief else []
    return [*opening, *(note for _, note in settings_notes(log))]


def _crew_of(log: Log, film: State) -> _Crew | None:
    """The crew that a log last recorded. None if it has none that a council could use."""
    crews = [said.crew for said in _all_settings(log, film) if said.crew]
    return _read_crew(json.dumps(crews[-1])) if crews else None


@lru_cache(maxsize=64)
def _read_crew(text: str) -> _Crew | None:
    try:
        crew = validated(json.loads(text), "The crew")
    except FilmlogError:
        return None
    skills = frozenset(f"{name} #{digest(text, 6)}" for name, text in crew.skills.items())
    return _Crew(crew.name, digest(crew.plain() | {"name": None, "skills": None}, 6), skills)


def _prompts_digest(opening: GateOpened) -> str | None:
    """Of the whole edition, since a film records only the keys that its filmlog knew."""
    try:
        return digest(edition_of(opening).model_dump(mode="json"), 6)
    except FilmlogError:
        return None


def edition_number(opening: Opening) -> int | None:
    number = (opening.prompts or {}).get("edition", 1)
    return number if opening.crew and isinstance(number, int) else None


def _is_a_paid_reply(event: Event) -> bool:
    return event.type == "activity.completed" and event.cost is not None


def conditions_of(log: Log, film: State, sweep: Swept) -> dict[str, Any]:
    """The latest value of each setting. In a program's sweep, the models called are a result."""
    if sweep.program_settings is not None:
        return (sweep.fixed or {}) | sweep.program_settings
    if not (film.brief and (crew := _crew_of(log, film))):
        models = dict.fromkeys(event.actor.model for event in log if event.type == "dept.woke")
        return {"model": ", ".join(sorted(filter(None, models))) or None, **setup_of(log).settings}
    found = dict(_DEFAULTS)
    for said in _all_settings(log, film):
        found |= said.settings or {}
        found["round_cap"] = said.round_cap or found["round_cap"]
    kept = inherited_count(log)
    # A model that was given as an object has its address and settings only on its calls.
    calls = {e.actor.model: e.payload for e in log.since(kept) if _is_a_paid_reply(e)}
    if calls:
        own = {model: call.get("settings") for model, call in calls.items()}
        found["model_settings"] = {model: own[model] for model in own if own[model]}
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
        **{key: value for key, value in (sweep.fixed or {}).items() if key not in sweep.settings},
    }


class SettingColumns(NamedTuple):
    causes: list[pl.Series]  # What was swept, and whatever else differs between the runs.
    others: list[pl.Series]  # What an arm sets, what can't matter, and a program's fixed settings.


def setting_columns(
    sweeps: list[Swept], conditions: list[dict[str, Any]], rows: pl.DataFrame, always: set[str]
) -> SettingColumns:
    """A column for each thing that differs between the runs in `rows`, and for those `always`."""
    swept_columns = settings_table([run.settings for run in sweeps], taken=())
    labels = {column.name: column for column in swept_columns}
    causes, others = [], []
    for name in dict.fromkeys(name for run in conditions for name in run):
        known = pl.Series([name in run for run in conditions])
        values = pl.Series(name, _cells([run.get(name) for run in conditions]), strict=False)
        axes = dict.fromkeys(axis for run in sweeps for axis in run.axes_that_set(name))
        if name in labels:  # A sweep that held it fixed shows the value that it held.
            is_held = [run.repeat is not None and name not in run.settings for run in sweeps]
            cells = zip(is_held, values, labels[name], strict=True)
            shown = [value if held else label for held, value, label in cells]
            labels[name] = pl.Series(name, shown, strict=False)
            known &= pl.Series([run.repeat is not None for run in sweeps])
        details = [rows[column] for column in DETAILS.get(name, ()) if column in rows]
        may_matter = pl.Series([run.may_be_changed_by(name) for run in sweeps])
        if _varies(values, [labels[axis] for axis in axes] + details, known & may_matter):
            causes.append(values.alias(f"actual_{name}" if name in labels else name))
        elif name not in labels and (
            name in always or (name not in DETAILS and _varies(values, [], known))
        ):
            others.append(values)
    return SettingColumns([*labels.values(), *causes], others)


def _varies(values: pl.Series, alike_in: list[pl.Series], known: pl.Series) -> bool:
    """Whether the values differ between any two runs that are alike in some other columns."""
    columns = {str(i): column for i, column in enumerate([values, *alike_in])}
    rows = pl.DataFrame(columns).filter(known)
    return rows.n_unique() > (rows.drop("0").n_unique() if alike_in else 1)


def _cells(values: list[Any]) -> list[Any]:
    """One setting's values as a table shows them. They look the same only if they are."""
    if crews := {value for value in values if isinstance(value, _Crew)}:
        # A crew that was only renamed is the same crew.
        names = {crew.digest: crew.name for crew in sorted(crews, reverse=True)}
        if len(set(names.values())) < len(names):
            names = {digest: f"{name} #{digest}" for digest, name in names.items()}
        return [names[crew.digest] if isinstance(crew, _Crew) else crew for crew in values]
    if skills := [value for value in values if isinstance(value, frozenset)]:
        common = frozenset.intersection(*skills)
        return [", ".join(sorted(own - common)) if own in skills else own for own in values]
    return [json.dumps(v, sort_keys=True) if isinstance(v, dict | list) else v for v in values]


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
