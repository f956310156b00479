"""A sweep's runs of someone's own program."""

import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from filmlog.agents.agent import Agent
from filmlog.agents.program import Program
from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import Log, create
from filmlog.projections.spend import Spend
from filmlog.studies.running import estimates
from filmlog.studies.running.earlier_runs import EarlierRun, same_models
from filmlog.studies.running.run_keys import RunKey, digest
from filmlog.studies.running.runnable import run_until_asked
from filmlog.studies.running.runner import Permit
from filmlog.studies.sweeps.grid import combinations, label, plain
from filmlog.studies.sweeps.plan import PlannedRun
from filmlog.studies.tables.runs import AGENT_COLUMNS

# The keywords of a sweep that are `fl.Agent`'s. All others are the program's settings.
_AGENTS = ("base_url", "price_as", "same_as", "ignore", "departments", "timeout")


@dataclass(frozen=True)
class RunProgram:
    """All that a worker needs to make the run. It can be pickled if the program can."""

    program: Program
    settings: dict[str, Any]
    options: dict[str, Any]  # For `fl.Agent`.
    reuse: tuple[Path, ...] = ()  # The same run, as the program made it before it was edited.

    def agent_on(self, log: Log) -> Agent:
        reuse = map(load, self.reuse)
        return Agent(log, self.program, settings=self.settings, reuse=reuse, **self.options)

    def __call__(self, log: Log, permit: Permit) -> None:
        run_until_asked(self.agent_on(log), permit)


@dataclass
class ProgramRun(PlannedRun):
    program: RunProgram
    agent: Agent  # On an empty log.

    @cached_property
    def key(self) -> RunKey:
        settings = self.program.settings
        values = {name: _content(settings[name]) for name in settings if not _is_api_key(name)}
        return {
            "of": "program",
            "program": digest(_content(_words_of(self.program.program)), 16),
            "code": digest(_code_of(self.program.program), 16),
            "repeat": self.repeat,
            "settings": digest(values, 16),
            "price_as": self.program.options.get("price_as"),
        }

    @property
    def work(self) -> RunProgram:
        return self.program

    @cached_property
    def claim(self) -> str:
        return digest([self.key, self.agent.identities], 16)

    def first_events(self) -> Log:
        return create()

    def details(self) -> dict[str, Any]:
        version = digest([self.key["program"], self.key["code"]], 6)
        name = f"{_words_of(self.program.program)[0]} #{version}"
        fixed = {"program": name, "price_as": self.key["price_as"]}
        return {"fixed": fixed, "program_settings": self.agent.setup.settings}

    def could_be(self, run: EarlierRun, warnings: set[str]) -> bool:
        models = self.agent.identities
        return self.has_key_of(run, {}) and same_models(models, run.answered_by, warnings)

    def reuse_from(self, earlier: list[EarlierRun]) -> None:
        """An edited program makes new runs, but pays only for the requests that have changed."""
        runs = (run for run in earlier if run.key.get("code") != self.key["code"])
        paths = [run.path for run in runs if self.has_key_of(run, {"code": run.key.get("code")})]
        self.program = replace(self.program, reuse=tuple(reversed(paths)))

    def known_only_by_label(self) -> list[str]:
        arms = self.combination.arms
        return [name for name, arm in arms.items() if not _is_json(arm.settings)]

    def estimate(self, log: Log, like: Log | None) -> Spend | None:
        return estimates.rest_of_program(log, like) if like else None


def program_runs(
    program: Program, vary: Any, keywords: Mapping[str, Any], repeats: int
) -> list[ProgramRun]:
    """The runs that `fl.sweep` wants. An agent is made for each now, so that it can refuse."""
    options = {name: value for name, value in keywords.items() if name in _AGENTS}
    fixed = {name: plain(value) for name, value in keywords.items() if name not in _AGENTS}
    if not options.get("base_url"):
        raise FilmlogError("Give `base_url`, the server to call, as 'https://api.openai.com/v1'.")
    runs = list[ProgramRun]()
    for combination in combinations(vary, _parameters(program), _varied_setting, AGENT_COLUMNS):
        work = RunProgram(program, fixed | combination.settings, options)
        agent = work.agent_on(create())
        for repeat in range(1, repeats + 1):
            runs.append(ProgramRun(combination, repeat, len(runs), work, agent))
    return runs


def _varied_setting(name: str, value: Any) -> Any:
    if name in _AGENTS or _is_api_key(name):
        raise FilmlogError(f"{name} can't vary. Give it as a keyword, in a sweep for each value.")
    return value


def _is_api_key(name: str) -> bool:
    """A run stays the same run when its key is changed."""
    return str(name).lower().endswith("api_key")


def _parameters(program: Program) -> list[str]:
    with suppress(TypeError, ValueError):  # A command has none, and a built-in doesn't say.
        return list(inspect.signature(program).parameters)  # type: ignore[arg-type]
    return []


def _words_of(program: Any) -> list[Any]:
    """What a program is known by: its name, and then its own arguments."""
    if isinstance(program, partial):
        return [*_words_of(program.func), program.args, program.keywords]
    if callable(program):
        return [getattr(program, "__qualname__", type(program).__qualname__)]
    return [Path(program[0]).name, *map(str, program[1:])]


def _code_of(program: Any) -> str | None:
    """A function's own source, or that of the script in `python agent.py` or `./agent.sh`."""
    if isinstance(program, partial):
        return _code_of(program.func)
    with suppress(OSError, TypeError):
        if callable(program):
            return inspect.getsource(program)
        script = next(filter(Path.is_file, map(Path, reversed(program[:2]))), None)
        return script.read_text("utf-8", "replace") if script and script.suffix else None
    return None


def _is_json(value: Any) -> bool:
    with suppress(TypeError, ValueError):
        return bool(json.dumps(value))
    return False


def _content(value: Any) -> Any:
    """A value as JSON that is the same in any process. Of other objects, only a name is left."""
    if isinstance(value, set | frozenset):
        return sorted(map(_content, value), key=str)
    if isinstance(value, Mapping):
        return [[str(key), _content(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    if hasattr(value, "__next__"):  # To read it would use it up.
        return label(value)
    return to_jsonable_python(value, fallback=label, bytes_mode="hex", inf_nan_mode="strings")
