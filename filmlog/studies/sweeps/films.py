"""A sweep's runs of a film: their settings, how each is run, and whether a folder holds it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from typing import Any

from filmlog.calls.players.identity import Identity
from filmlog.council.acts import answer_draft
from filmlog.council.config.crew import crew as read_crew
from filmlog.council.config.edition import LATEST
from filmlog.council.config.settings import check_setting
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, unknown
from filmlog.loading import example
from filmlog.log import Log, events as ev
from filmlog.log.fork import fork, fork_point
from filmlog.projections.endings import ending
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.state import project
from filmlog.studies.running import estimates
from filmlog.studies.running.earlier_runs import EarlierRun, same_models, who_answered
from filmlog.studies.running.old_keys import old_fields
from filmlog.studies.running.run_keys import RunKey, council_fields, digest, start_of
from filmlog.studies.running.runnable import (
    run_to_the_end,
    run_until_asked,
    sampling_warnings,
    usual_answer,
)
from filmlog.studies.running.runner import Permit
from filmlog.studies.sweeps.grid import Combination, combinations, plain
from filmlog.studies.sweeps.plan import PlannedRun
from filmlog.studies.tables.runs import FILM_COLUMNS

NO_ASK = "No ask comes after the fork to take `answer`. Fork earlier."
_THE_SWEEPS_OWN = {"log", "reuse", "follow", "progress", "budget_usd", "concurrency"}
_COUNCILS = [name for name in signature(Council).parameters if name not in _THE_SWEEPS_OWN]
_SETTINGS = ["answer", "brief", *_COUNCILS]
_CONNECTION = ("api_key", "base_url", "timeout")  # These may hold a key, so they label nothing.


@dataclass(frozen=True)
class MakeFilm:
    """All that a worker needs to make the run. It can be pickled if its settings can."""

    parent: Log
    kept: int  # How many of the parent's events it starts with.
    settings: dict[str, Any]  # A council's, and perhaps `answer`, `brief` and `seconds`.
    reuse: bool
    follow: bool
    retry: bool

    def with_settings(self, **changes: Any) -> "MakeFilm":
        return replace(self, settings=self.settings | changes)

    def council_on(self, log: Log, follow: bool = False) -> Council:
        own = ("answer", "brief", "seconds")
        settings = {name: value for name, value in self.settings.items() if name not in own}
        if project(log).brief and not self.kept:  # It keeps the edition that it was opened with.
            settings.pop("edition", None)
        reuse = [self.parent] if self.reuse else []
        followed = self.parent if follow else None
        return Council(log, **settings, progress=False, reuse=reuse, follow=followed)

    def opened_on(self, log: Log, permit: Permit) -> Council:
        council = self.council_on(log)
        if not project(log).brief:
            council.budget_usd = permit.budget_usd
            council.open(self.settings["brief"], self.settings.get("seconds"))
        return council

    def __call__(self, log: Log, permit: Permit) -> None:
        council = self.opened_on(log, permit)
        if self.retry:
            for failure in project(log).failures:
                council.retry(failure)
        answer = self.settings.get("answer")
        if answer is not None and not any(e.type == "ask.answered" for e in log.since(self.kept)):
            if not (ask := run_until_asked(council, permit)):
                if ending(log).is_finished:
                    raise FilmlogError(NO_ASK)
                return
            council.answer(ask.id, answer)
        run_to_the_end(self.council_on(log, True) if self.follow else council, self.parent, permit)

    @property
    def has_no_ask(self) -> bool:
        """Whether it has an `answer`, though its parent shows that no ask will come."""
        if not self.kept or self.settings.get("answer") is None:
            return False
        past, later = self.parent[: self.kept], self.parent.since(self.kept)
        has_ask = project(past).asks or any(event.type == "ask.opened" for event in later)
        return not has_ask and any(event.type == "ask.answered" for event in past)


@dataclass
class FilmRun(PlannedRun):
    film: MakeFilm
    council: Council | None  # None if the settings are refused.
    sweep_reuses: bool  # Its own repeat may not.

    @cached_property
    def key(self) -> RunKey:
        film = self.film
        start = start_of(film.parent[: film.kept])
        key = {"of": "film", "start": start, "repeat": self.repeat}
        key |= {"reuse": film.reuse, "follow": film.follow}
        if self.council:
            key |= council_fields(self.council.settings, self.council.crew)
            key["brief"] = None if film.kept else film.settings["brief"].strip()
        return key

    @property
    def work(self) -> MakeFilm:
        return self.film

    @cached_property
    def claim(self) -> str:
        return digest([self.key, self._answer, self.film.settings.get("edition"), self._models], 16)

    def first_events(self) -> Log:
        return fork(self.film.parent, self.film.kept)

    def details(self) -> dict[str, Any]:
        fixed = {"follow": self.film.follow, "reuse": self.sweep_reuses, "answer": self._answer}
        return {"fixed": fixed, "edition": self.film.settings.get("edition")}

    def could_be(self, run: EarlierRun, warnings: set[str]) -> bool:
        if not self.has_key_of(run, self._old_fields) or not run.is_from(self.film.parent):
            return False
        went_alike = self._has_edition_of(run) and self._answers_like(run)
        return went_alike and same_models(self._models, run.answered_by, warnings)

    def known_only_by_label(self) -> list[str]:
        return [name for name, arm in self.combination.arms.items() if _is_code(arm.settings)]

    def is_done(self, run: EarlierRun | None) -> bool:
        """It isn't while it has settings to record, or new acts to follow."""
        if not run or not run.is_finished or (run.is_blank and self.council):
            return False
        return not (self.film.follow and run.parent_head != self.film.parent[-1].id)

    def warnings(self, repeats: int, budget: float) -> set[str]:
        if not (council := self.council):
            return set()
        council.budget_usd = budget
        found = {*council.cast.budget_warnings(council.settings)}
        found.update(sampling_warnings(council, repeats))
        if self.film.reuse:
            offered = self.film.parent.since(self.film.kept)
            same_models(council.identities, who_answered(offered), found)
        return found

    def estimate(self, log: Log, like: Log | None) -> Spend:
        if not self.council or self.film.has_no_ask:
            return NOTHING
        return estimates.rest_of_film(
            self.film, log.copy(log.name), self.council, like or example()
        )

    @property
    def _models(self) -> list[Identity]:
        return self.council.identities if self.council else []

    @property
    def _answer(self) -> str | None:
        answer = self.film.settings.get("answer")
        return None if answer is None else str(answer)

    @cached_property
    def _old_fields(self) -> RunKey:
        acts = self.film.parent.since(self.film.kept) if self.film.follow else []
        return old_fields(self.council.crew, acts) if self.council else {}

    def _has_edition_of(self, run: EarlierRun) -> bool:
        """Two that were given none are alike, though the default may have moved."""
        given = self.film.settings.get("edition")
        if self.film.kept or given == run.swept.edition:
            return True
        return bool(run.opening and edition_in(run.opening) == (given or LATEST.prompts.edition))

    def _answers_like(self, run: EarlierRun) -> bool:
        """Whether its asks got the answers that they would get now."""
        if not run.answers:
            if run.swept.fixed:
                return bool(run.swept.fixed.get("answer") == self._answer)
            return run.swept.settings.get("answer") == self.combination.labels.get("answer")
        for n, (ask, given) in enumerate(run.answers):
            swept = self._answer if n == 0 else None
            wanted = usual_answer(ask, self.film.parent) if swept is None else swept
            is_followed = self.film.follow and ask.payload.kind == "cap" and swept is None
            if given != _as_recorded(wanted, ask) and not is_followed:
                return False
        return True


