"""A console: an inspector that also runs its log in the background, stops it and forks it."""

import math
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from filmlog.calls.path import CallPath
from filmlog.calls.run_lock import run_of
from filmlog.calls.views.interrupts import (
    Driver,
    cell_is_running,
    running_drivers,
    stop_on_interrupt,
)
from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.projections.comparison import Comparison
from filmlog.projections.spend import Spend
from filmlog.projections.totals import new_spend
from filmlog.views.screens.comparison import comparison_html
from filmlog.views.screens.html import render
from filmlog.views.screens.panel import panel
from filmlog.views.screens.scene import Scene
from filmlog.views.widgets.base import BrowserMessage
from filmlog.views.widgets.log_inspector import Inspector
from filmlog.words import money

D = TypeVar("D", bound=Driver)

_DOUBLE_CLICK = 1.0  # Seconds.
_MOST_UNANSWERED = 30  # Pings, of which about three are sent each second.
_LEFT = "The run was stopped, as its console was closed. Press Run to go on."


class Console(Inspector, Generic[D]):
    """`driver` and `film` are the ones on show. `drivers` has the first one, and each fork."""

    package: ClassVar[str]  # The one that holds its `desk` and `acts` templates.
    modes: ClassVar[tuple[str, ...]] = ("run",)  # The driver's methods that make calls.
    unblocking_acts: ClassVar[tuple[str, ...]] = ("budget",)  # After one, a held-up run goes on.
    after_forking = "run"

    def __init__(self, driver: D) -> None:
        self.driver, self.drivers = driver, [driver]
        self._is_comparing = False
        self._mode, self._workers = "", dict[D, threading.Thread]()
        self._last_act: tuple[BrowserMessage, float] = {}, 0
        self._unanswered: int | None = None  # Pings. None until a browser has shown the console.
        _record_calls_cut_off(driver.log)
        super().__init__(driver.log, follow=True)
        self.screens.is_console = True
        stop_on_interrupt(driver)

    @property
    def busy(self) -> bool:
        """Whether the log on show is being run, from here or from anywhere else."""
        return self.driver in self._workers or run_of(self.film).is_active

    def wait(self) -> None:
        """Block until the runs that this console started have stopped."""
        for worker in list(self._workers.values()):
            worker.join()

    def close(self) -> None:
        self._leave()
        super().close()

    def receive(self, message: BrowserMessage) -> None:
        if message.get("do") == "here":
            self._unanswered = 0
        else:
            super().receive(message)

    def _leave(self) -> None:
        """With the desk gone, nothing would show what is being spent."""
        for driver in list(getattr(self, "_workers", ())):
            driver.stop()
            self._message = _LEFT

    def _poll(self) -> None:
        """A browser that crashes or loses its network can't say that it has left, so ask."""
        super()._poll()
        if self._workers and self._unanswered is not None and not cell_is_running.is_set():
            self._unanswered += 1
            self.screens.send({"do": "ping"})
            if self._unanswered > _MOST_UNANSWERED:
                self._leave()

    def _elsewhere(self) -> list[Driver]:
        """What is running out of this desk's sight: its forks, or another desk's."""
        by_run = {run_of(driver.log): driver for driver in running_drivers()}
        return [driver for run, driver in by_run.items() if run is not run_of(self.film)]

    def _handle(self, message: BrowserMessage) -> None:
        match message:
            case {"film": number}:
                self._show(self.drivers[int(number)])
            case {"do": "leave"}:
                self._leave()
            case {"act": "stop", "id": number} if number:
                for driver in running_drivers():
                    if str(id(driver)) == number:
                        _stop(driver)
            case {"do": "compare"}:
                self._is_comparing = not self._is_comparing
            case {"side": side, "event": event}:
                self._show(self.drivers[list(self._comparison().sides).index(side)])
                self.select(event, message.get("part"))
            case {"act": "stop"}:
                _stop(self.driver)
            case {"act": act} if act in self.modes:
                self._refuse_if_in_the_past()
                self._start(act)
            case {"act": act}:
                last, when = self._last_act
                if message != last or time.monotonic() - when > _DOUBLE_CLICK:
                    self._act(act, message)
                    self._last_act = message, time.monotonic()
            case _:
                self._is_comparing = self._is_comparing and "screen" not in message
                super()._handle(message)
        self.refresh()

    def _act(self, act: str, message: BrowserMessage) -> None:
        if act in ("redraw", "edit_reply"):
            reply = message.get("value") if act == "edit_reply" else None
            self._show(self.driver.intervene(message["id"], reply, path=self._fork_path()))
            self._start(self.after_forking)
            return
        self._refuse_if_in_the_past()
        was_held_up = self.driver.status.state in ("waiting", "failed", "over_budget")
        self._change_log(act, message)
        if act in self.unblocking_acts and was_held_up and self._mode == "run":
            self._start("run")

    def _change_log(self, act: str, message: BrowserMessage) -> None:
        if act != "budget":
            raise FilmlogError(f"This console has no act called {act!r}.")
        text, budget = message.get("value", ""), self.driver.budget_usd
        if (dollars := amount(text.strip("$ "))) is None:
            raise FilmlogError(f"{text!r} isn't an amount. Give dollars, as 2.50.")
        if budget is not None and dollars <= budget:
            raise FilmlogError(f"The budget is {money(budget)} already. Give a larger total.")
        self.driver.budget_usd = dollars

    def _refuse_if_in_the_past(self) -> None:
        if self.position < self.slider.max:
            raise FilmlogError("The past can't be changed. Fork from here instead.")

    def _start(self, mode: str) -> None:
        if not self.busy:
            self._mode = mode
            worker = threading.Thread(target=self._work, args=(self.driver, mode), daemon=True)
            self._workers[self.driver] = worker
            worker.start()

    def _drive(self, driver: D, mode: str) -> None:
        getattr(driver, mode)()

    def _work(self, driver: D, mode: str) -> None:
        try:
            self._drive(driver, mode)
        except Exception as error:
            self._message = str(error) if isinstance(error, FilmlogError) else repr(error)
        finally:
            with self._drawing:
                del self._workers[driver]
                self.refresh()
            self.update_stills()

    def _fork_path(self) -> Path | None:
        if not (path := self.film.path):
            return None
        names = (path.with_name(f"{path.stem}-fork-{i}.jsonl") for i in count(1))
        return next(name for name in names if not name.exists())

    def _show(self, driver: D) -> None:
        with self._drawing:
            if driver not in self.drivers:
                self.drivers.append(driver)
                stop_on_interrupt(driver)
            self._set_selection(None)
            self.driver, self.film, self._is_comparing = driver, driver.log, False
            self.screens.strip = self._strip()
            self.slider.max = self.position = len(self.film)

    def _redraw_key(self) -> Hashable:
        run = run_of(self.film)
        seconds = int(time.monotonic()) if run.waiting_until else None  # A wait counts down.
        shown: list[Driver] = [*self.drivers, *self._elsewhere()]
        sizes = tuple((id(driver), len(driver.log)) for driver in shown)
        return sizes, self.busy, run.stopping.is_set(), tuple(run.in_flight), seconds

    def _logs(self) -> list[Log]:
        return [driver.log for driver in self.drivers]

    def _comparison(self) -> Comparison:
        return Comparison(*self._logs())

    def _slots(self, scene: Scene) -> dict[str, str]:
        is_past = self.position < self.slider.max
        self._view_state.controls = "off" if is_past else "on"
        is_pair = self._is_comparing
        return {
            "desk": render(f"{self.package}/desk", s=scene, past=is_past, **self._desk()),
            "header": scene.header(),
            "screen": comparison_html(self._comparison(), scene) if is_pair else scene.screen(),
            "panel": panel(scene, acts=f"{self.package}/acts.html", console=self),
        }

    def _desk(self) -> dict[str, Any]:
        run = run_of(self.film)
        until = run.waiting_until
        return {
            "console": self,
            "status": self.driver.status,
            "busy": self.busy,
            "stopping": run.is_active and run.stopping.is_set(),
            "in_flight": [flight.wake for flight in list(run.in_flight.values())],
            "wait": until and max(1, round((until - datetime.now(UTC)).total_seconds())),
            "elsewhere": [
                (id(other), other.log, new_spend(other.log), run_of(other.log).stopping.is_set())
                for other in self._elsewhere()
            ],
            "total": Spend.total(map(new_spend, self._logs())),
            "comparing": self._is_comparing,
            "message": self._message,
        }


def amount(text: str) -> float | None:
    """What was typed, if it is a number that isn't negative."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def _stop(driver: Driver) -> None:
    """The first Stop waits for the calls in flight, and a second cancels them."""
    driver.stop(now=run_of(driver.log).stopping.is_set())


def _record_calls_cut_off(log: Log) -> None:
    """If the last run was killed during a call, the log must say so before it is shown."""
    if log.path and not log.read_only:
        # Another run may be at work on it, or the disk may be read-only. Neither stops a look.
        with suppress(FilmlogError), run_of(log).alone() as started:
            CallPath(log).fail_calls_cut_off(started)
