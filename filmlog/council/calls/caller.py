"""What happens to every call: its reply is reused, or else it is allowed, made and recorded."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from filmlog.council.calls.attempts import attempt, record
from filmlog.council.calls.budget import OtherRuns, Outlay, Verdict, verdict
from filmlog.council.calls.cast import CANT_ENFORCE, Cast
from filmlog.council.calls.reuse import reused_outcome
from filmlog.council.calls.run_lock import Run, StartedCall
from filmlog.council.schedule.batch import LONGEST_WAIT, BatchTracker, tracker_of
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, events as ev
from filmlog.players.event_loop import cancelled_by
from filmlog.players.player import Outcome, Player
from filmlog.projections.totals import new_spend
from filmlog.words import money

_INTERRUPTED = "You interrupted the call. It may have been billed."
_CUT_OFF = "The run was cut off during this call. It may have been billed."
# The estimate for a model's first call. It is so high that, under a budget, that call goes alone.
_UNKNOWN_COST = 1e18


@dataclass
class Caller:
    """Makes the calls of one run. Calls go on in threads, but only the run's own thread writes."""

    log: Log
    run: Run
    cast: Cast
    reuse: Sequence[Log]
    concurrency: int | None
    other_runs: OtherRuns
    warned: set[str] = field(default_factory=set)
    calls: int = 0  # How many this run has started or reused.

    @property
    def tracker(self) -> BatchTracker:
        return tracker_of(self.log)

    def work(self, write: Callable[[], Sequence[ev.DeptWoke]], started_before: list[str]) -> None:
        """Make calls until there are none left to make.

        Args:
            write: Appends every event that needs no call, and returns the wakes that need one.
            started_before: The ids of the wakes whose calls an earlier run started.
        """
        self._fail_calls_cut_off(started_before)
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
            self._cancel()
            raise
        except Exception:
            self._wait_for_calls_in_flight()
            raise

    def _fail_calls_cut_off(self, started: list[str]) -> None:
        """Queue a failure for each call that an earlier run started and never recorded.

        They count as in flight, so the marker file stays until the log has their failures.
        """
        self.log.refresh()
        for id in started:
            if (wake := self.tracker.unanswered.get(id)) and id not in self.run.in_flight:
                flight = StartedCall(wake, str(wake.actor.model), 0, threading.Event())
                self.run.in_flight[id] = flight
                self.run.arrived.append((flight, _interrupted(_CUT_OFF)))

    def _wait_for_calls_in_flight(self) -> None:
        """After an error, wait for the calls and record them. Failing that, the next run will."""
        while len(self.run.arrived) < len(self.run.in_flight):
            if self.run.cancelling.wait(0.05):
                break
        with suppress(FilmlogError):
            self._record_arrivals()

    def _start(self, wakes: Sequence[ev.DeptWoke]) -> float | None:
        """Start the first call that is allowed. Returns the seconds to wait before trying again.

        None means that no other call can start until one has ended.
        """
        pause, refused = None, None
        self.run.waiting_until = None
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
                match self._start_if_allowed(wake, player):
                    case "go":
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
        work = self.tracker.job_of(wake.id)
        note = work.intervention if work else None
        if note and note.reply is not None:
            record(self.log, wake, None, Outcome(note.reply, intervened=True))
            return True
        is_drawn_afresh = note is not None and not note.bundle
        if is_drawn_afresh or not (outcome := reused_outcome(wake, self.log, self.reuse)):
            return False
        record(self.log, wake, wake.actor.model, outcome)
        return True

    def _wait_for(self, player: Player) -> float:
        """The seconds left of a wait that the player's server asked for."""
        if not (end := self.tracker.not_before.get(player.name)):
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
        servers = [self.cast.players[it.model].server for it in self.run.in_flight.values()]
        return servers.count(player.server) >= player.concurrency

    def _start_if_allowed(self, wake: ev.DeptWoke, player: Player) -> Verdict:
        budget = self.tracker.state.settings.budget_usd
        ready = self.cast.prepared(wake, player)
        problem = player.why_unpriced()
        if budget is not None and problem and problem not in self.warned:
            self.warned.add(problem)
            warn(f"{CANT_ENFORCE} {problem}")
        has_price = not player.is_free and not problem
        estimate = self.tracker.dearest.get(player.name, _UNKNOWN_COST) if has_price else 0
        with self.other_runs.held() as others:
            if not player.is_free:
                outlay = Outlay.total([others, self._outlay()])
                decision = verdict(outlay, budget, self.other_runs.most_calls)
                if decision != "go":
                    return decision
                self.run.mark_started(wake)
            this_call = Outlay(in_flight=1, set_aside=estimate)
            self.other_runs.report(Outlay.total([self._outlay(), this_call]))
        self._launch(StartedCall(ready, player.name, estimate, threading.Event()), player)
        return "go"

    def _outlay(self) -> Outlay:
        estimates = [flight.estimate for flight in self.run.in_flight.values()]
        return Outlay(new_spend(self.log).priced_usd, len(estimates), sum(estimates))

    def _launch(self, flight: StartedCall, player: Player) -> None:
        work = self.tracker.job_of(flight.wake.id)
        failures = work.failures if work else 0
        self.calls += 1
        self.run.in_flight[flight.wake.id] = flight

        def call() -> None:
            with cancelled_by(flight.cancelled):
                outcome = attempt(player, flight.wake, self.log, failures)
            self.run.arrived.append((flight, outcome))
            self.run.wake_up.set()

        # The user's own renderer may not be thread-safe, so it gets a thread only if they ask.
        if player.is_instant or (player.is_free and (self.concurrency or 1) == 1):
            call()
        else:
            threading.Thread(target=call, name="filmlog-call", daemon=True).start()

    def _record_arrivals(self) -> None:
        """An outcome leaves the queue only once it is in the log, so a full disk loses none."""
        while self.run.arrived:
            flight, outcome = self.run.arrived[0]
            self.log.refresh()
            if flight.wake.id in self.tracker.unanswered:
                record(self.log, flight.wake, flight.model, outcome)
            self.run.in_flight.pop(flight.wake.id, None)
            self.run.arrived.popleft()
            with self.other_runs.held():
                self.other_runs.report(self._outlay())

    def _cancel(self) -> None:
        """End the calls in flight. A reply that has already come is kept."""
        self._record_arrivals()
        for flight in list(self.run.in_flight.values()):
            self.run.arrived.append((flight, _interrupted(_INTERRUPTED)))
            flight.cancelled.set()
        self._record_arrivals()

    def _record_refusal(self, wake: ev.DeptWoke) -> None:
        budget = self.tracker.state.settings.budget_usd
        earlier = self.tracker.denials.get(wake.id)
        if not earlier or earlier.payload.budget != budget:
            with self.other_runs.held() as others:
                spent = Outlay.total([others, self._outlay()]).spent
            reason = f"The budget of {money(budget)} is spent ({money(spent)}). Raise it to go on."
            denial = {"tool": "model", "reason": reason, "budget": budget}
            self.log.refresh_and_append(
                "tool.denied",
                actor=wake.actor,
                payload=denial,
                caused_by=wake.id,
                target=wake.target,
            )


def _interrupted(error: str) -> Outcome:
    return Outcome(error=error, retryable=True, interrupted=True)
