"""What each flag led to and cost, and so what each critic cost against what it caught."""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev, snapshot
from filmlog.projections.causes import FRESH_STARTS
from filmlog.projections.costs import Costs, costs_of
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.repricing import PriceAs
from filmlog.projections.spend import Spend
from filmlog.projections.state import flags_closed_by

_MOVED_ON = "has changed since the critic read it, or is about to."  # From edition 3's prompts.


@dataclass
class FlagHistory:
    """A flag, what became of it, and its share of each call that it led to."""

    flag: ev.FlagRaised
    ruling: ev.RulingIssued | None = None
    outcome: str = "open"
    shares: dict[str, float] = field(default_factory=dict)  # By the id of the call's event.

    @property
    def decision(self) -> str | None:
        return self.ruling.payload.decision if self.ruling else None

    @property
    def was_rejected(self) -> bool:
        """Whether the director heard it and said no. Edition 3 overrules some with no call."""
        ruling = self.ruling
        was_heard = ruling and (ruling.payload.calls or ruling.caused_by != self.flag.id)
        return self.decision == "overrule" and bool(was_heard or (ruling and ruling.actor.model))

    @property
    def was_overtaken(self) -> bool:
        """Whether another's fix, or the user's, changed its part before the director heard it."""
        if self.ruling:
            return not self.was_rejected and self.ruling.payload.reason.endswith(_MOVED_ON)
        return self.flag.actor.role == "critic" and self.outcome == "revised"


def flag_histories(log: Log, costs: Costs) -> dict[str, FlagHistory]:
    """Each flag's history, by id. Flags that share a call split its cost equally."""
    flags: dict[str, FlagHistory] = {}
    # By an event's id: the flags that pay for the calls which that event causes.
    flags_to_charge: dict[str | None, tuple[str, ...]] = {}
    for event in log:
        charged = flags_to_charge.get(event.caused_by, ())
        if event.id in costs and event.actor.role != "critic":
            for id in charged:
                flags[id].shares[event.id] = 1 / len(charged)
        for id, how in flags_closed_by(event).items():
            if flags[id].outcome == "open":
                flags[id].outcome = how
        if isinstance(event, ev.RulingIssued):
            flags[event.payload.flag].ruling = event
        if isinstance(event, ev.FlagRaised):
            flags[event.id] = FlagHistory(event)
            flags_to_charge[event.id] = (event.id,)
        elif isinstance(event, ev.RevisionRequested):
            flags_to_charge[event.id] = event.payload.flags
        elif isinstance(event, ev.DeptWoke) and event.payload.flags:
            flags_to_charge[event.id] = tuple(id for id in event.payload.flags if id in flags)
        elif charged and event.type not in FRESH_STARTS:
            flags_to_charge[event.id] = charged
    return flags


def _follow_up(flags: list[FlagHistory], costs: Costs) -> Spend:
    """The sum of these flags' shares of the calls that they led to."""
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
    log = snapshot(log)
    costs = costs_of(log, price_as)
    flags = flag_histories(log, costs)
    if flag is not None:
        if (event := log[flag]).id not in flags:
            raise FilmlogError(
                f"{event.id} is a {event.type}. Take a flag's id from fl.flag_cost(log)."
            )
        flags = {event.id: flags[event.id]}
    spends = {id: _follow_up([history], costs) for id, history in flags.items()}
    return table(
        flags.values(),
        event=(TEXT, lambda history: history.flag.id),
        department=(TEXT, lambda history: history.flag.actor.department),
        target=(TEXT, lambda history: history.flag.target),
        part=(TEXT, lambda history: history.flag.payload.part),
        reason=(TEXT, lambda history: history.flag.payload.reason),
        ruling=(TEXT, lambda history: history.decision),
        outcome=(TEXT, lambda history: history.outcome),
        calls=(INT, lambda history: len(history.shares)),
        follow_up_usd=(FLOAT, lambda history: spends[history.flag.id].usd_or_zero),
        unpriced=(INT, lambda history: spends[history.flag.id].unpriced),
        scripted_calls=(INT, lambda history: spends[history.flag.id].scripted_calls),
        follow_up_tokens=(INT, lambda history: spends[history.flag.id].tokens),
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
        own = costs_of(log, price_as)
        costs |= own
        events |= {e.id: e for e in log if e.actor.role == "critic" or e.type == "flag.raised"}
        for id, flag in flag_histories(log, own).items():
            # Forks may share a flag. Count all their calls, and call it fixed if any fixed it.
            first = flags.setdefault(id, flag)
            first.shares |= flag.shares
            first.ruling = first.ruling or flag.ruling
            if first.outcome == "open" or flag.outcome == "revised":
                first.outcome = flag.outcome

    def critic_called(name: str) -> _Critic:
        raised = [history for history in flags.values() if history.flag.actor.department == name]
        own = (e for e in events.values() if e.actor.department == name and e.id in costs)
        reviews = Spend.total(costs[e.id] for e in own if e.actor.role == "critic")
        return _Critic(name, raised, reviews, _follow_up(raised, costs))

    return table(
        map(critic_called, dict.fromkeys(event.actor.department for event in events.values())),
        department=(TEXT, lambda critic: critic.department),
        flags=(INT, lambda critic: len(critic.flags)),
        upheld=(INT, lambda critic: sum(flag.decision == "uphold" for flag in critic.flags)),
        overruled=(INT, lambda critic: sum(flag.was_rejected for flag in critic.flags)),
        fixed=(INT, lambda critic: critic.fixed),
        review_usd=(FLOAT, lambda critic: critic.reviews.usd_or_zero),
        follow_up_usd=(FLOAT, lambda critic: critic.follow_up.usd_or_zero),
        usd_per_fix=(FLOAT, lambda critic: critic.usd_per_fix),
        unpriced=(INT, lambda critic: critic.spend.unpriced),
        scripted_calls=(INT, lambda critic: critic.spend.scripted_calls),
        review_tokens=(INT, lambda critic: critic.reviews.tokens),
        follow_up_tokens=(INT, lambda critic: critic.follow_up.tokens),
        overtaken=(INT, lambda critic: sum(flag.was_overtaken for flag in critic.flags)),
    )
