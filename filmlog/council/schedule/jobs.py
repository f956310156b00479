"""The jobs that the crew owes, in the order in which a round takes them up."""

from collections.abc import Iterator
from dataclasses import dataclass

from filmlog.council.config.crew import RoleName
from filmlog.council.schedule.records import Inputs, Turn
from filmlog.council.schedule.state import CouncilState
from filmlog.log import Event, events as ev
from filmlog.log.payloads import JobKind
from filmlog.projections.state import RENDER_SHEET


@dataclass(frozen=True)
class Job:
    department: str
    role: RoleName
    kind: JobKind
    target: str | None
    cause: Event  # The event that made the job necessary.
    subject: str = ""  # Which one of its kind it is, as in "on flag 3" or "shot-2, take 1".
    item: str | None = None  # The render sheet's item, for a take.
    flags: tuple[ev.FlagRaised, ...] = ()  # The flags to rule on, if they are ruled on together.

    @property
    def task(self) -> str:
        return f"{self.kind} {self.subject}" if self.subject else self.kind

    @property
    def turn(self) -> Turn:
        return Turn(self.department, self.role, self.task, self.target)


def owed(state: CouncilState) -> Iterator[Job]:
    """Makers first, then critics, then the director's rulings, then takes."""
    if gate := state.film.gate:
        needed = state.crew.needed_by(gate.opened.gate)
        artifacts = [name for name in state.crew.in_order() if name in needed]
        if _needs_a_running_time(state):
            yield Job(state.crew.who("director"), "director", "time", None, gate.opened)
        yield from _making(state, artifacts, gate.opened)
        yield from _reviewing(state, artifacts)
        together = state.edition.schedule.rules_together
        yield from _ruling_together(state) if together else _ruling(state)
        if RENDER_SHEET in artifacts:
            yield from _rendering(state)


def _needs_a_running_time(state: CouncilState) -> bool:
    if not state.edition.schedule.guesses_time or state.was_timed or state.seconds:
        return False
    return any(name in state.rules.running_time for name in state.crew.needed_by(None))


def next_in_batch(state: CouncilState, batch: list[ev.DeptWoke]) -> Job | None:
    """The next job that can join this batch, because it needs no result of those in it."""
    role = batch[0].actor.role
    if batch[0].job in ("time", "lock", "relock", "record"):
        return None
    # The artifacts that are being written, or that wait for one that is.
    changing = {wake.target for wake in batch}
    for job in owed(state):
        if not state.may_take(job.turn):
            continue
        if job.kind in ("lock", "relock"):
            return None
        if job.role == role and (role != "maker" or not changing & _inputs(state, job.target)):
            return job
        changing.add(job.target)
    return None


def _inputs(state: CouncilState, artifact: str | None) -> set[str | None]:
    """An artifact, and all that it reads, directly or through others."""
    return {artifact, *state.crew.made_from(str(artifact))}


def given_after(state: CouncilState, artifact: str) -> list[str]:
    """The user's own artifacts that would have been made from this one."""
    given = (name for name in state.crew.in_order() if name in state.yours.given)
    return [name for name in given if artifact in state.crew.made_from(name)]


def changed_inputs(state: CouncilState, artifact: str) -> Inputs:
    """The artifacts and locks that have changed since an artifact was last made."""
    spec = state.crew.artifacts[artifact]
    was = state.made_from.get(artifact, Inputs({}, {}))
    if spec.options or artifact in state.yours.given:  # What the user chose never goes stale.
        return Inputs({}, {})
    now = state.versions(spec.reads, spec.locks)
    return Inputs(
        {name: v for name, v in now.artifacts.items() if was.artifacts.get(name) != v},
        {name: v for name, v in now.locks.items() if was.locks.get(name) != v},
    )


def missing_parts(state: CouncilState, artifact: str) -> list[str]:
    """The parts that the open gate needs by name, and the artifact lacks."""
    needs = (need.partition("/") for need in state.film.unwritten)
    return [part for name, _, part in needs if name == artifact and part]


def _newest(state: CouncilState, of: Inputs, default: Event) -> Event:
    """The latest commit or lock change among these."""
    events: list[Event] = [state.film.artifacts[name] for name in of.artifacts]
    events += [state.film.locks[name].event for name in of.locks]
    return max(events, key=lambda event: state.position[event.id], default=default)


