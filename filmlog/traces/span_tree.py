"""Arranges spans as a tree, and decides which of them are model calls.

One call is often recorded several times: by nested spans, by two libraries side by side, or by
snapshots of a stream. Exactly one of those spans is marked as the call.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from filmlog.traces.builder import LogBuilder
from filmlog.traces.dialects import Span
from filmlog.traces.foreign_json import TraceError
from filmlog.traces.usage import Claim
from filmlog.traces.wrappers import EPOCH, canonical_id


@dataclass(frozen=True, slots=True)
class Tally:
    """A number of calls, what they used together, and the first of them."""

    calls: int = 0
    usage: Claim = field(default_factory=Claim)
    first: "Node | None" = None

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.calls and other.calls):
            return self if self.calls else other
        return Tally(self.calls + other.calls, self.usage + other.usage, self.first)


EMPTY = Tally()


class Node:
    """A span in its place in the tree."""

    def __init__(self, span: Span) -> None:
        self.span, self.usage = span, span.usage
        self.parent: Node | None = None
        self.children: list[Node] = []
        self.agent = span.agent  # The nearest agent, at this span or around it.
        self.is_call = False
        self.records = [span]  # For a call: every span that records it, with the best first.
        # The calls at and under this span: all of them, and those with no tool or agent between.
        self.all_calls = self.direct_calls = EMPTY

    @property
    def starts_new_work(self) -> bool:
        """A call inside a tool or an agent is never a repeat of a call around it."""
        return self.span.kind in ("tool", "agent")

    def fact(self, name: str) -> str | None:
        """Read a field of `SpanFacts` from the first of the call's records that has it."""
        return next(filter(None, (getattr(span.facts, name) for span in self.records)), None)


def walk(roots: list[Node]) -> Iterator[tuple[Node, bool]]:
    """Yield each node as it is entered (True) and as it is left (False), earliest first."""
    stack = [(node, True) for node in reversed(_by_start(roots))]
    while stack:
        node, entering = stack.pop()
        yield node, entering
        if entering:
            stack.append((node, False))
            stack += [(child, True) for child in reversed(_by_start(node.children))]


def _by_start(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.span.start or EPOCH)


def tree(spans: list[Span], builder: LogBuilder) -> list[Node]:
    """Return the roots, with each span under its parent and each model call marked once."""
    roots = _linked(spans, builder)
    order = [node for node, entering in walk(roots) if entering]
    for node in order:
        node.agent = node.agent or (node.parent.agent if node.parent else None)
    _drop_copies(order)
    _undo_running_totals(order, builder)
    for node in reversed(order):
        _mark_if_it_has_usage(node)
    suspects = [node for node in order if _gaps(node)]
    _mark_calls_without_usage(order, builder)
    _merge_repeats([node for node in order if node.is_call], builder)
    for node in reversed(order):
        _tally(node)
    # A total is right if it matches the calls either before or after their repeats are merged.
    for node in suspects:
        if gaps := _gaps(node):
            builder.add_doubt(
                "Spans whose totals disagree with the calls inside, where only the calls count",
                f"{node.span} says {', '.join(gaps)}",
            )
    return roots


def _linked(spans: list[Span], builder: LogBuilder) -> list[Node]:
    nodes: dict[tuple[str, str], Node] = {}
    for span in spans:
        key = canonical_id(span.trace), canonical_id(span.id)
        if key in nodes and nodes[key].span == span:
            builder.add_finding("Spans that the file repeats, read once", span)
        elif key in nodes:
            builder.add_doubt("Spans that differ but share an id, of which the last is read", span)
        nodes[key] = Node(span)
    roots = []
    for (trace, _), node in nodes.items():
        parent = canonical_id(node.span.parent)
        node.parent = nodes.get((trace, parent)) if parent else None
        if node.parent is None:
            roots.append(node)
            if parent:
                builder.add_finding("Spans whose parent is missing from the file", node.span)
        elif not node.span.is_pending:
            node.parent.children.append(node)
    _refuse_cycles(nodes.values())
    return roots


