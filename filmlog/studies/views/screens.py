"""The screens of a study: a chart, a table of its rows, and what a click on one opens."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import polars as pl

from filmlog.errors import FilmlogError, is_number
from filmlog.loading import load
from filmlog.log import Log, events as ev
from filmlog.projections.causes import last_outcome, wake_of
from filmlog.projections.endings import Ending
from filmlog.projections.index import inherited_count
from filmlog.projections.summary import task
from filmlog.studies.scoring.matching import UNITS
from filmlog.studies.tables.files import Runs, checked_rows, is_table, logs_in
from filmlog.studies.tables.runs import runs, score_columns
from filmlog.studies.views import charts
from filmlog.views.screens.html import render
from filmlog.views.screens.paging import Page, ViewState
from filmlog.words import money

_RESULTS = ("outcome", "returned", "raised")
_FIGURES = ("open_flags", "checks", "calls", "input_tokens", "output_tokens", "usd", "new_usd")
MOST_COMPARED = 12
_MOST_IN_A_STILL = 60
_ROW_MARK = re.compile(r'<path aria-label="(Row (\d+)[^"]*)"([^>]*)/>')


class Place(NamedTuple):
    """A run to open, and the event to open it at."""

    log: Log
    event: str | None = None


class Study:
    """Rows that sort and page, of which some are chosen. A row is known by its place in `rows`."""

    noun = "run"
    page_size = 10

    def __init__(self, rows: pl.DataFrame, columns: Sequence[str]) -> None:
        self.rows = rows
        self.columns = [name for name in dict.fromkeys(columns) if name in rows]
        self.view_state = ViewState(sort="")
        self.is_dry_run = "estimated" in rows and rows["estimated"].any()
        self.is_descending = False
        self.chosen: list[int] = []
        self.settings: list[str] = []  # The columns that tell the runs' arms apart.
        self.axes: dict[str, str] = {}  # The columns that the chart shows, if there is a choice.
        self.choices: dict[str, list[str]] = {}  # For each axis.
        self.shown: Callable[[Log], Log] = lambda log: (
            log
        )  # A report may leave a log's prompts out.

    def choose(self, rows: Sequence[int]) -> list[Place]:
        """Mark these rows as chosen, and return what they open."""
        if not all(row in range(self.rows.height) for row in rows):
            raise FilmlogError(f"Name rows by their numbers, from 0 to {self.rows.height - 1}.")
        places = self._places(rows)
        self.chosen = list(rows)
        if rows:
            self.view_state.pages["rows"] = self._order().index(rows[-1]) // self.page_size
        return places

    def chosen_with(self, row: int) -> list[int]:
        """The rows that are chosen once this one is ticked. Only runs can be chosen together."""
        return [row]

    def open_redraw(self, number: int) -> list[Place]:
        raise FilmlogError("These rows have no redraws.")

    def sort_by(self, column: str) -> None:
        """Figures go greatest first, and words in order. A second click turns the order round."""
        is_again = column == self.view_state.sort
        self.is_descending = not self.is_descending if is_again else self.is_figure(column)
        self.view_state.sort, self.view_state.pages["rows"] = column, 0

    def is_figure(self, column: str) -> bool:
        return self.rows[column].dtype.is_numeric()

    def page(self, size: int | None = None) -> Page:
        """Each item is a row's number and its values."""
        shown = self.view_state.page_of("rows", self.rows.height, size or self.page_size)
        numbers = self._order()[shown.start : shown.stop]
        items = [(number, self.rows.row(number, named=True)) for number in numbers]
        return Page("rows", shown, items, self.rows.height)

    def cell(self, row: dict[str, Any], column: str) -> str:
        value = row[column]
        if column.endswith("usd") and self.is_figure(column):
            return money(value)
        if is_number(value):
            return f"{value:,}" if isinstance(value, int) else f"{value:,.4g}"
        return "–" if value is None else str(value)

    def sortable(self) -> list[str]:
        return self.columns

    def table(self) -> str:
        return render("studies/table", study=self)

    def chart(self) -> str:
        return ""

    def redraws(self) -> str:
        """Those of the chosen row."""
        return ""

    def every_rows_redraws(self) -> Iterator[str]:
        return iter(())

    def log_keys(self) -> list[Hashable]:
        """For each row, something that is equal for rows with the same log. A dry run has none."""
        paths = self.rows["path"] if "path" in self.rows else [None] * self.rows.height
        return [] if self.is_dry_run else list(paths)

    def log_of(self, row: int) -> Log:
        return self._places([row])[0].log[:]

    def still(self) -> str:
        return render("studies/still", study=self, page=self.page(_MOST_IN_A_STILL))

    def _places(self, rows: Sequence[int]) -> list[Place]:
        values = (self.rows.row(row, named=True) for row in rows)
        if rows and self.is_dry_run:
            raise FilmlogError("These rows are a dry run's estimates, so there is no run to open.")
        return [Place(_log_at(row.get("path")), row.get("event")) for row in values]

    def _order(self) -> list[int]:
        if not self.view_state.sort:
            return list(range(self.rows.height))
        column = self.rows[self.view_state.sort]
        return column.arg_sort(descending=self.is_descending, nulls_last=True).to_list()


