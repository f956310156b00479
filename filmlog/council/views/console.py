"""The console: an inspector with the controls of a council."""

import threading
import time
from collections.abc import Hashable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from filmlog.calls.players import rehearsal
from filmlog.calls.run_lock import run_of
from filmlog.council.council import Council
from filmlog.council.views.console_acts import act_on
from filmlog.council.views.interrupts import running_councils, stop_on_interrupt
from filmlog.errors import FilmlogError
from filmlog.projections.comparison import Comparison
from filmlog.projections.spend import Spend
from filmlog.projections.totals import new_spend
from filmlog.views.screens.comparison import comparison_html
from filmlog.views.screens.html import render
from filmlog.views.screens.panel import panel
from filmlog.views.screens.scene import Scene
from filmlog.views.widgets.base import BrowserMessage
from filmlog.views.widgets.replay import Inspector

_DRIVES = ("step", "round", "run")
_UNBLOCKS = ("answer", "retry", "skip", "budget")  # After these, a run that they held up goes on.
_DOUBLE_CLICK = 1.0  # Seconds.


class Console(Inspector):
    """`council` and `film` are the ones on show. `councils` has the first one, and each fork."""

    def __init__(self, council: Council) -> None:
        if not isinstance(council, Council):
            raise FilmlogError("A console drives a council. Give it fl.Council(log).")
        self.council = council
        self.councils = [council]
        self._is_comparing = False
        self._mode, self._workers = "step", dict[Council, threading.Thread]()
        self._last_act: tuple[BrowserMessage, float] = {}, 0
        super().__init__(council.log, follow=True)
        stop_on_interrupt(council)

    @property
    def busy(self) -> bool:
        """Whether the film on show is being run, from here or from anywhere else."""
        return self.council in self._workers or run_of(self.film).is_active

    def wait(self) -> None:
        """Block until the runs that this console started have stopped."""
        for worker in list(self._workers.values()):
            worker.join()

    def close(self) -> None:
        self._stop_own_runs()
        super().close()

    def _stop_own_runs(self) -> None:
        for council in list(getattr(self, "_workers", ())):
            council.stop()

    def _elsewhere(self) -> list[Council]:
        """The films that are running out of this desk's sight: its forks, or another desk's."""
        by_run = {run_of(council.log): council for council in running_councils()}
        return [council for run, council in by_run.items() if run is not run_of(self.film)]

    def _handle(self, message: BrowserMessage) -> None:
        match message:
            case {"film": number}:
                self._show(self.councils[int(number)])
            case {"do": "leave"}:  # With the desk gone, nothing would show what is being spent.
                self._stop_own_runs()
            case {"act": "stop", "id": number} if number:
                for council in running_councils():
                    if str(id(council)) == number:
                        _stop(council)
            case {"do": "compare"}:
                self._is_comparing = not self._is_comparing
            case {"side": side, "event": event}:
                self._show(self.councils[list(self._comparison().sides).index(side)])
                self.select(event, message.get("part"))
            case {"act": "stop"}:
                _stop(self.council)
            case {"act": act} if act in _DRIVES:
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
        if act == "fork":
            if self.position < self.slider.max:  # Otherwise it is a second click, on the new fork.
                self._show(self.council.fork(self.position, self._fork_path()))
        elif act in ("redraw", "edit_reply"):
            reply = message.get("value") if act == "edit_reply" else None
            self._show(self.council.intervene(message["id"], reply, path=self._fork_path()))
            self._start("round")
        else:
            self._refuse_if_in_the_past()
            was_held_up = self.council.status.state in ("waiting", "failed", "over_budget")
            act_on(self.council, act, message)
            if act in _UNBLOCKS and was_held_up and self._mode == "run":
                self._start("run")

    def _refuse_if_in_the_past(self) -> None:
        if self.position < self.slider.max:
            raise FilmlogError("The past can't be changed. Fork from here instead.")

    def _start(self, mode: str) -> None:
        if not self.busy:
            self._mode = mode
            worker = threading.Thread(target=self._work, args=(self.council, mode), daemon=True)
            self._workers[self.council] = worker
            worker.start()

    def _work(self, council: Council, mode: str) -> None:
        shows_progress, council.progress = council.progress, False
        try:
            {"step": council.step, "round": council.round, "run": council.run}[mode]()
        except Exception as error:
            self._message = str(error) if isinstance(error, FilmlogError) else repr(error)
        finally:
            council.progress = shows_progress
            with self._drawing:
                del self._workers[council]
                self.refresh()
            self.update_stills()

    def _fork_path(self) -> Path | None:
        if not (path := self.film.path):
            return None
        names = (path.with_name(f"{path.stem}-fork-{i}.jsonl") for i in count(1))
        return next(name for name in names if not name.exists())

    def _show(self, council: Council) -> None:
        with self._drawing:
            if council not in self.councils:
                self.councils.append(council)
                stop_on_interrupt(council)
            self._set_selection(None)
            self.council, self.film, self._is_comparing = council, council.log, False
            self.screens.strip = self._strip()
            self.slider.max = self.position = len(self.film)

    def _redraw_key(self) -> Hashable:
        run = run_of(self.film)
        seconds = int(time.monotonic()) if run.waiting_until else None  # A wait counts down.
        others = tuple((id(it), len(it.log)) for it in (*self.councils, *self._elsewhere()))
        return others, self.busy, run.stopping.is_set(), tuple(run.in_flight), seconds

    def _slots(self, scene: Scene) -> dict[str, str]:
        is_past = self.position < self.slider.max
        self._view_state.controls = "off" if is_past else "on"
        if self._is_comparing:
            screen = comparison_html(self._comparison(), scene)
        else:
            screen = scene.screen()
        return {
            "desk": render("desk", s=scene, past=is_past, **self._desk()),
            "header": scene.header(),
            "screen": screen,
            "panel": panel(scene, self.council.crew),
        }

    def _comparison(self) -> Comparison:
        return Comparison(*(council.log for council in self.councils))

    def _desk(self) -> dict[str, Any]:
        council = self.council
        run = run_of(self.film)
        until = run.waiting_until
        return {
            "console": self,
            "status": council.status,
            "busy": self.busy,
            "stopping": run.is_active and run.stopping.is_set(),
            "in_flight": [flight.wake for flight in list(run.in_flight.values())],
            "wait": until and max(1, round((until - datetime.now(UTC)).total_seconds())),
            "elsewhere": [
                (id(it), it.log, new_spend(it.log), run_of(it.log).stopping.is_set())
                for it in self._elsewhere()
            ],
            "paid": Spend.total(new_spend(it.log) for it in self.councils),
            "comparing": self._is_comparing,
            "brief": rehearsal.script()["brief"] if council.scripted else "",
            "message": self._message,
        }


def _stop(council: Council) -> None:
    """The first Stop waits for the calls in flight, and a second cancels them."""
    council.stop(now=run_of(council.log).stopping.is_set())


def console(council: Council) -> Console:
    """A widget for directing a film. The council works in the background while you look around.

    Args:
        council: A council on an empty log, or on a film to go on with.

    >>> desk = fl.console(fl.Council(fl.create()))
    >>> desk.busy
    False
    >>> desk.close()
    """
    return Console(council)