def _refuse_cycles(nodes: Iterable[Node]) -> None:
    rooted: set[Node] = set()
    for start in nodes:
        climbed, node = set(), start
        while node.parent and node not in rooted:
            if node in climbed:
                raise TraceError(
                    f"span {node.span}",
                    "its parents lead back to itself. Correct its parent's id, or remove that id.",
                )
            climbed.add(node)
            node = node.parent
        rooted |= climbed


def _drop_copies(order: list[Node]) -> None:
    """Take from a step the usage that is only a copy of one call's."""
    steps = [node for node in order if node.span.may_be_a_copy]
    spans = (node.span for node in order if not node.span.may_be_a_copy)
    calls = {(span.trace, span.usage.input, span.usage.output) for span in spans if span.usage}
    for node in steps:
        if (node.span.trace, node.usage.input, node.usage.output) in calls:
            node.usage = node.span.usage = Claim()


def _undo_running_totals(order: list[Node], builder: LogBuilder) -> None:
    """Give each call what its agent's total grew by, unless a span shows that they add up."""
    calls = [node for node in order if node.span.is_running_total and node.usage]
    whole = sum((call.usage for call in calls), Claim())
    if len(calls) < 2 or any(
        node.usage and _adds_up(node.usage, Tally(usage=whole)) for node in order
    ):
        return
    totals: dict[tuple[str | None, str | None], Claim] = {}
    for call in _by_start(calls):
        key = call.span.trace, call.agent
        before, now = totals.get(key, Claim()), call.usage
        totals[key] = now
        if (
            before
            and (now.input or 0) > (before.input or 0)
            and (now.output or 0) >= (before.output or 0)
        ):
            call.usage = now.since(before)
            builder.add_finding(
                "Model calls that give a running total, read as its growth", call.span
            )


def _tally(node: Node) -> None:
    """Count the calls at and under a node. Its children must have been counted already."""
    own = Tally(1, node.usage, node) if node.is_call else EMPTY
    direct = (child for child in node.children if not child.starts_new_work)
    node.all_calls = sum((child.all_calls for child in node.children), own)
    node.direct_calls = sum((child.direct_calls for child in direct), own)


def _mark_if_it_has_usage(node: Node) -> None:
    """A span with usage is a call, unless it only repeats or sums the calls inside it."""
    _tally(node)
    inside = node.direct_calls if node.span.kind == "model" else node.all_calls
    is_labelled = node.span.instrumentor.label is not None
    if not is_labelled and not inside.calls and _adds_up(node.usage, node.all_calls):
        inside = node.all_calls
    if node.usage and not inside.calls:
        node.is_call = True
        _tally(node)
    elif inside.calls == 1 and (call := inside.first) and _same_tokens(call, node):
        # A span around one call may know the call's dollars, its cache or its messages.
        call.usage = call.usage.pooled(node.usage)
        if node.span.kind == "model":
            call.records.append(node.span)
        if node.all_calls.calls == 1:
            node.all_calls = Tally(1, call.usage, call)
        if node.direct_calls.calls == 1:
            node.direct_calls = Tally(1, call.usage, call)


def _adds_up(total: Claim, tally: Tally) -> bool:
    return not total or not total.gaps(tally.usage, with_cache=False)


def _gaps(node: Node) -> list[str]:
    """Describe how a span's total differs from the calls inside it, if it does."""
    total = node.span.usage or node.span.summed
    if node.is_call or _adds_up(total, node.direct_calls):
        return []
    return [] if _adds_up(total, node.all_calls) else total.gaps(node.all_calls.usage)


def _mark_calls_without_usage(order: list[Node], builder: LogBuilder) -> None:
    """Mark model spans with no usage as calls, unless an outer or inner span has the call."""
    within: set[Node] = set()
    for node in order:
        if node in within or (node.is_call and node.span.kind == "model"):
            within.update(child for child in node.children if not child.starts_new_work)
    around: set[Node] = set()
    for node in reversed(order):
        if not (node.usage or node in within or node in around):
            node.is_call = node.span.kind == "model"
            if node.span.unread and not (node.all_calls.calls or node.span.summed):
                builder.add_doubt(
                    "Spans with a token count under a name that filmlog doesn't know, left out",
                    f"{node.span} has `{node.span.unread}`",
                )
        if node.parent and not node.starts_new_work and (node.is_call or node in around):
            around.add(node.parent)


