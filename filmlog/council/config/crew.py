"""The crew as data: who owns, reads and reviews what, with which skills and tools."""

import tomllib
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from filmlog.council.config.edition import LATEST, Prompts
from filmlog.errors import FilmlogError, disk_errors, unknown
from filmlog.log import YOU, StrPath
from filmlog.log.disk import checked_path
from filmlog.projections.checks import NO_RULES, Rules
from filmlog.shipped import DATA

Tool = Literal["guess", "offer", "ask", "note", "change_lock"]
RoleName = Literal["maker", "critic", "director", "producer", "recorder", "renderer"]
Name = Annotated[str, Field(pattern=r"^[\w-]+$")]
Seconds = Annotated[float, Field(ge=0.1, allow_inf_nan=False)]

TOOLS: tuple[Tool, ...] = get_args(Tool)
SHIPPED = DATA / "crew"
MOST_PARTS = 200  # In one artifact.
# A bundle's parts are named after artifacts, and after these. So no artifact may take these names.
_TAKEN = ("skill", "brief", "dailies", "locks", "flag", "notes", "digest", "task", "reply_schema")
_ARTIFACT_TASKS = ("propose", "write", "revise", "review", "rule")
# Only those tasks have these placeholders.
_ARTIFACT_WORDS = ("part", "count", "brief", "rules", "lock_says", "source_says")


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Slot(_Table):
    """What a part's field or a lock may hold: short text, one of a list, or the id of a part."""

    about: str = ""  # What to tell the model about it.
    chars: PositiveInt = 200
    one_of: tuple[str | int | float, ...] = ()
    part_of: str | None = None  # The artifact whose part it must name.


class Role(_Table):
    tools: tuple[Tool, ...] = ()
    skill: str | None = None
    model: str | None = None


class Department(_Table):
    skill: str
    roles: dict[RoleName, Role]
    owns: tuple[str, ...] = ()
    reviews: dict[str, str] = {}  # Each artifact that it reviews, and the lock to judge it by.
    reads: tuple[str, ...] = ()  # Extra artifacts for its critic or director to read.


class Artifact(_Table):
    reads: tuple[str, ...] = ()
    locks: tuple[str, ...] = ()
    part: Name = "part"  # What one of its parts is called, such as "beat".
    parts: tuple[PositiveInt, Annotated[int, Field(ge=1, le=MOST_PARTS)]] = (1, 6)
    seconds_each: tuple[Seconds, Seconds] | None = None  # Raises `parts` in a longer film.
    fields: dict[Name, Slot] = {"text": Slot()}
    options: Annotated[int, Field(ge=0, le=26)] = 0  # How many to propose, for the user to choose.
    copies: str | None = None  # An artifact that it is copied from, with no model.


class GatePlan(_Table):
    name: Name
    needs: tuple[str, ...]


