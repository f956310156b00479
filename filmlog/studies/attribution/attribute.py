"""Which call mattered? Each call is drawn again, and the run goes on from there."""

import math
import warnings
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import polars as pl
from tqdm.auto import tqdm

from filmlog.calls.budget import checked_budget
from filmlog.calls.reuse import first_wake
from filmlog.council.council import Council
from filmlog.council.follow import ActsNotFollowed
from filmlog.errors import FilmlogError, checked_count, warn
from filmlog.loading import load
from filmlog.log import Log, StrPath, events as ev
from filmlog.log.score_file import SCORES
from filmlog.projections.calls import reply_text
from filmlog.projections.causes import last_outcome
from filmlog.projections.endings import FINISHED, ending
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, table
from filmlog.projections.spend import Spend
from filmlog.projections.summary import task
from filmlog.projections.totals import new_spend
from filmlog.studies.attribution import effects, redraws
from filmlog.studies.attribution.redraws import Call, FinishFork, Redraw
from filmlog.studies.running import estimates
from filmlog.studies.running.earlier_runs import spent_by, study_budget
from filmlog.studies.running.run_keys import digest
from filmlog.studies.running.runnable import Runnable, sampling_warnings
from filmlog.studies.running.runner import HIDDEN, Job, Runner, running
from filmlog.studies.scoring import intervals
from filmlog.studies.scoring.judge import Grade, Judge
from filmlog.studies.scoring.score_logs import ScoreLogs
from filmlog.studies.scoring.scores import Scorer, columns_for, scored, with_columns
from filmlog.studies.tables.files import study_folder
from filmlog.studies.tables.runs import runs
from filmlog.words import clip

_REDRAWS = pl.List(pl.Struct({"path": TEXT, "score": FLOAT}))


def attribute(
    council: Runnable,
    score: Scorer,
    repeats: int = 8,
    events: Iterable[str] | None = None,
    folder: StrPath | None = None,
    budget_usd: float | None = None,
    *,
    search: bool = False,
    dry_run: bool = False,
    workers: Any = 1,
    progress: bool = True,
) -> pl.DataFrame:
    """Find which call decided a run's score, with a row for each call.

    Each call is drawn afresh `repeats` times, and each time the run goes on to its end. Only the
    calls whose requests change are paid for. `effect` is their mean score less that of controls,
    which replay the run unchanged. `has_effect` allows for noise and for the number of calls.

    It first proves that the run replays, and refuses if it doesn't. To do so it runs an agent's
    program once, tools and all, with no model called. A dry run does that too.

    Drawing an early call again also redraws what depends on it, so early calls share the effect of
    later ones. The `decisive` call is therefore the last with an effect. If there is none,
    `conclusion` says how large an effect the study could have seen.

    Args:
        council: The council of a wrapped film, with the models that made it; or an agent that has
            finished.
        score: A scorer, as for `fl.score`. It is called in this process.
        repeats: How often each call is drawn again. With `search`, it is the most.
        events: The calls to try, as `fl.calls` gives them. By default, every call to a model.
        folder: Where the runs are kept. Those that it already holds aren't paid for again.
        budget_usd: One limit for the new spend of these runs and of the folder's judges. Without
            one, the last that these runs had holds, or else the council's. `math.inf` lifts it.
        search: Whether to spend draws only where the answer is still open. The calls before the
            decisive one are then left untried.
        dry_run: Call no model and write nothing. `new_calls` and `new_usd` are then estimates of
            what is still to pay, with a judge's grades, and the column `estimated` says so.
        workers: How many runs go on at once. An executor or a Dask client will do.
        progress: Whether to show a progress bar. A council that shows none shows none here.

    >>> council = fl.Council(fl.example(), progress=False)
    >>> last = fl.calls(council.log)["event"][-1:]
    >>> rows = fl.attribute(council, lambda log: fl.open_flags(log).height, 3, events=last)
    >>> rows.select("runs", "effect", "decisive", "new_calls").row(0)
    (3, 0.0, False, 3)
    """
    if not isinstance(council, Runnable) or not callable(score):
        raise FilmlogError(
            "Give a council or an agent, and a scorer, as fl.attribute(fl.Council(log), len)."
        )
    repeats = checked_count("repeats", repeats)
    checked_budget(budget_usd)
    if (end := ending(council.log)).outcome not in FINISHED:
        state = end.outcome or "ready"
        raise FilmlogError(f"This run is {state}. Run it to its end, then attribute it.")
    takes_columns = bool(columns_for(score, runs(council.log).columns))
    calls = _calls(council, events)
    with warnings.catch_warnings(action="ignore", category=ActsNotFollowed):
        redraws.check_replays(council)
    study = _Study(
        council, score, takes_columns, repeats, progress and council.progress, calls, Call()
    )
    for warning in sampling_warnings(council, max(2, repeats)):
        warn(warning)
    if dry_run:
        return study.estimated(study_folder(folder) if folder else None)

    home = study_folder(folder)
    account = f"attribution-{redraws.study_name(council)}"
    with (
        running(home, workers, [council], [account], account) as runner,
        # A film that goes another way is expected to miss some of the user's acts.
        warnings.catch_warnings(action="ignore", category=ActsNotFollowed),
    ):
        earlier = redraws.runs_in(home, council.log)
        runner.warn_of(redraws.share_out(earlier, council, [study.controls, *study.calls]))
        budget = study_budget(budget_usd, earlier, council.budget_usd)
        is_bounded = isinstance(council, Council) and isinstance(workers, int) and workers > 1
        most_calls = workers if is_bounded else math.inf
        runner.hold_to(budget, spent_by(earlier, [home / SCORES]), most_calls)
        # Runs are scored as they end, or they might use up the budget before a judge saw any.
        study.carry_out(runner, home, search, 2 * workers - 1 if isinstance(workers, int) else 64)
    return study.rows(_saved(council.log, home))


