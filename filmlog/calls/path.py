"""What happens to every call: its reply is reused, or else it is allowed, made and recorded."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from filmlog.calls.budget import OtherRuns, Outlay, Payee, Verdict, verdict
from filmlog.calls.history import CallHistory
from filmlog.calls.players.billing import unknown_cost
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.player import Outcome
from filmlog.calls.recording import record
from filmlog.calls.reuse import counterpart, reusable
from filmlog.calls.run_lock import Run, StartedCall, run_of
from filmlog.errors import warn
from filmlog.log import Log, events as ev
from filmlog.projections.index import inherited_count, latest
from filmlog.projections.totals import new_spend
from filmlog.words import money

Ended = TypeVar("Ended", bound=ev.CallEnded)

_CUT_OFF = "The run was cut off during this call. It may have been billed."
_NO_USAGE = (
    "The server didn't say what a call used, or it ran a tool that has no listed price. "
    "If it costs nothing, give price_as='free'."
)
_NO_REPLY = "It was cut off, and may have been billed. Run again to go on regardless."
# The estimate for a model's first call. It is so high that, under a budget, that call goes alone.
_UNKNOWN_COST = 1e18


@dataclass
class CallPath:
    """Reuses, allows and records the calls of one run. It starts no thread, and retries nothing."""

    log: Log
    reuse: Sequence[Log] = ()
    budget: float | None = None
    other_runs: OtherRuns = field(default_factory=OtherRuns)
    warned: set[str] = field(default_factory=set)
    spent_before: float = 0  # The dollars in the log that this budget doesn't cover.
    _came_unpriced: bool = False  # Whether a call of this run has come back with no price.
    _why_unpriced: str = "Give `price_as`."

    def __post_init__(self) -> None:
        self.run: Run = run_of(self.log)

    @property
    def history(self) -> CallHistory:
        return CallHistory.of(self.log)

    def reused(self, wake: ev.DeptWoke, asked: Identity) -> ev.CallEnded | None:
        """If a log in `reuse` holds the same call, record its reply as this wake's."""
        replies = ((counterpart(wake, self.log, source), source) for source in self.reuse)
        usable = {
            reply: outcome
            for reply, source in replies
            if reply and (outcome := reusable(reply, source))
        }
        if reply := self.first_match(list(usable), asked):
            return record(self.log, wake, Identity.of(reply), usable[reply])
        return None

    def first_match(self, replies: Sequence[Ended], asked: Identity) -> Ended | None:
        """The first reply that `asked` gave. If only the address differs, say so once."""
        alike = [reply for reply in replies if asked.is_same_model(Identity.of(reply))]
        for reply in alike:
            if asked.is_same_server(Identity.of(reply)):
                return reply
        if alike:
            self.warn_once(asked.other_server_warning(Identity.of(alike[0])))
        return None

    def warn_once(self, message: str) -> None:
        if message not in self.warned | self.other_runs.said:
            self.warned.add(message)
            warn(message)

    def start(self, wake: ev.DeptWoke, player: Payee, scale: float = 1) -> Verdict:
        """Ask the budget. On "go", the call counts as in flight until it is given to `finish`.

        It is expected to cost `scale` times as much as its model's dearest call so far.
        """
        dearest = self.history.dearest.get(player.name, _UNKNOWN_COST)
        estimate = 0 if player.is_free else dearest * scale
        with self.other_runs.held() as others:
            if not player.is_function:
                decision = self._verdict(others, player)
                if decision != "go":
                    return decision
                self.run.mark_started(wake)
            this_call = Outlay(in_flight=1, set_aside=estimate)
            self.other_runs.report(Outlay.total([self._outlay(), this_call]))
        self.run.in_flight[wake.id] = StartedCall(wake, player, estimate, threading.Event())
        return "go"

    def finish(self, wake: ev.DeptWoke, outcome: Outcome) -> ev.CallEnded | None:
        """Record what came of a call that was started. None if it has an outcome already."""
        self.log.refresh()
        player = flight.player if (flight := self.run.in_flight.get(wake.id)) else None
        event = None
        if wake.id in self.history.unanswered:
            identity = player.identity if player else Identity(wake.actor.model)
            is_free = player and (player.is_free or player.is_function)
            if outcome.interrupted and not outcome.cost and not is_free:
                outcome = replace(outcome, cost=unknown_cost())
            event = record(self.log, wake, identity, outcome)
            if player and event.cost and event.cost.usd is None:
                self._note_unpriced(player, _NO_REPLY if outcome.error else _NO_USAGE)
        self.run.in_flight.pop(wake.id, None)
        with self.other_runs.held():
            self.other_runs.report(self._outlay())
        return event

    def fail_calls_cut_off(self, started: Sequence[str]) -> None:
        """Record a failure for each call that an earlier run started and never recorded."""
        self.log.refresh()
        unanswered = self.history.unanswered
        lost = [unanswered[id] for id in started if id in unanswered.keys() - self.run.in_flight]
        for wake in lost:  # They count as in flight, so the marker stays until the log has them.
            self.run.in_flight[wake.id] = StartedCall(wake, None, 0, threading.Event())
            self.run.arrived.append((wake, interrupted(_CUT_OFF)))
        self.finish_arrivals()

    def finish_arrivals(self) -> None:
        """An outcome leaves the queue only once it is in the log, so a full disk loses none."""
        while self.run.arrived:
            self.finish(*self.run.arrived[0])
            _, outcome = self.run.arrived.popleft()
            for message in outcome.warnings:
                self.warn_once(message)

    def refusal(self, player: Payee) -> str | None:
        """Why the budget allows this player no call, and the remedy. None if it allows one."""
        with self.other_runs.held() as others:
            if self._verdict(others, player) != "refuse":
                return None
            outlay = Outlay.total([others, self._outlay()])
        if self.budget is not None and outlay.spent >= self.budget:
            spent = money(outlay.spent)
            return f"The budget of {money(self.budget)} is spent ({spent}). Raise it to go on."
        remedy = player.why_unpriced() or self._why_unpriced
        return f"A call had no price, so the budget of {money(self.budget)} can't be kept. {remedy}"

    def record_refusal(self, wake: ev.DeptWoke, player: Payee) -> None:
        """Note that the budget refused a call, unless this run's log says so already."""
        denial = {"tool": "model", "reason": self.refusal(player), "budget": self.budget}
        for earlier in latest(self.log, ("caused_by", wake.id), 1).items:
            is_own = self.log.position(earlier.id) >= inherited_count(self.log)
            if is_own and earlier.payload.plain() == denial:
                return
        if denial["reason"]:
            self.log.refresh_and_append(
                "tool.denied",
                actor=wake.actor,
                payload=denial,
                caused_by=wake.id,
                target=wake.target,
            )

    def _verdict(self, others: Outlay, player: Payee) -> Verdict:
        if player.name in self.history.unpriced and player.why_unpriced():
            self._note_unpriced(player)  # An earlier run found that out, so don't pay to again.
        budget = None if player.is_free else self.budget
        return verdict(Outlay.total([others, self._outlay()]), budget, self.other_runs.most_calls)

    def _note_unpriced(self, player: Payee, why: str = _NO_USAGE) -> None:
        if self.budget is not None:
            self._came_unpriced = True
            self._why_unpriced = player.why_unpriced() or why

    def _outlay(self) -> Outlay:
        estimates = [flight.estimate for flight in self.run.in_flight.values()]
        spent = new_spend(self.log).priced_usd - self.spent_before
        return Outlay(spent, len(estimates), sum(estimates), self._came_unpriced)


def interrupted(error: str) -> Outcome:
    return Outcome(error=error, retryable=True, interrupted=True)
