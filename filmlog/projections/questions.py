"""What the round cap, the critics and one flag cost. A reused reply counts at its first cost."""

from collections import defaultdict

import polars as pl

from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev, moment
from filmlog.log.payloads import Cost
from filmlog.projections.causes import FRESH_STARTS
from filmlog.projections.costs import PAID, at_first_cost, priced_sum
from filmlog.projections.rounds import rounds
from filmlog.projections.rows import BOOL, FLOAT, INT, TEXT, facts, reused, table
from filmlog.projections.state import project

# For each flag, the calls that it led to and its share of each.
Shares = dict[str, list[tuple[Event, Cost, float]]]

_UNPRICED = pl.col("usd").is_null()


def _calls(log: Log) -> pl.DataFrame:
    return at_first_cost(facts(log).lazy()).filter(PAID).collect()


def _spend(calls: pl.DataFrame) -> float | None:
    """Nothing if there were no calls; null if there were, and none has a price."""
    return calls.select(priced_sum(pl.col("usd"))).item() if calls.height else 0.0


def cap_cost(log: Log, cap: int = 1) -> pl.DataFrame:
    """A row for each gate: what it cost, and what a cap of `cap` would have saved and missed."""
    if not isinstance(cap, int) or cap < 1:
        raise FilmlogError(f"A round cap is a whole number from 1 up, not {cap!r}.")
    log = moment(log)
    calls, tallies, rows = _calls(log), rounds(log), []
    past = pl.col("round") > cap
    for name, gate in project(log).gates.items():
        here = pl.col("gate").eq_missing(name)
        spent, end = calls.filter(here), log.position(gate.closed.id) if gate.closed else len(log)
        closed = {n: tally.closed for (at, n), tally in tallies.items() if at == name}
        rows.append(
            (
                *(name, gate.round_cap, len(closed)),
                bool(gate.closed and gate.closed.payload.reason == "round_cap"),
                *(_spend(spent), len(project(log[:end]).flags), _spend(spent.filter(past))),
                sum(flags for n, flags in closed.items() if n > cap),
                *(spent.filter(_UNPRICED).height, spent["scripted"].sum()),
            )
        )
    return table(
        {
            **{"gate": TEXT, "round_cap": INT, "rounds": INT, "hit_cap": BOOL, "usd": FLOAT},
            **{"left_open": INT, "usd_past_cap": FLOAT, "closed_past_cap": INT},
            **{"unpriced": INT, "scripted_calls": INT},
        },
        rows,
    )


def _follow_ups(log: Log) -> Shares:
    behind: dict[str | None, tuple[str, ...]] = {}  # The flags that an event's effects are owed to.
    shares = defaultdict(list)
    for event in log:
        flags = behind.get(event.caused_by, ())
        if event.actor.role != "critic" and (cost := event.cost or reused(event)):
            for flag in flags:
                shares[flag].append((event, cost, 1 / len(flags)))
        if isinstance(event, ev.RevisionRequested):
            behind[event.id] = event.payload.flags
        elif isinstance(event, ev.FlagRaised):
            behind[event.id] = (event.id,)
        elif flags and event.type not in FRESH_STARTS:
            behind[event.id] = flags
    return shares


def _flags(log: Log) -> list[Event]:
    return [event for event in log if isinstance(event, ev.FlagRaised)]


def flag_cost(log: Log, flag: str | None = None) -> pl.DataFrame:
    """A row for each flag, or for one: how it was ruled, how it ended, and what it led to."""
    log = moment(log)
    flags = _flags(log) if flag is None else [log[flag]]
    return _flag_rows(log, flags, _follow_ups(log))


def _flag_rows(log: Log, flags: list[Event], shares: Shares) -> pl.DataFrame:
    rulings, endings, rows = {}, dict[str, str](), []
    for event in log:
        if isinstance(event, ev.RulingIssued):
            rulings[event.payload.flag] = event.payload.decision
        elif isinstance(event, ev.FlagResolved):
            endings.setdefault(event.payload.flag, event.payload.how)
        elif isinstance(event, ev.ArtifactCommitted):
            for id in event.payload.resolves or ():
                endings.setdefault(id, "revised")
    for e in flags:
        if not isinstance(e, ev.FlagRaised):
            raise FilmlogError(f"{e.id} is a {e.type}. Take a flag's id from fl.flag_cost(log).")
        calls = shares.get(e.id, [])
        priced = [cost.usd * share for _, cost, share in calls if cost.usd is not None]
        rows.append(
            (
                *(e.id, e.actor.department, e.target, e.payload.part, e.payload.reason),
                *(rulings.get(e.id), endings.get(e.id, "open"), len(calls)),
                sum(priced) if priced or not calls else None,
                *(len(calls) - len(priced), sum(cost.scripted for _, cost, _ in calls)),
            )
        )
    texts = ("event", "department", "target", "part", "reason", "ruling", "outcome")
    counts = {"calls": INT, "follow_up_usd": FLOAT, "unpriced": INT, "scripted_calls": INT}
    return table({**dict.fromkeys(texts, TEXT), **counts}, rows)


def critics(log: Log) -> pl.DataFrame:
    """A row for each department that reviewed or flagged: what it cost against what it caught."""
    log = moment(log)
    flags = _flag_rows(log, _flags(log), shares := _follow_ups(log))
    reviews, rows = _calls(log).filter(role="critic"), []
    names = (e.actor.department for e in log if e.actor.role == "critic" or e.type == "flag.raised")
    for name in dict.fromkeys(names):
        raised, reviewed = flags.filter(department=name), reviews.filter(department=name)
        led_to = {e.id: cost for id in raised["event"] for e, cost, _ in shares.get(id, ())}
        review = _spend(reviewed)
        follow_up = _spend(raised.filter(pl.col("calls") > 0).select(usd="follow_up_usd"))
        fixed = raised.filter(outcome="revised").height
        known = [usd for usd in (review, follow_up) if usd is not None]
        unpriced = reviewed.filter(_UNPRICED).height + sum(c.usd is None for c in led_to.values())
        rows.append(
            (
                *(name, raised.height, raised.filter(ruling="uphold").height),
                *(raised.filter(ruling="overrule").height, fixed, review, follow_up),
                sum(known) / fixed if fixed and (any(known) or not unpriced) else None,
                unpriced,
                int(reviewed["scripted"].sum()) + sum(c.scripted for c in led_to.values()),
            )
        )
    return table(
        {
            "department": TEXT,
            **dict.fromkeys(("flags", "upheld", "overruled", "fixed"), INT),
            **dict.fromkeys(("review_usd", "follow_up_usd", "usd_per_fix"), FLOAT),
            **{"unpriced": INT, "scripted_calls": INT},
        },
        rows,
    )
