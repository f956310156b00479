"""What the crew owes, in the order in which a round takes it up."""

from collections.abc import Iterator
from dataclasses import dataclass

from filmlog.council.crew import RoleName
from filmlog.council.minutes import Minutes
from filmlog.log import Event
from filmlog.projections.state import RENDER_SHEET


@dataclass(frozen=True)
class Job:
    """`cause` is what made the job necessary, which is seldom whatever came last."""

    department: str
    role: RoleName
    task: str
    target: str | None
    cause: Event
    item: str | None = None

    @property
    def kind(self) -> str:
        return self.task.partition(" ")[0]

    @property
    def key(self) -> tuple[str, str, str, str | None]:
        return self.department, self.role, self.task, self.target


def owed(m: Minutes) -> Iterator[Job]:
    """Makers first, then critics, then the director's rulings, then takes."""
    if m.state.gate:
        needed = m.crew.needed_by(m.state.gate.opened.gate)
        artifacts = [name for name in m.crew.in_order() if name in needed]
        yield from _making(m, artifacts, m.state.gate.opened)
        yield from _reviewing(m, artifacts)
        yield from rulings(m)
        if RENDER_SHEET in artifacts:
            yield from _rendering(m)


def moved(m: Minutes, artifact: str) -> list[str]:
    """The inputs and (as `@name`) the locks that have changed since an artifact was last made."""
    spec, basis = m.crew.artifacts[artifact], m.basis.get(("", "maker", artifact), {})
    now = m.versions(spec.reads, spec.locks)
    return [] if spec.options else [name for name in now if basis.get(name) != now[name]]


def missing_parts(m: Minutes, artifact: str) -> list[str]:
    needs = (need.partition("/") for need in m.state.unwritten)
    return [part for name, _, part in needs if name == artifact and part]


def _newest(m: Minutes, names: list[str], default: Event) -> Event:
    state = m.state
    events = [state.locks[n[1:]][1] if n[0] == "@" else state.artifacts[n] for n in names]
    ids = {event.id for event in events}
    return next(m.known[id] for id in reversed(m.known) if id in ids) if ids else default


def _making(m: Minutes, artifacts: list[str], opened: Event) -> Iterator[Job]:
    crew, state, director = m.crew, m.state, m.crew.who("director")
    unlocked = bool(crew.locks.keys() - state.locks.keys()) and None not in m.dropped
    if requests := m.requests_for(None):
        yield Job(director, "director", "relock", None, requests[0])
    for name in artifacts:
        spec, owner = crew.artifacts[name], crew.owner(name)
        if spec.locks and unlocked:
            read = list(m.versions(crew.departments[director].reads, ()))
            yield Job(director, "director", "lock", None, _newest(m, read, opened))
            unlocked = False
        written, changes = name in state.artifacts, moved(m, name)
        cause = _newest(m, changes, opened)
        if not written and name in m.dropped:
            continue
        if spec.copies:
            if spec.copies in state.artifacts and (changes or not written):
                source = [spec.copies] if spec.copies in changes else changes
                yield Job(owner, "producer", "copy", name, _newest(m, source, opened))
        elif not written and spec.options:
            if ("", "maker", name) not in m.basis:
                yield Job(owner, "maker", "propose", name, opened)
        elif not written:
            yield Job(owner, "maker", "write", name, cause)
        elif (requests := m.requests_for(name)) or changes or missing_parts(m, name):
            yield Job(owner, "maker", "revise", name, requests[0] if requests else cause)


def _reviewing(m: Minutes, artifacts: list[str]) -> Iterator[Job]:
    for name in artifacts:
        if commit := m.state.artifacts.get(name):
            for critic, department in m.crew.departments.items():
                seen = m.basis.get((critic, "critic", name), {}).get(name)
                if name in department.reviews and seen != commit.payload.version:
                    yield Job(critic, "critic", "review", name, commit)


def rulings(m: Minutes) -> Iterator[Job]:
    for id, flag in m.contested.items():
        if (
            id in m.state.flags
            and id not in m.state.rulings
            and not m.is_from_a_check(id)
            and ("", "director", id) not in m.basis
        ):
            task = f"rule on flag {m.flag_numbers[id]}"
            yield Job(m.crew.who("director"), "director", task, flag.target, flag)


def _rendering(m: Minutes) -> Iterator[Job]:
    for name, item in m.state.items.items():
        if item.status == "pending":
            cause = item.rejections[-1] if item.rejections else item.written
            task = f"render {name}, take {m.takes[name] + 1}"
            yield Job(m.crew.who("renderer"), "renderer", task, RENDER_SHEET, cause, name)
