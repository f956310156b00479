"""The widget that compares films, with a slider for each."""

from typing import Any

import ipywidgets

from filmlog.log import Event, Log
from filmlog.projections.comparison import Comparison
from filmlog.views.screens.comparison import comparison_html
from filmlog.views.screens.html import render
from filmlog.views.screens.labelling import record_label
from filmlog.views.screens.paging import ViewState
from filmlog.views.screens.panel import panel
from filmlog.views.screens.scene import Scene
from filmlog.views.terminal import text
from filmlog.views.widgets.base import BrowserMessage, Screens, SliderWidget, slider


class SideBySide(SliderWidget):
    def __init__(self, comparison: Comparison) -> None:
        self._films = comparison.sides
        self._shared = comparison.shared
        self.sliders = {side: slider(log, side) for side, log in self._films.items()}
        self.together = ipywidgets.Checkbox(True, description="Move together", indent=False)
        self._side = "a"
        self._view_state = ViewState(can_label=True)
        self._is_moving = False
        super().__init__([*self.sliders.values(), self.together], Screens(shell=render("pair")))
        for each in self.sliders.values():
            each.style.description_width = "1em"
            each.observe(self._moved, "value")
        self._draw()

    @property
    def selection(self) -> Event | None:
        return (
            self._films[self._side][self._view_state.selected]
            if self._view_state.selected
            else None
        )

    def _handle(self, message: BrowserMessage) -> None:
        match message:
            case {"event": id}:
                self._side = message.get("side", self._side)
                self._view_state.selected = id
                self._view_state.part = message.get("part")
            case {"go": to}:
                self.sliders[self._side].value = int(to)
            case {"page": page, "list": key}:
                self._view_state.pages[key] = max(0, int(page))
            case {"label": _}:
                record_label(self._films[self._side], message)
            case {"do": "close"}:
                self._view_state.selected = None

    def still(self) -> str:
        return render(
            "lines", lines=text.comparison(Comparison(*self._films.values()), most_rows=12)
        )

    def __repr__(self) -> str:
        return repr(Comparison(*self._films.values()))

    def _moved(self, change: Any) -> None:
        """Move the other sliders too: event for event in the shared past, then in proportion."""
        if self._is_moving:
            return
        self._is_moving = True
        past = min(change.new, self._shared)
        rest = change.owner.max - self._shared
        share = (change.new - past) / rest if rest else float(change.new == change.owner.max)
        for other in self.sliders.values():
            if self.together.value and other is not change.owner:
                other.value = past + round(share * (other.max - self._shared))
        self._is_moving = False
        self._draw()

    def _draw(self) -> None:
        now: dict[str, Log] = {s: log[: self.sliders[s].value] for s, log in self._films.items()}
        scene = Scene(now[self._side], self._view_state)
        view = {
            "screen": comparison_html(Comparison(*now.values()), scene),
            "panel": panel(scene),
            "selected": self._view_state.selected and f"{self._side} {self._view_state.selected}",
            "n": len(now["a"]),
        }
        self._set_view(view, *self._films.values())
