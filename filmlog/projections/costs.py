"""What each call, each department and each gate cost.

A reused reply counts at its "first cost": what it cost in the run that first made the call.
"""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from filmlog.errors import checked_count
from filmlog.log import Log, snapshot
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, table
from filmlog.projections.index import inherited_count
from filmlog.projections.repricing import PriceAs, entries_by_role
from filmlog.projections.rounds import rounds
from filmlog.projections.spend import NOTHING, Spend, first_cost
from filmlog.projections.state import Gate, project
from filmlog.projections.totals import whole_cost_by_call

Costs = dict[str, Spend]  # By the id of a call's event.


def costs_of(log: Log, price_as: PriceAs | None) -> Costs:
    costs = whole_cost_by_call(snapshot(log))
    if price_as is None:
        return costs
    entries = entries_by_role(price_as, (log[id].actor.role for id in costs))
    changed = {id: entry for id in costs if (entry := entries.get(log[id].actor.role))}
    return costs | {id: first_cost(log[id], entry) for id, entry in changed.items()}


@dataclass
class DepartmentCost:
    """What a department's calls cost, split by which run paid for them."""

    department: str
    inherited: Spend = NOTHING  # Paid before the log's last fork.
    reused: Spend = NOTHING  # Paid by another run.
    new: Spend = NOTHING

    @property
    def whole(self) -> Spend:
        return Spend.total((self.inherited, self.reused, self.new))


def department_costs(log: Log, price_as: PriceAs | None = None) -> list[DepartmentCost]:
    forked_at = inherited_count(log)
    found: dict[str, DepartmentCost] = {}
    for id, spend in costs_of(log, price_as).items():
        name = log[id].actor.department
        row = found.setdefault(name, DepartmentCost(name))
        if not log[id].cost:
            row.reused = row.reused.plus(spend)
        elif log.position(id) < forked_at:
            row.inherited = row.inherited.plus(spend)
        else:
            row.new = row.new.plus(spend)
    return list(found.values())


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
    cap = checked_count("cap", cap)
    log = snapshot(log)
    costs = costs_of(log, price_as)
    return table(
        (_gate_cost(log, gate, cap, costs) for gate in project(log).gates.values()),
        gate=(TEXT, lambda row: row.gate.opened.gate),
        round_cap=(INT, lambda row: row.gate.round_cap),
        rounds=(INT, lambda row: row.rounds),
        hit_cap=(BOOL, lambda row: row.gate.reason == "round_cap"),
        usd=(FLOAT, lambda row: row.spend.usd_or_zero),
        left_open=(INT, lambda row: row.left_open),
        usd_past_cap=(FLOAT, lambda row: row.past_cap.usd_or_zero),
        closed_past_cap=(INT, lambda row: row.closed_past_cap),
        unpriced=(INT, lambda row: row.spend.unpriced),
        scripted_calls=(INT, lambda row: row.spend.scripted_calls),
        tokens=(INT, lambda row: row.spend.tokens),
        tokens_past_cap=(INT, lambda row: row.past_cap.tokens),
    )


def _gate_cost(log: Log, gate: Gate, cap: int, costs: Costs) -> _GateCost:
    name = gate.opened.gate
    calls = [log[id] for id in costs if log[id].gate == name]
    later = [call for call in calls if call.round > cap and call.actor.role != "recorder"]
    its_rounds = [one for one in rounds(log) if one.first.gate == name]
    at_close = project(log[: log.position(gate.closed.id)] if gate.closed else log)
    return _GateCost(
        gate=gate,
        rounds=len(its_rounds),
        spend=Spend.total(costs[call.id] for call in calls),
        left_open=sum(flag.gate == name for flag in at_close.flags.values()),
        past_cap=Spend.total(costs[call.id] for call in later),
        closed_past_cap=sum(one.closed for one in its_rounds if one.first.round > cap),
    )
