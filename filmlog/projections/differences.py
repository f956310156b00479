"""Where some runs disagree: in their settings, answers, locks and artifacts, or in their calls."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from filmlog.log import Log, events as ev
from filmlog.log.payloads import Part
from filmlog.projections.exchanges import (
    Exchange,
    Line,
    exchanges,
    ignored_in,
    lines_that_differ,
    request_lines,
)
from filmlog.projections.index import latest
from filmlog.projections.results import final_answer, result_of
from filmlog.projections.running_time import running_time
from filmlog.projections.state import project
from filmlog.projections.summary import part_text
from filmlog.projections.versions import current, latest_version
from filmlog.words import count


class Fact(NamedTuple):
    """Something that a log says, and the id of the event that says it. Empty if it is silent."""

    text: str | None = None
    event: str | None = None
    part: Part | None = None

    def agrees_with(self, other: "Fact") -> bool:
        """Parts are compared as records, so the order of their fields doesn't matter."""
        return self.part == other.part if self.part and other.part else self.text == other.text


class Disagreement(NamedTuple):
    name: str  # Of a setting, a question, a lock or a part.
    facts: list[Fact]  # One for each log.


def in_settings(logs: Sequence[Log]) -> list[Disagreement]:
    return _disagreements(_settings(log).items() for log in logs)


def in_answers(logs: Sequence[Log]) -> list[Disagreement]:
    return _disagreements(map(_answers, logs))


def in_locks(logs: Sequence[Log]) -> list[Disagreement]:
    return _disagreements(map(_locks, logs))


def in_artifacts(logs: Sequence[Log]) -> dict[str, list[Disagreement]]:
    names = dict.fromkeys(name for log in logs for name in project(log).artifacts)
    return {name: _in_artifact(logs, name) for name in names}


def in_results(logs: Sequence[Log]) -> list[Disagreement]:
    """What agents' programs returned or raised."""
    ignored = ignored_in(logs)
    return _disagreements(
        [("result", Fact(ignored.masked(final_answer(log))[0], log[-1].id))]
        if result_of(log)
        else []
        for log in logs
    )


def in_calls(logs: Sequence[Log]) -> list[Disagreement]:
    """The calls of agents' runs that not all share, request and reply. They pair off in order.

    Each shows its reply, and whatever in its request differs from the calls that it is paired with.
    A message that an earlier difference has shown isn't shown again.
    """
    ignored = ignored_in(logs)
    each = [exchanges(log, ignored) for log in logs]
    common = set.intersection(*({(call.request, call.reply) for call in own} for own in each))
    columns = [[call for call in own if (call.request, call.reply) not in common] for own in each]
    shown = [set[Line]() for _ in logs]
    found = []
    for n, calls in enumerate(zip_longest(*columns), 1):
        pairs = zip(logs, calls, strict=True)
        sent = [request_lines(log, call.wake, ignored) if call else None for log, call in pairs]
        facts = [
            _exchange(call, lines, seen) if call else Fact()
            for call, lines, seen in zip(calls, lines_that_differ(sent), shown, strict=True)
        ]
        found.append(Disagreement(f"difference {n}", facts))
    return found


def _exchange(call: Exchange, lines: list[Line], shown: set[Line]) -> Fact:
    new = [line for line in lines if line not in shown]
    shown.update(new)
    said = [f"{name}: {text}" for name, text in new]
    if len(new) < len(lines):
        said.insert(0, f"({count(len(lines) - len(new), 'message')} as above)")
    return Fact("\n".join([*said, f"Reply: {call.reply}"]), (call.outcome or call.wake).id)


def _disagreements(logs: Iterable[Iterable[tuple[str, Fact]]]) -> list[Disagreement]:
    """The facts on which the logs differ, matched by name. Repeated names match in order."""
    each = []
    for facts in logs:
        seen, numbered = Counter[str](), {}
        for name, fact in facts:
            seen[name] += 1
            numbered[name, seen[name]] = fact
        each.append(numbered)
    keys = dict.fromkeys(key for own in each for key in own)
    rows = (Disagreement(name, [own.get((name, n), Fact()) for own in each]) for name, n in keys)
    return [row for row in rows if not all(map(row.facts[0].agrees_with, row.facts))]


def _settings(log: Log) -> dict[str, Fact]:
    """The latest value of each setting."""
    found: dict[str, Fact] = {}
    openings = latest(log, ("type", "gate.opened")).items[:1]
    for event in [*openings, *latest(log, ("note", "settings")).items]:
        values = dict(event.payload.settings or {}) | _crew_settings(event.payload.crew or {})
        if event.payload.round_cap:
            values["round_cap"] = event.payload.round_cap
        if isinstance(event, ev.GateOpened) and event.payload.brief:
            values["brief"] = event.payload.brief
            values["seconds"] = running_time(project(log))
            values["prompts"] = f"edition {(event.payload.prompts or {}).get('edition', 1)}"
        found |= {name: Fact(str(value), event.id) for name, value in values.items()}
    return found


def _crew_settings(crew: dict[str, Any]) -> dict[str, Any]:
    skills, departments = crew.get("skills"), crew.get("departments")
    if not isinstance(skills, dict) or not isinstance(departments, dict):
        return {}
    critics = (
        name for name, plan in departments.items() if isinstance(plan, dict) and plan.get("reviews")
    )
    found = {"skills": ", ".join(skills), "critics": ", ".join(critics) or "none"}
    return found | {f"skill {str(name).partition('@')[0]}": text for name, text in skills.items()}


def _answers(log: Log) -> Iterator[tuple[str, Fact]]:
    """The user's answers and changed guesses, each under its question."""
    for event in log:
        match event:
            case ev.AskAnswered(payload=answer):
                text = ": ".join(filter(None, (answer.answer, answer.label)))
                yield log.typed(answer.ask, ev.AskOpened).payload.question, Fact(text, event.id)
            case ev.GuessReviewed(payload=review) if review.verdict == "change":
                guess = log.typed(review.guess, ev.GuessTaken)
                yield guess.payload.question, Fact(review.answer or "", event.id)


def _locks(log: Log) -> list[tuple[str, Fact]]:
    return [(lock.name, Fact(lock.value, event.id)) for lock, event in project(log).locks.values()]


def _in_artifact(logs: Sequence[Log], artifact: str) -> list[Disagreement]:
    """The parts that differ. If the parts that all logs have come in different orders, that too."""
    each = [_parts(log, artifact) for log in logs]
    found = _disagreements(own.items() for own in each)
    orders = {tuple(id for id in own if all(id in other for other in each)) for own in each}
    if len(orders) > 1:
        commits = (current(log, artifact).commit for log in logs)
        facts = [Fact(" ".join(own), commit.id) for own, commit in zip(each, commits, strict=True)]
        found.append(Disagreement("(order)", facts))
    return found


def _parts(log: Log, artifact: str) -> dict[str, Fact]:
    if not (version := latest_version(log, artifact)):
        return {}
    parts = version.parts.items()
    return {id: Fact(part_text(part), version.changed_in[id].id, part) for id, part in parts}
