"""The report's page. It has no kernel, so all that it can show is rendered beforehand."""

import json
from base64 import b64encode
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.log.payloads import BundlePart
from filmlog.projections.comparison import Comparison
from filmlog.views.reports.pieces import Pieces, Stretches, stretches
from filmlog.views.screens.comparison import comparison_html
from filmlog.views.screens.html import links_in, render, static
from filmlog.views.screens.paging import ViewState, searched_text
from filmlog.views.screens.panel import panel
from filmlog.views.screens.scene import Scene, decorations, round_spans, screens_of
from filmlog.views.screens.waterfall import SORTS

MOST_RUNS = 100
_MOST_PANELS = 2000  # For each run.
_PAGE_SCALE = 25  # A report can't turn pages, so each is 25 times as long.


def check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise FilmlogError(
            f"A report holds at most {MOST_RUNS} runs, and this has {runs:,}. "
            "Filter the rows of fl.runs(folder), and report on those."
        )


class ReportPage:
    """Some runs, each with its screens and panels, and the comparisons that lead into them."""

    def __init__(self, logs: Sequence[Log], shows_prompts: bool = True) -> None:
        self.logs = logs
        self.pieces = Pieces()
        self._view_state = ViewState(
            page_scale=_PAGE_SCALE, is_report=True, shows_prompts=shows_prompts
        )
        self._links: deque[tuple[str, str | None]] = deque()  # The events and parts to be opened.
        self._compared_links: list[tuple[str, str | None]] = []
        self._comparisons: list[dict[str, Any]] = []
        self._parts: dict[tuple[str, str], int] = {}  # Of bundles, by name and text.

    def compare(self, title: str, runs: Sequence[int]) -> None:
        """Show these runs side by side. Each is named by its place in `logs`."""
        comparison = Comparison(*(self.logs[run] for run in runs))
        markup = comparison_html(comparison, Scene(comparison.a, replace(self._view_state)))
        self._compared_links += links_in(markup)
        sides = dict(zip(comparison.sides, runs, strict=True))
        screen = {"title": title, "sides": sides, "screen": self.pieces.add(markup)}
        self._comparisons.append(screen | decorations(markup, *comparison.logs))

    def markup(self, name: str, template: str = "report", **study: Any) -> str:
        """The whole file. A study has a `template` of its own, with a script and a style sheet."""
        runs = [self._run(log) for log in self.logs]
        parts = [(part, self.pieces.add(text)) for part, text in self._parts]
        data = {"runs": runs, "comparisons": self._comparisons, "parts": parts, "study": study}
        scripts, sheets = ["screens.js", "report.js"], ["frame.css", "screens.css"]
        if study:
            scripts, sheets = [*scripts, "studies/report.js"], [*sheets, "studies/study.css"]
        script = "".join(map(static, scripts))
        return render(
            template,
            name=name,
            is_one_run=not (study or self._comparisons),
            comparisons=self._comparisons,
            shows_prompts=self._view_state.shows_prompts,
            data=_as_script(data | {"pieces": list(self.pieces.numbers)}),
            css="".join(map(static, sheets)),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )

    def _add(self, markup: str) -> Stretches:
        self._links += links_in(markup)
        return self.pieces.add(markup)

    def _run(self, log: Log) -> dict[str, Any]:
        self._links = deque(self._compared_links)
        rounds = round_spans(log)
        stops = list(dict.fromkeys([0, *(stretch.stop for stretch in rounds), len(log)]))
        screens, headers = [], []
        for n in reversed(
            stops
        ):  # Last first, so that if panels run out, the earliest are missing.
            scenes = {name: Scene(log[:n], state) for name, state in self._choices(log[:n]).items()}
            headers.append({name: self._add(scenes[name].header()) for name in screens_of(log)})
            screens.append({name: self._add(scene.screen()) for name, scene in scenes.items()})
        rows = render("rows", s=Scene(log, replace(self._view_state)), events=log, search="")
        searched = (searched_text(event, self._view_state.shows_prompts) for event in log)
        return decorations(rows, log) | {
            "name": log.name,
            "stops": stops,
            "home": next(iter(screens_of(log))),
            "strip": render("strip", round_spans=rounds, by_round=True),
            "screens": screens[::-1],
            "headers": headers[::-1],
            "rows": self._add(rows.strip()),
            "searched": list(map(self.pieces.add, searched)),
            "panels": self._panels(log),
        }

    def _choices(self, log: Log) -> dict[str, ViewState]:
        """Each screen, and each choice that can be made on one."""
        plain = self._view_state
        states = {name: replace(plain, screen=name) for name in screens_of(log)}
        if "margins" in states:
            for name in ["", *(str(e.target) for e in Scene(log, plain).artifacts(16).items)]:
                states[f"margins {name}"] = replace(plain, screen="margins", artifact=name)
        for sort in SORTS.keys() - {plain.sort}:
            states[f"waterfall {sort}"] = replace(
                plain, screen="waterfall", sort=sort, page_scale=1
            )
        states["inspector"].page_scale = 1  # The page lists the events itself, from `rows`.
        return dict(sorted(states.items()))

    def _panels(self, log: Log) -> dict[str, Any]:
        """The panel of each event that a page links to, and that event's number."""
        left_out = (
            f"This report holds {_MOST_PANELS:,} events' chains, so this one has only its text."
        )
        panels = {"missing": (0, self._add(render("message", message=left_out)))}
        scene = Scene(log, replace(self._view_state, page_scale=2))
        while self._links and len(panels) <= _MOST_PANELS:
            id, part = scene.view_state.selected, scene.view_state.part = self._links.popleft()
            key = json.dumps([id, part], ensure_ascii=False, separators=(",", ":"))
            if key not in panels and (position := log.find(id)) is not None:
                panels[key] = position + 1, self._add(panel(scene, stored=self._stored))
        return panels

    def _stored(self, parts: list[BundlePart]) -> str:
        """Keep each part once, however many calls were sent it. The last is numbered first."""
        known = self._parts
        numbers = (known.setdefault((part.name, part.text), len(known)) for part in reversed(parts))
        return json.dumps(stretches(numbers))


def _as_script(data: dict[str, Any]) -> str:
    """JSON that can't end the script that holds it, as only `</` or `<!` could lead to that."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.replace("</", "<\\/").replace("<!", "<\\u0021")