class Crew(_Table):
    """A crew file with its skills' texts. `fl.crew()` reads one; a film's opening records it."""

    gates: Annotated[tuple[GatePlan, ...], Field(min_length=1)]
    locks: dict[Name, Slot]
    departments: dict[Name, Department]
    artifacts: dict[Name, Artifact]
    ask_limit: Annotated[int, Field(ge=0)] = 2
    skills: dict[str, str] = {}
    tasks: dict[str, str] = {}  # Wording that replaces that of the film's prompts.
    checks: Rules = Rules()
    name: str = "crew"

    def __repr__(self) -> str:
        return f"<Crew {self.name}: {', '.join(d.skill for d in self.departments.values())}>"

    def plain(self) -> dict[str, Any]:
        """The crew as a log records it. The checks are given whole, as the defaults may change."""
        checks = self.checks.model_dump(mode="json")
        return self.model_dump(mode="json", exclude_defaults=True) | {"checks": checks}

    def with_skill(self, who: str, skill: str, text: str | None = None) -> "Crew":
        """This crew with another `skill` for `who`: a department, or a `department/role`.

        `text` is the skill's wording. It can be left out for a skill that ships with filmlog.
        """
        self.check_names([who])
        department, _, role = who.partition("/")
        data = self.plain()
        table = data["departments"][department]
        if role:
            table = table["roles"][role]
        table["skill"] = skill
        if text is not None:
            data["skills"][skill] = text
        return validated(data | {"name": f"{self.name}+{skill}"}, "The crew", [SHIPPED])

    def with_task(self, task: str, text: str) -> "Crew":
        """This crew with another `text` for one `task`, such as "review" or "write".

        The text may hold the placeholders that the editions' own do, such as `$artifact`.
        """
        data = self.plain() | {"tasks": self.tasks | {task: text}, "name": f"{self.name}+{task}"}
        return _usable(validated(data, "The crew"), "The crew")

    def without_critics(self) -> "Crew":
        """This crew with no reviews, so that only the checks and you raise flags."""
        data = self.plain()
        for department in data["departments"].values():
            department.pop("reviews", None)
        return validated(data | {"name": f"{self.name} without critics"}, "The crew")

    def check_names(self, names: Iterable[str]) -> None:
        known = [*self.departments, *(f"{d}/{r}" for d, r, _ in self.roles())]
        _among("department or role", names, known)

    def by_member(self, models: Mapping[str, Any]) -> dict[str, Any]:
        """The same models, where a role's name gives way to each "department/role" that it is."""
        members = {f"{department}/{role}": role for department, role, _ in self.roles()}
        roles = {
            role for role in members.values() if role in models and role not in self.departments
        }
        self.check_names(name for name in models if name not in roles)
        of_roles = {member: models[role] for member, role in members.items() if role in roles}
        return of_roles | {name: model for name, model in models.items() if name not in roles}

    def roles(self) -> list[tuple[str, RoleName, Role]]:
        return [
            (d, r, role)
            for d, department in self.departments.items()
            for r, role in department.roles.items()
        ]

    def who(self, role: RoleName) -> str:
        """The one department that has this role."""
        return next(
            name for name, department in self.departments.items() if role in department.roles
        )

    def owner(self, artifact: str) -> str:
        return next(
            name for name, department in self.departments.items() if artifact in department.owns
        )

    def source_of(self, target: str | None) -> str | None:
        """The artifact to revise in order to change this one: a copy changes through its source."""
        while target in self.artifacts and (source := self.artifacts[target].copies):
            target = source
        return target

    def skill(self, department: str, role: RoleName) -> str:
        return self.departments[department].roles[role].skill or self.departments[department].skill

    def in_order(self) -> list[str]:
        """The artifacts, each after all that it reads, and otherwise as the gates list them."""
        order: dict[str, None] = {}

        def visit(name: str) -> None:
            if name not in order:
                for read in self.artifacts[name].reads:
                    visit(read)
                order[name] = None

        for name in self.needed_by(self.gates[-1].name):
            visit(name)
        return list(order)

    def made_from(self, artifact: str) -> set[str]:
        """All that an artifact reads, directly or through others."""
        reads = self.artifacts[artifact].reads
        return set(reads).union(*map(self.made_from, reads))

    def needed_by(self, gate: str | None) -> list[str]:
        """The artifacts of this gate and the ones before it."""
        names: list[str] = []
        for plan in self.gates:
            names += (need.partition("/")[0] for need in plan.needs)
            if plan.name == gate:
                break
        return names

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        _among("task", self.tasks, LATEST.prompts.tasks)
        _among("artifact", self.needed_by(None), self.artifacts)
        if len({gate.name for gate in self.gates}) < len(self.gates):
            raise FilmlogError("Two gates have one name. Rename one.")
        if clash := self.departments.keys() & {YOU, *self.artifacts}:
            raise FilmlogError(f"A department can't be called {clash.pop()!r}. Rename it.")
        needed = ["director", "producer", "recorder"]
        if "render_sheet" in self.artifacts:
            needed.append("renderer")
        for role in needed:
            if sum(name == role for _, name, _ in self.roles()) != 1:
                raise FilmlogError(f"Give exactly one department the role {role!r}.")
        for name, department in self.departments.items():
            self._check_department(name, department)
        for name, artifact in self.artifacts.items():
            self._check_artifact(name, artifact)
        try:
            TopologicalSorter({name: spec.reads for name, spec in self.artifacts.items()}).prepare()
        except CycleError as error:
            circle = " → ".join(error.args[1])
            raise FilmlogError(f"`reads` runs in a circle: {circle}. Take one out.") from None
        return self

    def _check_department(self, name: str, department: Department) -> None:
        where = f"departments.{name}"
        _among(
            "artifact",
            [*department.owns, *department.reviews, *department.reads],
            self.artifacts,
            where,
        )
        _among("lock", department.reviews.values(), self.locks, where)
        if department.reviews and "critic" not in department.roles:
            raise FilmlogError(f"{where} reviews, but has no critic. Add `roles.critic`.")
        if "maker" not in department.roles and any(
            not self.artifacts[a].copies for a in department.owns
        ):
            raise FilmlogError(f"{where} owns an artifact, but has no maker. Add `roles.maker`.")

    def _check_artifact(self, name: str, spec: Artifact) -> None:
        where = f"artifacts.{name}"
        if name in _TAKEN:
            raise FilmlogError(f"An artifact can't be called {name!r}. Rename it.")
        _among("artifact", spec.reads, self.artifacts, where)
        _among("lock", spec.locks, self.locks, where)
        sources = [spec.copies, *(slot.part_of for slot in spec.fields.values())]
        _among("artifact among its `reads` called", filter(None, sources), spec.reads, where)
        if sum(name in department.owns for department in self.departments.values()) != 1:
            raise FilmlogError(f"{where} needs one owner. List it in one department's `owns`.")
        if spec.parts[0] > spec.parts[1]:
            raise FilmlogError(f"{where}.parts is the least, then the most. Swap them.")
        if spec.seconds_each and spec.seconds_each[0] > spec.seconds_each[1]:
            raise FilmlogError(f"{where}.seconds_each is the least, then the most. Swap them.")
        if kept := spec.fields.keys() & {"id", "title"}:
            raise FilmlogError(f"{where} can't have a field called {kept.pop()!r}. Rename it.")


