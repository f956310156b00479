"""Logs compared, as tables. Ids, times and whether a reply was reused are not differences."""

import os
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import count, product, zip_longest
from string import ascii_lowercase
from typing import NamedTuple

import polars as pl

from filmlog.loading import load
from filmlog.log import Event, Log, StrPath, events as ev, snapshot
from filmlog.projections import differences, exchanges
from filmlog.projections.costs import department_costs
from filmlog.projections.differences import Disagreement
from filmlog.projections.fingerprints import fingerprints, in_wake_order
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.ignored import Ignored
from filmlog.projections.index import latest
from filmlog.projections.results import is_an_agents
from filmlog.words import word_diff

Story = list[tuple[Event, Hashable]]

_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


class FirstDifference(NamedTuple):
    """The first event that differs, in each log. It is None for a log that has ended by then."""

    a: Event | None
    b: Event | None


class Comparison:
    """Logs, each on a side: `a`, `b`, `c`, … Each table but `cost` holds only what differs."""

    def __init__(self, a: Log, b: Log, *others: Log) -> None:
        self.logs = [snapshot(log) for log in (a, b, *others)]
        self.a, self.b = self.logs[:2]
        self._are_agents = all(map(is_an_agents, self.logs))
        self.sides = dict(zip(_side_names(), self.logs, strict=False))

    @cached_property
    def shared(self) -> int:
        """How many events all the logs start with in common."""
        return min(_shared(self.a, log) for log in self.logs[1:])

    @cached_property
    def partings(self) -> dict[str, FirstDifference | None]:
        """For each side after the first, where it parts from `a`. None if it is the same."""
        ignored = exchanges.ignored_in(self.logs)
        ours = _story(self.a, ignored)
        others = list(self.sides.items())[1:]
        return {
            side: _first_difference(ours, _story(log, ignored), self._are_agents)
            for side, log in others
        }

    @property
    def first_difference(self) -> FirstDifference | None:
        """The earliest of the `partings`."""
        order = {event: n for n, event in enumerate([*in_wake_order(self.a), None])}
        return min(
            filter(None, self.partings.values()), key=lambda parting: order[parting.a], default=None
        )

    @property
    def same(self) -> bool:
        return not any(self.partings.values())

    @cached_property
    def settings(self) -> pl.DataFrame:
        return self._by_side(differences.in_settings(self.logs), "setting")

    @cached_property
    def answers(self) -> pl.DataFrame:
        return self._by_side(differences.in_answers(self.logs), "question")

    @cached_property
    def locks(self) -> pl.DataFrame:
        return self._by_side(differences.in_locks(self.logs), "lock")

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        """A row for each part. `diff` marks words as git does: [-only in a-]{+only in b+}.

        A third log adds `c_diff`, which compares it with `a`, and so on.
        """
        found = differences.in_artifacts(self.logs)
        names = [name for name, parts in found.items() for _ in parts]
        rows = self._by_side([part for parts in found.values() for part in parts], "part")
        for side in list(self.sides)[1:]:
            diffs = [_marked(a or "", b or "") for a, b in rows.select("a", side).rows()]
            rows = rows.with_columns(
                pl.Series("diff" if side == "b" else f"{side}_diff", diffs, TEXT)
            )
        return rows.insert_column(0, pl.Series("artifact", names, TEXT))

    @cached_property
    def calls(self) -> pl.DataFrame:
        """For agents' runs: the result if it differs, and the calls that not all of them share."""
        found = differences.in_results(self.logs) + differences.in_calls(self.logs)
        return self._by_side(found, "call")

    @cached_property
    def flags(self) -> pl.DataFrame:
        return _unmatched([_flags(side, log) for side, log in self.sides.items()])

    @cached_property
    def rulings(self) -> pl.DataFrame:
        return _unmatched([_rulings(side, log) for side, log in self.sides.items()])

    @cached_property
    def cost(self) -> pl.DataFrame:
        """A row for each side and department: paid before its fork, saved by reuse, paid anew."""
        return pl.concat([_costs(side, log) for side, log in self.sides.items()])

    def _by_side(self, rows: list[Disagreement], heading: str) -> pl.DataFrame:
        """A column for what each side says, and then one for each side's event."""
        columns = [heading, *self.sides, *(f"{side}_event" for side in self.sides)]
        values = [
            (name, *(fact.text for fact in facts), *(fact.event for fact in facts))
            for name, facts in rows
        ]
        return pl.DataFrame(values, dict.fromkeys(columns, TEXT), orient="row")

    def __repr__(self) -> str:
        from filmlog.views.reprs import comparison_text

        return comparison_text(self)

    def _ipython_display_(self) -> None:
        from filmlog.views.reprs import comparison_widget

        comparison_widget(self)._ipython_display_()


