"""The bundle: all that a department is given when it wakes.

A bundle holds no id, time, cost, cap or budget. That is what lets a fork reuse a recorded reply.
"""

import json
from collections.abc import Iterator
from string import Template
from typing import Any

from filmlog.council import dailies, shapes
from filmlog.council.crew import Slot
from filmlog.council.jobs import Job, missing_parts, moved
from filmlog.council.minutes import Minutes
from filmlog.council.prompts import part_line, place, spaced
from filmlog.council.schemas import ids_to_cover, locks_to_set, part_range, reply_schema
from filmlog.council.steps import Draft
from filmlog.log import events as ev

Bundle = list[tuple[str, str]]


def wake(m: Minutes, job: Job) -> Draft:
    """The event that wakes a department for a job."""
    artifacts, locks = _reading(m, job)
    bundle: Bundle
    call: dict[str, Any] = {}
    if job.item:
        bundle, call["item"] = _for_a_renderer(m, job), job.item
    else:
        schema = reply_schema(m, job)
        bundle = _for_a_model(m, job, artifacts, locks, schema)
        if m.settings.sampling:
            call["sampling"] = m.settings.sampling
        if m.prompts.show_shape:
            call["max_tokens"] = shapes.token_limit(schema)
    payload = {
        "task": job.task,
        "bundle": [{"name": name, "text": text} for name, text in bundle if text],
        "locks": {name[1:]: version for name, version in m.versions((), locks).items()},
        "inputs": m.versions(artifacts, ()),
    }
    actor = m.actor(job.role, job.department)
    return Draft("dept.woke", actor, job.cause.id, payload | call, job.target)


def _reading(m: Minutes, job: Job) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The artifacts and the locks that a job reads."""
    target, department = job.target or "", m.crew.departments[job.department]
    match job.kind:
        case "lock" | "relock":
            return department.reads, tuple(m.crew.locks)
        case "rule":
            return (target,), tuple(m.crew.locks)
        case "review":
            reads = department.reads if m.edition.schedule.critics_read else ()
            others = (name for name in reads if name != target)
            return (*others, target), (department.reviews[target],)
        case "propose" | "write" | "revise":
            return (*m.crew.artifacts[target].reads, target), m.crew.artifacts[target].locks
    return (), ()


def _for_a_model(
    m: Minutes, job: Job, artifacts: tuple[str, ...], locks: tuple[str, ...], schema: shapes.Schema
) -> Bundle:
    state, prompts = m.state, m.prompts
    held = (state.locks[name][0] for name in locks if name in state.locks)
    texts = {
        "system message": Template(prompts.system_message).safe_substitute(_tasks(m)),
        "skill": m.crew.skills[m.crew.skill(job.department, job.role)],
        "brief": (state.brief.payload.brief or "") if state.brief else "",
        "locks": "\n".join(prompts.say("lock", name=it.name, value=it.value) for it in held),
        "task": _task(m, job),
    }
    if state.dailies and job.department not in m.briefed:
        texts["dailies"] = dailies.as_text(state.dailies[-1].payload.plain(), prompts)
    if isinstance(job.cause, ev.FlagRaised):
        texts["flag"] = _flag(m, job.cause)
    if job.kind in ("write", "revise", "relock"):
        texts["notes"] = "\n".join(_notes(m, job))
    if job.kind == "record":
        texts["digest"] = dailies.as_text(dailies.sections(m), prompts)
    if prompts.show_shape:
        texts["reply shape"] = shapes.described(schema, prompts)
        schema = shapes.without_lengths(schema)

    bundle: Bundle = []
    for name in prompts.order:
        if name == "artifacts":
            bundle += [(it, _artifact(m, it)) for it in artifacts if it in state.artifacts]
        elif name in texts:
            bundle.append((name, texts[name]))
    return [
        *bundle,
        ("reply_schema", json.dumps(schema, ensure_ascii=False, separators=(",", ":"))),
    ]


def _for_a_renderer(m: Minutes, job: Job) -> Bundle:
    name = str(job.item)
    shot = m.state.items[name].part.plain() | {"take": m.takes[name] + 1}
    if isinstance(job.cause, ev.AssetRejected):
        shot["note"] = job.cause.payload.reason
    return [("shot", json.dumps(shot, ensure_ascii=False, sort_keys=True))]


def _artifact(m: Minutes, name: str) -> str:
    parts = m.state.artifacts[name].payload.parts
    return "\n".join(m.prompts.say("part", id=part.id, text=part_line(part)) for part in parts)


def _flag(m: Minutes, event: ev.FlagRaised) -> str:
    who, flag = event.actor.department, event.payload
    text = m.prompts.say(
        "flag", who=who, place=place(event), severity=flag.severity, reason=flag.reason
    )
    if flag.suggested:
        text += "\n" + m.prompts.say("suggestion", idea=flag.suggested)
    return text


def _notes(m: Minutes, job: Job) -> Iterator[str]:
    for request in m.requests_for(job.target):
        yield request.payload.instruction
    if job.target and job.kind == "revise":
        for name in moved(m, job.target):
            yield m.prompts.say("stale", name=spaced(name.lstrip("@")))
        for part in missing_parts(m, job.target):
            yield m.prompts.say("missing_part", part=part)


def _tasks(m: Minutes) -> dict[str, str]:
    return m.prompts.tasks | m.crew.tasks


def _task(m: Minutes, job: Job) -> str:
    crew, department = m.crew, m.crew.departments[job.department]
    tasks, tools = _tasks(m), department.roles[job.role].tools
    words = {
        "artifact": spaced(job.target),
        "gate": str(m.state.gate and m.state.gate.opened.gate),
        "lock": department.reviews.get(job.target or "", ""),
        "tools": "; ".join(tasks[tool] for tool in tools) or m.prompts.say("no_tools"),
        "tool_names": ", ".join(tools) or m.prompts.say("no_tools"),
        "fields": _described(locks_to_set(m, job)),
    }
    if job.target and (spec := crew.artifacts.get(job.target)):
        words |= {"part": spec.part, "fields": _described(spec.fields)}
        if job.kind == "propose":
            words["count"] = str(spec.options)
        else:
            words["count"] = shapes.how_many(*part_range(m, job.target), m.prompts)
        if m.edition.schedule.checks:
            words["rules"] = "".join(f" {rule}" for rule in _rules(m, job.target))
    asked = [job.kind] if job.kind == "record" else [job.kind, "requests"]
    return "\n".join(Template(tasks[name]).safe_substitute(words) for name in asked)


def _rules(m: Minutes, artifact: str) -> Iterator[str]:
    """Advice for an artifact's maker, and what the checks will ask of it."""
    part = m.crew.artifacts[artifact].part
    if advice := m.prompts.lines.get(f"advice_{artifact}"):
        yield advice
    if m.seconds:
        is_timed = artifact in m.crew.checks.running_time
        rule = "rule_running_time" if is_timed else "rule_film_length"
        yield m.prompts.say(rule, part=part, seconds=f"{m.seconds:g}")
    for slot in m.crew.artifacts[artifact].fields.values():
        if slot.part_of in m.state.artifacts:
            yield m.prompts.say("rule_order", source=spaced(slot.part_of))
    if ids := ids_to_cover(m, artifact):
        yield m.prompts.say("rule_coverage", part=part, ids=", ".join(ids))


def _described(slots: dict[str, Slot]) -> str:
    return ", ".join(
        f"`{name}` ({it.about})" if it.about else f"`{name}`" for name, it in slots.items()
    )
