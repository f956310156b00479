"""A scorer that asks a model for a grade."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from filmlog.calls.path import CallPath
from filmlog.calls.questions import Asker, Question, question
from filmlog.council.config.edition import part_line, spaced
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, events as ev
from filmlog.players.keys import blanked
from filmlog.players.model import Model
from filmlog.players.player import Player
from filmlog.projections.state import RENDER_SHEET, project
from filmlog.projections.totals import new_spend
from filmlog.studies.score_log import ScoreLogs

_WORDS = tomllib.loads(Path(__file__).with_name("judge.toml").read_text("utf-8"))


class Grade(NamedTuple):
    value: float | None
    reason: str
    event: str | None = None  # The judge's call, in the log of scores.
    usd: float = 0  # What was paid for it just now.
    over_budget: bool = False


@dataclass(frozen=True)
class Judge:
    """Call it with a log for its grade, or give it to `fl.score` or `fl.attribute`."""

    rubric: str
    model: Player
    scale: int
    sampling: dict[str, Any]
    _warned: set[str] = field(default_factory=set, repr=False, compare=False)

    def __call__(self, log: Log) -> float | None:
        return self.grade(log, ScoreLogs()).value

    def grade(
        self, log: Log, scores: ScoreLogs, budget_usd: float | None = None, draw: int = 1
    ) -> Grade:
        """`budget_usd` is what is left to spend. Each `draw` is a grade of its own."""
        if not (film := _film_text(log)):
            return Grade(None, "Nothing has been written yet.")
        asked = self._question(film, draw)
        asker = self._asker(scores.of(log), budget_usd)
        if not asker.is_settled(asked):
            asker = self._asker(scores.of(log, to_write=True), budget_usd)
            asker.ask([asked])
        paid = new_spend(asker.path.log).priced_usd - asker.path.spent_before
        outcome = asker.answer(asked)
        if isinstance(outcome, ev.ActivityCompleted):
            said = outcome.payload.reply
            return Grade(float(said["grade"]), said["reason"], outcome.id, paid)
        if (refusal := asker.path.refusal(self.model)) or not outcome:
            return Grade(None, str(refusal), None, paid, over_budget=True)
        warn(f"The judge gave no grade, so the score is null. {outcome.payload.error}")
        return Grade(None, outcome.payload.error, outcome.id, paid)

    def _asker(self, scores: Log, budget: float | None) -> Asker:
        earlier = new_spend(scores).priced_usd
        path = CallPath(scores, budget=budget, warned=self._warned, spent_before=earlier)
        return Asker(path, None, self.model)

    def _question(self, film: str, draw: int) -> Question:
        grades = ", ".join(map(str, range(1, self.scale + 1)))
        bundle = {
            "system message": _WORDS["system"],
            "rubric": self.rubric,
            "film": film,
            "task": Template(_WORDS["task"]).substitute(scale=self.scale),
            "reply shape": Template(_WORDS["shape"]).substitute(grades=grades),
            "reply_schema": Template(_WORDS["schema"]).substitute(grades=grades),
        }
        payload = {
            "task": "grade the film",
            "bundle": [{"name": name, "text": text} for name, text in bundle.items()],
            "locks": {},
            "sampling": self.sampling,
            "max_tokens": _WORDS["max_tokens"],
            "scale": self.scale,
        }
        return question({"department": "judge", "role": "judge"}, payload, draw)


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
        **options: `api_key`, `price_as`, `timeout` and `same_as`, as for `fl.Model`.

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
