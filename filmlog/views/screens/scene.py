"""What the screens' templates can read: one moment of a log, and where the user is looking."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Reversible
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from filmlog.errors import unknown
from filmlog.log import Event, Log, events as ev
from filmlog.log.payloads import BundlePart, Part
from filmlog.projections import checks, index, totals
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.causes import direct_effects
from filmlog.projections.results import result_of
from filmlog.projections.rounds import Round, rounds
from filmlog.projections.running_order import Clip, running_order
from filmlog.projections.running_time import running_time
from filmlog.projections.spend import Spend
from filmlog.projections.state import RENDER_SHEET, State, project
from filmlog.projections.timeline import Window
from filmlog.projections.totals import RunningTotal
from filmlog.projections.versions import Version, version_made_by, versions_of
from filmlog.views.palette import css_variables, in_order
from filmlog.views.run_status import kind_of
from filmlog.views.screens.html import links_in, render, thumbnail
from filmlog.views.screens.labelling import labelled
from filmlog.views.screens.paging import Page, ViewState
from filmlog.views.screens.waterfall import Waterfall, waterfall

SCREENS = {
    "board": "Board",
    "margins": "Margins",
    "call_sheet": "Call sheet",
    "render_sheet": "Render sheet",
    "dailies": "Dailies",
    "waterfall": "Waterfall",
    "ledger": "Ledger",
    "inspector": "Inspector",
}
TRACE_SCREENS = {"waterfall": "Waterfall", "ledger": "Ledger", "inspector": "Inspector"}

# The screens on which each family of events shows, for the dot on their tabs.
_SHOWS_ON = {
    "board": ("artifact", "lock", "parts", "ask", "guess", "offer"),
    "margins": ("ask", "guess", "offer", "flag", "ruling", "revision", "tool"),
    "call_sheet": ("dept", "round", "gate"),
    "render_sheet": ("asset",),
    "dailies": ("dailies",),
}
_SEVERITIES = ("note", "revise", "block")


def screens_of(log: Log) -> dict[str, str]:
    return SCREENS if kind_of(log) == "film" else TRACE_SCREENS


def screen_named(name: str, log: Log) -> str:
    """The key of the screen with this name, or of the log's first if this log lacks that one."""
    if (key := re.sub("[ -]", "_", str(name).lower())) not in SCREENS:
        raise unknown("screen", name, screens_of(log))
    return key if key in screens_of(log) else next(iter(screens_of(log)))


def decorations(markup: str, *logs: Log) -> dict[str, Any]:
    """What the browser adds to a screen of these logs: their colours, and their labels' marks."""
    names = {name for log in logs for name in index.latest(log, "departments", 200).items}
    ids = {id for id, _ in links_in(markup)}
    marked = sorted({id for log in logs for id in labelled(log, ids)})
    return {"colours": css_variables(names), "labelled": marked}


def waivers(log: Log) -> dict[str, ev.PartsWaived]:
    """Each need that was waived and hasn't been written since, with the event that waived it."""
    written = project(log).artifacts
    events = index.latest(log, ("type", "parts.waived"), 20).items
    return {need: event for event in events for need in event.payload.parts if need not in written}


class PartLine(NamedTuple):
    """A part, the commit that made it so, and what it was before."""

    part: Part
    author: ev.ArtifactCommitted
    before: Part | None


class DepartmentTotal(NamedTuple):
    department: str
    spend: Spend
    roles: dict[str, RunningTotal]


