"""One HTML file with the screens, for someone without Python. It needs no network."""

import html
import json
import re
from base64 import b64encode
from collections import deque
from hashlib import sha256
from pathlib import Path
from typing import Any

from filmlog.log import Log, StrPath, snapshot
from filmlog.log.disk import write_whole
from filmlog.views.screens.html import render, static
from filmlog.views.screens.paging import ViewState, searched_text
from filmlog.views.screens.panel import panel
from filmlog.views.screens.scene import Scene, round_spans, screens_of
from filmlog.views.screens.waterfall import SORTS

_PAGE_SCALE = 25  # A report can't turn pages, so each is 25 times as long.
_MOST_PANELS = 2000
_LINK = re.compile(r'data-event="([^"]*)"(?: data-part="([^"]*)")?')


class _Pages:
    """Stores each page as the numbers of its lines, since most lines recur on many pages."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self.links: deque[tuple[str, str | None]] = deque()  # The events and parts that they open.

    def add(self, markup: str) -> list[int]:
        for found in _LINK.finditer(markup):
            self.links.append((html.unescape(found[1]), found[2] and html.unescape(found[2])))
        return [self.lines.setdefault(line, len(self.lines)) for line in markup.split("\n")]


def report(log: Log, path: StrPath) -> Path:
    """Write the inspector's screens as one HTML file, with a slider over the rounds.

    Args:
        log: A film or an imported run. The file holds all its text, including the bundles.
        path: A new file.

    >>> fl.report(fl.example()[:20], "film.html").name
    'film.html'
    """
    log = snapshot(log)
    pages = _Pages()
    rounds = round_spans(log)
    stops = list(dict.fromkeys([0, *(stretch.stop for stretch in rounds), len(log)]))
    screens, headers = [], []
    for n in reversed(stops):  # Last first, so that if panels run out, the earliest are missing.
        scenes = {
            name: Scene(log[:n], view_state) for name, view_state in _view_states(log[:n]).items()
        }
        headers.append({name: pages.add(scenes[name].header()) for name in screens_of(log)})
        screens.append({name: pages.add(scene.screen()) for name, scene in scenes.items()})
    rows = render("rows", s=Scene(log, ViewState()), events=log, search="")
    data = {
        "stops": stops,
        "last": len(log),
        "home": next(iter(screens_of(log))),
        "strip": render("strip", round_spans=rounds, by_round=True),
        "screens": screens[::-1],
        "headers": headers[::-1],
        "rows": pages.add(rows.strip()),
        "searched": [searched_text(event) for event in log],
        "panels": _panels(log, pages),
        "lines": list(pages.lines),
    }
    script = static("screens.js") + static("report.js")
    page = render(
        "report",
        name=log.name,
        pages=data,
        css=static("frame.css") + static("screens.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return write_whole(path, [page.encode()])


def _view_states(log: Log) -> dict[str, ViewState]:
    """Each screen, and each choice that can be made on one."""
    states = {name: ViewState(name) for name in screens_of(log)}
    if "margins" in states:
        names = ["", *(str(e.target) for e in Scene(log, ViewState()).artifacts(16).items)]
        states |= {f"margins {name}": ViewState("margins", artifact=name) for name in names}
    states |= {f"waterfall {sort}": ViewState("waterfall", sort=sort) for sort in SORTS}
    for view_state in states.values():
        view_state.page_scale = _PAGE_SCALE
    states["inspector"].page_scale = 1  # The page lists the events itself, from `rows`.
    return states


def _panels(log: Log, pages: _Pages) -> dict[str, Any]:
    """The panel of each event that a page links to, and that event's number."""
    left_out = f"This report holds {_MOST_PANELS:,} events' chains, so this one has only its text."
    panels = {"missing": (0, pages.add(render("message", message=left_out)))}
    while pages.links and len(panels) <= _MOST_PANELS:
        id, part = pages.links.popleft()
        key = json.dumps([id, part], ensure_ascii=False, separators=(",", ":"))
        if key not in panels and (position := log.find(id)) is not None:
            view_state = ViewState(selected=id, part=part, page_scale=2, text_page=None)
            panels[key] = position + 1, pages.add(panel(Scene(log, view_state)))
    return panels