def _calls(original: Runnable, events: Iterable[str] | None) -> list[Call]:
    """The calls to try, in the order of their wakes."""
    log = original.log
    if events is None:
        events = _model_replies(log)
    ids = [events] if isinstance(events, str) else events
    by_wake = {}
    for id in ids:
        wake = first_wake(log, id)
        by_wake[wake.id] = Call(event=log[id].id, wake=wake, key=redraws.redraw_key(original, wake))
    return [by_wake[id] for id in sorted(by_wake, key=log.position)]


def _model_replies(log: Log) -> list[str]:
    replies = (event for event in log if isinstance(event, ev.ActivityCompleted))
    return [reply.id for reply in replies if reply.payload.kind == "model"]


def _saved(log: Log, home: Path) -> Path:
    """A file that holds the run itself, for the rows to point to."""
    own = log.path or log.assets.source
    if own and own.exists() and load(own).find(log[-1].id):
        return own.absolute()
    path = home / HIDDEN / f"run-{digest(log[-1].id)}.jsonl"
    return path if path.exists() else log.save(path)


@dataclass
class _Study:
    original: Runnable
    score: Scorer
    takes_columns: bool
    repeats: int
    progress: bool
    calls: list[Call]
    controls: Call

    def carry_out(self, runner: Runner, home: Path, search: bool, ahead: int) -> None:
        score_logs = ScoreLogs(home)

        def draw(calls: list[Call]) -> bool:
            """Give each of these one more draw. Returns whether the budget allowed them all."""
            work = FinishFork(
                self.original, is_control=any(call is self.controls for call in calls)
            )
            jobs = (Job(path, work) for path in redraws.paths_for(self.original, calls, home))
            allowed = []
            for call, job in zip(calls, runner.run(jobs, ahead), strict=True):
                allowed.append(self._take_in(call, load(job.path), score_logs, runner))
                bar.update()
            return all(allowed)

        controls = effects.controls_for(self.repeats) if self.calls else 0
        total = None if search else controls + self.repeats * len(self.calls)
        with tqdm(desc="Runs", total=total, leave=False, disable=not self.progress) as bar:
            draw([self.controls] * min(controls, 3))  # Enough to show that the scorer is at fault.
            if controls and not self.controls.scores:
                raise FilmlogError(
                    "The run itself got no score, so there is nothing to compare with. Check the "
                    f"scorer and the budget. fl.runs({str(home)!r}) says how its replays ended."
                )
            draw([self.controls] * (controls - self.controls.count))
            plan = effects.search if search else effects.every_draw
            for wanted in plan(self.calls, self.controls.scores, self.repeats):
                if not draw([self.calls[i] for i in wanted]):
                    break
        made = [run for call in (self.controls, *self.calls) for run in call.redraws]
        if unscored := sum(run.score is None for run in made):
            warn(
                f"{unscored} of {len(made)} runs didn't finish, or got no score. "
                f"fl.runs({str(home)!r}) says why. Make the same call again to finish them, "
                "with a larger budget if it is spent."
            )

    def _take_in(self, call: Call, log: Log, score_logs: ScoreLogs, runner: Runner) -> bool:
        """Score a run that has ended. Returns whether the budget allowed it, and its grade."""
        grade = Grade(None, "It didn't finish.")
        end = ending(log)
        if call is self.controls and end.outcome == "failed":
            raise FilmlogError(f"{redraws.NO_REPLAY} A control failed.\n{end.reason}")
        if end.is_finished:
            draw = self._draw_number(call, len(call.redraws))
            left = checked_budget(max(0, runner.budget_usd - runner.limits.spent()))
            row = runs(log).row(0, named=True) if self.takes_columns else {}
            scorer = with_columns(self.score, row)
            grade = scored(log, "score", scorer, score_logs, draw=draw, budget_usd=left)
            runner.limits_for(SCORES).add(grade.usd)
        call.redraws.append(Redraw(str(log.path), grade.value))
        call.spend = call.spend.plus(new_spend(log))
        if grade.value is not None:
            call.scores.append(grade.value)
        return end.outcome != "over_budget" and not grade.over_budget

    def _draw_number(self, call: Call, nth: int) -> int:
        """A judge grades each run afresh, even where two are alike: a grade is only one draw."""
        position = self.original.log.position(call.wake.id) + 1 if call.wake else 0
        return position * 1_000_000 + nth + 2

    def estimated(self, folder: Path | None) -> pl.DataFrame:
        """The rows of a dry run. The controls' grades are shared out among them."""
        log = self.original.log
        earlier = redraws.runs_in(folder, log)
        for warning in redraws.share_out(earlier, self.original, [self.controls, *self.calls]):
            warn(warning)

        def grades(call: Call, draws: int) -> list[Spend]:
            if not isinstance(self.score, Judge):
                return []
            done = [run for run in call.earlier if run.is_finished][:draws]
            logs = [*(load(run.path) for run in done), *[log] * (draws - len(done))]
            numbered = ((run, self._draw_number(call, n)) for n, run in enumerate(logs))
            return [self.score.estimate(run, ScoreLogs(folder), draw) for run, draw in numbered]

        of_controls = grades(self.controls, effects.controls_for(self.repeats))
        one_redraw = estimates.redraws(self.original, [call.event for call in self.calls])
        for i, (call, cost) in enumerate(zip(self.calls, one_redraw, strict=True)):
            to_make = self.repeats - sum(run.is_finished for run in call.earlier)
            shared = of_controls[i :: len(self.calls)]
            call.spend = Spend.total([*[cost] * to_make, *grades(call, self.repeats), *shared])
        return self.rows(None).with_columns(estimated=True)

    def rows(self, path: Path | None) -> pl.DataFrame:
        baseline = self.controls.scores
        found = effects.findings(self.calls, baseline, self.repeats)
        decisive = effects.named(found)
        effect = [intervals.difference(call.scores, baseline) for call in self.calls]
        calls, wakes = self.calls, [cast(ev.DeptWoke, call.wake) for call in self.calls]
        names = _names(self.original.log, wakes)
        conclusion, is_too_small = effects.conclusion(found, baseline, names)
        if path and is_too_small:
            warn(conclusion)
        return table(
            range(len(calls)),
            event=(TEXT, lambda i: calls[i].event),
            runs=(INT, lambda i: len(calls[i].scores)),
            mean=(FLOAT, lambda i: fmean(calls[i].scores) if calls[i].scores else None),
            effect=(FLOAT, lambda i: effect[i].value),
            low=(FLOAT, lambda i: effect[i].low),
            high=(FLOAT, lambda i: effect[i].high),
            decisive=(BOOL, lambda i: i == decisive),
            new_calls=(INT, lambda i: calls[i].spend.calls),
            new_usd=(FLOAT, lambda i: calls[i].spend.usd_or_zero),
            department=(TEXT, lambda i: wakes[i].actor.department),
            task=(TEXT, lambda i: task(wakes[i])),
            unfinished=(INT, lambda i: calls[i].count - len(calls[i].scores)),
            scripted_calls=(INT, lambda i: calls[i].spend.scripted_calls),
            tried=(BOOL, lambda i: calls[i].count > 0),
            has_effect=(BOOL, lambda i: found[i].has_effect),
            detectable=(FLOAT, lambda i: effects.detectable(found[i])),
            baseline=(FLOAT, lambda _: fmean(baseline) if baseline else None),
            conclusion=(TEXT, lambda _: conclusion if path else "A dry run: nothing was tried."),
            path=(TEXT, lambda _: path and str(path)),
            redraws=(_REDRAWS, lambda i: [run._asdict() for run in calls[i].redraws]),
        )


def _names(log: Log, wakes: list[ev.DeptWoke]) -> list[str]:
    """An agent's calls all have one task, so each goes by its number in the run, and its reply."""
    in_order = sorted({log.position(first_wake(log, id).id) for id in _model_replies(log)})

    def name(wake: ev.DeptWoke) -> str:
        if not wake.payload.request:
            return f"{wake.actor.department}'s call to {task(wake)}"
        number = bisect_left(in_order, log.position(wake.id)) + 1
        words = (outcome := last_outcome(log, wake.id)) and reply_text(outcome)
        return f"call {number}, by {wake.actor.department} (“{clip(words or '', 60)}”)"

    return list(map(name, wakes))
