"""Asking recorded calls again, each alone, and setting the new replies beside the old."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from tqdm.auto import tqdm

from filmlog.agents.resending import Resender
from filmlog.calls.budget import budget_in_force, note_budget
from filmlog.calls.path import CallPath
from filmlog.calls.players.model import Model
from filmlog.calls.players.player import Player
from filmlog.calls.questions import Asker, Question
from filmlog.calls.reuse import request_key
from filmlog.errors import FilmlogError, checked_count, disk_errors, warn
from filmlog.log import Log, StrPath, create, events as ev
from filmlog.log.log import open_file
from filmlog.projections.calls import reply_text
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, table
from filmlog.projections.spend import NOTHING, Spend, first_cost, paid_for
from filmlog.studies.reask.recorded_calls import RecordedCall, recorded_calls
from filmlog.studies.tables.files import Runs, say_how_to_resume, study_folder

LOG = "reask.filmlog"  # Its suffix keeps it apart from any runs in the same folder.


class _Row(NamedTuple):
    call: RecordedCall
    repeat: int
    question: Question | None  # None if the call can't be sent,
    why_not: str | None  # and this says why.
    answer: ev.CallEnded | None = None
    whole: Spend = NOTHING  # What its attempts have cost, whenever they were made.
    new: Spend = NOTHING

    @property
    def reason(self) -> str | None:
        if not self.question:
            return f"It wasn't asked again, since {self.why_not}."
        return self.answer.payload.error if isinstance(self.answer, ev.ActivityFailed) else None


def reask(
    runs: Runs,
    events: str | Iterable[str] | pl.DataFrame | None = None,
    *,
    model: Any,
    base_url: str | None = None,
    bundle: Mapping[str, str] | None = None,
    repeats: int = 1,
    folder: StrPath | None = None,
    budget_usd: float | None = None,
    dry_run: bool = False,
    progress: bool = True,
    **options: Any,
) -> pl.DataFrame:
    """Ask recorded calls again, alone, with nothing run on. The runs never change.

    There is a row for each call and repeat: `was` is the recorded reply, and `reply` the new one.
    If a call failed, or couldn't be sent faithfully, `reason` says why. Tokens and `usd` are what
    the new reply cost, and `new_calls` and `new_usd` are the part of that which was paid just now.
    `fl.inspector(rows)` shows the replies side by side.

    Args:
        runs: Films, agents' logs or traces: a log, a list of logs or paths, a folder, or rows.
        events: The calls' ids, or rows of `fl.calls`. By default, every model call.
        model: As for a council.
        base_url: The address of an OpenAI-compatible server.
        bundle: New texts for parts of each bundle, by name. A trace's parts are named by role,
            and the last message with that role is replaced.
        repeats: How often to ask each call.
        folder: Where to keep the log of the new calls. Give the same one again to resume.
        budget_usd: One limit for all the calls in that log. It holds until `math.inf` lifts it.
        dry_run: Whether to call nothing, and estimate `new_calls` and `new_usd` from the tokens
            that each call took before.
        progress: Whether to show a progress bar.
        **options: `api_key`, `price_as`, `timeout` and `same_as`, as for `fl.Model`.

    >>> film = fl.example("smollm3")
    >>> rulings = fl.calls(film).filter(step="rule")
    >>> local = fl.Model("llama3.2", "http://127.0.0.1:11434/v1")
    >>> fl.reask(film, rulings, model=local, dry_run=True)["new_calls"].sum()
    9
    """
    named = model if isinstance(model, Player) else Model(model, base_url, **options)
    player = Resender(named) if isinstance(named, Model) else named
    paths = player.paths if isinstance(player, Resender) else {}
    texts, rows = _checked_texts(bundle), []
    for call in recorded_calls(runs, events):
        why_not = call.why_unsendable(paths)
        for repeat in range(1, checked_count("repeats", repeats) + 1):
            question = None if why_not else call.question(texts, repeat, paths)
            rows.append(_Row(call, repeat, question, why_not))
    home = study_folder(folder)
    log = open_file(home / LOG, append=True) if (home / LOG).exists() else create()
    asker = _asker(log, player, budget_usd)
    waiting = [row.question for row in rows if row.question and not asker.is_settled(row.question)]
    known = len(log)
    if waiting and not dry_run:
        asker = _asker(_log_to_write(home / LOG), player, budget_usd)
        note_budget(asker.path.log, asker.path.budget)
        _ask(asker, waiting, home, progress)
    rows = list(_with_answers(rows, asker, known, dry_run))
    if not dry_run and (left := [row for row in rows if row.question and not row.answer]):
        why = asker.path.refusal(player) or "The run was stopped."
        warn(f"{len(left)} of {len(rows)} calls weren't asked. {why} Give folder={str(home)!r}.")
        rows = [row for row in rows if row.answer or not row.question]
    return _table(rows, home, dry_run)


def _checked_texts(bundle: Mapping[str, str] | None) -> Mapping[str, str]:
    texts = {} if bundle is None else bundle
    if not isinstance(texts, Mapping) or not all(isinstance(text, str) for text in texts.values()):
        raise FilmlogError("`bundle` gives parts their new texts, as {'task': 'Be brief.'}.")
    return texts


def _log_to_write(path: Path) -> Log:
    with disk_errors("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # An empty file is an empty log.
    return open_file(path, append=True)


def _asker(log: Log, player: Player, budget_usd: float | None) -> Asker:
    path = CallPath(log, budget=budget_in_force(log, budget_usd))
    return Asker(path, None, player, keeps_failures=True)


def _ask(asker: Asker, questions: list[Question], home: Path, progress: bool) -> None:
    distinct = {request_key(asked.payload) for asked in questions}
    with tqdm(total=len(distinct), unit="call", leave=False, disable=not progress) as bar:
        try:
            asker.ask(questions, bar.update)
        except KeyboardInterrupt:
            say_how_to_resume(home)
            raise


def _with_answers(rows: list[_Row], asker: Asker, known: int, dry_run: bool) -> Iterable[_Row]:
    """`known` events were in the log before. Rows that make one request share its reply."""
    log, counted = asker.path.log, set()
    for row in rows:
        if not (question := row.question):
            yield row
            continue
        row = row._replace(answer=asker.answer(question))
        if (key := request_key(question.payload)) not in counted:
            counted.add(key)
            attempts = asker.attempts(question)
            recent = (attempt for attempt in attempts if log.position(attempt.id) >= known)
            whole, new = (Spend.total(map(paid_for, some)) for some in (attempts, recent))
            if dry_run and not asker.is_settled(question):
                new = _estimate(row.call, asker.model)
            row = row._replace(whole=whole, new=new)
        yield row


def _estimate(call: RecordedCall, player: Player) -> Spend:
    before = first_cost(call.outcome)
    usd = player.usd_for(before.input_tokens, before.output_tokens)
    return Spend(calls=1, priced_usd=usd or 0, unpriced=usd is None)


def _table(rows: list[_Row], home: Path, dry_run: bool) -> pl.DataFrame:
    logs = {row.call.run: row.call.log for row in rows}
    paths = {run: log.path if dry_run else _file_of(log, home) for run, log in logs.items()}
    return table(
        rows,
        run=(TEXT, lambda row: row.call.run),
        event=(TEXT, lambda row: row.call.outcome.id),
        repeat=(INT, lambda row: row.repeat),
        was=(TEXT, lambda row: reply_text(row.call.outcome)),
        reply=(TEXT, lambda row: row.answer and reply_text(row.answer)),
        failed=(BOOL, lambda row: row.reason is not None),
        reason=(TEXT, lambda row: row.reason),
        input_tokens=(INT, lambda row: row.whole.input_tokens),
        output_tokens=(INT, lambda row: row.whole.output_tokens),
        cached_tokens=(INT, lambda row: row.whole.cached_tokens),
        usd=(FLOAT, lambda row: row.whole.usd_or_zero),
        new_calls=(INT, lambda row: row.new.calls),
        new_usd=(FLOAT, lambda row: row.new.usd_or_zero),
        estimated=(BOOL, lambda _: dry_run),
        path=(TEXT, lambda row: (path := paths[row.call.run]) and str(path)),
    )


def _file_of(log: Log, home: Path) -> Path:
    """The run's file, for the inspector. A run that is only in memory is saved for it."""
    if log.path:
        return log.path
    path = home / "asked" / f"{sha256(log[-1].id.encode()).hexdigest()[:16]}.jsonl"
    return path if path.exists() else log.save(path)
