"""A scorer that asks a model for a grade."""

import tomllib
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from filmlog.calls.path import CallPath
from filmlog.calls.players.keys import blanked
from filmlog.calls.players.model import Model
from filmlog.calls.players.player import Player
from filmlog.calls.questions import Asker, Question, question
from filmlog.council.config.edition import part_line, spaced
from filmlog.errors import FilmlogError, warn
from filmlog.log import Log, events as ev, snapshot
from filmlog.projections.results import final_answer, task_of
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.state import RENDER_SHEET, project
from filmlog.projections.totals import new_spend
from filmlog.studies.scoring.score_logs import ScoreLogs

_WORDS = tomllib.loads(Path(__file__).with_name("judge.toml").read_text("utf-8"))
_USUAL_REPLY = 60  # Tokens: a reason of two sentences, and a grade.


class Grade(NamedTuple):
    value: float | None
    reason: str
    event: str | None = None  # The judge's call, in the log of scores.
    usd: float = 0  # What judges were paid for it just now. Only `scored` fills this in.
    over_budget: bool = False


@dataclass
class Grading:
    """What the judges that a scorer calls are held to, and what came of their calls."""

    scores: ScoreLogs
    budget_usd: float | None = None  # What is left to spend.
    draw: int = 1  # Each draw of a grade is a call of its own.
    usd: float = 0
    refusal: str | None = None  # Why the budget allowed no call.


# A judge may be called from inside the user's function, as in `lambda log: judge(log) >= 4`.
GRADING = ContextVar[Grading]("grading")


@dataclass(frozen=True)
class Judge:
    """Call it with a log for its grade, or give it to `fl.score` or `fl.attribute`."""

    rubric: str
    model: Player
    scale: int
    sampling: dict[str, Any]
    _warned: set[str] = field(default_factory=set, repr=False, compare=False)

    def __call__(self, log: Log) -> float | None:
        return self.grade(log, GRADING.get(Grading(ScoreLogs()))).value

    def grade(self, log: Log, grading: Grading) -> Grade:
        if not (asked := self._question(snapshot(log), grading.draw)):
            return Grade(None, "Nothing has been written yet, or no result was recorded.")
        outcome = self._recorded(log, grading.scores, asked) or self._ask(log, grading, asked)
        if isinstance(outcome, ev.ActivityCompleted):
            said = outcome.payload.reply
            return Grade(float(said["grade"]), said["reason"], outcome.id)
        if outcome is None:
            return Grade(None, str(grading.refusal), over_budget=True)
        warn(f"The judge gave no grade, so the score is null. {outcome.payload.error}")
        return Grade(None, outcome.payload.error, outcome.id)

    def estimate(self, log: Log, scores: ScoreLogs, draw: int = 1) -> Spend:
        """What a grade would cost, at four characters to a token. Nothing is called or written."""
        asked = self._question(log, draw)
        if not asked or self._recorded(log, scores, asked):
            return NOTHING
        read = sum(len(part.text) for part in asked.payload.bundle) // 4
        usd = self.model.usd_for(read, _USUAL_REPLY)
        return Spend(1, read, _USUAL_REPLY, priced_usd=usd or 0, unpriced=int(usd is None))

    def _recorded(self, log: Log, scores: ScoreLogs, asked: Question) -> ev.CallEnded | None:
        paths = (CallPath(kept, warned=self._warned) for kept in scores.all_of(log))
        answers = (Asker(path, None, self.model).answer(asked) for path in paths)
        return next((end for end in answers if isinstance(end, ev.ActivityCompleted)), None)

    def _ask(self, log: Log, grading: Grading, asked: Question) -> ev.CallEnded | None:
        """Call the model, and return the last outcome. None if the budget stopped it short."""
        scores = grading.scores.to_write(log)
        if (budget := grading.budget_usd) is not None:
            budget = max(0, budget - grading.usd)
        before = new_spend(scores).priced_usd
        path = CallPath(scores, (), budget, grading.scores.earlier_grades, self._warned, before)
        asker = Asker(path, None, self.model)
        asker.ask([asked])
        paid = new_spend(scores).priced_usd - before
        grading.usd += paid
        outcome = asker.answer(asked)
        if not isinstance(outcome, ev.ActivityCompleted) and (refusal := path.refusal(self.model)):
            is_spent = budget is not None and paid >= budget
            grading.refusal = "The budget is spent. Raise it to go on." if is_spent else refusal
            return None
        return outcome

    def _question(self, log: Log, draw: int) -> Question | None:
        if not (shown := _shown(log)):
            return None
        words = _WORDS if "film" in shown else _WORDS["agent"]
        grades = ", ".join(map(str, range(1, self.scale + 1)))
        bundle = {
            "system message": words["system"],
            "rubric": self.rubric,
            **shown,
            "task": Template(words["task"]).substitute(scale=self.scale),
            "reply shape": Template(_WORDS["shape"]).substitute(grades=grades),
            "reply_schema": Template(_WORDS["schema"]).substitute(grades=grades),
        }
        payload = {
            "task": "grade the film" if "film" in shown else "grade the result",
            "bundle": [{"name": name, "text": text} for name, text in bundle.items()],
            "locks": {},
            "sampling": self.sampling,
            "max_tokens": _WORDS["max_tokens"],
            "scale": self.scale,
            "head": log[-1].id,  # So that the grade goes with the run when that is saved.
        }
        return question({"department": "judge", "role": "judge"}, payload, draw)


def _shown(log: Log) -> dict[str, str]:
    """The parts of the bundle that say what the run made. Empty if it has made nothing yet."""
    if film := _film_text(log):
        return {"film": film}
    if project(log).brief or not (result := final_answer(log)):
        return {}
    return {"the agent's task": task_of(log) or "It wasn't recorded.", "the agent's result": result}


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

    The model sees a film's brief and artifacts, or an agent's task and result, but not the arm or
    the cost. Each grade is kept in the log of scores, and is paid for once. One that fails is null.

    Args:
        rubric: What makes a film or a result good, in a few sentences.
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
