"""What the round cap, the critics and each flag cost.

These ask what the work costs, not what one run paid, so a reused reply counts at its first cost.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev, moment
from filmlog.projections.causes import FRESH_STARTS
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, table
from filmlog.projections.ledger import PriceAs, at_first_cost, call_rows, grouped, repriced
from filmlog.projections.rounds import rounds
from filmlog.projections.spend import Spend
from filmlog.projections.state import Gate, flags_closed_by, project

Costs = dict[str, Spend]  # By the id of a call's event.


def costs_of(log: Log, price_as: PriceAs | None) -> Costs:
    rows = at_first_cost(call_rows(log))
    ids, spends = grouped(rows if price_as is None else repriced(rows, price_as), ["id"])
    return dict(zip(ids["id"], spends, strict=True))


class _GateCost(NamedTuple):
    gate: Gate
    rounds: int
    spend: Spend
    left_open: int
    past_cap: Spend
    closed_past_cap: int


def cap_cost(log: Log, cap: int = 1, price_as: PriceAs | None = None) -> pl.DataFrame:
    """A row for each gate: what it cost, and what a lower round cap would have saved and missed.

    `usd_past_cap` leaves out the dailies, which any cap pays for. `left_open` counts the flags
    that were raised in the gate and were still open at its close.

    Args:
        log: A film, or a slice of one.
        cap: The number of rounds to imagine each gate stopping at.
        price_as: As in `fl.ledger`.

    >>> fl.cap_cost(fl.example(), cap=1)["closed_past_cap"].to_list()
    [2, 4, 0]
    """
    if not isinstance(cap, int) or cap < 1:
        raise FilmlogError(f"A round cap is a whole number from 1 up, not {cap!r}.")
    costs = costs_of(log := moment(log), price_as)
    return table(
        (_gate_cost(log, gate, cap, costs) for gate in project(log).gates.values()),
        gate=(TEXT, lambda it: it.gate.opened.gate),
        round_cap=(INT, lambda it: it.gate.round_cap),
        rounds=(INT, lambda it: it.rounds),
        hit_cap=(BOOL, lambda it: it.gate.reason == "round_cap"),
        usd=(FLOAT, lambda it: it.spend.usd_or_zero),
        left_open=(INT, lambda it: it.left_open),
        usd_past_cap=(FLOAT, lambda it: it.past_cap.usd_or_zero),
        closed_past_cap=(INT, lambda it: it.closed_past_cap),
        unpriced=(INT, lambda it: it.spend.unpriced),
        scripted_calls=(INT, lambda it: it.spend.scripted_calls),
        tokens=(INT, lambda it: it.spend.tokens),
        tokens_past_cap=(INT, lambda it: it.past_cap.tokens),
    )


def _gate_cost(log: Log, gate: Gate, cap: int, costs: Costs) -> _GateCost:
    name = gate.opened.gate
    calls = [log[id] for id in costs if log[id].gate == name]
    later = [call for call in calls if call.round > cap and call.actor.role != "recorder"]
    its_rounds = [it for it in rounds(log) if it.first.gate == name]
    at_close = project(log[: log.position(gate.closed.id)] if gate.closed else log)
    return _GateCost(
        gate=gate,
        rounds=len(its_rounds),
        spend=Spend.total(costs[call.id] for call in calls),
        left_open=sum(flag.gate == name for flag in at_close.flags.values()),
        past_cap=Spend.total(costs[call.id] for call in later),
        closed_past_cap=sum(it.closed for it in its_rounds if it.first.round > cap),
    )


@dataclass
class FlagHistory:
    """A flag, what became of it, and its share of each call that it led to."""

    flag: ev.FlagRaised
    ruling: str | None = None
    outcome: str = "open"
    shares: dict[str, float] = field(default_factory=dict)  # By the id of the call's event.


def flag_histories(log: Log, costs: Costs) -> dict[str, FlagHistory]:
    """Each flag is charged its ruling, and an equal share of a revision that was asked for it."""
    flags: dict[str, FlagHistory] = {}
    behind: dict[str | None, tuple[str, ...]] = {}  # The flags that an event's effects are due to.
    for event in log:
        causes = behind.get(event.caused_by, ())
        if event.id in costs and event.actor.role != "critic":
            for id in causes:
                flags[id].shares[event.id] = 1 / len(causes)
        for id, how in flags_closed_by(event).items():
            if flags[id].outcome == "open":
                flags[id].outcome = how
        if isinstance(event, ev.RulingIssued):
            flags[event.payload.flag].ruling = event.payload.decision
        if isinstance(event, ev.FlagRaised):
            flags[event.id], behind[event.id] = FlagHistory(event), (event.id,)
        elif isinstance(event, ev.RevisionRequested):
            behind[event.id] = event.payload.flags
        elif causes and event.type not in FRESH_STARTS:
            behind[event.id] = causes
    return flags


def _follow_up(flags: list[FlagHistory], costs: Costs) -> Spend:
    """The calls that some flags led to, at the flags' share of each."""
    shares = defaultdict[str, float](float)
    for flag in flags:
        for id, share in flag.shares.items():
            shares[id] += share
    return Spend.total(costs[id].times(share) for id, share in shares.items())


