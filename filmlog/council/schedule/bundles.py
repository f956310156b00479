"""The bundle: everything that a department is given when it wakes, as named pieces of text.

A bundle holds no id, time, cost, cap or budget. That is what lets a fork reuse a recorded reply.
"""

import json
from collections.abc import Iterator
from string import Template
from typing import Any

from filmlog.council.config.crew import Slot
from filmlog.council.config.edition import Prompts, part_line, place, spaced
from filmlog.council.schedule import dailies, reply_outline, rewrites, said
from filmlog.council.schedule.check_flags import notes_from_checks
from filmlog.council.schedule.jobs import Job, changed_inputs, given_after, missing_parts
from filmlog.council.schedule.reply_schema import (
    ids_to_cover,
    locks_to_set,
    part_range,
    reply_schema,
)
from filmlog.council.schedule.revisions import held_parts
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import events as ev
from filmlog.log.payloads import Lock

Bundle = list[tuple[str, str]]


def wake(state: CouncilState, job: Job) -> Draft:
    """The event that wakes a department for a job."""
    artifacts, locks = _reading(state, job)
    bundle: Bundle
    call: dict[str, Any] = {}
    if job.item:
        bundle = _for_a_renderer(state, job)
        call["item"] = job.item
    else:
        schema = reply_schema(state, job)
        outline = ""
        if state.prompts.show_shape:
            outline = reply_outline.described(schema, state.prompts)
            call["max_tokens"] = reply_outline.token_limit(schema)
            schema = reply_outline.without_lengths(schema)
        bundle = _for_a_model(state, job, artifacts, locks, outline)
        bundle.append(
            ("reply_schema", json.dumps(schema, ensure_ascii=False, separators=(",", ":")))
        )
        if state.settings.sampling:
            call["sampling"] = state.settings.sampling
        if job.flags:
            call["flags"] = [flag.id for flag in job.flags]
    read = state.versions(artifacts, locks)
    payload = {
        "task": job.task,
        "bundle": [{"name": name, "text": text} for name, text in bundle if text],
        "locks": read.locks,
        "inputs": read.artifacts,
    }
    actor = state.actor(job.role, job.department)
    return Draft("dept.woke", actor, job.cause.id, payload | call, job.target)


