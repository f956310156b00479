"""Making calls side by side: threads, the waits that servers ask for, and stopping."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from filmlog.calls.history import LONGEST_WAIT
from filmlog.calls.path import CallPath, interrupted
from filmlog.calls.players.event_loop import cancelled_by
from filmlog.calls.players.player import Player
from filmlog.calls.recording import attempt
from filmlog.errors import FilmlogError
from filmlog.log import events as ev

_INTERRUPTED = "You interrupted the call. It may have been billed."


@dataclass
class Caller(ABC):
    """Makes the calls of one run. Calls go on in threads, but only the run's own thread writes."""

    path: CallPath
    concurrency: int | None

    def __post_init__(self) -> None:
        self.run = self.path.run
        self.calls = 0  # How many this run has started or reused.

    @abstractmethod
    def player(self, wake: ev.DeptWoke) -> Player:
        """Who is to make this call."""

    def answer_without_a_call(self, wake: ev.DeptWoke) -> bool:
        """Record a reply that needs no call, if there is one."""
        return False

    def prepared(self, wake: ev.DeptWoke, player: Player) -> ev.DeptWoke:
        """The wake as the player is to see it. Raises if the call can't be made."""
        player.check(wake)
        return wake

    def work(self, write: Callable[[], Sequence[ev.DeptWoke]], started_before: list[str]) -> None:
        """Make calls until there are none left to make.

        Args:
            write: Appends every event that needs no call, and returns the wakes that need one.
            started_before: The ids of the wakes whose calls an earlier run started.
        """
        try:
            self.path.fail_calls_cut_off(started_before)
            while True:
                self.run.wake_up.clear()
                self.path.finish_arrivals()
                if self.run.cancelling.is_set():
                    self._cancel()
                wakes = write()
                pause = None if self.run.stopping.is_set() else self._start(wakes)
                if pause is None and not self.run.in_flight:
                    return
                self.run.wake_up.wait(1 if pause is None else pause)
        except KeyboardInterrupt:
            self._cancel()
            raise
        except Exception:
            self._wait_for_calls_in_flight()
            raise

    def _wait_for_calls_in_flight(self) -> None:
        """After an error, wait for the calls and record them. Failing that, the next run will."""
        while len(self.run.arrived) < len(self.run.in_flight):
            if self.run.cancelling.wait(0.05):
                break
        with suppress(FilmlogError):
            self.path.finish_arrivals()

    def _start(self, wakes: Sequence[ev.DeptWoke]) -> float | None:
        """Start the first call that is allowed. Returns the seconds to wait before trying again.

        None means that no other call can start until one has ended.
        """
        pause, refused = None, None
        self.run.waiting_until = None
        for wake in wakes:
            if wake.id in self.run.in_flight:
                continue
            if self.answer_without_a_call(wake):
                self.calls += 1
                return 0
            player = self.player(wake)
            if (wait := self._wait_for(player)) > 0:
                pause = min(wait, pause or wait)
            elif not self._is_full(player):
                ready = self.prepared(wake, player)
                match self.path.start(wake, player):
                    case "go":
                        self._launch(ready, player)
                        return 0
                    case "wait":
                        pause = 0.05  # Another run's call may be the one to end, so look again.
                    case "refuse":
                        refused = refused or (wake, player)
        if refused and pause is None and not self.run.in_flight:
            self.path.record_refusal(*refused)
        return pause

    def _wait_for(self, player: Player) -> float:
        """The seconds left of a wait that the player's server asked for."""
        if not (end := self.path.history.not_before.get(player.name)):
            return 0
        left = (end - datetime.now(UTC)).total_seconds()
        # No wait over LONGEST_WAIT is kept, so more than that means another machine's clock.
        if not 0 < left <= LONGEST_WAIT:
            return 0
        self.run.waiting_until = end
        return left

    def _is_full(self, player: Player) -> bool:
        if self.concurrency:
            return len(self.run.in_flight) >= self.concurrency
        servers = [call.player.server for call in self.run.in_flight.values() if call.player]
        return servers.count(player.server) >= player.concurrency

    def _launch(self, wake: ev.DeptWoke, player: Player) -> None:
        failures = self.path.history.failures[wake.id]
        cancelled = self.run.in_flight[wake.id].cancelled
        self.calls += 1

        def call() -> None:
            with cancelled_by(cancelled):
                outcome = attempt(player, wake, self.path.log, failures)
            self.run.arrived.append((wake, outcome))
            self.run.wake_up.set()

        # The user's own renderer may not be thread-safe, so it gets a thread only if they ask.
        if player.is_instant or (player.is_function and (self.concurrency or 1) == 1):
            call()
        else:
            threading.Thread(target=call, name="filmlog-call", daemon=True).start()

    def _cancel(self) -> None:
        """End the calls in flight. A reply that has already come is kept."""
        self.path.finish_arrivals()
        for flight in list(self.run.in_flight.values()):
            self.run.arrived.append((flight.wake, interrupted(_INTERRUPTED)))
            flight.cancelled.set()
        self.path.finish_arrivals()
