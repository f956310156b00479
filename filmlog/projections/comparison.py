"""Two logs compared, as tables. Ids, times and whether a reply was reused are not differences."""

from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from filmlog.log import Event, Log, events as ev, snapshot
from filmlog.projections import differences
from filmlog.projections.costs import department_costs
from filmlog.projections.differences import Disagreement
from filmlog.projections.fingerprints import fingerprints, in_wake_order
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.index import latest
from filmlog.words import word_diff

_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


class FirstDifference(NamedTuple):
    """The first event that differs, in each log. It is None for a log that has ended by then."""

    a: Event | None
    b: Event | None


class Comparison:
    """Two logs, `a` and `b`. Each table but `cost` holds only what differs between them."""

    def __init__(self, a: Log, b: Log, *others: Log) -> None:
        self.logs = [snapshot(log) for log in (a, b, *others)]
        self._pair = self.logs[:2]
        self.a, self.b = self._pair

    @cached_property
    def shared(self) -> int:
        """How many events the two logs start with in common."""
        pairs = enumerate(zip(self.a, self.b, strict=False))
        differing = (i for i, (x, y) in pairs if x is not y and x != y)
        return next(differing, min(len(self.a), len(self.b)))

    @cached_property
    def first_difference(self) -> FirstDifference | None:
        a, b = map(fingerprints, self._pair)
        for x, y in zip_longest(in_wake_order(self.a), in_wake_order(self.b)):
            if x is None or y is None or a[x.id] != b[y.id]:
                return FirstDifference(x, y)
        return None

    @property
    def same(self) -> bool:
        return self.first_difference is None

    @cached_property
    def settings(self) -> pl.DataFrame:
        return _both_sides(differences.in_settings(self._pair), "setting")

    @cached_property
    def answers(self) -> pl.DataFrame:
        return _both_sides(differences.in_answers(self._pair), "question")

    @cached_property
    def locks(self) -> pl.DataFrame:
        return _both_sides(differences.in_locks(self._pair), "lock")

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        """A row for each part. `diff` marks words as git does: [-only in a-]{+only in b+}."""
        found = differences.in_artifacts(self._pair)
        names = [name for name, parts in found.items() for _ in parts]
        rows = _both_sides([part for parts in found.values() for part in parts], "part")
        diffs = [_marked(a or "", b or "") for a, b in rows.select("a", "b").rows()]
        return pl.DataFrame(
            [pl.Series("artifact", names, TEXT), *rows, pl.Series("diff", diffs, TEXT)]
        )

    @cached_property
    def flags(self) -> pl.DataFrame:
        return _unmatched(_flags("a", self.a), _flags("b", self.b))

    @cached_property
    def rulings(self) -> pl.DataFrame:
        return _unmatched(_rulings("a", self.a), _rulings("b", self.b))

    @cached_property
    def cost(self) -> pl.DataFrame:
        """A row for each side and department: paid before its fork, saved by reuse, paid anew."""
        return pl.concat([_costs("a", self.a), _costs("b", self.b)])

    def __repr__(self) -> str:
        from filmlog.views.reprs import comparison_text

        return comparison_text(self)

    def _ipython_display_(self) -> None:
        from filmlog.views.reprs import comparison_widget

        comparison_widget(self)._ipython_display_()


def compare(a: Log, b: Log, *others: Log) -> Comparison:
    """Compare logs, whether forks of one film or unrelated. A notebook shows them side by side.

    Args:
        a: The first log.
        b: The second. The result's tables hold what differs between these two.
        others: More logs. A notebook then shows a column for each.

    >>> both = fl.compare(fl.example("the-fitting"), fl.example("the-delivery"))
    >>> both.shared, both.answers["b"][0]
    (8, 'C: The delivery')
    """
    return Comparison(a, b, *others)


def _both_sides(rows: list[Disagreement], heading: str) -> pl.DataFrame:
    return table(
        rows,
        name=(TEXT, lambda row: row.name),
        a=(TEXT, lambda row: row.facts[0].text),
        b=(TEXT, lambda row: row.facts[1].text),
        a_event=(TEXT, lambda row: row.facts[0].event),
        b_event=(TEXT, lambda row: row.facts[1].event),
    ).rename({"name": heading})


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


def _unmatched(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    """The rows of either table that have no equal in the other. Each row is matched only once."""
    compared = a.drop("side", "event").columns
    rows = pl.concat([a, b]).with_columns(nth=pl.int_range(pl.len()).over("side", *compared))
    return rows.filter(pl.len().over("nth", *compared) == 1).drop("nth")


def _costs(side: str, log: Log) -> pl.DataFrame:
    return table(
        department_costs(log),
        side=(TEXT, lambda _: side),
        department=(TEXT, lambda it: it.department),
        inherited_usd=(FLOAT, lambda it: it.inherited.usd_or_zero),
        reused_usd=(FLOAT, lambda it: it.reused.usd_or_zero),
        new_usd=(FLOAT, lambda it: it.new.usd_or_zero),
        unpriced=(INT, lambda it: it.whole.unpriced),
        scripted_calls=(INT, lambda it: it.inherited.plus(it.new).scripted_calls),
    )
