"""Films side by side, with a slider for each."""

from string import ascii_lowercase
from typing import Any

import ipywidgets

from filmlog.log import Event, Log
from filmlog.projections import comparison as compared
from filmlog.projections.checks import checks
from filmlog.projections.comparison import Comparison, Fact
from filmlog.projections.spend import Spend
from filmlog.projections.state import RENDER_SHEET
from filmlog.views import text
from filmlog.views.html import render
from filmlog.views.paging import Look
from filmlog.views.panel import panel
from filmlog.views.scene import Scene
from filmlog.views.widgets import Message, Screens, Shell, slider

SIDES = [*ascii_lowercase, *(a + b for a in ascii_lowercase for b in ascii_lowercase)]


def comparison_html(both: Comparison, scene: Scene) -> str:
    """`scene` says which page of each long list is shown."""
    scenes = [Scene(log, Look()) for log in both.logs]
    artifacts = dict.fromkeys(a for it in scenes for a in it.state.artifacts if a != RENDER_SHEET)
    sections = {
        "Settings": _differing([compared.settings_of(log) for log in both.logs]),
        "Your answers": _differing([compared.answers_of(log) for log in both.logs]),
        "Locks": _differing([compared.locks_of(log) for log in both.logs]),
    }
    for name in artifacts:
        parts = [compared.parts_of(log, name) for log in both.logs]
        sections[name] = _differing(compared.with_order(parts, both.logs, name))
    costs = [compared.department_costs("", log) for log in both.logs]
    return render(
        "compare",
        c=both,
        s=scene,
        sides=dict(zip(SIDES, scenes, strict=False)),
        sections=sections,
        checks=[checks(log) for log in both.logs],
        scores=_scores(both),
        costs=[[*rows, _total(rows)] for rows in costs],
    )


def _differing(facts: list[compared.Facts]) -> list[tuple[str, list[Fact]]]:
    """For each name on which the films don't all agree, what each of them says."""
    keys = dict.fromkeys(key for own in facts for key in own)
    rows = [(key[0], [own.get(key, Fact()) for own in facts]) for key in keys]
    return [(name, row) for name, row in rows if not all(map(row[0].agrees_with, row))]


def _total(rows: list[compared.DepartmentCost]) -> compared.DepartmentCost:
    return compared.DepartmentCost(
        side="",
        department="Total",
        inherited=Spend.total(row.inherited for row in rows),
        reused=Spend.total(row.reused for row in rows),
        new=Spend.total(row.new for row in rows),
    )


def _scores(both: Comparison) -> dict[str, list[float | None]]:
    """What `fl.score` has recorded for these logs, as they stand."""
    from filmlog.studies.scores import recorded_scores

    found = [recorded_scores(log) for log in both.logs]
    return {name: [own.get(name) for own in found] for own in found for name in own}


class SideBySide(Shell):
    def __init__(self, comparison: Comparison) -> None:
        self._films = dict(zip(SIDES, comparison.logs, strict=False))
        self._shared = min(Comparison(comparison.a, log).shared for log in comparison.logs[1:])
        self.sliders = {side: slider(log, side) for side, log in self._films.items()}
        self.together = ipywidgets.Checkbox(True, description="Move together", indent=False)
        self._side, self._look, self._is_moving = "a", Look(), False
        super().__init__([*self.sliders.values(), self.together], Screens(shell=render("pair")))
        for each in self.sliders.values():
            each.style.description_width = "1em"
            each.observe(self._moved, "value")
        self._draw()

    @property
    def selection(self) -> Event | None:
        return self._films[self._side][self._look.selected] if self._look.selected else None

    def receive(self, message: Message) -> None:
        match message:
            case {"event": id}:
                self._side = message.get("side", self._side)
                self._look.selected, self._look.part = id, message.get("part")
            case {"go": to}:
                self.sliders[self._side].value = int(to)
            case {"page": page, "list": key}:
                self._look.pages[key] = max(0, int(page))
            case {"do": "close"}:
                self._look.selected = None
        self._draw()

    def still_text(self) -> list[str]:
        return list(text.comparison(Comparison(*self._films.values())))[:60]

    def __repr__(self) -> str:
        return repr(Comparison(*self._films.values()))

    def _moved(self, change: Any) -> None:
        """The sliders keep level in the shared past. After it, each covers the same share."""
        if self._is_moving:
            return
        self._is_moving, past = True, min(change.new, self._shared)
        rest = change.owner.max - self._shared
        share = (change.new - past) / rest if rest else float(change.new == change.owner.max)
        for other in self.sliders.values():
            if self.together.value and other is not change.owner:
                other.value = past + round(share * (other.max - self._shared))
        self._is_moving = False
        self._draw()

    def _draw(self) -> None:
        now: dict[str, Log] = {s: log[: self.sliders[s].value] for s, log in self._films.items()}
        scene = Scene(now[self._side], self._look)
        self.screens.view = {
            "screen": comparison_html(Comparison(*now.values()), scene),
            "panel": panel(scene),
            "selected": self._look.selected,
            "n": len(now["a"]),
        }
