"""What a study would pay, worked out from recorded calls with no model asked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from filmlog.agents.lineage import SHORTEST_PIECE, pieces_of
from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.council.council import Council
from filmlog.errors import FilmlogError
from filmlog.log import Log, events as ev
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.spend import Spend, first_cost
from filmlog.studies.running.runnable import Runnable
from filmlog.studies.running.runner import Permit, Work


class _Call(NamedTuple):
    wake: ev.DeptWoke
    reply: ev.ActivityCompleted

    def at_prices_of(self, runnable: Runnable | None) -> Spend:
        """Its tokens, priced for whoever would make it now; failing that, as it was priced."""
        cost = first_cost(self.reply)
        usd = cost.usd
        if isinstance(runnable, Council) and self.reply.payload.kind == "model":
            name = runnable.settings.model_for(self.wake.actor.department, self.wake.actor.role)
            if player := runnable.cast.players.get(name):
                usd = player.usd_for(cost.input_tokens, cost.output_tokens)
        return Spend(calls=1, priced_usd=usd or 0, unpriced=int(usd is None))

    def follows_from(self, earlier: "_Call") -> bool:
        """Whether the recorder saw this call quote that one, if only by a tool call's id."""
        return earlier.reply.id in (self.wake.caused_by, *self.wake.payload.get("quotes", ()))


def _calls_in(log: Log) -> list[_Call]:
    """The calls that were answered and had a cost, in the order of their wakes."""
    replies = (e for e in log if isinstance(e, ev.ActivityCompleted) and first_cost(e).calls)
    causes = ((log[reply.caused_by], reply) for reply in replies if reply.caused_by)
    calls = [_Call(cause, reply) for cause, reply in causes if isinstance(cause, ev.DeptWoke)]
    return sorted(calls, key=lambda call: log.position(call.wake.id))


def redraws(runnable: Runnable, events: list[str]) -> list[Spend]:
    """For each call, the cost of making it again, with each later one that quotes what changes."""
    log = runnable.log
    calls = _calls_in(log)
    costs = [call.at_prices_of(runnable) for call in calls]
    requests = ["\n".join(part.text for part in whole_bundle(log, call.wake)) for call in calls]
    changed_by: dict[int, set[int]] = {}
    for i, call in reversed(list(enumerate(calls))):
        texts = sorted(pieces_of(call.reply.payload.plain().get("reply")), key=len)
        new = [text for text in texts if len(text) >= SHORTEST_PIECE and text not in requests[i]]
        readers = (
            j
            for j in range(i + 1, len(calls))
            if calls[j].follows_from(call) or any(text in requests[j] for text in new or texts[-1:])
        )
        changed_by[i] = {i}.union(*(changed_by[j] for j in readers))
    by_reply = {calls[i].reply.id: changed for i, changed in changed_by.items()}
    unknown = Spend(calls=1, unpriced=1)
    return [
        Spend.total(costs[i] for i in by_reply[event]) if event in by_reply else unknown
        for event in events
    ]


class _WouldCall(Exception):
    pass


class _NoCalls(OtherRuns):
    """Every call asks the other runs before it starts, so this is where a dry run ends."""

    @contextmanager
    def held(self) -> Iterator[Outlay]:
        raise _WouldCall


def needs_a_call(work: Work, log: Log) -> bool:
    """Run a film in memory as far as it goes on reused replies, and say if it stops at a call."""
    with suppress(FilmlogError):  # It would fail before any call.
        try:
            work(log, Permit(float("inf"), _NoCalls(), bool))
        except _WouldCall:
            return True
    return False


def rest_of_film(work: Work, log: Log, council: Council, like: Log) -> Spend:
    """What it would cost to finish a log in memory, if it went on as the film `like` did."""
    if not needs_a_call(work, log):
        return Spend()
    done = Counter(_kind(call) for call in _calls_in(log))
    to_make = []
    for call in _within(council, _calls_in(like)):
        done[_kind(call)] -= 1
        if done[_kind(call)] < 0:
            to_make.append(call.at_prices_of(council))
    return Spend.total(to_make) if to_make else Spend(calls=1, unpriced=1)


def rest_of_program(log: Log, like: Log) -> Spend:
    """What it would cost to finish an agent's log, if it made the calls that `like` did."""
    calls = _calls_in(like)
    to_make = calls[len(_calls_in(log)) :] or calls[-1:]
    return Spend.total(call.at_prices_of(None) for call in to_make)


def _kind(call: _Call) -> tuple[str | None, str]:
    return call.wake.gate, call.wake.actor.role


def _within(council: Council, calls: list[_Call]) -> Iterable[_Call]:
    """Leave out the calls of gates, critics and rounds that this council wouldn't have."""
    gates = {gate.name for gate in council.crew.gates}
    critics = {name for name, own in council.crew.departments.items() if own.reviews}
    for call in calls:
        wake = call.wake
        is_argued = wake.job not in ("rule", "revise") or critics
        is_played = wake.actor.role != "critic" or wake.actor.department in critics
        is_in_time = wake.round <= council.settings.round_cap or wake.job == "record"
        if wake.gate in gates and is_argued and is_played and is_in_time:
            yield call
