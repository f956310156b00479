"""The council takes the schedule's steps, one after another. It holds only what the log does."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from threading import Event as Signal
from typing import Any

from tqdm.auto import tqdm

from filmlog.council.acts import Acts
from filmlog.council.calls import Caller, refusal
from filmlog.council.cast import Cast
from filmlog.council.crew import Crew, crew as read_crew
from filmlog.council.minutes import Minutes
from filmlog.council.prompts import LATEST, Edition, edition_of
from filmlog.council.reuse import Recordings
from filmlog.council.schedule import next_step
from filmlog.council.status import Status
from filmlog.council.steps import Call, Draft, Settings, Step, Stop
from filmlog.council.understudy import Understudy, answer_in
from filmlog.errors import FilmlogError
from filmlog.log import USER, Log, StrPath, fork
from filmlog.log.events import DeptWoke
from filmlog.players import rehearsal
from filmlog.players.remote import public_url
from filmlog.prices import listed
from filmlog.projections.checks import checked_seconds
from filmlog.projections.running_time import seconds_in
from filmlog.projections.state import project
from filmlog.projections.summary import task
from filmlog.words import clip

_READY = Stop("ready", "There is more to do.")
_EVERYONE = "*"


class Council(Acts):
    """A crew at work on one log. What you leave out stays as the log has it, but for the budget.

    `model` is "rehearsal", "provider:name", a name served at `base_url`, an `fl.Model` or a
    pydantic-ai model. `models` gives a "department" or a "department/role" another. `reuse` offers
    other logs' replies, and `follow` does here what you did in another log.
    """

    def __init__(
        self,
        log: Log,
        model: Any = None,
        *,
        base_url: str | None = None,
        budget_usd: float | None = None,
        round_cap: int | None = None,
        crew: StrPath | Crew | None = None,
        models: Mapping[str, Any] | None = None,
        renderer: Any = None,
        reuse: Log | Iterable[Log] = (),
        follow: Log | None = None,
        price_as: str | None = None,
        sampling: Mapping[str, Any] | None = None,
        attempts: int | None = None,
        timeout: float = 600,
        api_key: str | None = None,
        progress: bool = True,
    ) -> None:
        if not isinstance(log, Log):
            raise FilmlogError("A council works on a log. Give it fl.create('film.jsonl').")
        self.log, self.progress = log, progress
        self.budget_usd, self.round_cap = budget_usd, round_cap
        self._crew = None if crew is None else read_crew(crew)
        self._cast = Cast(model, base_url, api_key, price_as, timeout)
        self._reuse, self._follow = [reuse] if isinstance(reuse, Log) else list(reuse), follow
        if not all(isinstance(it, Log) for it in (*self._reuse, log if follow is None else follow)):
            raise FilmlogError("`reuse` and `follow` take logs. Open a file with fl.load(path).")
        self._stopping = Signal()
        self._read_the_log()
        self._named = _given(attempts=attempts, sampling=sampling)
        self._named |= self._hire(model, models or {}, renderer, base_url, price_as)
        self._settings()  # A bad one is refused now, not at the first step.

    @property
    def crew(self) -> Crew:
        return self._crew or (self._minutes.crew if self._state.gate else read_crew())

    @property
    def scripted(self) -> bool:
        """Whether the rehearsal plays the film, rather than a model."""
        return self._settings().model == rehearsal.Rehearsal.name

    @property
    def status(self) -> Status:
        with self.log.history.lock:
            step = next_step(self._minutes.catch_up(self.log))
            if isinstance(step, Call):
                step = refusal(self.log, step.wake, self.budget_usd) or _READY
            return Status.of(self.log, step if isinstance(step, Stop) else _READY)

    def open(self, brief: str, seconds: float | None = None) -> Status:
        """Open the first gate with your brief. `seconds` overrides its running time."""
        if self._state.gate:
            raise FilmlogError("This log has its brief. Go on with run(), or start another log.")
        if not isinstance(brief, str) or not brief.strip():
            raise FilmlogError("A brief can't be empty. Say what film you want, in a sentence.")
        self._check_rehearsal(brief)
        edition = self._edition_for(brief.strip()) if seconds is None else LATEST
        seconds = seconds_in(brief) if seconds is None else checked_seconds(seconds)
        crew, settings = self.crew, self._settings().model_dump()
        gate = crew.gates[0]
        payload = {
            "brief": brief.strip(),
            "needs": gate.needs,
            "round_cap": settings.pop("round_cap"),
            "settings": settings,
            "crew": crew.plain(),
            "seconds": seconds,
            **edition.model_dump(mode="json"),
        }
        self.log.append("gate.opened", actor=USER, payload=payload, gate=gate.name, round=1)
        return self.status

    def step(self) -> Status:
        """One wake, and all that follows from its reply."""
        return self._drive(lambda draft: draft.type == "dept.woke")

    def round(self) -> Status:
        """On to the end of this round."""
        return self._drive(lambda draft: draft.type in ("round.advanced", "gate.opened"))

    def run(self) -> Status:
        """On until the film wraps, or needs you."""
        return self._drive(lambda _: False)

    def stop(self) -> None:
        """From another thread: end the run once the call in progress is recorded."""
        self._stopping.set()

    def fork(self, at: int | str, path: StrPath | None = None) -> "Council":
        """A council like this one on a fork of its log, with this log's replies on offer."""
        twin = copy(self)
        twin.log, twin._stopping = fork(self.log, at, path), Signal()
        twin._reuse, twin._follow = [self.log, *self._reuse], None
        twin._read_the_log()
        return twin

    def __repr__(self) -> str:
        return f"<Council on {self._settings().model}>\n{self.status}"

    def _check_rehearsal(self, brief: str) -> None:
        """Refuse the rehearsal a brief that it doesn't know, before anything is written."""
        settings = self._settings()
        if rehearsal.Rehearsal.name in (settings.model, *settings.models.values()):
            rehearsal.check_brief(brief)

    def _edition_for(self, brief: str) -> Edition:
        """The latest, unless replies to this brief are on offer: they need their own prompts."""
        for source in self._reuse:
            if (opening := project(source).brief) and opening.payload.brief == brief:
                return edition_of(opening)
        return LATEST

    def _read_the_log(self) -> None:
        log, follow = self.log, self._follow
        self._minutes = Minutes().catch_up(log)
        self._caller = Caller(log, self._cast, Recordings(log, self._reuse), self._stopping)
        kept = frozenset(_given(crew=self._crew, round_cap=self.round_cap))
        self._understudy = None if follow is None else Understudy(log, follow, kept)

    def _drive(self, is_boundary: Callable[[Draft], bool]) -> Status:
        self._stopping.clear()
        quiet = not self.progress or all(p.instant for p in self._cast.players.values())
        calls = 0
        try:
            with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=quiet) as bar:
                while wake := self._next_call(is_boundary if calls else lambda _: False):
                    calls += 1
                    where = f"{wake.gate}, round {wake.round} · call {calls}"
                    doing = f"{wake.actor.department} wakes to {task(wake)}"
                    bar.set_description_str(clip(f"{where} · {doing}"))
                    if not self._caller.call(wake, self._minutes):
                        break
        except KeyboardInterrupt:
            self._read_the_log()  # It may have come halfway through taking in an event.
            raise
        return self.status

    def _next_call(self, is_boundary: Callable[[Draft], bool]) -> DeptWoke | None:
        """Write all that needs no call, and return the wake that needs one."""
        with self.log.history.lock:  # No act of yours may come between a choice and its writing.
            while isinstance(step := self._next(), Draft) and not is_boundary(step):
                step.append_to(self.log)
        return step.wake if isinstance(step, Call) and not self._stopping.is_set() else None

    def _next(self) -> Step:
        m = self._minutes.catch_up(self.log)
        if m.state.brief and (note := self._settings_note()):
            self._check_rehearsal(m.state.brief.payload.brief or "")
            return note
        step = next_step(m)
        if self._understudy and (act := self._understudy.act(m, step)):
            return act
        ask = m.state.asks.get(step.event or "") if isinstance(step, Stop) else None
        if ask and self._follow is not None and (answer := answer_in(self._follow, ask)):
            self.answer(ask.id, answer)
            return self._next()
        return step

    def _hire(
        self,
        model: Any,
        models: Mapping[str, Any],
        renderer: Any,
        url: str | None,
        price_as: str | None,
    ) -> dict[str, Any]:
        """Take on what you named, and return the settings that record it."""
        if url is not None:
            url = public_url(url)
            if model is None:
                raise FilmlogError("A base_url needs a model. Name one that the server has.")
        if models:
            self.crew.check_names(models)
        roles = self._crew.roles() if self._crew else []
        filed = {f"{d}/{r}": it.model for d, r, it in roles if it.model and d not in models}
        usual = {} if model is None else {_EVERYONE: model}
        names = self._cast.add_all({**usual, **filed, **models})
        named: dict[str, Any] = {}
        if model is not None:
            named = {"model": names.pop(_EVERYONE), "base_url": url, "price_as": None}
        if model is not None or names:
            named["models"] = names
        if renderer is not None:
            named["renderer"] = self._cast.add_renderer(renderer)
        return named | ({"price_as": listed(price_as)} if price_as else {})

    def _settings(self) -> Settings:
        changes = self._named | _given(round_cap=self.round_cap) | {"budget_usd": self.budget_usd}
        return self._minutes.settings.changed(changes)

    def _settings_note(self) -> Draft | None:
        """A note of whatever you have changed since the log last recorded it."""
        was = self._minutes.settings.model_dump()
        changes = {k: v for k, v in self._settings().model_dump().items() if v != was[k]}
        said = [f"{name} = {value}" for name, value in changes.items()]
        payload = _given(round_cap=changes.pop("round_cap", None))
        if self._crew and self._crew != self._minutes.crew:
            payload["crew"] = self._crew.plain()
            said.append(f"crew = {self._crew.name}")
        note = {"kind": "settings", "text": "Set " + ", ".join(said), "settings": changes}
        return Draft("note.recorded", USER, None, note | payload) if said else None


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