def flag_cost(log: Log, flag: str | None = None, price_as: PriceAs | None = None) -> pl.DataFrame:
    """A row for each flag: how it was ruled on, how it ended, and what the calls it led to cost.

    Args:
        log: A film, or a slice of one.
        flag: The id of one flag, to have only its row.
        price_as: As in `fl.ledger`.

    >>> fl.flag_cost(fl.example()).select("part", "ruling", "outcome", "calls").row(0)
    ('beat-2', 'uphold', 'revised', 2)
    """
    costs = costs_of(log := moment(log), price_as)
    flags = flag_histories(log, costs)
    if flag is not None:
        if (event := log[flag]).id not in flags:
            raise FilmlogError(
                f"{event.id} is a {event.type}. Take a flag's id from fl.flag_cost(log)."
            )
        flags = {event.id: flags[event.id]}
    spends = {id: _follow_up([it], costs) for id, it in flags.items()}
    return table(
        flags.values(),
        event=(TEXT, lambda it: it.flag.id),
        department=(TEXT, lambda it: it.flag.actor.department),
        target=(TEXT, lambda it: it.flag.target),
        part=(TEXT, lambda it: it.flag.payload.part),
        reason=(TEXT, lambda it: it.flag.payload.reason),
        ruling=(TEXT, lambda it: it.ruling),
        outcome=(TEXT, lambda it: it.outcome),
        calls=(INT, lambda it: len(it.shares)),
        follow_up_usd=(FLOAT, lambda it: spends[it.flag.id].usd_or_zero),
        unpriced=(INT, lambda it: spends[it.flag.id].unpriced),
        scripted_calls=(INT, lambda it: spends[it.flag.id].scripted_calls),
        follow_up_tokens=(INT, lambda it: spends[it.flag.id].tokens),
    )


@dataclass
class _Critic:
    department: str
    flags: list[FlagHistory]
    reviews: Spend
    follow_up: Spend

    @property
    def fixed(self) -> int:
        return sum(flag.outcome == "revised" for flag in self.flags)

    @property
    def spend(self) -> Spend:
        return self.reviews.plus(self.follow_up)

    @property
    def usd_per_fix(self) -> float | None:
        usd = self.spend.usd_or_zero
        return usd / self.fixed if self.fixed and usd is not None else None


def critics_table(logs: list[Log], price_as: PriceAs | None) -> pl.DataFrame:
    """`fl.critics` for one log or several. An event that several share counts once."""
    costs: Costs = {}
    flags: dict[str, FlagHistory] = {}
    events: dict[str, Event] = {}
    for log in logs:
        costs |= (own := costs_of(log, price_as))
        events |= {e.id: e for e in log if e.actor.role == "critic" or e.type == "flag.raised"}
        for id, flag in flag_histories(log, own).items():
            # Forks may each follow a shared flag up. All their calls count, and any one's fix.
            first = flags.setdefault(id, flag)
            first.shares |= flag.shares
            first.ruling = first.ruling or flag.ruling
            if first.outcome == "open" or flag.outcome == "revised":
                first.outcome = flag.outcome

    def critic(name: str) -> _Critic:
        raised = [it for it in flags.values() if it.flag.actor.department == name]
        own = (e for e in events.values() if (e.actor.department, e.actor.role) == (name, "critic"))
        reviews = Spend.total(costs[e.id] for e in own if e.id in costs)
        return _Critic(name, raised, reviews, _follow_up(raised, costs))

    return table(
        map(critic, dict.fromkeys(event.actor.department for event in events.values())),
        department=(TEXT, lambda it: it.department),
        flags=(INT, lambda it: len(it.flags)),
        upheld=(INT, lambda it: sum(flag.ruling == "uphold" for flag in it.flags)),
        overruled=(INT, lambda it: sum(flag.ruling == "overrule" for flag in it.flags)),
        fixed=(INT, lambda it: it.fixed),
        review_usd=(FLOAT, lambda it: it.reviews.usd_or_zero),
        follow_up_usd=(FLOAT, lambda it: it.follow_up.usd_or_zero),
        usd_per_fix=(FLOAT, lambda it: it.usd_per_fix),
        unpriced=(INT, lambda it: it.spend.unpriced),
        scripted_calls=(INT, lambda it: it.spend.scripted_calls),
        review_tokens=(INT, lambda it: it.reviews.tokens),
        follow_up_tokens=(INT, lambda it: it.follow_up.tokens),
    )