def compare(a: Log | StrPath, b: Log | StrPath, *others: Log | StrPath) -> Comparison:
    """Compare logs, whether forks of one film or unrelated. A notebook shows them side by side.

    Args:
        a: The first log, or its path.
        b: The second. The result's tables hold what differs between these two.
        others: More logs. Each gets a column, and counts for `same`, `shared` and `partings`.

    >>> both = fl.compare("data/the-fitting.jsonl", fl.example("the-delivery"))
    >>> both.shared, both.answers["b"][0]
    (8, 'C: The delivery')
    """
    logs = (load(run) if isinstance(run, str | os.PathLike) else run for run in (a, b, *others))
    return Comparison(*logs)


def _side_names() -> Iterator[str]:
    """a to z, then aa, ab, and so on."""
    for length in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=length))


def _shared(a: Log, b: Log) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    differing = (i for i, (x, y) in pairs if x is not y and x != y)
    return next(differing, min(len(a), len(b)))


def _story(log: Log, ignored: Ignored) -> Story:
    """The events that count, in an order that doesn't depend on timing, with their fingerprints."""
    if is_an_agents(log):
        return exchanges.story(log, ignored)
    prints = fingerprints(log)
    return [(event, prints[event.id]) for event in in_wake_order(log)]


def _first_difference(ours: Story, theirs: Story, in_any_order: bool) -> FirstDifference | None:
    if in_any_order:
        common = {said for _, said in ours} & {said for _, said in theirs}
        ours, theirs = ([step for step in own if step[1] not in common] for own in (ours, theirs))
    for (x, x_print), (y, y_print) in zip_longest(ours, theirs, fillvalue=(None, None)):
        if x_print != y_print:
            return FirstDifference(x, y)
    return None


def _marked(a: str, b: str) -> str:
    return " ".join(_MARKS[kind].format(text.strip()) for kind, text in word_diff(a, b))


def _flags(side: str, log: Log) -> pl.DataFrame:
    return table(
        latest(log, ("type", "flag.raised")).items,
        side=(TEXT, lambda _: side),
        department=(TEXT, lambda e: e.actor.department),
        target=(TEXT, lambda e: e.target),
        part=(TEXT, lambda e: e.payload.part),
        severity=(TEXT, lambda e: e.payload.severity),
        reason=(TEXT, lambda e: e.payload.reason),
        event=(TEXT, lambda e: e.id),
    )


def _rulings(side: str, log: Log) -> pl.DataFrame:
    return table(
        latest(log, ("type", "ruling.issued")).items,
        side=(TEXT, lambda _: side),
        target=(TEXT, lambda e: log[e.payload.flag].target),
        flag=(TEXT, lambda e: log.typed(e.payload.flag, ev.FlagRaised).payload.reason),
        decision=(TEXT, lambda e: e.payload.decision),
        reason=(TEXT, lambda e: e.payload.reason),
        event=(TEXT, lambda e: e.id),
    )


def _unmatched(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """The rows that lack an equal in one of the other tables. Each row is matched only once."""
    compared = tables[0].drop("side", "event").columns
    rows = pl.concat(tables).with_columns(nth=pl.int_range(pl.len()).over("side", *compared))
    return rows.filter(pl.len().over("nth", *compared) < len(tables)).drop("nth")


def _costs(side: str, log: Log) -> pl.DataFrame:
    return table(
        department_costs(log),
        side=(TEXT, lambda _: side),
        department=(TEXT, lambda row: row.department),
        inherited_usd=(FLOAT, lambda row: row.inherited.usd_or_zero),
        reused_usd=(FLOAT, lambda row: row.reused.usd_or_zero),
        new_usd=(FLOAT, lambda row: row.new.usd_or_zero),
        unpriced=(INT, lambda row: row.whole.unpriced),
        scripted_calls=(INT, lambda row: row.inherited.plus(row.new).scripted_calls),
    )