class RunsStudy(Study):
    """The rows of `sweep`, `runs` or `score`. `logs` are given if some may be in memory."""

    def __init__(self, rows: pl.DataFrame, logs: Sequence[Log] = ()) -> None:
        names = rows.columns
        settings = names[1 : names.index("repeat")] if "repeat" in names else []
        scores = score_columns(rows)
        figures = [name for name in _FIGURES if name in rows]
        results = (name for name in _RESULTS if name in rows and rows[name].count())
        super().__init__(rows, ["run", *settings, *results, *scores, *figures])
        self.settings = settings
        self._logs = logs
        self._charts: dict[tuple[str, ...], str] = {}
        with_a_value = [name for name in (*scores, *figures) if rows[name].count()]
        with_a_value = [name for name in with_a_value if name not in settings]
        others = (name for name in ("outcome", "brief", "run") if name in rows)
        arms = sorted(settings, key=lambda name: name in UNITS)  # Prompts come before tasks.
        self.choices = {
            "y": sorted(with_a_value, key=lambda name: (name not in scores, name != "usd")),
            "x": list(dict.fromkeys([*arms, *(name for name in others if rows[name].count())])),
        }
        if self.is_dry_run:  # Only these are estimated, and there are no runs to chart.
            estimated = ("run", *settings, "new_calls", "new_usd")
            self.columns = [name for name in estimated if name in rows]
        elif self.choices["y"]:
            self.axes = {axis: names[0] for axis, names in self.choices.items()}

    def chosen_with(self, row: int) -> list[int]:
        return [other for other in self.chosen if other != row] + [row] * (row not in self.chosen)

    def cell(self, row: dict[str, Any], column: str) -> str:
        caveat = Ending(row.get("outcome")).caveat
        if caveat and column == "outcome":
            return caveat
        return super().cell(row, column) + (" so far" if caveat and column == "usd" else "")

    def chart(self) -> str:
        if not self.axes:
            return ""
        if (key := (self.axes["x"], self.axes["y"])) not in self._charts:
            self._charts[key] = _clickable_svg(charts.sweep(self.rows, *key))
        return render("studies/chart", study=self, svg=self._charts[key])

    def log_keys(self) -> list[Hashable]:
        return list(range(len(self._logs))) or super().log_keys()

    def _places(self, rows: Sequence[int]) -> list[Place]:
        if len(rows) > MOST_COMPARED:
            raise FilmlogError(f"At most {MOST_COMPARED} runs fit side by side. Untick one.")
        return [Place(self._logs[row]) for row in rows] if self._logs else super()._places(rows)


class Redraw(NamedTuple):
    """One run in which a call was drawn again."""

    number: int
    score: float | None
    log: Log
    call: ev.CallEnded | None  # None if the run stopped before the call was made.


