"""A row for each run in a study: its settings, how it ended, what it cost, and its scores."""

import os
from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from filmlog.agents.setup import setup_of
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, events as ev
from filmlog.log.record import as_text
from filmlog.projections.checks import results, rules_of
from filmlog.projections.endings import ending
from filmlog.projections.frames import FLOAT, INT, TEXT, Column
from filmlog.projections.index import inherited_count, latest, notes
from filmlog.projections.results import result_of
from filmlog.projections.running_time import running_time
from filmlog.projections.scores import Recorded, recorded_scores
from filmlog.projections.state import project
from filmlog.projections.totals import new_spend, whole_cost
from filmlog.studies.tables.files import Runs, logs_in
from filmlog.studies.tables.settings import (
    SETTINGS,
    Swept,
    causes_in,
    conditions_of,
    edition_number,
    is_a_programs,
    setting_columns,
    swept,
)
from filmlog.views.run_status import caveats


class _RunFigures:
    """What the columns of `runs` are read from."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.film = project(log)
        self.swept = swept(log) or Swept({})
        self.ending, self.result = ending(log), result_of(log)
        self.is_a_programs = is_a_programs(log)
        self.whole = whole_cost(log)
        self.new = new_spend(log)
        self.fork = next(reversed(notes(log, "fork")), None)
        self.checks = results(self.film, rules_of(log), running_time(self.film))
        self.opening = self.film.brief.payload if self.film.brief else None

    def marks(self, key: str) -> list[Any]:
        """What each call that has this key in its payload says under it."""
        calls = (event for event in self.log if isinstance(event, ev.CallEnded))
        return [mark for call in calls if (mark := call.payload.get(key))]

    @property
    def is_unstarted(self) -> bool:
        """Whether it is a sweep's film that has done nothing, and so has its parent's settings."""
        own = self.log.since(inherited_count(self.log))
        is_waiting = self.swept.repeat is not None and not self.ending.is_finished
        return is_waiting and not self.is_a_programs and all(map(ev.is_bookkeeping, own))

    @property
    def returned(self) -> str | None:
        value = self.result.returned if self.result else None
        return None if value is None else as_text(value)

    @property
    def version(self) -> str | None:
        """That of the filmlog that opened the film, or first ran the agent."""
        firsts = [self.opening, *(note.payload for note in notes(self.log, "agent"))]
        versions = (payload.get("filmlog") for payload in firsts if payload)
        return next((version for version in versions if isinstance(version, str)), None)


_COLUMNS: dict[str, Column[_RunFigures]] = {
    "repeat": (INT, lambda run: run.swept.repeat),
    "outcome": (TEXT, lambda run: run.ending.outcome),
    "returned": (TEXT, lambda run: run.returned),
    "raised": (TEXT, lambda run: run.result and run.result.raised),
    "rounds": (INT, lambda run: len({(e.gate, e.round) for e in run.log if e.gate is not None})),
    "flags": (INT, lambda run: latest(run.log, ("type", "flag.raised"), 0).total),
    "open_flags": (INT, lambda run: len(run.film.flags)),
    "calls": (INT, lambda run: run.whole.calls),
    "input_tokens": (INT, lambda run: run.whole.input_tokens),
    "output_tokens": (INT, lambda run: run.whole.output_tokens),
    "usd": (FLOAT, lambda run: run.whole.usd),
    "new_usd": (FLOAT, lambda run: run.new.usd_or_zero),
    "unpriced": (INT, lambda run: run.whole.unpriced),
    "scripted_calls": (INT, lambda run: run.whole.scripted_calls),
    "events": (INT, lambda run: len(run.log)),
    "parent": (TEXT, lambda run: run.fork and getattr(run.fork.payload, "parent", None)),
    "forked_at": (INT, lambda run: run.fork and inherited_count(run.log)),
    "reason": (TEXT, lambda run: run.ending.reason),
    "path": (TEXT, lambda run: _path(run.log)),
    "brief": (TEXT, lambda run: run.swept.settings.get("brief", run.opening and run.opening.brief)),
    "checks": (
        FLOAT,
        lambda run: fmean(not check.fault for check in run.checks) if run.checks else None,
    ),
    "new_unpriced": (INT, lambda run: run.new.unpriced),
    "new_calls": (INT, lambda run: run.new.calls),
    "fallback": (TEXT, lambda run: ", ".join(sorted(set(map(str, run.marks("fallback"))))) or None),
    "cut_prompts": (INT, lambda run: len(run.marks("prompt_cut"))),
    "filmlog": (TEXT, lambda run: run.version),
    "edition": (INT, lambda run: run.opening and edition_number(run.opening)),
    "caveat": (TEXT, lambda run: " ".join(caveats(run.log)) or None),
}
_ONLY_AN_AGENTS = {"returned", "raised"}
_ONLY_A_FILMS = {
    *("rounds", "flags", "open_flags", "brief", "checks", "edition"),
    *("scripted_calls", "fallback", "cut_prompts"),
}
# The names that a sweep's rows may have, besides its settings and scores.
FILM_COLUMNS = {"run", "estimated", *_COLUMNS} - _ONLY_AN_AGENTS
AGENT_COLUMNS = {"run", "estimated", *_COLUMNS} - _ONLY_A_FILMS


class _Row(NamedTuple):
    """All that is kept of a run once its log is closed, so that a study needn't fit in memory."""

    name: str
    figures: list[Any]
    swept: Swept
    conditions: dict[str, Any]
    last_inherited: str | None
    scores: dict[str, Recorded]