def _merge_repeats(calls: list[Node], builder: LogBuilder) -> None:
    """Merge calls that aren't nested but are one call. The earliest stays marked as the call."""
    by_response: dict[str | None, Node] = {}
    running: list[Node] = []
    for call in _by_start(calls):
        running = [other for other in running if _overlap(other, call)]
        response = call.fact("response_id")
        first = by_response.get(response) if response else None
        if not (first and _same_response(first, call, builder)):
            twins = (other for other in running if _recorded_twice(other, call))
            first = min(twins, key=lambda other: other.span.end or EPOCH, default=None)
        by_response[response] = first or call
        if first is None:
            running.append(call)
            continue
        builder.add_finding("Spans that repeat another's model call, which counts once", call.span)
        if (call.usage.output or 0) > (first.usage.output or 0):
            first.records = call.records + first.records
        else:
            first.records += call.records
        first.usage = first.usage.pooled(call.usage)
        call.is_call = False
        if first.span.end and call.span.end:
            first.span.end = max(first.span.end, call.span.end)


def _same_response(first: Node, later: Node, builder: LogBuilder) -> bool:
    """Whether two calls that share a response id are one. Mocks and Ollama reuse short ids."""
    if first.usage.input and later.usage.input and not first.usage.same_input(later.usage):
        return False
    is_unique = len(later.fact("response_id") or "") > 16
    has_grown = (later.usage.output or 0) > (first.usage.output or 0)
    is_snapshot = (has_grown or not later.usage.input) and first.span.trace == later.span.trace
    if is_unique or is_snapshot or _overlap(first, later):
        return True
    builder.add_doubt("Model calls that share a response id, but are counted apart", later.span)
    return False


def _recorded_twice(first: Node, later: Node) -> bool:
    """Whether two calls that overlap in time are one call, as two libraries recorded it."""
    a, b = first.span, later.span
    if any(span.instrumentor == b.instrumentor for span in first.records):
        return False
    models = _models(first), _models(later)
    if (
        _differ(first.fact("response_id"), later.fact("response_id"))
        or (all(models) and set.isdisjoint(*models))
        or (a.error is None) != (b.error is None)
        or _is_inside(later, first)
    ):
        return False
    questions = _question(first), _question(later)
    # If only the spans' names differ, one library may have recorded two calls made in parallel.
    one_library = a.instrumentor._replace(name="") == b.instrumentor._replace(name="")
    if one_library and (_differ(*questions) or _differ(first.agent, later.agent)):
        return False
    if first.usage.input and later.usage.input:
        return _same_tokens(first, later)
    # With no tokens to compare, one must run within the other, on the same model and question.
    is_within = a.start == b.start or (b.end or EPOCH) <= (a.end or EPOCH)
    is_related = questions[0] == questions[1] if all(questions) else a.trace == b.trace
    return is_within and is_related and all(models)


def _differ(a: Any, b: Any) -> bool:
    return bool(a and b and a != b)


def _same_tokens(a: Node, b: Node) -> bool:
    return a.usage.same_input(b.usage) and a.usage.same_output(b.usage)


def _overlap(first: Node, later: Node) -> bool:
    return bool(first.span.end and later.span.start and later.span.start < first.span.end)


def _is_inside(node: Node, outer: Node) -> bool:
    while node.parent and node is not outer:
        node = node.parent
    return node is outer


def _models(call: Node) -> set[str]:
    """The names of a call's model, without a provider before them or a date after."""
    names = filter(None, (call.fact("model"), call.fact("requested_model")))
    return {re.sub(r"^.*/|-[\d-]{8,10}$", "", name.lower()) for name in names}


def _question(call: Node) -> str | None:
    """The last plain text from the user, which every library records in the same way."""
    messages = (message for span in call.records for message in reversed(span.bundle))
    texts = (message.text for message in messages if message.name in ("user", "human"))
    return next((text for text in texts if not text.startswith("{")), None)
