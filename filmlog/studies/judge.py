"""A scorer that asks a model for a grade."""

import json
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, cast

from filmlog.council.calls.attempts import attempt, record
from filmlog.council.config.edition import LATEST, part_line, spaced
from filmlog.council.schedule import reply_outline
from filmlog.council.schedule.batch import is_worth_retrying
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, events as ev
from filmlog.players.keys import blanked
from filmlog.players.model import Model
from filmlog.players.player import Player
from filmlog.projections.index import latest
from filmlog.projections.state import RENDER_SHEET, project
from filmlog.studies.score_log import ScoreLogs

_WORDS = tomllib.loads(Path(__file__).with_name("judge.toml").read_text("utf-8"))
_ATTEMPTS = 3


class Grade(NamedTuple):
    value: float | None
    reason: str
    event: str | None = None  # The judge's call, in the log of scores.


@dataclass(frozen=True)
class Judge:
    """Call it with a log for its grade, or give it to `fl.score` or `fl.attribute`."""

    rubric: str
    model: Player
    scale: int
    sampling: dict[str, Any]

    def __call__(self, log: Log) -> float | None:
        return self.grade(log, ScoreLogs()).value

    def grade(self, log: Log, scores: ScoreLogs) -> Grade:
        if not (film := _film_text(log)):
            return Grade(None, "Nothing has been written yet.")
        reply = self._earlier_reply(film, scores.of(log))
        outcome = reply or self._ask(log, film, scores.of(log, to_write=True))
        if isinstance(outcome, ev.ActivityCompleted):
            said = outcome.payload.reply
            return Grade(float(said["grade"]), said["reason"], outcome.id)
        warning = f"The judge gave no grade, so the score is null. {outcome.payload.error}"
        warn(warning)
        return Grade(None, outcome.payload.error, outcome.id)

    def _earlier_reply(self, film: str, scores: Log) -> ev.ActivityCompleted | None:
        """This judge's grade for the same film, if it has been paid for already."""
        replies: list[ev.ActivityCompleted] = latest(scores, ("type", "activity.completed")).items
        for reply in replies:
            wake = scores.typed(str(reply.caused_by), ev.DeptWoke).payload
            asked = wake.given("rubric"), wake.given("film"), wake.scale, wake.sampling
            is_same = asked == (self.rubric, film, self.scale, self.sampling)
            if is_same and reply.actor.model == self.model.name:
                return reply
        return None

    def _ask(self, log: Log, film: str, scores: Log) -> ev.CallEnded:
        """Call the model, trying again after a failure that may pass. Returns the last outcome."""
        actor = {"department": "judge", "role": "judge", "model": self.model.name}
        for failures in range(_ATTEMPTS):
            woke = scores.refresh_and_append("dept.woke", actor=actor, payload=self._wake(film))
            wake = cast(ev.DeptWoke, woke)
            end = record(scores, wake, self.model.name, attempt(self.model, wake, log, failures))
            if isinstance(end, ev.ActivityCompleted) or not is_worth_retrying(end):
                break
            if failures + 1 < _ATTEMPTS:
                time.sleep(end.payload.retry_after or 0)
        return end

    def _wake(self, film: str) -> dict[str, Any]:
        fields = {
            "reason": {"type": "string", "maxLength": 320},
            "grade": {"type": "number", "enum": list(range(1, self.scale + 1))},
        }
        schema = reply_outline.closed_object(**fields)
        bundle = {
            "system message": _WORDS["system"],
            "rubric": self.rubric,
            "film": film,
            "task": Template(_WORDS["task"]).substitute(scale=self.scale),
            "reply shape": reply_outline.described(schema, LATEST.prompts),
            "reply_schema": json.dumps(reply_outline.without_lengths(schema)),
        }
        return {
            "task": "grade the film",
            "bundle": [{"name": name, "text": text} for name, text in bundle.items()],
            "locks": {},
            "sampling": self.sampling,
            "max_tokens": reply_outline.token_limit(schema),
            "scale": self.scale,
        }


def _film_text(log: Log) -> str:
    """The brief and the artifacts as they stand. Nothing in it says how the film was made."""
    state = project(log)
    sections = []
    for name, commit in state.artifacts.items():
        if name != RENDER_SHEET:  # It only repeats the shot list.
            lines = (f"{part.id}: {part_line(part)}" for part in commit.payload.parts)
            sections.append("\n".join([f"{spaced(name).capitalize()}:", *lines]))
    brief = f"Brief: {state.brief.payload.brief}" if state.brief else ""
    return "\n\n".join(filter(None, [brief, *sections])) if sections else ""


def judge(
    rubric: str,
    model: Any,
    base_url: str | None = None,
    *,
    scale: int = 5,
    sampling: dict[str, Any] | None = None,
    **options: Any,
) -> Judge:
    """A scorer that asks a model for a reason and a grade.

    The model sees the brief and the artifacts, but not the arm or the cost. Each grade is kept in
    the log of scores, and is paid for once. A grade that fails is null.

    Args:
        rubric: What makes a film good, in a few sentences.
        model: As for a council.
        base_url: The address of an OpenAI-compatible server.
        scale: The best grade. The worst is 1.
        sampling: pydantic-ai's model settings, such as `{"temperature": 0}`.
        **options: `api_key`, `price_as` and `timeout`, as for `fl.Model`.

    >>> fl.judge("Can it be filmed?", "llama3.2", base_url="http://127.0.0.1:11434/v1").scale
    5
    """
    if not isinstance(rubric, str) or not rubric.strip():
        raise FilmlogError("A rubric can't be empty. Say what makes a film good.")
    if not isinstance(scale, int) or not 2 <= scale <= 100:
        raise FilmlogError(f"`scale` is the best grade, from 2 to 100. It can't be {scale!r}.")
    if blanked(sampling) != sampling or "extra_headers" in (sampling or {}):
        raise FilmlogError("A judge's `sampling` is logged, so it can't hold a key. Use `api_key`.")
    player = model if isinstance(model, Player) else Model(model, base_url, **options)
    return Judge(rubric.strip(), player, scale, dict(sampling or {}))