class AttributionStudy(Study):
    """The rows of `attribute`. The chosen call is shown with its redraws."""

    noun = "call"

    def __init__(self, rows: pl.DataFrame) -> None:
        figures = ["runs", "effect", "low", "high", "decisive", "new_calls", "new_usd"]
        super().__init__(rows, ["department", "task", *figures])
        self._film_call: ev.CallEnded | None = None
        self._open_redraw: int | None = None

    def choose(self, rows: Sequence[int]) -> list[Place]:
        if len(rows) > 1:
            raise FilmlogError("Only runs can be compared. Open one call at a time.")
        places = super().choose(rows)
        self._film_call = None
        for log, event in places:
            self._film_call = last_outcome(self.shown(log), str(event))
        self._open_redraw, self.view_state.pages["redraws"] = None, 0
        return places

    def open_redraw(self, number: int) -> list[Place]:
        redraw = self._redraw(number)
        self._open_redraw = number
        return [Place(redraw.log, redraw.call.id if redraw.call else None)]

    def cell(self, row: dict[str, Any], column: str) -> str:
        if column == "decisive":
            return "decisive" if row[column] else ""
        return "untried" if column == "effect" and not row["tried"] else super().cell(row, column)

    def redraws(self) -> str:
        if not self.chosen:
            return ""
        row = self.rows.row(self.chosen[0], named=True)
        total = len(row["redraws"])
        shown = self.view_state.page_of("redraws", total, 100 if self.view_state.is_report else 8)
        page = Page("redraws", shown, [self._redraw(i) for i in shown if i < total], total)
        return render(
            "studies/redraws",
            study=self,
            row=row,
            call=self._film_call,
            page=page,
            open=self._open_redraw,
        )

    def every_rows_redraws(self) -> Iterator[str]:
        for row in range(0 if self.is_dry_run else self.rows.height):
            self.choose([row])
            yield self.redraws()

    def chart(self) -> str:
        return render("studies/chart", study=self, svg=self._svg)

    @cached_property
    def _svg(self) -> str:
        return _clickable_svg(charts.attribution(self.rows))

    def _redraw(self, number: int) -> Redraw:
        run = self.rows["redraws"][self.chosen[0]][number]
        log = self.shown(load(run["path"]))
        own = log.since(inherited_count(log))
        wake = next((e for e in own if isinstance(e, ev.DeptWoke) and e.payload.intervened), None)
        return Redraw(number, run["score"], log, last_outcome(log, wake.id) if wake else None)


class ReaskStudy(Study):
    """The rows of `reask`: each call's old reply beside its new one."""

    noun = "answer"
    page_size = 5

    def __init__(self, rows: pl.DataFrame) -> None:
        super().__init__(rows, ["run", "repeat", "input_tokens", "output_tokens", "usd"])
        self._log_at = lru_cache(4)(lambda path: self.shown(_log_at(path)))

    def call_name(self, row: dict[str, Any]) -> str:
        """Who made the call, and for what. If its run has been moved, the pair is still shown."""
        try:
            log = self._log_at(row["path"])
            wake = wake_of(log, row["event"])
        except FilmlogError:
            wake = None
        if not wake:
            return str(row["event"])
        return f"event {log.position(row['event']) + 1} · {wake.actor.department}: {task(wake)}"

    def sortable(self) -> list[str]:
        return []

    def table(self) -> str:
        return render("studies/reasked", study=self, page=self.page(), is_still=False)

    def still(self) -> str:
        return render(
            "studies/reasked", study=self, page=self.page(_MOST_IN_A_STILL), is_still=True
        )


def study_of(source: Runs) -> Study:
    """The kind of study is told by its columns."""
    if not is_table(source):
        return _study_of_logs(source)
    rows = checked_rows(source)
    if "was" in rows:
        return ReaskStudy(checked_rows(rows, "run", "event", "reply", "path"))
    if "decisive" in rows:
        return AttributionStudy(checked_rows(rows, "event", "tried", "path", "baseline", "redraws"))
    return RunsStudy(checked_rows(rows, "run"))


def _study_of_logs(source: Any) -> RunsStudy:
    """A row can't lead back to a log in memory, so such logs are kept beside the rows."""
    if isinstance(source, Iterable) and not isinstance(source, str):
        source = list(source)
        if any(isinstance(item, Log) for item in source):
            return RunsStudy(runs(source), [log for _, log in logs_in(source)])
    return RunsStudy(runs(source))


def _log_at(path: str | None) -> Log:
    if not path:
        raise FilmlogError(
            "This row doesn't say where its log is. Keep the rows' `path`; or, for logs in "
            "memory, give fl.inspector a list of the logs."
        )
    return load(path)


def _clickable_svg(chart: Any) -> str:
    """The chart as markup. Each mark that stands for a row gets its number, and a tooltip."""
    from vl_convert import vegalite_to_svg

    def as_link(mark: re.Match[str]) -> str:
        label, number, rest = mark.groups()
        return f'<path data-row="{int(number) - 1}"{rest}><title>{label}</title></path>'

    return _ROW_MARK.sub(as_link, vegalite_to_svg(chart.to_dict()))