def why_not_written(state: CouncilState, artifact: str) -> Event | None:
    """The skip or waiver of an artifact, or of the shots that it would be cut from."""
    for cut, _, source in state.crew.checks.cuts():
        act = state.given_up.get(source)
        if cut == artifact and source not in state.film.artifacts and ev.stands(act):
            return act
    return state.given_up.get(artifact)


def _making(state: CouncilState, artifacts: list[str], opened: Event) -> Iterator[Job]:
    crew = state.crew
    film = state.film
    director = crew.who("director")
    needs_locks = bool(crew.locks.keys() - film.locks.keys()) and None not in state.given_up
    if requests := state.requests_for(None):
        yield Job(director, "director", "relock", None, requests[0])
    for name in artifacts:
        spec = crew.artifacts[name]
        owner = crew.owner(name)
        if spec.locks and needs_locks:
            read = state.versions(crew.departments[director].reads, ())
            yield Job(director, "director", "lock", None, _newest(state, read, opened))
            needs_locks = False
        is_written = name in film.artifacts
        changes = changed_inputs(state, name)
        is_stale = bool(changes.artifacts or changes.locks)
        cause = _newest(state, changes, opened)
        if not is_written and why_not_written(state, name):
            continue
        if spec.copies:
            if spec.copies in film.artifacts and (is_stale or not is_written):
                cause = film.artifacts[spec.copies] if spec.copies in changes.artifacts else cause
                yield Job(owner, "producer", "copy", name, cause)
        elif not is_written and spec.options and not given_after(state, name):
            if name not in state.made_from:
                yield Job(owner, "maker", "propose", name, opened)
        elif not is_written:
            yield Job(owner, "maker", "write", name, cause)
        elif (requests := state.requests_for(name)) or is_stale or missing_parts(state, name):
            yield Job(owner, "maker", "revise", name, requests[0] if requests else cause)


def _reviewing(state: CouncilState, artifacts: list[str]) -> Iterator[Job]:
    for name in artifacts:
        if (commit := state.film.artifacts.get(name)) and not _was_the_last_word(state, commit):
            for critic, department in state.crew.departments.items():
                is_new = state.reviewed.get((critic, name)) != commit.payload.version
                if is_new and name in department.reviews:
                    yield Job(critic, "critic", "review", name, commit)


def _was_the_last_word(state: CouncilState, commit: ev.ArtifactCommitted) -> bool:
    """A version from a gate's last round isn't argued over again in the next gate."""
    gate = state.film.gates.get(commit.gate)
    if not (state.edition.schedule.last_word and gate and gate.closed):
        return False
    came_before = state.position[commit.id] < state.position[gate.closed.id]
    return gate.reason == "round_cap" and came_before


def undecided(state: CouncilState) -> Iterator[ev.FlagRaised]:
    """The flags that wait for a ruling."""
    for flag in state.in_wake_order(state.contested.values()):
        is_decided = flag.id in state.film.rulings or flag.id in state.ruled_on
        if not is_decided and not state.is_from_a_check(flag.id):
            yield flag


def _ruling_together(state: CouncilState) -> Iterator[Job]:
    director, waiting = state.crew.who("director"), list(undecided(state))
    for target in dict.fromkeys(flag.target for flag in waiting):
        flags = tuple(flag for flag in waiting if flag.target == target)
        numbers = ", ".join(str(state.flag_numbers[flag.id]) for flag in flags)
        subject = f"on flag {numbers}" if len(flags) == 1 else f"on flags {numbers}"
        yield Job(director, "director", "rule", target, flags[0], subject, flags=flags)


def _ruling(state: CouncilState) -> Iterator[Job]:
    """Of several critics' versions of one part, the director takes up one at a time."""
    taken_up = set()
    for flag in undecided(state):
        if flag.payload.should_read and (flag.target, flag.payload.part) in taken_up:
            continue
        taken_up.add((flag.target, flag.payload.part))
        subject = f"on flag {state.flag_numbers[flag.id]}"
        if flag.id in state.won_once:
            subject += ", swapped"
        yield Job(state.crew.who("director"), "director", "rule", flag.target, flag, subject)


def _rendering(state: CouncilState) -> Iterator[Job]:
    for name, item in state.film.items.items():
        if item.status == "pending":
            cause = item.rejections[-1] if item.rejections else item.written
            who = state.crew.who("renderer")
            subject = f"{name}, take {state.takes[name] + 1}"
            yield Job(who, "renderer", "render", RENDER_SHEET, cause, subject, name)