class Scene:
    """What a template reads, as `s`. Long lists are read a page at a time."""

    def __init__(self, log: Log, view_state: ViewState) -> None:
        self.log = log[:]
        self.view_state = view_state
        self.n = len(log)
        self.now = log[-1] if log else None
        self.imported = index.import_note(log)
        self.kind = view_state.kind or kind_of(log)
        self.is_a_film = self.kind == "film"
        self.screens = SCREENS if self.is_a_film else TRACE_SCREENS
        if view_state.screen not in self.screens:  # An empty log has become an agent's.
            view_state.screen = next(iter(self.screens))
        self.result = result_of(log)
        self._bundles: dict[str, list[BundlePart]] = {}

    def header(self) -> str:
        changed = []
        if now := self.now:
            family = now.type.partition(".")[0]
            changed = [name for name, families in _SHOWS_ON.items() if family in families]
            if now.cost:
                changed.append("ledger")
            if now.id in self.state.failures:
                changed.append("board")
        return render("header", s=self, changed=changed)

    def screen(self) -> str:
        return render(self.view_state.screen, s=self)

    @cached_property
    def state(self) -> State:
        return project(self.log)

    @cached_property
    def scripted(self) -> bool:
        """Whether the rehearsal plays this film. Before its first reply, the settings tell."""
        if self.whole.calls:
            return self.whole.scripted
        settings = self.state.brief and self.state.brief.payload.settings
        return bool(settings and settings.get("model") == "rehearsal")

    def latest(self, key: Hashable, limit: int) -> Window:
        return index.latest(self.log, key, limit)

    def about(self, event: Event) -> list[Event]:
        """The rulings, answers, reviews and fixes that point at an event."""
        return self.latest(("about", event.id), 6).items

    def effects(self, event: Event) -> list[Event]:
        return direct_effects(self.log, event)

    def number(self, event: Event) -> int:
        return self.log.position(event.id) + 1

    def bundle(self, wake: ev.DeptWoke) -> list[BundlePart]:
        if wake.id not in self._bundles:
            self._bundles[wake.id] = whole_bundle(self.log, wake)
        return self._bundles[wake.id]

    @cached_property
    def waived(self) -> dict[str, ev.PartsWaived]:
        return waivers(self.log)

    # Long lists.

    def page(self, key: str, things: Collection[Any], size: int, wanted: int | None = None) -> Page:
        shown = self.view_state.page_of(key, len(things), size, wanted)
        items = list(islice(things, shown.start, shown.stop))
        return Page(key, shown, items, len(things))

    def newest(self, key: str, things: Any, size: int) -> Page:
        """A page of a list or of a dict's values, starting from the end. It keeps their order."""
        shown = self.view_state.page_of(key, len(things), size)
        backwards: Reversible[Any] = things.values() if isinstance(things, dict) else things
        items = list(islice(reversed(backwards), shown.start, shown.stop))[::-1]
        return Page(key, shown, items, len(things), newest_first=True)

    def newest_events(self, key: str, under: Hashable, size: int) -> Page:
        """As `newest`, for the events under a key of the index."""
        shown = self.view_state.page_of(key, self.latest(under, 0).total, size)
        items, total = index.latest(self.log, under, len(shown), shown.start)
        return Page(key, shown, items, total, newest_first=True)

    def listed(self) -> Page:
        """A page of the events that pass the filters, newest first."""
        matches = self.view_state.matches(self.log)
        selected = self.log.find(self.view_state.selected)
        total = bisect_left(matches, self.n)
        wanted = None if selected is None else max(0, total - 1 - bisect_left(matches, selected))
        shown = self.view_state.page_of("events", total, 40, wanted)
        items = [self.log[matches[total - 1 - i]] for i in shown if i < total]
        return Page("events", shown, items, total, newest_first=True)

    def types(self) -> list[str]:
        return [name for name in ev.TYPES if self.latest(("type", name), 0).total]

    # The board and the margins.

    def artifacts(self, size: int) -> Page:
        made = [e for name, e in self.state.artifacts.items() if name != RENDER_SHEET]
        selected = self.log.find(self.view_state.selected)
        target = None if selected is None else self.log[selected].target
        names = [e.target for e in made]
        page = self.page("artifacts", made, size, names.index(target) if target in names else None)
        if self.now in made and self.now not in page.items:  # What has just changed always shows.
            page.items.append(self.now)
        return page

    def lines(self, commit: ev.ArtifactCommitted) -> list[PartLine]:
        version = version_made_by(self.log, commit)
        parts = version.parts.items()
        return [
            PartLine(part, version.changed_in[id], version.before.get(id)) for id, part in parts
        ]

    def page_of_lines(self, commit: ev.ArtifactCommitted, size: int) -> Page:
        ids = [part.id for part in commit.payload.parts]
        wanted = ids.index(self.view_state.part) if self.view_state.part in ids else None
        return self.page(
            f"{self.view_state.screen} {commit.target}", self.lines(commit), size, wanted
        )

    def versions(self, of: ev.ArtifactCommitted, limit: int) -> list[ev.ArtifactCommitted]:
        return [version.commit for version in versions_of(self.log, of.target, limit)]

    @cached_property
    def flagged(self) -> dict[tuple[str | None, str | None], ev.FlagRaised]:
        """The gravest open flag on each part."""
        recent = islice(reversed(self.state.flags.values()), 200)
        gravest_last = sorted(recent, key=lambda flag: _SEVERITIES.index(flag.payload.severity))
        return {(flag.target, flag.payload.part): flag for flag in gravest_last}

    @cached_property
    def margin_of(self) -> str | None:
        """The artifact whose margins are shown, or None for remarks on the whole film."""
        in_hand = (e.target for e in (self.now, *self.latest("remarks", 1).items) if e)
        for name in (self.view_state.artifact, *in_hand):
            if name == "" or (name in self.state.artifacts and name != RENDER_SHEET):
                return name or None
        return next(iter(self.state.artifacts), None)

    # The call sheet and the render sheet.

    def departments(self) -> list[str]:
        return in_order(index.latest(self.log, "departments").items)

    def owed(self) -> dict[str, list[Any]] | None:
        """Each department's jobs. None for a log that records no crew to owe them."""
        if not (self.state.brief and self.state.brief.payload.crew):
            return None
        from filmlog.council.views.from_schedule import jobs_owed

        jobs = defaultdict(list)
        for job in jobs_owed(self.log):
            jobs[job.department].append(job)
        return dict(jobs)

    def checks(self) -> dict[tuple[str, str], list[checks.Result]]:
        """The results, by check and artifact, with the failed checks first."""
        found = defaultdict(list)
        results = checks.results(self.state, checks.rules_of(self.log), running_time(self.state))
        for result in sorted(results, key=lambda result: not result.fault):
            found[result.check, result.artifact].append(result)
        return dict(found)

    def rounds(self) -> list[Round]:
        return [round for round in rounds(self.log) if round.first.gate]

    def picture(self, take: ev.AssetRendered | None, width: int = 720) -> str | None:
        return thumbnail(self.log, take.payload.sha256, width) if take else None

    def is_cut(self, item: str) -> bool:
        """Whether the cut has dropped this item of the render sheet."""
        return item not in self._items_in_the_cut

    @cached_property
    def _items_in_the_cut(self) -> set[str]:
        return {clip.item for clip in self.clips()}

    def last_version_with(self, artifact: str, part: str) -> Version | None:
        """For a part that has been dropped, the last of the recent versions that had it."""
        recent = reversed(versions_of(self.log, artifact, 50))
        return next((version for version in recent if part in version.parts), None)

    def clips(self) -> list[Clip]:
        return running_order(self.state)

    def left_out(self, digest: ev.DailiesRecorded, section: str) -> list[dict[str, Any]]:
        from filmlog.council.views.from_schedule import left_out

        return left_out(self.log, digest, section)

    # The ledger. It shows what the whole film costs, and apart from that what this run paid.

    @cached_property
    def whole(self) -> Spend:
        return totals.whole_cost(self.log)

    @cached_property
    def new(self) -> Spend:
        return totals.new_spend(self.log)

    def by_department(self) -> list[DepartmentTotal]:
        """Dearest first."""
        roles: dict[str, dict[str, RunningTotal]] = defaultdict(dict)
        for (department, role), total in totals.whole_cost_by_role(self.log).items():
            roles[department][role] = total
        rows = [
            DepartmentTotal(name, Spend.total(total.spend for total in own.values()), own)
            for name, own in roles.items()
        ]
        return sorted(rows, key=lambda row: -self.amount(row.spend))

    def amount(self, total: Spend) -> float:
        """What the ledger's marks measure: dollars, or tokens if nothing has a price."""
        return total.priced_usd if self.whole.priced_usd else total.tokens

    def cost_over_time(self) -> list[RunningTotal]:
        return totals.cost_over_time(self.log, 80)

    def waterfall(self) -> Waterfall:
        return waterfall(self.log, self.view_state.sort)


class RoundSpan(NamedTuple):
    """One round, whose events are those between the counts `start` and `stop`."""

    gate: str | None
    round: int
    start: int
    stop: int


def round_spans(log: Log, most: int = 40) -> list[RoundSpan]:
    """The log's rounds, for jumping between. If there are more than `most`, some are joined."""
    log = log[:]
    types = ("gate.opened", "round.advanced")
    found = (index.latest(log, ("type", type)).items for type in types)
    starts = {log.position(e.id): (e.gate, e.round) for events in found for e in events}
    if not starts:  # Another system's run has no rounds, so it is cut evenly.
        starts = dict.fromkeys(range(0, len(log), max(1, math.ceil(len(log) / 12))), (None, 0))
    kept = sorted(starts)[:: max(1, math.ceil(len(starts) / most))]
    edges = [0, *kept[1:], len(log)]
    return [RoundSpan(*starts[i], edges[k], edges[k + 1]) for k, i in enumerate(kept)]
