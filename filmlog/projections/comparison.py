"""What differs between two logs. Ids, times and reuse marks are not differences."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

import polars as pl

from filmlog.log import Event, Log, events as ev, moment
from filmlog.log.payloads import Part
from filmlog.projections.cost_questions import costs_of
from filmlog.projections.fingerprints import fingerprints, in_wake_order
from filmlog.projections.frames import FLOAT, INT, TEXT, table
from filmlog.projections.index import latest
from filmlog.projections.ledger import PriceAs
from filmlog.projections.running_time import running_time
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.state import project
from filmlog.projections.summary import part_text
from filmlog.projections.versions import current, word_diff

K = TypeVar("K")
V = TypeVar("V")
_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


class Fact(NamedTuple):
    """Something that a log says, and the id of the event that says it."""

    text: str | None = None
    event: str | None = None
    part: Part | None = None

    def agrees_with(self, other: "Fact") -> bool:
        """Two parts agree whatever order their fields were saved in."""
        return self.part == other.part if self.part and other.part else self.text == other.text


Facts = dict[tuple[str, int], Fact]  # By name, and by which occurrence of that name it is.


class FirstDifference(NamedTuple):
    """The event in each log where the films part. It is None for a log that has ended by then."""

    a: Event | None
    b: Event | None


class Comparison:
    """Two logs, `a` and `b`. Each table but `cost` holds only what differs between them."""

    def __init__(self, a: Log, b: Log, *others: Log) -> None:
        self.a, self.b = moment(a), moment(b)
        self.logs = [self.a, self.b, *map(moment, others)]

    @cached_property
    def shared(self) -> int:
        """How many events the two logs start with in common."""
        pairs = enumerate(zip(self.a, self.b, strict=False))
        differing = (i for i, (x, y) in pairs if x is not y and x != y)
        return next(differing, min(len(self.a), len(self.b)))

    @cached_property
    def first_difference(self) -> FirstDifference | None:
        a, b = fingerprints(self.a), fingerprints(self.b)
        for x, y in zip_longest(in_wake_order(self.a), in_wake_order(self.b)):
            if x is None or y is None or a[x.id] != b[y.id]:
                return FirstDifference(x, y)
        return None

    @property
    def same(self) -> bool:
        return self.first_difference is None

    @cached_property
    def settings(self) -> pl.DataFrame:
        return _differences("setting", settings_of(self.a), settings_of(self.b))

    @cached_property
    def answers(self) -> pl.DataFrame:
        return _differences("question", answers_of(self.a), answers_of(self.b))

    @cached_property
    def locks(self) -> pl.DataFrame:
        return _differences("lock", locks_of(self.a), locks_of(self.b))

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        """A row for each part. `diff` marks words as git does: [-only in a-]{+only in b+}."""
        names = project(self.a).artifacts | project(self.b).artifacts
        frames = [_differences("part", {}, {}).insert_column(0, pl.Series("artifact", [], TEXT))]
        for name in names:
            logs = [self.a, self.b]
            a, b = with_order([parts_of(log, name) for log in logs], logs, name)
            rows = _differences("part", a, b)
            frames.append(rows.insert_column(0, pl.Series("artifact", [name] * rows.height, TEXT)))
        rows = pl.concat(frames)
        diffs = [_marked(a or "", b or "") for a, b in rows.select("a", "b").rows()]
        return rows.with_columns(diff=pl.Series(diffs, dtype=TEXT))

    @cached_property
    def flags(self) -> pl.DataFrame:
        return self._on_one_side(
            "flag.raised",
            department=lambda _, e: e.actor.department,
            target=lambda _, e: e.target,
            part=lambda _, e: e.payload.part,
            severity=lambda _, e: e.payload.severity,
            reason=lambda _, e: e.payload.reason,
        )

    @cached_property
    def rulings(self) -> pl.DataFrame:
        return self._on_one_side(
            "ruling.issued",
            target=lambda log, e: log[e.payload.flag].target,
            flag=lambda log, e: log[e.payload.flag].payload.reason,
            decision=lambda _, e: e.payload.decision,
            reason=lambda _, e: e.payload.reason,
        )

    @cached_property
    def cost(self) -> pl.DataFrame:
        """A row for each side and department: paid before its fork, saved by reuse, paid anew."""
        return table(
            [*department_costs("a", self.a), *department_costs("b", self.b)],
            side=(TEXT, lambda it: it.side),
            department=(TEXT, lambda it: it.department),
            inherited_usd=(FLOAT, lambda it: it.inherited.usd_or_zero),
            reused_usd=(FLOAT, lambda it: it.reused.usd_or_zero),
            new_usd=(FLOAT, lambda it: it.new.usd_or_zero),
            unpriced=(INT, lambda it: it.whole.unpriced),
            scripted_calls=(INT, lambda it: it.inherited.plus(it.new).scripted_calls),
        )

    def _on_one_side(self, type: str, **columns: Callable[[Any, Any], str | None]) -> pl.DataFrame:
        """The events of a type whose columns have no match in the other log."""

        def said(log: Log) -> dict[tuple[tuple[str | None, ...], int], str]:
            found = latest(log, ("type", type)).items
            return _numbered(
                (tuple(read(log, e) for read in columns.values()), e.id) for e in found
            )

        a, b = said(self.a), said(self.b)
        rows = [("a", *key[0], id) for key, id in a.items() if key not in b]
        rows += [("b", *key[0], id) for key, id in b.items() if key not in a]
        return pl.DataFrame(rows, dict.fromkeys(("side", *columns, "event"), TEXT), orient="row")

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


def _numbered(pairs: Iterable[tuple[K, V]]) -> dict[tuple[K, int], V]:
    """Each key with which occurrence of it this is, so that a repeat isn't lost."""
    seen, numbered = Counter[K](), {}
    for key, value in pairs:
        seen[key] += 1
        numbered[key, seen[key]] = value
    return numbered