def runs(paths: Runs) -> pl.DataFrame:
    """A row for each run, with a column for each setting that differs and each recorded score.

    `usd` is what the whole run costs, reused replies included, and `new_usd` is what this run
    paid. `checks` is the share of `fl.checks` that pass. An agent's run has what it `returned` or
    `raised`, and its settings. A run and its copies make one row.

    Args:
        paths: A folder or a glob; or a log, or a list of logs or paths.

    >>> fl.runs("data/the-*.jsonl").select("run", "parent", "checks").row(0)
    ('the-delivery', 'the-fitting', 1.0)
    """
    found = []
    written_by: dict[str | None, str] = {}  # The run that wrote each event, by its id.
    are_agents, program_settings = set[bool](), set[str]()
    for name, log in logs_in(paths):
        run, kept = _RunFigures(log), inherited_count(log)
        figures = [read(run) for _, read in _COLUMNS.values()]
        conditions = {} if run.is_unstarted else conditions_of(log, run.film, run.swept)
        last_inherited = log[kept - 1].id if kept else None
        found.append(_Row(name, figures, run.swept, conditions, last_inherited, _scores(log)))
        written_by |= {event.id: name for event in log.since(kept)}
        are_agents.add(run.is_a_programs)
        program_settings.update(run.swept.program_settings or setup_of(log).settings)

    schema = {name: type for name, (type, _) in _COLUMNS.items()}
    table = pl.DataFrame([row.figures for row in found], schema, orient="row")
    if True not in are_agents:
        table = table.drop(_ONLY_AN_AGENTS)
    elif False not in are_agents:
        table = table.drop(_ONLY_A_FILMS)
    if table["caveat"].is_null().all():
        table = table.drop("caveat")
    # A file may have been renamed since it was forked, so a parent is found by its events.
    parents = pl.Series([written_by.get(row.last_inherited) for row in found], dtype=TEXT)
    table = table.with_columns(parent=pl.coalesce(parents, "parent"))
    sweeps = [row.swept for row in found]
    causes, others = setting_columns(
        sweeps, [row.conditions for row in found], table, always=program_settings
    )
    # Where the brief or the edition is a cause, its column stands among the settings.
    movable = {"brief", "edition"} & {*table.columns}
    causes = [table.drop_in_place(c.name) if c.name in movable else c for c in causes]
    causes, others = ([c for c in columns if c.name not in table] for columns in (causes, others))
    names = pl.Series("run", [row.name for row in found], TEXT)
    rows = pl.DataFrame([names, *causes, table["repeat"], *others, *table.drop("repeat")])
    rows = rows.hstack(_score_columns([row.scores for row in found], taken=rows.columns))
    if isinstance(paths, str | os.PathLike):  # A folder's runs go in their sweep's order.
        return rows.sort(pl.Series([run.order for run in sweeps], dtype=INT), maintain_order=True)
    return rows


def _path(log: Log) -> str | None:
    """The file that the log was read from. A slice isn't what any file holds."""
    path = log.path or (None if log.read_only else log.assets.source)
    return str(path) if path else None


def _scores(log: Log) -> dict[str, Recorded]:
    try:
        return recorded_scores(log)
    except FilmlogError as error:
        warn(f"The recorded scores can't be read, and are left out. {error}")
        return {}


def _score_columns(scores: list[dict[str, Recorded]], taken: list[str]) -> list[pl.Series]:
    columns: dict[str, pl.Series] = {}
    for name in dict.fromkeys(name for run in scores for name in run):
        own = [run.get(name, Recorded()) for run in scores]
        title = f"{name} (score)" if name in taken or name in columns else name
        columns[title] = pl.Series([score.value for score in own], dtype=FLOAT)
        if (reasons := pl.Series([score.reason for score in own], dtype=TEXT)).count():
            columns.setdefault(f"{title}_reason", reasons)
    return [column.alias(title) for title, column in columns.items()]


def names_in_use(rows: pl.DataFrame) -> set[str]:
    """The names that a score can't have in these rows."""
    texts = (name for name, type in rows.schema.items() if type == TEXT)
    names = rows.columns
    is_whole = "repeat" in rows and "outcome" in rows
    other_settings = names[names.index("repeat") : names.index("outcome")] if is_whole else []
    own = (
        AGENT_COLUMNS if "returned" in rows and "brief" not in rows else {*FILM_COLUMNS, *SETTINGS}
    )
    return {*own, *causes_in(rows), *other_settings, *texts}


def score_columns(rows: pl.DataFrame) -> list[str]:
    """The names of the scores in a study's rows."""
    in_use = names_in_use(rows)
    return [name for name, type in rows.schema.items() if type.is_numeric() and name not in in_use]
