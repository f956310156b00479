"""A study as one page: its chart, its table and its forks side by side, each opening its run."""

import json
import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from filmlog.log import Log, create
from filmlog.studies.scoring.matching import UNITS
from filmlog.studies.tables.files import find
from filmlog.studies.views.screens import MOST_COMPARED, RunsStudy, Study, study_of
from filmlog.views.reports.page import ReportPage, check_size
from filmlog.views.reports.pieces import Pieces, Stretches
from filmlog.views.reports.without_prompts import WithoutPrompts
from filmlog.words import count

_ALIKE_IN = (*UNITS, "repeat")  # Runs go side by side if they are alike in these.


def study_page(source: Any, shows_prompts: bool) -> str:
    if isinstance(source, str | os.PathLike):
        check_size(len(find(source)))  # Before any of them is read.
    study = study_of(source)
    study.view_state.is_report, study.page_size = True, max(1, study.rows.height)
    keys = study.log_keys()
    first_rows = {key: keys.index(key) for key in keys}
    check_size(len(first_rows))
    logs = [study.log_of(row) for row in first_rows.values()]
    runs = [list(first_rows).index(key) for key in keys]  # For each row, its place in `logs`.
    if not shows_prompts:
        logs = _hide_prompts(study, logs, runs)
    page = ReportPage(logs, shows_prompts)
    if isinstance(study, RunsStudy) and logs:
        for row, run in enumerate(runs):
            logs[run].name = study.rows["run"][row]
        for title, rows in _side_by_side(study):
            page.compare(title, [runs[row] for row in rows])
    events = study.rows["event"] if "event" in study.rows else [None] * study.rows.height
    folder = Path(source).name if isinstance(source, str | os.PathLike) else "A study"
    return page.markup(
        f"{folder}: {count(study.rows.height, study.noun)}",
        "studies/report",
        axes=dict(study.axes),
        places=list(zip(runs, events, strict=False)),
        redraws=[page.pieces.add(markup) for markup in study.every_rows_redraws()],
        charts=_charts(study, page.pieces),
        tables=_tables(study, page.pieces),
    )


def _side_by_side(study: RunsStudy) -> Iterator[tuple[str, list[int]]]:
    """The arms of each task and repeat; or, if no task has two runs, all the runs together."""
    rows = study.rows
    alike = [name for name in _ALIKE_IN if name in rows and rows[name].n_unique() > 1]
    groups: dict[str, list[int]] = {}
    for number, row in enumerate(rows.iter_rows(named=True)):
        groups.setdefault(", ".join(f"{name} {row[name]}" for name in alike), []).append(number)
    if len(groups) == rows.height:
        groups = {"": list(range(rows.height))}
    for title, numbers in groups.items():
        # Each set begins with the first run, which the others are compared with.
        for start in range(1, len(numbers), MOST_COMPARED - 1):
            others = numbers[start : start + MOST_COMPARED - 1]
            span = f"from {rows['run'][others[0]]}" if len(numbers) > MOST_COMPARED else ""
            yield f"{title} {span}".strip(), [numbers[0], *others]


def _charts(study: Study, pieces: Pieces) -> dict[str, Stretches]:
    """The chart for each choice of axes."""
    found = {}
    if study.axes:  # Each takes a while to draw, so a page offers only the settings.
        study.choices["x"] = study.settings or [study.axes["x"]]
    for names in product(*(study.choices[axis] for axis in study.axes)):
        study.axes = dict(zip(study.axes, names, strict=True))
        key = json.dumps(names, ensure_ascii=False, separators=(",", ":"))
        found[key] = pieces.add(study.chart())
    return found


def _tables(study: Study, pieces: Pieces) -> dict[str, list[Stretches]]:
    """The table as it starts, and after one click and two on each column's heading."""
    found = {"": [pieces.add(study.table())]}
    for column in study.sortable():
        found[column] = []
        for _ in range(2):
            study.sort_by(column)
            found[column].append(pieces.add(study.table()))
    return found


def _hide_prompts(study: Study, logs: list[Log], runs: list[int]) -> list[Log]:
    """Take the prompts out of the study's rows, and return its logs without them."""
    hider = WithoutPrompts()
    for name in study.settings:  # First, so that the arms are numbered 1, 2 and so on.
        for value in study.rows[name]:
            hider.stand_in(str(value), name)
    hidden = [hider.of(log) for log in logs]
    study.shown = lambda log: hider.of(log).log
    # A dry run has no log to tell its prompts by.
    each_rows = [hidden[run] for run in runs] or [hider.of(create())] * study.rows.height
    study.rows = study.rows.drop("reason", strict=False)  # Why a replay missed quotes its request.
    rows = [
        {
            name: own.setting(name, value) if name in study.settings else own.cleaned(value)
            for name, value in row.items()
        }
        for row, own in zip(study.rows.to_dicts(), each_rows, strict=True)
    ]
    cleaned = pl.DataFrame(rows, study.rows.schema)
    if not cleaned[study.settings].equals(study.rows[study.settings]):  # They name the runs.
        cleaned = cleaned.with_columns(run=pl.format("run {}", pl.int_range(1, pl.len() + 1)))
    study.rows = cleaned.with_columns(study.rows.select(pl.col("^(path|redraws)$")))
    return [each.log for each in hidden]