def _reading(state: CouncilState, job: Job) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The artifacts and the locks that a job reads."""
    target = job.target or ""
    department = state.crew.departments[job.department]
    schedule = state.edition.schedule
    spec = state.crew.artifacts.get(target)
    sources = spec.reads if spec and schedule.critics_read_sources else ()
    so_far = tuple(name for name in state.crew.in_order() if not state.crew.artifacts[name].copies)
    match job.kind:
        case "review" | "rule" if schedule.sees_the_film:
            return (*dict.fromkeys([*so_far, target]),), tuple(state.crew.locks)
        case "time" if state.yours.given:
            return so_far, ()
        case "lock" | "relock":
            given = (name for name in so_far if name in state.yours.given)
            return (*dict.fromkeys([*department.reads, *given]),), tuple(state.crew.locks)
        case "rule":
            return (*sources, target), tuple(state.crew.locks)
        case "review":
            reads = department.reads if schedule.critics_read else ()
            others = (name for name in dict.fromkeys([*sources, *reads]) if name != target)
            return (*others, target), (department.reviews[target],)
        case "propose" | "write" | "revise" if spec:
            return (*spec.reads, target, *given_after(state, target)), spec.locks
    return (), ()


def _for_a_model(
    state: CouncilState,
    job: Job,
    artifacts: tuple[str, ...],
    locks: tuple[str, ...],
    outline: str,
) -> Bundle:
    film, prompts = state.film, state.prompts
    held = (film.locks[name].lock for name in locks if name in film.locks)
    texts = {
        "system message": Template(prompts.system_message).safe_substitute(_tasks(state)),
        "skill": state.crew.skills[state.crew.skill(job.department, job.role)],
        "brief": state.brief,
        "locks": "\n".join(_lock(prompts, lock) for lock in held),
        "task": _task(state, job),
        "reply shape": outline,
    }
    if isinstance(job.cause, ev.FlagRaised) and job.cause.payload.should_read:
        # The dailies are left out, so that the two orders differ in nothing else.
        texts["versions"] = rewrites.versions(state, job.cause)
    elif film.dailies and job.department not in state.briefed:
        texts["dailies"] = dailies.as_text(film.dailies[-1].payload.plain(), prompts)
    if job.flags:
        texts["flag"] = "\n".join(
            prompts.say("numbered_flag", number=number, text=_flag(state, flag))
            for number, flag in enumerate(job.flags, 1)
        )
    elif isinstance(job.cause, ev.FlagRaised):
        texts["flag"] = _flag(state, job.cause)
    if "said so far" in prompts.order and job.kind != "record":
        texts["said so far"] = said.so_far(state, leaving_out=job.flags)
    if job.kind in ("write", "revise", "relock"):
        texts["notes"] = "\n".join(_notes(state, job))
    if job.kind == "record":
        texts["digest"] = dailies.digest(state)

    bundle: Bundle = []
    for name in prompts.order:
        if name == "artifacts":
            bundle += [
                (read, _artifact(state, read, job)) for read in artifacts if read in film.artifacts
            ]
        elif name in texts:
            bundle.append((name, texts[name]))
    return bundle


def _for_a_renderer(state: CouncilState, job: Job) -> Bundle:
    name = str(job.item)
    shot = state.film.items[name].part.plain() | {"take": state.takes[name] + 1}
    if isinstance(job.cause, ev.AssetRejected):
        shot["note"] = job.cause.payload.reason
    return [("shot", json.dumps(shot, ensure_ascii=False, sort_keys=True))]


def _lock(prompts: Prompts, lock: Lock) -> str:
    line = prompts.say("lock", name=lock.name, value=lock.value)
    return ". ".join(filter(None, [line, prompts.asked_by(lock.value)]))


def _artifact(state: CouncilState, name: str, job: Job) -> str:
    lines = {part.id: part_line(part) for part in state.film.artifacts[name].payload.parts}
    flag = job.cause
    if isinstance(flag, ev.FlagRaised) and flag.payload.should_read and name == flag.target:
        # Shown in its place, the old version would give itself away.
        lines[str(flag.payload.part)] = state.prompts.say("in_question")
    return "\n".join(state.prompts.say("part", id=id, text=text) for id, text in lines.items())


def _flag(state: CouncilState, event: ev.FlagRaised) -> str:
    who, flag = event.actor.department, event.payload
    text = state.prompts.say(
        "flag", who=who, place=place(event), severity=flag.severity, reason=flag.reason
    )
    if flag.suggested:
        text += "\n" + state.prompts.say("suggestion", idea=flag.suggested)
    return text


def _notes(state: CouncilState, job: Job) -> Iterator[str]:
    for request in state.requests_for(job.target):
        yield request.payload.instruction
    if job.target and job.kind == "write" and (given := given_after(state, job.target)):
        names = " and the ".join(map(spaced, given))
        yield state.prompts.say("work_out", given=names, artifact=spaced(job.target))
    if job.target and job.kind == "revise":
        changed = changed_inputs(state, job.target)
        for name in (*changed.artifacts, *changed.locks):
            yield state.prompts.say("stale", name=spaced(name))
        for part in missing_parts(state, job.target):
            yield state.prompts.say("missing_part", part=part)
        yield from notes_from_checks(state, job.target)
        held = held_parts(state, job.target, state.requests_for(job.target))
        if held and "yours" in state.prompts.lines:
            yield state.prompts.say("yours", ids=", ".join(held))


def _tasks(state: CouncilState) -> dict[str, str]:
    return state.prompts.tasks | state.crew.tasks


def _task(state: CouncilState, job: Job) -> str:
    crew = state.crew
    department = crew.departments[job.department]
    tasks = _tasks(state)
    tools = department.roles[job.role].tools
    words = {
        "artifact": spaced(job.target),
        "gate": str(state.film.gate and state.film.gate.opened.gate),
        "lock": department.reviews.get(job.target or "", ""),
        "tools": "; ".join(tasks[tool] for tool in tools) or state.prompts.say("no_tools"),
        "tool_names": ", ".join(tools) or state.prompts.say("no_tools"),
        "fields": _described(state.prompts, locks_to_set(state, job)),
    }
    if job.target and (spec := crew.artifacts.get(job.target)):
        words |= {"part": spec.part, "fields": _described(state.prompts, spec.fields)}
        if job.kind == "propose":
            words["count"] = str(spec.options)
        else:
            words["count"] = reply_outline.how_many(*part_range(state, job.target), state.prompts)
        words["brief"] = state.brief
        if "source_says" in state.prompts.placeholders:
            words |= _quoted(state, words["lock"], spec.reads)
        if "rules" in state.prompts.placeholders:
            words["rules"] = "".join(f" {rule}" for rule in _rules(state, job.target))
    words = {name: word for name, word in words.items() if name in state.prompts.placeholders}
    asked = [job.kind, "requests"] if "requests" in state.prompts.replies[job.kind] else [job.kind]
    return "\n".join(Template(tasks[name]).safe_substitute(words) for name in asked)


def _quoted(state: CouncilState, lock: str, sources: tuple[str, ...]) -> dict[str, str]:
    """A lock and an artifact's first source. A small model heeds them only inside its task."""
    film = state.film
    words = {"lock_says": "", "source_says": ""}
    if lock in film.locks:
        words["lock_says"] = str(film.locks[lock].lock.value)
    if sources and (source := film.artifacts.get(sources[0])):
        text = " ".join(map(part_line, source.payload.parts))
        words["source_says"] = state.prompts.say(
            "source_says", source=spaced(sources[0]), text=text
        )
    return words


def _rules(state: CouncilState, artifact: str) -> Iterator[str]:
    """Advice for an artifact's maker, and what the checks will ask of it."""
    part = state.crew.artifacts[artifact].part
    if advice := state.prompts.lines.get(f"advice_{artifact}"):
        yield advice
    if state.seconds:
        is_timed = artifact in state.rules.running_time
        rule = "rule_running_time" if is_timed else "rule_film_length"
        yield state.prompts.say(rule, part=part, seconds=f"{state.seconds:g}")
    for slot in state.crew.artifacts[artifact].fields.values():
        if slot.part_of in state.film.artifacts:
            yield state.prompts.say("rule_order", source=spaced(slot.part_of))
    if ids := ids_to_cover(state, artifact):
        yield state.prompts.say("rule_coverage", part=part, ids=", ".join(ids))


def _described(prompts: Prompts, slots: dict[str, Slot]) -> str:
    def about(slot: Slot) -> str:
        asked = (f"`{one}`: {asks}" for one in slot.one_of if (asks := prompts.asked_by(one)))
        return ". ".join(filter(None, [slot.about, " ".join(asked)]))

    return ", ".join(
        f"`{name}` ({about(slot)})" if about(slot) else f"`{name}`" for name, slot in slots.items()
    )
