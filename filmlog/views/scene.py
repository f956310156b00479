"""One moment of a log as someone is looking at it, and the markup for it."""

import re
from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import polars as pl

from filmlog.errors import unknown
from filmlog.log import Event, Log, events as ev
from filmlog.log.payloads import Part
from filmlog.projections import index
from filmlog.projections.causes import wake_of
from filmlog.projections.checks import detail, results, rules_of
from filmlog.projections.cut import running_order
from filmlog.projections.lineage import authors, commit, parts_before
from filmlog.projections.rounds import Round, rounds
from filmlog.projections.rows import events
from filmlog.projections.running_time import running_time
from filmlog.projections.state import RENDER_SHEET, State, project
from filmlog.projections.story import story
from filmlog.projections.tables import recoveries
from filmlog.views.html import render, thumbnail
from filmlog.views.palette import in_order

SCREENS = {
    "board": "Board",
    "margins": "Margins",
    "call_sheet": "Call sheet",
    "render_sheet": "Render sheet",
    "dailies": "Dailies",
    "ledger": "Ledger",
    "inspector": "Inspector",
}

# The screens on which each family of events shows, for the dot on their tabs.
_SHOWS_ON = {
    **dict.fromkeys(("artifact", "lock", "parts"), ("board",)),
    **dict.fromkeys(("ask", "guess", "offer"), ("board", "margins")),
    **dict.fromkeys(("flag", "ruling", "revision", "tool"), ("margins",)),
    **dict.fromkeys(("dept", "round", "gate"), ("call_sheet",)),
    **{"asset": ("render_sheet",), "dailies": ("dailies",)},
}
_GRAVITY = ("note", "revise", "block")
_STORY_STEPS = 60


def screen_named(name: str) -> str:
    if (key := re.sub("[ -]", "_", str(name).lower())) not in SCREENS:
        raise unknown("screen", name, SCREENS)
    return key


@dataclass
class Look:
    """Where someone is looking. `search`, `department` and `type` filter the event list."""

    screen: str = "board"
    selected: str | None = None
    part: str | None = None
    artifact: str | None = None
    search: str = ""
    department: str = ""
    type: str = ""
    page: int = 0
    page_size: int = 40
    controls: str = "none"  # Or "on" or "off": whether a console's buttons show, and work.
    _matches: tuple[Hashable, list[int]] | None = field(default=None, repr=False)

    def matches(self, log: Log) -> list[int] | range:
        """The positions in the whole log that pass the filters, worked out once for each."""
        whole = Log(log.history, log.assets, log.name)[:]
        if not (self.search or self.department or self.type):
            return range(len(whole))
        key = (self.search, self.department, self.type, id(log.history), len(whole))
        if not self._matches or self._matches[0] != key:
            text = pl.concat_str("id", "summary", "payload", separator=" ").str.to_lowercase()
            equal = {
                k: v for k, v in {"department": self.department, "type": self.type}.items() if v
            }
            found = events(whole).filter(
                text.str.contains(self.search.lower(), literal=True), **equal
            )
            self._matches = key, (found["n"] - 1).to_list()
        return self._matches[1]


class Line(NamedTuple):
    """A part, the commit that made it so, and what it was before."""

    part: Part
    author: ev.ArtifactCommitted
    before: Part | None


