"""The path of every call: reuse it, or else check the limits, make it, and record its cost."""

import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from filmlog.council.cast import Cast
from filmlog.council.limits import Load, Neighbours, verdict
from filmlog.council.recording import record
from filmlog.council.reuse import recorded_reply
from filmlog.council.run import Flight, Run
from filmlog.council.steps import Draft
from filmlog.council.tracker import LONGEST_WAIT, Tracker
from filmlog.errors import FilmlogError, FilmlogWarning
from filmlog.log import Log, events as ev
from filmlog.players.keys import without_keys
from filmlog.players.player import Outcome, Player
from filmlog.players.remote import CANCELLED
from filmlog.projections.spend import new_spend
from filmlog.words import clip, money

WAITS = (3, 9, 27, 60)  # Seconds before each retry, when a server in trouble names no wait.
_INTERRUPTED = "You interrupted the call. It may have been billed."
_CUT_OFF = "The run was cut off during this call. It may have been billed."
_UNKNOWN_COST = 1e18  # Set aside for a model's first call, so that under a budget it goes alone.


@dataclass
class Caller:
    """Makes the calls of one run. Calls go on in threads, but only the run's own thread writes."""

    log: Log
    tracker: Tracker
    run: Run
    cast: Cast
    reuse: Sequence[Log]
    concurrency: int | None
    neighbours: Neighbours
    warned: set[str] = field(default_factory=set)
    calls: int = 0  # How many this run has started or reused.

    def work(self, write: Callable[[], Sequence[ev.DeptWoke]], cut_off: list[str]) -> None:
        """Take turns with `write`, which appends what needs no call and returns the wakes that do.

        `cut_off` are the wakes whose calls an earlier run started.
        """
        self.log.refresh()
        for id in cut_off:
            wake = self.tracker.catch_up(self.log).unanswered.get(id)
            if wake and id not in self.run.in_flight:
                flight = Flight(wake, str(wake.actor.model), 0, threading.Event())
                self.run.in_flight[id] = flight
                self.run.arrived.append((flight, _interrupted(_CUT_OFF)))
        try:
            while True:
                self.run.wake_up.clear()
                self._record_arrivals()
                if self.run.cancelling.is_set():
                    self._cancel()
                wakes = write()
                pause = None if self.run.stopping.is_set() else self._start(wakes)
                if pause is None and not self.run.in_flight:
                    return
                self.run.wake_up.wait(1 if pause is None else pause)
        except KeyboardInterrupt:
            self.tracker = Tracker()  # It may have been interrupted halfway through an event.
            self._cancel()
            raise
        except Exception:
            # The calls in flight are being paid for. Keep their outcomes, for this run or the next.
            while len(self.run.arrived) < len(self.run.in_flight) and not self.run.cancelling.wait(
                0.05
            ):
                pass
            with suppress(FilmlogError):
                self._record_arrivals()
            raise

    def _start(self, wakes: Sequence[ev.DeptWoke]) -> float | None:
        """Start the first call that can go. Returns the seconds to wait before trying more."""
        pause, refused, self.run.waiting_until = None, None, None
        for wake in wakes:
            if wake.id in self.run.in_flight:
                continue
            if self._answer_without_a_call(wake):
                self.calls += 1
                return 0
            player = self.cast.player(wake, self.tracker.state.settings)
            if (wait := self._wait_for(player)) > 0:
                pause = min(wait, pause or wait)
            elif not self._is_full(player):
                match self._admit(wake, player):
                    case Flight() as flight:
                        self.calls += 1
                        self._launch(flight, player)
                        return 0
                    case "wait":
                        pause = 0.05  # Another run's call may be the one to end, so look again.
                    case "refuse":
                        refused = refused or wake
        if refused and pause is None and not self.run.in_flight:
            self._record_refusal(refused)
        return pause

    def _answer_without_a_call(self, wake: ev.DeptWoke) -> bool:
        """Record the reply that an intervention gives, or one that can be reused."""
        work = self.tracker.work_of(wake.id)
        note = work.intervention.payload if work and work.intervention else None
        if note and note.reply is not None:
            record(self.log, wake, None, Outcome(note.reply, intervened=True))
            return True
        is_drawn_afresh = note is not None and not note.bundle
        if is_drawn_afresh or not (found := recorded_reply(wake, self.log, self.reuse)):
            return False
        event, picture = found
        first_cost, said = event.cost or event.payload.reused, event.payload
        outcome = Outcome(
            said.reply,
            picture=picture,
            text=said.text,
            mended=tuple(said.mended or ()),
            dropped=tuple(said.dropped or ()),
            reused=first_cost.plain() if first_cost else None,
        )
        record(self.log, wake, wake.actor.model, outcome)
        return True

    def _wait_for(self, player: Player) -> float:
        """What is left of a wait that the player's server asked for. It holds all its calls."""
        if not (end := self.tracker.not_before.get(player.name)):
            return 0
        left = (end - datetime.now(UTC)).total_seconds()
        if not 0 < left <= LONGEST_WAIT:  # A longer one was timed by another machine's clock.
            return 0
        self.run.waiting_until = end
        return left

    def _is_full(self, player: Player) -> bool:
        if self.concurrency:
            return len(self.run.in_flight) >= self.concurrency
        servers = [self.cast.players[it.model].server for it in self.run.in_flight.values()]
        return servers.count(player.server) >= player.concurrency

    def _admit(self, wake: ev.DeptWoke, player: Player) -> Flight | str:
        """Claim a place for a call, or give the verdict that keeps it from starting."""
        budget = self.tracker.state.settings.budget_usd
        ready = self.cast.prepared(wake, player)
        if budget is not None and (problem := player.why_unpriced()) and problem not in self.warned:
            self.warned.add(problem)
            warnings.warn(f"The budget can't be enforced. {problem}", FilmlogWarning, stacklevel=2)
        has_price = not player.is_free and not player.why_unpriced()
        estimate = self.tracker.dearest.get(player.name, _UNKNOWN_COST) if has_price else 0
        with self.neighbours.held() as others:
            if not player.is_free:
                decision = verdict(others.plus(self._load()), budget, self.neighbours.most_calls)
                if decision != "go":
                    return decision
                self.run.mark_started(wake)
            flight = Flight(ready, player.name, estimate, threading.Event())
            self.run.in_flight[wake.id] = flight
            self.neighbours.report(self._load())
        return flight

    def _load(self) -> Load:
        estimates = [flight.estimate for flight in self.run.in_flight.values()]
        return Load(new_spend(self.log).priced_usd, len(estimates), sum(estimates))

    def _launch(self, flight: Flight, player: Player) -> None:
        def call() -> None:
            started, token = time.perf_counter(), CANCELLED.set(flight.cancelled)
            try:
                outcome = player.play(flight.wake, self.log)
            except Exception as error:
                said = clip(without_keys(f"{type(error).__name__}: {error}"), 500)
                outcome = Outcome(error=f"The call went wrong, and may have been billed. {said}")
            finally:
                CANCELLED.reset(token)
            seconds = round(time.perf_counter() - started, 3)
            self.run.arrived.append((flight, replace(outcome, seconds=seconds)))
            self.run.wake_up.set()

        # A function of the user's may not be safe in a thread, unless they ask for concurrency.
        if player.is_instant or (player.is_free and (self.concurrency or 1) == 1):
            call()
        else:
            threading.Thread(target=call, name="filmlog-call", daemon=True).start()

    def _record_arrivals(self) -> None:
        """An outcome leaves the queue only once it is in the log, so a full disk loses none."""
        while self.run.arrived:
            flight, outcome = self.run.arrived[0]
            self.log.refresh()
            if flight.wake.id in self.tracker.catch_up(self.log).unanswered:
                if outcome.retry_after is None:
                    work = self.tracker.work_of(flight.wake.id)
                    wait = WAITS[min(work.attempts if work else 0, len(WAITS) - 1)]
                    outcome = replace(outcome, retry_after=wait)
                record(self.log, flight.wake, flight.model, outcome)
            self.run.in_flight.pop(flight.wake.id, None)
            self.run.arrived.popleft()
            with self.neighbours.held():
                self.neighbours.report(self._load())

    def _cancel(self) -> None:
        """End the calls in flight. A reply that has already come is kept."""
        self._record_arrivals()
        for flight in list(self.run.in_flight.values()):
            self.run.arrived.append((flight, _interrupted(_INTERRUPTED)))
            flight.cancelled.set()
        self._record_arrivals()

    def _record_refusal(self, wake: ev.DeptWoke) -> None:
        budget, earlier = self.tracker.state.settings.budget_usd, self.tracker.denials.get(wake.id)
        if not earlier or earlier.payload.budget != budget:
            with self.neighbours.held() as others:
                spent = others.plus(self._load()).spent
            reason = f"The budget of {money(budget)} is spent ({money(spent)}). Raise it to go on."
            denial = {"tool": "model", "reason": reason, "budget": budget}
            Draft("tool.denied", wake.actor.plain(), wake.id, denial, wake.target).append_to(
                self.log
            )


def _interrupted(error: str) -> Outcome:
    return Outcome(error=error, retryable=True, interrupted=True)
