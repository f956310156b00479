"""Look-ups that stay quick at any moment of a long log: latest events of a kind, and totals."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import reduce
from typing import NamedTuple

from filmlog.log import Event, Log, moment
from filmlog.log.bulk import in_bulk
from filmlog.log.history import REFERENCES
from filmlog.projections.rows import reused
from filmlog.words import spend


class Totals(NamedTuple):
    """A row of the ledger, as a running sum."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    priced_usd: float = 0
    seconds: float = 0
    unpriced: int = 0
    scripted_calls: int = 0
    reused_calls: int = 0
    reused_usd: float = 0
    reused_scripted: int = 0

    @property
    def usd(self) -> float | None:
        return round(self.priced_usd, 10) if self.calls > self.unpriced else None

    @property
    def scripted(self) -> bool:
        """Whether any reply was the rehearsal's, be it played here or reused."""
        return bool(self.scripted_calls or self.reused_scripted)

    def __str__(self) -> str:
        return spend(self.usd, self.unpriced, self.scripted_calls)

    def plus(self, event: Event) -> "Totals":
        """With one more event counted."""
        t, c, r = self, event.cost, reused(event)
        if c:
            t = t._replace(
                calls=t.calls + 1,
                input_tokens=t.input_tokens + c.input_tokens,
                output_tokens=t.output_tokens + c.output_tokens,
                priced_usd=t.priced_usd + (c.usd or 0),
                seconds=t.seconds + (c.seconds or 0),
                unpriced=t.unpriced + (c.usd is None),
                scripted_calls=t.scripted_calls + c.scripted,
            )
        if r:
            t = t._replace(
                reused_calls=t.reused_calls + 1,
                reused_usd=t.reused_usd + (r.usd or 0),
                reused_scripted=t.reused_scripted + r.scripted,
            )
        return t


class Window(NamedTuple):
    """The latest of some events, and how many there are in all."""

    events: list[Event]
    total: int


def _keys(event: Event) -> Iterator[Hashable]:
    kind = event.type
    yield "type", kind
    if event.caused_by:
        yield "caused_by", event.caused_by
    if kind in REFERENCES:
        ids = event.payload[REFERENCES[kind][0]] or ()
        yield from (("about", id) for id in ([ids] if isinstance(ids, str) else ids))
    remark = kind in ("flag.raised", "guess.taken", "offer.made", "ask.opened", "tool.denied")
    if remark or (kind == "note.recorded" and event.payload["kind"] in (None, "observation")):
        yield "remarks", event.target
        yield "remarks"
    if kind == "note.recorded":
        yield "note", event.payload["kind"]


class _Index:
    def __init__(self) -> None:
        self.n = 0
        self.at: dict[Hashable, list[int]] = defaultdict(list)
        # By (department, role), and under None for the whole film: positions, and totals so far.
        self.running: dict[tuple[str, str] | None, tuple[list[int], list[Totals]]] = {}

    def take(self, event: Event) -> None:
        for key in _keys(event):
            self.at[key].append(self.n)
        if event.cost or reused(event):
            for who in (None, (event.actor.department, event.actor.role)):
                positions, totals = self.running.setdefault(who, ([], [Totals()]))
                positions.append(self.n)
                totals.append(totals[-1].plus(event))
        self.n += 1


def _index(log: Log) -> _Index:
    with moment(log).history.lock, in_bulk():
        index = log.memo(_Index, _Index)
        for event in log.history.events[index.n :]:
            index.take(event)
        return index


def latest(log: Log, key: Hashable, limit: int) -> Window:
    """The last events under a key of `_keys`, as ("type", "flag.raised"), in the log's order."""
    positions = _index(log).at.get(key, [])
    total = bisect_left(positions, len(log))
    return Window([log.history.events[i] for i in positions[max(0, total - limit) : total]], total)


def totals(log: Log) -> Totals:
    positions, sums = _index(log).running.get(None, ([], [Totals()]))
    return sums[bisect_left(positions, len(log))]


def new_spend(log: Log) -> Totals:
    """What this run paid for: the events after the log's last fork."""
    forks = latest(log, ("note", "fork"), 1).events
    return reduce(Totals.plus, log.since(log.position(forks[0].id) if forks else 0), Totals())


def totals_by_role(log: Log) -> dict[tuple[str, str], tuple[Totals, Event]]:
    """For each department and role that has spent: its totals, and its latest call."""
    n, found = len(log), {}
    for who, (positions, sums) in list(_index(log).running.items()):
        if who and (count := bisect_left(positions, n)):
            found[who] = sums[count], log.history.events[positions[count - 1]]
    return found


def spending(log: Log, points: int) -> list[tuple[int, Event, Totals]]:
    """At most `points` calls, evenly spread and ending with the last: n, the call, the totals."""
    positions, sums = _index(log).running.get(None, ([], []))
    count = bisect_left(positions, len(log))
    picks = range(count - 1, -1, -max(1, -(-count // points)))[::-1]
    return [(positions[i] + 1, log.history.events[positions[i]], sums[i + 1]) for i in picks]
