"""Asking calls that stand alone, as a judge's and `reask`'s do. Each is paid for once."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from filmlog.calls.caller import Caller
from filmlog.calls.history import is_worth_retrying
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.player import Player
from filmlog.calls.reuse import request_key, wakes_with
from filmlog.log import events as ev
from filmlog.log.parsing import as_line
from filmlog.log.payloads import Wake
from filmlog.projections.causes import outcome_of

ATTEMPTS = 3


class Question(NamedTuple):
    actor: dict[str, Any]  # Its department and role. The model is the player's.
    payload: Wake


def question(actor: dict[str, Any], payload: dict[str, Any], repeat: int = 1) -> Question:
    """Each `repeat` of a question is a call of its own."""
    if repeat > 1:
        payload = payload | {"repeat": repeat}
    return Question(actor, Wake.model_validate_json(as_line(payload)))


@dataclass
class Asker(Caller):
    """Puts questions to one player. The answers in its log are reused, so asking again resumes."""

    model: Player
    keeps_failures: bool = False  # Whether a failure that was paid for stands, as a reply does.

    def player(self, wake: ev.DeptWoke) -> Player:
        return self.model

    def attempts(self, question: Question) -> list[ev.CallEnded]:
        """What came of each time that this model was asked it."""
        return [outcome for outcome in self._outcomes(question) if self._is_own(outcome)]

    def answer(self, question: Question) -> ev.CallEnded | None:
        """The model's reply in the log, or else its latest failure. None if it wasn't asked."""
        replies = [end for end in self._outcomes(question) if isinstance(end, ev.ActivityCompleted)]
        reply = self.path.first_match(replies, self.model.identity)
        return reply or next(reversed(self.attempts(question)), None)

    def is_settled(self, question: Question) -> bool:
        """Whether the log holds an answer that isn't to be asked for again."""
        match self.answer(question):
            case ev.ActivityFailed() as failure:
                was_answered = bool(
                    failure.cost and (failure.cost.input_tokens or failure.payload.reply)
                )
                return self.keeps_failures and was_answered and not self._may_retry(failure)
            case reply:
                return reply is not None

    def ask(self, questions: Iterable[Question], on_answer: Callable[[], Any] = bool) -> None:
        """Ask what isn't settled, until the budget stops it. Others that use the log wait."""
        distinct = {request_key(asked.payload): asked for asked in questions}
        if all(map(self.is_settled, distinct.values())):
            return
        waiting = deque(distinct.values())
        under_way: dict[Hashable, tuple[Question, ev.DeptWoke]] = {}

        def write() -> list[ev.DeptWoke]:
            for key, (question, wake) in list(under_way.items()):
                end = outcome_of(self.path.log, wake)
                if isinstance(end, ev.ActivityFailed) and self._may_retry(end):
                    under_way[key] = question, self._wake(question, end)
                elif end:
                    del under_way[key]
                    on_answer()
            room = self.concurrency or self.model.concurrency
            while waiting and len(under_way) < room and not self.path.refusal(self.model):
                if self.is_settled(question := waiting.popleft()):
                    on_answer()
                else:
                    under_way[request_key(question.payload)] = question, self._wake(question)
            return [wake for _, wake in under_way.values()]

        with self.run.alone(wait=True) as started_before:
            self.work(write, started_before)

    def _outcomes(self, question: Question) -> list[ev.CallEnded]:
        wakes = wakes_with(self.path.log, request_key(question.payload))
        return [end for wake in wakes if (end := outcome_of(self.path.log, wake))]

    def _is_own(self, outcome: ev.CallEnded) -> bool:
        return self.model.identity.matches(Identity.of(outcome))

    def _may_retry(self, failure: ev.ActivityFailed) -> bool:
        return is_worth_retrying(failure) and self.path.history.failures[failure.id] < ATTEMPTS

    def _wake(self, question: Question, failure: ev.ActivityFailed | None = None) -> ev.DeptWoke:
        """A wake for the question. One that an earlier run left unanswered is taken up."""
        log = self.path.log
        for wake in wakes_with(log, request_key(question.payload)):
            if wake.id in self.path.history.unanswered and wake.actor.model == self.model.name:
                return wake
        event = log.refresh_and_append(
            "dept.woke",
            actor=question.actor | {"model": self.model.name},
            payload=question.payload.plain(),
            caused_by=failure and failure.id,
        )
        return cast(ev.DeptWoke, event)