def _among(kind: str, names: Iterable[str], known: Iterable[str], where: str = "") -> None:
    for name in names:
        if name not in known:
            error = unknown(kind, name, known)
            raise FilmlogError(f"{where}: {error}") if where else error


def validated(data: Any, source: object, folders: Iterable[Path] = ()) -> Crew:
    """A crew from plain data, with the skills that it lacks read from `folders`."""
    try:
        crew = Crew.model_validate(data)
        files = {f.stem: f for folder in folders for f in sorted(folder.glob("skills/*.md"))}
        used = dict.fromkeys(crew.skill(department, role) for department, role, _ in crew.roles())
        _among("skill", used, [*crew.skills, *files])
        skills = {
            name: crew.skills[name] if name in crew.skills else _text(files[name]) for name in used
        }
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise FilmlogError(f"{source}: {where}: {first['msg']}. See docs/council.md.") from None
    except FilmlogError as error:
        raise FilmlogError(f"{source}: {error}") from None
    return crew.model_copy(update={"skills": skills})


def check_placeholders(crew: Crew, prompts: Prompts, source: object) -> None:
    """Refuse a task of the crew's with a placeholder that these prompts wouldn't fill in."""
    for task, text in crew.tasks.items():
        words = [] if task in TOOLS else list(prompts.placeholders)
        if task not in _ARTIFACT_TASKS:
            words = [word for word in words if word not in _ARTIFACT_WORDS]
        _among("placeholder", Template(text).get_identifiers(), words, f"{source}: tasks.{task}")


def _usable(crew: Crew, source: object, own_checks: Iterable[str] = ()) -> Crew:
    """Refuse a placeholder that wouldn't be filled in, or a check that would never run.

    A crew that a log records is taken as it is, so that its film still opens.
    """
    check_placeholders(crew, LATEST.prompts, source)  # No edition has one that the latest lacks.

    # A default check is passed over if the crew lacks its artifact or, unless the crew's file
    # spells that check out, its field.
    defaults = Rules().names()
    spelled_out = NO_RULES.model_copy(update={key: getattr(crew.checks, key) for key in own_checks})
    for name in crew.checks.names():
        artifact, _, field = name.partition(".")
        if name not in defaults or (artifact in crew.artifacts and name in spelled_out.names()):
            _among("artifact", [artifact], crew.artifacts, f"{source}: checks")
            spec = crew.artifacts[str(crew.source_of(artifact))]
            _among("field", filter(None, [field]), spec.fields, f"{source}: checks: {name}")
    return crew


def _text(path: Path) -> str:
    with disk_errors("read", path):
        try:
            return path.read_text("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise FilmlogError(f"{path} isn't UTF-8 text. Save it again as UTF-8.") from None


def crew(source: StrPath | Crew | None = None) -> Crew:
    """Read a crew: the departments, what each makes and reviews, and their skills.

    Args:
        source: A TOML file like `data/crew/crew.toml`. By default, that one.

    >>> fl.crew().with_skill("camera", "camera@v1").name
    'crew+camera@v1'
    """
    if isinstance(source, Crew):
        return _usable(source, "The crew")
    path = checked_path(source or SHIPPED / "crew.toml")
    try:
        data = tomllib.loads(_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FilmlogError(f"{path} isn't valid TOML: {error}. Mend that line.") from None
    read = validated({"name": path.stem} | data, path, [SHIPPED, path.parent])
    return _usable(read, path, data.get("checks", ()))