class Scene:
    """Templates read only this. Each method costs the same however long the log is."""

    def __init__(self, log: Log, look: Look) -> None:
        self.log, self.look, self.n = log[:], look, len(log)
        self.now = log[-1] if log else None

    def header(self) -> str:
        shows = _SHOWS_ON.get(self.now.type.partition(".")[0], ()) if self.now else ()
        paid = ("ledger",) if self.now and self.now.cost else ()
        failed = ("board",) if self.now and self.now.id in self.state.failures else ()
        return render("header", s=self, screens=SCREENS, changed=(*shows, *paid, *failed))

    def screen(self) -> str:
        return render(self.look.screen, s=self)

    def panel(self) -> str:
        """Why the selected event happened; nothing, if it is yet to happen."""
        i = self.log.history.position(self.look.selected or "")
        if i is None or i >= self.n:
            return ""
        event = self.log[i]
        steps = list(islice(story(self.log, event.id, self.look.part), _STORY_STEPS + 1))
        more, wake = len(steps) > _STORY_STEPS, wake_of(self.log, event.id)
        return render("why", s=self, e=event, steps=steps[:_STORY_STEPS], more=more, wake=wake)

    @cached_property
    def state(self) -> State:
        return project(self.log)

    @cached_property
    def totals(self) -> index.Totals:
        return index.totals(self.log)

    @cached_property
    def imported(self) -> Event | None:
        return self.log[0] if self.log and ev.is_note(self.log[0], "import") else None

    @cached_property
    def scripted(self) -> bool:
        """The replies say so. Until there is one, the opening's settings do."""
        if self.totals.calls or self.totals.reused_calls:
            return self.totals.scripted
        settings = self.state.brief and self.state.brief.payload.get("settings")
        return isinstance(settings, dict) and settings.get("model") == "rehearsal"

    def latest(self, key: Hashable, limit: int) -> index.Window:
        return index.latest(self.log, key, limit)

    def about(self, event: Event) -> list[Event]:
        """The rulings, answers, reviews and fixes that name an event."""
        return self.latest(("about", event.id), 6).events

    def number(self, event: Event) -> int:
        return self.log.history.index[event.id] + 1

    @staticmethod
    def last(things: dict[Any, Any], limit: int) -> index.Window:
        return index.Window(list(islice(reversed(things.values()), limit))[::-1], len(things))

    recoveries = staticmethod(recoveries)

    # The board and the margins.

    def artifacts(self, limit: int) -> index.Window:
        """In the order first written; but the one just changed is never left out."""
        made = [e for name, e in self.state.artifacts.items() if name != RENDER_SHEET]
        shown: list[Event] = [*made[:limit]]
        if self.now and any(e is self.now for e in made[limit:]):
            shown[-1] = self.now
        return index.Window(shown, len(made))

    def lines(self, of: ev.ArtifactCommitted, limit: int) -> list[Line]:
        made_by, old = authors(self.log[: self.number(of)], of.target), parts_before(self.log, of)
        return [Line(p, made_by[p.id], old.get(p.id)) for p in of.payload.parts[:limit]]

    def dropped(self, of: ev.ArtifactCommitted) -> list[Part]:
        kept = {part.id for part in of.payload.parts}
        return [part for id, part in parts_before(self.log, of).items() if id not in kept][:20]

    def versions(self, of: ev.ArtifactCommitted, limit: int) -> list[ev.ArtifactCommitted]:
        newest = of.payload.version
        return [
            commit(self.log, of.target, v) for v in range(max(1, newest - limit + 1), newest + 1)
        ]

    @cached_property
    def flagged(self) -> dict[tuple[str | None, str | None], ev.FlagRaised]:
        recent = islice(reversed(self.state.flags.values()), 200)
        gravest_last = sorted(recent, key=lambda flag: _GRAVITY.index(flag.payload.severity))
        return {(flag.target, flag.payload.part): flag for flag in gravest_last}

    @cached_property
    def margin_of(self) -> str | None:
        """The artifact that you chose, else the one in hand. None is the film as a whole."""
        remarks = self.latest("remarks", 1).events
        in_hand = (e.target for e in (self.now, *remarks) if e)
        for name in (self.look.artifact, *in_hand):
            if name == "" or (name in self.state.artifacts and name != RENDER_SHEET):
                return name or None
        return next(iter(self.state.artifacts), None)

    # The call sheet, the render sheet, the ledger and the event list.

    def departments(self) -> list[str]:
        return in_order([name for name, i in self.log.history.departments.items() if i < self.n])

    def owed(self) -> dict[str, list[Any]] | None:
        """Each department's jobs; None for a log that records no crew to owe them."""
        if not (self.state.brief and self.state.brief.payload.get("crew")):
            return None
        from filmlog.council.owing import owing

        jobs: dict[str, list[Any]] = {}
        for job in owing(self.log) or ():
            jobs.setdefault(job.department, []).append(job)
        return jobs

    def checks(self) -> dict[tuple[str, str], tuple[int, list[str]]]:
        """For each check of each artifact: how many results it has, and the faults among them."""
        found: dict[tuple[str, str], tuple[int, list[str]]] = {}
        for it in results(self.state, rules_of(self.log), running_time(self.state)):
            total, faults = found.get((it.check, it.artifact), (0, []))
            if it.fault:
                faults.append(f"{it.part}: {detail(it)}" if it.part else detail(it))
            found[it.check, it.artifact] = total + 1, faults
        return found

    def rounds(self) -> list[Round]:
        return [tally for (gate, _), tally in rounds(self.log).items() if gate]

    def picture(self, take: ev.AssetRendered | None) -> str | None:
        return thumbnail(self.log, take.payload.sha256) if take else None

    def clips(self) -> list[Any]:
        return list(running_order(self.state))

    def by_role(self) -> list[tuple[tuple[str, str], tuple[index.Totals, Event]]]:
        rows = index.totals_by_role(self.log).items()
        return sorted(rows, key=lambda row: -self.amount(row[1][0]))

    def amount(self, totals: index.Totals) -> float:
        """What the ledger's marks measure: dollars, or tokens where nothing has a price."""
        priced = self.totals.priced_usd > 0
        return totals.priced_usd if priced else totals.input_tokens + totals.output_tokens

    def spending(self) -> list[tuple[int, Event, index.Totals]]:
        return index.spending(self.log, 80)

    def listed(self) -> tuple[list[Event], int, int]:
        """A page of the filtered events, newest first; how many newer ones it skips; the total."""
        matches, size = self.look.matches(self.log), self.look.page_size
        total = bisect_left(matches, self.n)
        skipped = min(self.look.page, max(0, total - 1) // size) * size
        page = matches[max(0, total - skipped - size) : total - skipped]
        return [self.log.history.events[i] for i in reversed(page)], skipped, total

    def types(self) -> list[str]:
        return [name for name in ev.TYPES if self.latest(("type", name), 0).total]


class Stretch(NamedTuple):
    """The events of one round: after the first `start`, up to `stop`."""

    gate: str | None
    round: int
    start: int
    stop: int


def stretches(log: Log, most: int = 40) -> list[Stretch]:
    """The log's rounds, for jumping between. Past `most`, neighbours are joined."""
    log = log[:]
    marks = (
        index.latest(log, ("type", t), len(log)).events for t in ("gate.opened", "round.advanced")
    )
    starts = {log.position(e.id): (e.gate, e.round) for found in marks for e in found}
    if not starts:  # Another system's run has no rounds, so it is cut evenly.
        starts = dict.fromkeys(range(0, len(log), max(1, -(-len(log) // 12))), (None, 0))
    kept = sorted(starts)[:: max(1, -(-len(starts) // most))]
    edges = [0, *kept[1:], len(log)]
    return [Stretch(*starts[i], edges[k], edges[k + 1]) for k, i in enumerate(kept)]
