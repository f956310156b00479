"""One run of a sweep. It holds only paths and settings, so it can be sent to another machine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filmlog.calls.run_lock import AlreadyRunning
from filmlog.council.council import Council
from filmlog.council.follow import answer_in, default_answer
from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import USER, Log, events as ev
from filmlog.players.keys import without_keys
from filmlog.projections.state import project
from filmlog.studies.shared_limits import SharedLimits

NO_ASK = "No ask comes after the fork to take `answer`. Fork earlier."
_FIXED_SEED = "With a fixed `seed`, repeats may all be the same, and each is paid for. Take it out."


@dataclass(frozen=True)
class Trial:
    path: Path
    parent: Path
    kept: int  # How many of the parent's events it starts with.
    limits: SharedLimits
    settings: dict[str, Any]  # A council's, and perhaps `answer` and `brief`.
    reuse: bool
    follow: bool
    retry: bool

    def run(self) -> None:
        log, parent = load(self.path, append=True), load(self.parent)
        settings = dict(self.settings)
        settings.update(progress=False, reuse=[parent] if self.reuse else [])
        answer, brief = settings.pop("answer", None), settings.pop("brief", None)
        council = Council(log, **settings)
        if not project(log).brief:
            council.open(brief)
        if self.retry:
            for failure in project(log).failures:
                council.retry(failure)
        if answer is not None and not any(e.type == "ask.answered" for e in log.since(self.kept)):
            if not (ask := run_until_asked(council, self.limits)):
                if council.status.state == "wrapped":
                    raise FilmlogError(NO_ASK)
                return
            council.answer(ask.id, answer)
        if self.follow:
            council = Council(log, **settings, follow=parent)
        run_to_the_end(council, parent, self.limits)

    def record(self, error: Exception) -> None:
        """Leave the reason in the log of a run that couldn't go on."""
        if isinstance(error, AlreadyRunning):  # That log belongs to the run that is working on it.
            raise error
        log = load(self.path, append=True)
        text = without_keys(str(error) or repr(error))
        last = log[-1]
        if not (ev.is_note(last, "crash") and last.payload.text == text):
            log.append("note.recorded", actor=USER, payload={"kind": "crash", "text": text})


def run_until_asked(council: Council, limits: SharedLimits) -> ev.AskOpened | None:
    def watch() -> None:
        if limits.stop.exists():
            council.stop()

    council.other_runs = limits
    stopped_at = council.run(watch).event
    return project(council.log).asks.get(stopped_at or "")


def run_to_the_end(council: Council, parent: Log, limits: SharedLimits) -> None:
    """Each ask gets the parent's answer to the same question, or else the default."""
    while ask := run_until_asked(council, limits):
        earlier = answer_in(parent, ask)
        council.answer(ask.id, earlier.payload.answer if earlier else default_answer(ask))


def sampling_warnings(council: Council, repeats: int) -> list[str]:
    """Return a warning if a seed wastes repeats. Also warns now of settings a model ignores."""
    sampling = council.settings.sampling
    dropped = [model.warn_of_dropped(sampling) for model in council.cast.models]
    is_seeded = sampling.get("seed") is not None and any("seed" not in it for it in dropped)
    return [_FIXED_SEED] if is_seeded and repeats > 1 else []
