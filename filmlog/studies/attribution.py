"""Which call mattered? Each call is drawn again, and the film is run on from there."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import polars as pl
from tqdm.auto import tqdm

from filmlog.council.config.settings import check_setting
from filmlog.council.council import Council
from filmlog.council.follow import ActsNotFollowed
from filmlog.council.interventions import first_wake
from filmlog.errors import FilmlogError, checked_count, warn
from filmlog.loading import load
from filmlog.log import Log, StrPath, events as ev
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, table
from filmlog.projections.spend import NOTHING, Spend
from filmlog.projections.summary import task
from filmlog.projections.totals import new_spend
from filmlog.studies import intervals
from filmlog.studies.files import say_how_to_resume, study_folder
from filmlog.studies.grid import digest
from filmlog.studies.intervals import Estimate
from filmlog.studies.score_log import ScoreLogs
from filmlog.studies.scores import Scorer, scored
from filmlog.studies.shared_limits import FOLDER, SharedLimits
from filmlog.studies.trial import run_to_the_end, sampling_warnings

# Whether a row's interval leaves out zero, allowing for rounding.
HAS_EFFECT = ((pl.col("low") > 1e-12) | (pl.col("high") < -1e-12)).fill_null(False)


@dataclass
class _RedrawnCall:
    """A call of the film, and what came of drawing it again."""

    event: str
    wake: ev.DeptWoke
    scores: list[float] = field(default_factory=list)
    unfinished: int = 0
    spend: Spend = NOTHING
    mean: Estimate = field(default_factory=Estimate)
    effect: Estimate = field(default_factory=Estimate)


def attribute(
    council: Council,
    score: Scorer,
    repeats: int = 8,
    events: Iterable[str] | None = None,
    folder: StrPath | None = None,
    budget_usd: float | None = None,
) -> pl.DataFrame:
    """Find which call decided a film's score, with a row for each call.

    Each call is drawn afresh `repeats` times, and each time the film runs on to its end. Only the
    calls whose requests change are paid for. `effect` is the mean score less the film's own, and
    `low` and `high` are its 95% interval.

    Drawing an early call again also redraws what depends on it, so early calls share the effect of
    later ones. The `decisive` call is therefore the last with an effect. There may be none.

    Args:
        council: The council of a wrapped film, with the models that made it.
        score: A judge, or any function from a log to a number.
        repeats: How often each call is drawn again.
        events: The calls to try, as `fl.calls` gives them. By default, every call to a model.
        folder: Where the runs are kept. The same call on the same folder resumes.
        budget_usd: One limit for the new spend of all these runs. A judge's grades are apart.

    >>> council = fl.Council(fl.example(), progress=False)
    >>> last = fl.calls(council.log)["event"][-1:]
    >>> fl.attribute(council, len, repeats=2, events=last).select("runs", "new_calls").row(0)
    (2, 2)
    """
    if not isinstance(council, Council) or not callable(score):
        raise FilmlogError("Give a council and a scorer, as fl.attribute(fl.Council(log), len).")
    repeats = checked_count("repeats", repeats)
    check_setting("budget_usd", budget_usd)
    if (status := council.status).state != "wrapped":
        raise FilmlogError(
            f"This film is {status.state}. Run it until it wraps, then attribute it."
        )
    calls = _calls(council.log, events)
    home = study_folder(folder)
    for warning in sampling_warnings(council, max(2, repeats)):
        warn(warning)
    score_logs = ScoreLogs(home)
    study_key = digest([council.log[-1].id, council.settings.players])
    earlier = {it.name: new_spend(load(it)).priced_usd for it in home.glob(f"*-{study_key}.jsonl")}
    SharedLimits(home / FOLDER).begin(earlier)
    if (baseline := scored(council.log, "score", score, score_logs).value) is None:
        raise FilmlogError("The film itself got no score, so there is nothing to compare with.")

    # Every call gets its first repeat before any gets its second, in case the budget runs out.
    turns = list(product(range(1, repeats + 1), calls))
    try:
        for repeat, call in tqdm(turns, "Runs", leave=False, disable=not council.progress):
            path = (
                home / f"event-{council.log.position(call.wake.id) + 1}-r{repeat}-{study_key}.jsonl"
            )
            run = _drawn_again(council, call, path, budget_usd)
            call.spend = call.spend.plus(new_spend(run.log))
            has_wrapped = run.status.state == "wrapped"
            if (
                has_wrapped
                and (value := scored(run.log, "score", score, score_logs).value) is not None
            ):
                call.scores.append(value)
            else:
                call.unfinished += 1
    except KeyboardInterrupt:
        say_how_to_resume(home)
        raise
    if unfinished := sum(call.unfinished for call in calls):
        said = f"{unfinished} of {len(turns)} runs didn't finish. fl.runs({str(home)!r}) says why."
        warn(said)
    return _effects(calls, baseline)


def _calls(log: Log, events: Iterable[str] | None) -> list[_RedrawnCall]:
    """The calls to try, in the order of their wakes."""
    if events is None:
        replies = (e for e in log if isinstance(e, ev.ActivityCompleted))
        events = (e.id for e in replies if e.payload.kind == "model")
    ids = [events] if isinstance(events, str) else events
    calls = (_RedrawnCall(log[id].id, first_wake(log, id)) for id in ids)
    distinct = {call.wake.id: call for call in calls}
    return sorted(distinct.values(), key=lambda call: log.position(call.wake.id))


def _drawn_again(
    council: Council, call: _RedrawnCall, path: Path, budget_usd: float | None
) -> Council:
    if path.exists():
        run = council.resumed(load(path, append=True))
    else:
        run = council.intervene(call.event, path=path)
    run.progress, run.budget_usd = False, budget_usd
    # A film that goes another way is expected to miss some of the user's acts.
    with warnings.catch_warnings(action="ignore", category=ActsNotFollowed):
        run_to_the_end(run, council.log, SharedLimits(path.parent / FOLDER, path.name))
    return run


def _effects(calls: list[_RedrawnCall], baseline: float) -> pl.DataFrame:
    is_yes_or_no = {baseline, *(score for call in calls for score in call.scores)} <= {0, 1}
    for call in calls:
        call.mean = intervals.share(call.scores) if is_yes_or_no else intervals.mean(call.scores)
        call.effect = call.mean.minus(baseline)
    rows = table(
        calls,
        event=(TEXT, lambda call: call.event),
        runs=(INT, lambda call: len(call.scores)),
        mean=(FLOAT, lambda call: call.mean.value),
        effect=(FLOAT, lambda call: call.effect.value),
        low=(FLOAT, lambda call: call.effect.low),
        high=(FLOAT, lambda call: call.effect.high),
        decisive=(BOOL, lambda _: False),
        new_calls=(INT, lambda call: call.spend.calls),
        new_usd=(FLOAT, lambda call: call.spend.usd_or_zero),
        department=(TEXT, lambda call: call.wake.actor.department),
        task=(TEXT, lambda call: task(call.wake)),
        unfinished=(INT, lambda call: call.unfinished),
        scripted_calls=(INT, lambda call: call.spend.scripted_calls),
    )
    is_last_with_one = HAS_EFFECT & (HAS_EFFECT.cum_sum(reverse=True) == 1)
    return rows.with_columns(decisive=is_last_with_one)
