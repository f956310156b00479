"""The inspector of one log: a slider, the screens, and "why?" for every line on them."""

import threading
from collections.abc import Hashable
from itertools import islice
from typing import Any

import traitlets

from filmlog.errors import FilmlogError, warn
from filmlog.log import Event, Log, snapshot
from filmlog.projections.index import import_note
from filmlog.views.screens.html import render
from filmlog.views.screens.labelling import record_label
from filmlog.views.screens.paging import ViewState
from filmlog.views.screens.panel import panel
from filmlog.views.screens.scene import Scene, round_spans, screen_named
from filmlog.views.terminal import text
from filmlog.views.widgets.base import BrowserMessage, Screens, SliderWidget, slider
from filmlog.words import count

_LONG = 2000  # Events. In a longer log, what each department owes is worked out in the background.
_CANT_FOLLOW = (
    "A trace is read once, so it can't be followed as its file grows. To see more, load it again."
)


class Inspector(SliderWidget):
    """`position`, `selection` and `screen` can be read and set. `moment` is the log as shown.

    `selection` is a trait, so `inspector.observe(function, "selection")` hears of each click.
    """

    selection: Any = traitlets.Any()
    _kind: str | None = None

    def __init__(
        self, log: Log, at: int | str | None = None, screen: str = "board", follow: bool = False
    ) -> None:
        whole = snapshot(log)
        n = whole.position(at) + 1 if isinstance(at, str) else len(whole[:at])
        self.film = log
        self._view_state = ViewState(screen_named(screen, log), self._kind, can_label=True)
        self._drawing = threading.RLock()
        self._closed = threading.Event()
        self.schedule_reader: threading.Thread | None = None
        self.slider = slider(log, "Events so far", n, readout=False)
        super().__init__([self.slider], Screens(shell=render("shell"), strip=self._strip()))
        self.add_class("fl-replay")
        self.slider.observe(self._slider_moved, "value")
        if follow and import_note(log) and not log.path:
            self._message = _CANT_FOLLOW
            warn(_CANT_FOLLOW)
        self._draw()
        if follow:
            threading.Thread(target=self._follow, name="filmlog-follow", daemon=True).start()

    @property
    def position(self) -> int:
        return int(self.slider.value)

    @position.setter
    def position(self, n: int) -> None:
        self.slider.value = n

    @property
    def moment(self) -> Log:
        return self.film[: self.position]

    @property
    def screen(self) -> str:
        return self._view_state.screen

    @screen.setter
    def screen(self, name: str) -> None:
        self._view_state.screen = screen_named(name, self.film)
        self._draw()

    def select(self, event: Event | str | None, part: str | None = None) -> None:
        """Open an `event`'s panel, and scroll to its line. With a `part`, that part's chain."""
        found = self._event(event)
        with self._drawing:
            self._set_selection(found, part)
            if found:
                self.position = max(self.position, self.film.position(found.id) + 1)
                self._view_state.artifact = found.target or self._view_state.artifact
            self._view_state.reveal = True
            self._draw()
            self._view_state.reveal = False

    @traitlets.validate("selection")
    def _as_event(self, proposal: Any) -> Event | None:
        return self._event(proposal.value)

    @traitlets.observe("selection")
    def _selection_was_set(self, change: Any) -> None:
        if (change.new and change.new.id) != self._view_state.selected:
            self.select(change.new)

    def link(self, chart: Any) -> Any:
        """One of `fl.charts` as a widget, in which a click on a mark opens its event here."""
        from filmlog.views.widgets.linked_chart import LinkedChart  # Altair is slow to import.

        return LinkedChart(chart, self.select)

    def refresh(self) -> None:
        """Take in new events. A slider that was at the end stays at the end."""
        with self._drawing:
            self.film.refresh()
            if (n := len(self.film)) != self.slider.max:
                was_at_end = self.position == self.slider.max
                self.screens.strip = self._strip()
                # Set `max` first. If it is sent with `value`, the browser sends the old value back.
                self.slider.max = n
                if was_at_end:
                    self.position = n
            self._draw()

    def still(self) -> str:
        return render("lines", lines=islice(text.screen(self.moment, "board"), 60))

    def close(self) -> None:
        if hasattr(self, "_closed"):
            self._closed.set()
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.film.name}: {count(len(self.film), 'event')}>"

    def _event(self, event: Event | str | None) -> Event | None:
        return event if isinstance(event, Event | None) else self.film[self.film.position(event)]

    def _set_selection(self, event: Event | None, part: str | None = None) -> None:
        self._view_state.selected = event.id if event else None
        self._view_state.part = part
        self._view_state.pages = {
            k: v for k, v in self._view_state.pages.items() if not k.startswith("panel")
        }
        self.selection = event

    def _handle(self, message: BrowserMessage) -> None:
        view_state, n = self._view_state, self.position
        moves = {"first": 0, "back": n - 1, "forward": n + 1, "last": self.slider.max}
        match message:
            case {"do": "close"}:
                self._set_selection(None)
            case {"do": move} if move in moves:
                self.position = moves[move]
            case {"go": to}:
                self.position = int(to)
            case {"screen": name}:
                self.screen = name
            case {"event": id}:
                self._set_selection(self.moment[id], message.get("part"))
            case {"label": _}:
                record_label(self.film, message)
            case {"artifact": name}:
                view_state.artifact = name
            case {"sort": sort}:
                view_state.sort, view_state.pages["bars"] = sort, 0
            case {"page": page}:
                view_state.pages[message.get("list", "events")] = max(0, int(page))
            case {"filter": "search" | "department" | "type" as name, "value": value}:
                setattr(view_state, name, value)
                view_state.pages["events"] = 0

    def _slider_moved(self, _: object) -> None:
        self._view_state.pages.pop("events", None)  # The list goes back to the event at the slider.
        self._draw()

    def _strip(self) -> str:
        return render("strip", round_spans=round_spans(self.film), by_round=False)

    def _slots(self, scene: Scene) -> dict[str, str]:
        """The markup for each part of the shell."""
        return {
            "desk": render("message", message=self._message).strip(),
            "header": scene.header(),
            "screen": scene.screen(),
            "panel": panel(scene),
        }

    def _draw(self) -> None:
        with self._drawing:
            view_state = self._view_state
            if (
                view_state.screen == "call_sheet"
                and len(self.film) > _LONG
                and not self.schedule_reader
            ):
                view_state.owed_is_pending = True
                self.schedule_reader = threading.Thread(target=self._read_schedule, daemon=True)
                self.schedule_reader.start()
            scene = Scene(self.moment, view_state)
            place = {
                "n": scene.n,
                "end": self.slider.max,
                "page": view_state.screen,
                "selected": view_state.selected and f"{view_state.selected} {view_state.part}",
            }
            self._set_view(self._slots(scene) | place, *self._logs())

    def _logs(self) -> list[Log]:
        """Those that the screens may show."""
        return [self.film]

    def _read_schedule(self) -> None:
        """What is owed comes from running the schedule over the log, which can take a while."""
        with self._drawing:  # The first draw goes first.
            film = self.film
        for n in range(1, len(film), 20):  # In short steps, since each holds the log's lock.
            if self._closed.wait(0) or Scene(film[:n], ViewState()).owed() is None:
                break
        self._view_state.owed_is_pending = False
        if not self._closed.is_set():
            self._draw()

    def _redraw_key(self) -> Hashable:
        """Something that changes whenever the screens need drawing again."""
        return len(self.film)

    def _poll(self) -> None:
        self.film.refresh()

    def _follow(self) -> None:
        seen = None
        try:
            while not self._closed.wait(0.3):
                self._poll()
                if (news := self._redraw_key()) != seen:
                    seen = news
                    self.refresh()
        except FilmlogError as error:
            self._message = f"The log isn't being followed now. {error}"
            self._draw()
