"""The inspector of a study: its chart and its rows, above whichever runs are open."""

from typing import Any

from filmlog.projections.comparison import Comparison
from filmlog.studies.views.screens import Place, study_of
from filmlog.views.screens.html import render, static
from filmlog.views.widgets.base import BrowserMessage, Screens, SliderWidget
from filmlog.views.widgets.log_inspector import Inspector
from filmlog.views.widgets.side_by_side import SideBySide
from filmlog.words import count


class _StudyScreens(Screens):
    _css = Screens._css + static("studies/study.css")


class StudyInspector(SliderWidget):
    """`rows` is the study's table. `opened` is the inspector or the comparison under it."""

    def __init__(self, source: Any, screen: str) -> None:
        self._study, self._screen = study_of(source), screen
        self.opened: Inspector | SideBySide | None = None
        self.rows = self._study.rows
        super().__init__([], _StudyScreens(shell=render("studies/shell")))
        self._draw()

    def select(self, *rows: int) -> None:
        """Open a row, counted from 0, as a click does. Two or more runs open their comparison."""
        self._open(self._study.choose(rows))
        self._draw()

    def still(self) -> str:
        return self._study.still()

    def __repr__(self) -> str:
        return f"<Inspector on a study: {count(self.rows.height, self._study.noun)}>"

    def _handle(self, message: BrowserMessage) -> None:
        study = self._study
        match message:
            case {"row": row, "also": _}:
                self.select(*study.chosen_with(int(row)))
            case {"row": row}:
                self.select(int(row))
            case {"redraw": number}:
                self._open(study.open_redraw(int(number)))
            case {"do": "film"}:
                self.select(*study.chosen)
            case {"do": "close"}:
                self.select()
            case {"sort": column}:
                study.sort_by(column)
            case {"page": page, "list": key}:
                study.view_state.pages[key] = max(0, int(page))
            case {"filter": axis, "value": column}:
                study.axes[axis] = column

    def _open(self, places: list[Place]) -> None:
        before = self.opened
        if len(places) > 1:
            self.opened = SideBySide(Comparison(*(place.log for place in places)))
        elif places:
            self.opened = Inspector(places[0].log, screen=self._screen)
            self.opened.select(places[0].event)
        else:
            self.opened = None
        self.children = [self.screens, *filter(None, [self.opened])]
        if before:
            before.close()

    def _draw(self) -> None:
        self.screens.view = {
            "chart": self._study.chart(),
            "screen": self._study.table(),
            "redraws": self._study.redraws(),
            "desk": render("message", message=self._message).strip(),
            "chosen": self._study.chosen,
        }