def _differences(heading: str, a: Facts, b: Facts) -> pl.DataFrame:
    return table(
        (key for key in a | b if not a.get(key, Fact()).agrees_with(b.get(key, Fact()))),
        **{heading: (TEXT, lambda key: key[0])},
        a=(TEXT, lambda key: a.get(key, Fact()).text),
        b=(TEXT, lambda key: b.get(key, Fact()).text),
        a_event=(TEXT, lambda key: a.get(key, Fact()).event),
        b_event=(TEXT, lambda key: b.get(key, Fact()).event),
    )


def _marked(a: str, b: str) -> str:
    return " ".join(_MARKS[kind].format(text.strip()) for kind, text in word_diff(a, b))


def settings_of(log: Log) -> Facts:
    """The latest value of each setting."""
    found: Facts = {}
    openings = latest(log, ("type", "gate.opened")).items[:1]
    for event in [*openings, *latest(log, ("note", "settings")).items]:
        said = dict(event.payload.settings or {}) | _crew_settings(event.payload.crew or {})
        if event.payload.round_cap:
            said["round_cap"] = event.payload.round_cap
        if event in openings and event.payload.brief:
            said["brief"] = event.payload.brief
            said["seconds"] = running_time(project(log))
            said["prompts"] = f"edition {(event.payload.prompts or {}).get('edition', 1)}"
        found |= {(name, 1): Fact(str(value), event.id) for name, value in said.items()}
    return found


def _crew_settings(crew: dict[str, Any]) -> dict[str, Any]:
    skills, departments = crew.get("skills"), crew.get("departments")
    if not isinstance(skills, dict) or not isinstance(departments, dict):
        return {}
    critics = (
        name for name, it in departments.items() if isinstance(it, dict) and it.get("reviews")
    )
    found = {"skills": ", ".join(skills), "critics": ", ".join(critics) or "none"}
    return found | {f"skill {str(name).partition('@')[0]}": text for name, text in skills.items()}


def answers_of(log: Log) -> Facts:
    """The user's answers and changed guesses, by their questions."""

    def said() -> Iterator[tuple[str, Fact]]:
        for e in log:
            if isinstance(e, ev.AskAnswered):
                text = ": ".join(filter(None, (e.payload.answer, e.payload.label)))
                yield log[e.payload.ask].payload["question"], Fact(text, e.id)
            elif isinstance(e, ev.GuessReviewed) and e.payload.verdict == "change":
                yield log[e.payload.guess].payload["question"], Fact(e.payload.answer or "", e.id)

    return _numbered(said())


def locks_of(log: Log) -> Facts:
    return {(name, 1): Fact(lock.value, e.id) for name, (lock, e) in project(log).locks.items()}


def parts_of(log: Log, artifact: str) -> Facts:
    if artifact not in project(log).artifacts:
        return {}
    version = current(log, artifact)
    return {
        (id, 1): Fact(part_text(part), version.changed_in[id].id, part)
        for id, part in version.parts.items()
    }


def with_order(parts: list[Facts], logs: list[Log], artifact: str) -> list[Facts]:
    """Add each log's order of parts as a fact, if their common parts come in different orders."""
    common = [tuple(key for key in own if all(key in other for other in parts)) for own in parts]
    if len(set(common)) < 2:
        return parts
    return [
        own
        | {("(order)", 1): Fact(" ".join(id for id, _ in own), current(log, artifact).commit.id)}
        for own, log in zip(parts, logs, strict=True)
    ]


class DepartmentCost(NamedTuple):
    side: str
    department: str
    inherited: Spend = NOTHING
    reused: Spend = NOTHING  # At the replies' first cost.
    new: Spend = NOTHING

    @property
    def whole(self) -> Spend:
        return Spend.total((self.inherited, self.reused, self.new))


def department_costs(side: str, log: Log, price_as: PriceAs | None = None) -> list[DepartmentCost]:
    forks = latest(log, ("note", "fork"), 1).items
    forked_at = log.position(forks[0].id) if forks else 0
    found: dict[str, DepartmentCost] = {}
    for id, spend in costs_of(log, price_as).items():
        name = log[id].actor.department
        so_far = found.get(name, DepartmentCost(side, name))
        if not log[id].cost:
            found[name] = so_far._replace(reused=so_far.reused.plus(spend))
        elif log.position(id) < forked_at:
            found[name] = so_far._replace(inherited=so_far.inherited.plus(spend))
        else:
            found[name] = so_far._replace(new=so_far.new.plus(spend))
    return list(found.values())
