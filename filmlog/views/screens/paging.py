"""Long lists, a page at a time, and searching the list of events."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from filmlog.log import Event, Log
from filmlog.projections.event_table import events
from filmlog.projections.summary import summary

_SEARCHED = ("id", "type", "department", "summary", "payload")


class Page(NamedTuple):
    key: str  # Which list it is of.
    places: range  # The places in the list that a full page would show.
    items: list[Any]
    total: int
    newest_first: bool = False

    @property
    def number(self) -> int:
        return self.places.start // len(self.places)


@dataclass
class ViewState:
    """What the user has chosen to see: the screen, the open line, the pages and the filters."""

    screen: str = "board"
    kind: str | None = None  # "run", if an empty log is known not to be a film's.
    selected: str | None = None
    part: str | None = None
    artifact: str | None = None  # The one whose margins are shown.
    search: str = ""
    department: str = ""
    type: str = ""
    sort: str = "start"  # Of the waterfall.
    pages: dict[str, int] = field(default_factory=dict)
    reveal: bool = False  # Whether lists should turn to the page that has the selected line.
    page_scale: int = 1  # The report can't turn pages, so it makes them longer.
    is_report: bool = False  # It shows long texts whole, and has no controls that need a kernel.
    shows_prompts: bool = True  # If not, raw payloads are left out too, as any may hold a prompt.
    can_label: bool = False
    # A console's buttons: "none" hides them, "off" disables them, and "on" enables them.
    controls: str = "none"
    owed_is_pending: bool = False  # Whether the call sheet is still working out what is owed.
    _matches: tuple[Hashable, list[int]] | None = field(default=None, repr=False)

    def page_of(self, key: str, total: int, size: int, wanted: int | None = None) -> range:
        """The places in a list that are shown. `wanted` is the place of the selected line."""
        size *= self.page_scale
        if self.reveal and wanted is not None:
            self.pages[key] = wanted // size
        start = min(self.pages.get(key, 0), max(0, total - 1) // size) * size
        return range(start, start + size)

    def matches(self, log: Log) -> list[int] | range:
        """The positions in the whole log that pass the filters. The last answer is remembered."""
        whole = log.unsliced()
        if not (self.search or self.department or self.type):
            return range(len(whole))
        key = (self.search, self.department, self.type, whole[-1].id if whole else None)
        if not self._matches or self._matches[0] != key:
            text = pl.concat_str(_SEARCHED, separator=" ").str.to_lowercase()
            equal = {"department": self.department, "type": self.type}
            found = events(whole).filter(
                text.str.contains(self.search.lower(), literal=True),
                **{name: value for name, value in equal.items() if value},
            )
            self._matches = key, (found["n"] - 1).to_list()
        return self._matches[1]


def searched_text(event: Event, with_payload: bool = True) -> str:
    """What a search looks through."""
    payload = event.payload.model_dump_json(exclude_unset=True) if with_payload else ""
    return " ".join((event.id, event.type, event.actor.department, summary(event), payload))


def found_in(event: Event, search: str) -> tuple[str, str, str] | None:
    """Why an event matches a search: the match, between the text before and after it."""
    text = searched_text(event)
    if not search or (start := text.lower().find(search.lower())) < 0:
        return None
    end = start + len(search)
    return text[max(0, start - 40) : start], text[start:end], text[end : end + 60]
