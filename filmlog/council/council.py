"""The council: it carries out the schedule's steps. All that it knows of a film is in the log."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import Any

from tqdm.auto import tqdm

from filmlog.calls.budget import OtherRuns, checked_budget
from filmlog.calls.path import CallPath
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.keys import blanked
from filmlog.calls.players.model import name_of
from filmlog.calls.players.rehearsal import Rehearsal, check_brief
from filmlog.calls.reuse import checked_logs, first_wake
from filmlog.calls.run_lock import run_of
from filmlog.council.acts import Acts
from filmlog.council.calling import CouncilCaller
from filmlog.council.cast import Cast
from filmlog.council.config.crew import Crew, crew as read_crew
from filmlog.council.config.settings import Settings
from filmlog.council.follow import ActsNotFollowed, Follower
from filmlog.council.interventions import intervention
from filmlog.council.opening import (
    Given,
    check_edition,
    check_is_a_film,
    edition_and_length,
    open_film,
)
from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.next_step import next_step
from filmlog.council.schedule.reactions import settings_note
from filmlog.council.schedule.steps import Calls, Draft, Step, Stop
from filmlog.council.sources import check_sources, sources_note
from filmlog.council.status import Status, council_status, missed_note
from filmlog.errors import FilmlogError, checked_count, warn
from filmlog.log import USER, Event, Log, StrPath
from filmlog.log.events import ActivityFailed, DeptWoke
from filmlog.log.file import StaleLog
from filmlog.log.fork import fork
from filmlog.projections.summary import task
from filmlog.words import clip


class Council(Acts):
    """A crew at work on one log. A setting that you leave out stays as the log has it.

    Args:
        log: An empty log, or a film to go on with.
        model: "rehearsal", which is scripted; "provider:name"; a name served at `base_url`; an
            `fl.Model`; or a pydantic-ai model.
        base_url: The address of an OpenAI-compatible server, such as Ollama.
        budget_usd: No call starts once this much is spent, counted from the log's last fork.
            It holds until `math.inf` lifts it. Under it, a call with no price stops the run.
        round_cap: The most rounds that a gate may take. It is 3 for a new film.
        crew: A crew file, or what `fl.crew` returns.
        models: Other models for some of the crew, by "department", "role" or "department/role".
        renderer: An `fl.ImageModel`, or a function from a shot to a picture's bytes.
        reuse: Other logs, whose replies are taken at no cost wherever the request is the same.
        follow: Another log. What you did in it, such as answers and edits, is repeated in this one.
        price_as: A listed model whose prices to use, for a model that has none; or "free".
        sampling: pydantic-ai's model settings, such as `{"temperature": 0.7}`.
        attempts: How often a call is tried before its failure is put to you. It is 3 at first.
        timeout: The seconds that one call may take, unless its `fl.Model` has its own.
        api_key: The key for `model`, if it isn't in the provider's usual variable.
        progress: Whether to show who is at work.
        concurrency: The most calls at once. By default it is 4 for a hosted model, and 1 for a
            `base_url`, which is often a single machine. The film doesn't depend on it.
        edition: The prompts and schedule to open a film with: 1 to 4. A film keeps its own.
            The default is 4, for a capable model. A small one does better on 3.

    >>> council = fl.Council(fl.create(), "rehearsal")
    >>> _ = council.open("a 10-second clip of high fashion in the slums of India")
    >>> _ = council.answer(council.run().event, "B")
    >>> council.run().state
    'wrapped'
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
        reuse: Log | Iterable[Log] | None = None,
        follow: Log | None = None,
        price_as: str | None = None,
        sampling: Mapping[str, Any] | None = None,
        attempts: int | None = None,
        timeout: float = 600,
        api_key: str | None = None,
        progress: bool = True,
        concurrency: int | None = None,
        edition: int | None = None,
    ) -> None:
        if not isinstance(log, Log):
            raise FilmlogError("A council works on a log. Give it fl.create('film.jsonl').")
        self._reuse = [] if reuse is None else checked_logs(reuse)
        self._goes_alone = reuse is not None and not self._reuse  # It was told to reuse nothing.
        if follow is not None:
            checked_logs([follow])
        check_is_a_film(log)
        self._limits = _given(round_cap=round_cap)
        if budget_usd is not None:
            self._limits["budget_usd"] = checked_budget(budget_usd)
        self.progress = progress
        self.concurrency = concurrency
        self._check_concurrency()
        self._crew = None if crew is None else read_crew(crew)
        self._work_on(log, follow)
        self.edition = edition
        check_edition(edition, self._state, self._crew)

        logged = self._state.settings
        if price_as is None and (model is None or name_of(model) == logged.model):
            price_as = logged.price_as
        self.cast = Cast(model, base_url, api_key, price_as, timeout, sampling)
        models = self.crew.by_member(models) if models else {}
        self._given_settings = _given(attempts=attempts, sampling=blanked(sampling))
        self._given_settings |= self.cast.hire(model, models, renderer, self._crew)
        logged.changed(self._changes())  # A bad setting is refused now, and not at the first step.

    @property
    def budget_usd(self) -> float | None:
        """The budget in force. Set it to None to lift it."""
        return self.settings.budget_usd

    @budget_usd.setter
    def budget_usd(self, usd: float | None) -> None:
        self._set_limit("budget_usd", checked_budget(usd))

    @property
    def round_cap(self) -> int:
        """The most rounds that a gate may take."""
        return self.settings.round_cap

    @round_cap.setter
    def round_cap(self, rounds: int | None) -> None:
        if rounds is not None:
            self._set_limit("round_cap", rounds)

    @property
    def crew(self) -> Crew:
        return self._crew or (self._state.crew if self._state.film.gate else read_crew())

    @property
    def settings(self) -> Settings:
        """The log's settings, with the changes that this council was given."""
        return self._state.settings.changed(self._changes())

    @property
    def identities(self) -> list[Identity]:
        """Whom this council would call."""
        return [player.identity for player in self.cast.players.values()]

    @property
    def scripted(self) -> bool:
        """Whether the rehearsal plays the film, rather than a model."""
        return self.settings.model == Rehearsal.name

    @property
    def status(self) -> Status:
        with self.log.lock:  # A run in another thread may be adding to the log.
            return council_status(self.log, self.settings, self.cast, self._missed_acts())

    def open(self, brief: str, seconds: float | None = None, given: Given | None = None) -> Status:
        """Start the film, by opening its first gate.

        Args:
            brief: What film you want, in a sentence or two.
            seconds: Its running time. By default it is the one that the brief opens with, as in
                "a 30-second ad". Failing that, the director proposes one, as a guess.
            given: Your own work to start from, as `{"script": [{"action": "…"}, …]}`. It changes
                only by a ruling, or by you. Whatever comes before it is worked out from it.
        """
        check_is_a_film(self.log)
        if self._state.film.gate:
            raise FilmlogError("This log has its brief. Go on with run(), or start another log.")
        if not isinstance(brief, str) or not (brief := brief.strip()):
            raise FilmlogError("A brief can't be empty. Say what film you want, in a sentence.")
        self._check_rehearsal(brief)
        edition, seconds = edition_and_length(brief, seconds, self.edition, self._reuse)
        open_film(self.log, brief, seconds, self.settings, self.crew, edition, given)
        return self.status

    def step(self) -> Status:
        """Make one call. If it is the last of its batch, write all that follows from the batch."""
        return self._drive(stop_before=("dept.woke",), most_calls=1)

    def round(self) -> Status:
        """Go on to the end of this round."""
        return self._drive(stop_before=("round.advanced", "gate.opened"))

    def run(self, watch: Callable[[], None] | None = None) -> Status:
        """Go on until the film wraps, or needs you. `watch` is called as the log grows."""
        return self._drive(watch=watch)

    def stop(self, now: bool = False) -> None:
        """From another thread: end the run once its calls are recorded. `now` cancels them."""
        run_of(self.log).stop(now)

    def retry(self, failure: str, model: Any = None, base_url: str | None = None) -> Event:
        """Try a `failure`'s call again. Give a `model` and `base_url` to use another for this call.

        If that model has the name of one already in use, it replaces that one from here on.
        """
        event = self._still_open(failure, ActivityFailed, self._film.failures)
        payload = {"kind": "retry", "text": "Try again."}
        if model is not None:
            renders = event.payload.kind == "render"
            name = self.cast.add_renderer(model) if renders else self.cast.add(model, base_url)
            if name == Rehearsal.name:
                check_brief(self._state.brief)
            payload |= {"text": f"Try again on {name}.", "model": name}
        return self._act("note.recorded", event, payload)

    def fork(self, at: int | str, path: StrPath | None = None) -> "Council":
        """A council like this one on a fork of its log, which reuses this log's replies.

        `at` and `path` are as in `fl.fork`.
        """
        return self._copy_on(fork(self.log, at, path), follow=None)._with_sources_noted()

    def intervene(
        self,
        event: str,
        reply: Any = None,
        bundle: Mapping[str, str] | None = None,
        path: StrPath | None = None,
    ) -> "Council":
        """A council on a fork in which one call goes another way. Run it to see what follows.

        Every other reply is reused where its request is unchanged, and your acts are done again.

        Args:
            event: The id of the call, as `fl.calls` gives it, or of an event that it produced.
            reply: A reply to use in place of the model's: a dict, or its JSON.
            bundle: New texts for parts of the bundle, by name. With neither this nor `reply`, the
                same request is made afresh.
            path: A new file for the fork. Without one, the fork is in memory.

        >>> council = fl.Council(fl.example())
        >>> review = fl.calls(council.log).filter(role="critic")["event"][0]
        >>> quiet = council.intervene(review, reply={"flags": []})
        >>> _ = quiet.step()
        >>> fl.calls(quiet.log).filter("intervened")["department"].item()
        'camera'
        """
        wake = first_wake(self.log, event)
        note = intervention(wake, reply, bundle)
        log = fork(self.log, wake.id)
        log.append("note.recorded", actor=USER, payload=note)
        return self.resumed(log if path is None else log.saved_as(path))._with_sources_noted()

    def resumed(self, fork: Log) -> "Council":
        """A council on an existing `fork` of this log. It reuses replies, and repeats your acts."""
        return self._copy_on(fork, follow=self.log)

    def __repr__(self) -> str:
        return f"<Council on {self.settings.model}>\n{self.status}"

    def _copy_on(self, log: Log, follow: Log | None) -> "Council":
        """A council with the same settings on another log. It reuses this log's replies."""
        other = copy(self)
        other._reuse = [self.log, *self._reuse]
        if self.budget_usd is not None:  # The log may have got it after the point of the fork.
            other._limits = self._limits | {"budget_usd": self.budget_usd}
        other._work_on(log, follow)
        return other

    def _with_sources_noted(self) -> "Council":
        if note := sources_note(self.log, self._reuse, self._followed):
            note.append_to(self.log)
        return self

    def _work_on(self, log: Log, follow: Log | None) -> None:
        self.log, self._followed = log, follow
        self.other_runs = OtherRuns()
        self._warned: set[str] = set()
        kept = frozenset(_given(crew=self._crew, round_cap=self._limits.get("round_cap")))
        self._follower = None if follow is None else Follower(log, follow, kept)

    def _changes(self) -> dict[str, Any]:
        return self._given_settings | self._limits

    def _set_limit(self, name: str, value: float | None) -> None:
        """The log is told at once, so that a restart keeps the new limit."""
        with self.log.lock:
            state = self._state
            settings = state.settings.changed({name: value})
            self._limits = self._limits | {name: value}
            is_open = state.film.gate and state.has_crew and not self.log.read_only
            if is_open and (note := settings_note(state, settings, None)):
                note.append_to(self.log)

    def _missed_acts(self) -> list[Event]:
        return self._follower.missed() if self._follower else []

    def _drive(
        self,
        stop_before: tuple[str, ...] = (),
        most_calls: int | None = None,
        watch: Callable[[], None] | None = None,
    ) -> Status:
        """Take steps. After the first call, stop before an event of a type in `stop_before`."""
        if self.log.read_only and isinstance(self._next(), Stop):
            return self.status
        self.log.check_writable()
        self._check_concurrency()
        if not self._goes_alone:
            check_sources(self.log, self._reuse, self._followed)
        run = run_of(self.log)
        path = CallPath(self.log, self._reuse, self.budget_usd, self.other_runs, self._warned)
        caller = CouncilCaller(path, self.concurrency, self.cast)

        def write() -> Sequence[DeptWoke]:
            step = self._write_drafts(stop_before if caller.calls else ())
            path.budget = self._state.settings.budget_usd
            if watch:
                watch()
            if wakes := [flight.wake for flight in run.in_flight.values()]:
                doing = "; ".join(
                    f"{wake.actor.department} wakes to {task(wake)}" for wake in wakes
                )
                bar.set_description_str(clip(f"call {caller.calls} · {doing}"))
            if not isinstance(step, Calls) or caller.calls == most_calls:
                return ()
            return self._follower.in_order(step.wakes) if self._follower else step.wakes

        is_quiet = not self.progress or all(
            player.is_instant for player in self.cast.players.values()
        )
        with (
            run.alone() as started_before,
            tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=is_quiet) as bar,
        ):
            caller.work(write, started_before)
        status = self.status
        if status.state == "wrapped" and (missed := self._missed_acts()):
            warn(missed_note(missed), ActsNotFollowed)
        return status

    def _write_drafts(self, stop_before: tuple[str, ...]) -> Step:
        """Append each event that needs no call, and return the step that comes after them."""
        with self.log.lock:  # Or the user might act between choosing an event and adding it.
            self.log.refresh()
            while isinstance(step := self._next(), Draft) and step.type not in stop_before:
                with suppress(StaleLog):  # Another process wrote first, so choose again.
                    step.append_to(self.log)
                    if self._follower:
                        self._follower.note_appended(step)
                self.log.refresh()
            return step

    def _next(self) -> Step:
        state = self._state
        if state.film.gate and (note := settings_note(state, self.settings, self._crew)):
            self._check_rehearsal(state.brief)
            return note
        step = next_step(tracker_of(self.log))
        if self._follower and (act := self._follower.act(state, step)):
            return act
        if isinstance(step, Calls):
            return sources_note(self.log, self._reuse, self._followed) or step
        return step

    def _check_concurrency(self) -> None:
        if self.concurrency is not None:
            checked_count("concurrency", self.concurrency)

    def _check_rehearsal(self, brief: str) -> None:
        """If the rehearsal is to play, check that it knows the brief before writing anything."""
        if Rehearsal.name in self.settings.players:
            check_brief(brief)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