def film_runs(
    parent: Log,
    at: int | str,
    vary: Any,
    fixed: Mapping[str, Any],
    repeats: int,
    *,
    concurrency: int | None,
    reuse: bool,
    follow: bool,
    retry: bool,
) -> list[FilmRun]:
    """The runs that `fl.sweep` wants, given these of its arguments."""
    taken = {*FILM_COLUMNS, *_THE_SWEEPS_OWN} - {*_SETTINGS}
    grid = combinations(vary, _SETTINGS, _varied_setting, taken)
    fixed = {name: _setting(name, plain(value)) for name, value in fixed.items()}
    kept = _events_kept(parent, at, grid, fixed)
    common = ({} if kept else _settings_of(parent)) | fixed | {"concurrency": concurrency}
    runs = list[FilmRun]()
    for combination in grid:
        settings = common | combination.settings
        film = MakeFilm(parent, kept, settings, False, bool(follow and parent), retry)
        council = None
        with suppress(FilmlogError):  # Its runs will fail with the reason, and the others go on.
            council = film.council_on(fork(parent, kept))
        for repeat in range(1, repeats + 1):
            film = replace(film, reuse=bool(reuse and parent and repeat == 1))
            runs.append(FilmRun(combination, repeat, len(runs), film, council, bool(reuse)))
    return runs


def _varied_setting(name: str, value: Any) -> Any:
    if name in _CONNECTION:
        raise FilmlogError(f"{name} can't vary. Vary `model`, with an fl.Model for each server.")
    return _setting(name, value)


def _setting(name: str, value: Any) -> Any:
    """Check a setting's value before any run starts, and return it as a council takes it."""
    if name not in _SETTINGS:
        raise unknown("setting", name, _SETTINGS)
    if value is not None and name in ("round_cap", "attempts", "sampling"):
        check_setting(name, value)
    if name == "brief" and not (isinstance(value, str) and value.strip()):
        raise FilmlogError(f"A brief is a sentence or two, not {value!r}.")
    return read_crew(value) if name == "crew" and value is not None else value


def _events_kept(log: Log, at: int | str, grid: list[Combination], fixed: dict[str, Any]) -> int:
    """How many of the parent's events each run copies: at least its brief, or else none."""
    opening = project(log).brief
    after_opening = log.position(opening.id) + 1 if opening else 0
    has_own_brief = ["brief" in fixed | combination.settings for combination in grid]
    if any(has_own_brief):
        if not all(has_own_brief):
            raise FilmlogError("Only some arms have a brief. Give `brief=` for the others.")
        if fork_point(log, at) > after_opening:
            raise FilmlogError("A run with its own brief starts from nothing. Fork at 0.")
        return 0
    if not opening:
        raise FilmlogError(
            "This log has no brief, so there is no film to sweep. Open one first. "
            "To sweep an agent, give its program."
        )
    return max(fork_point(log, at), after_opening)


def _settings_of(parent: Log) -> dict[str, Any]:
    """What a run with its own brief takes from the parent, though it shares no event with it."""
    if not project(parent).brief:
        return {}
    council = Council(parent)
    names = {"round_cap", "attempts", "sampling", "price_as"}
    return council.settings.model_dump(include=names) | {"crew": council.crew}


def _is_code(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_code, value.values()))
    return callable(value) or callable(getattr(value, "function", None))


def _as_recorded(answer: str, ask: ev.AskOpened) -> str | None:
    try:
        return str(answer_draft(ask, answer).payload["answer"])
    except FilmlogError:
        return None


def edition_in(opening: ev.GateOpened) -> int:
    return int((opening.payload.prompts or {}).get("edition", 1))
