"""Failed calls, the budget, and stopping."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import filmlog as fl
from filmlog.calls.budget import OtherRuns, Outlay
from filmlog.calls.players.player import Outcome
from filmlog.calls.run_lock import run_of
from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.schedule.steps import Draft
from tests.council.support import (
    DOWN,
    Puppet,
    film,
    finish,
    of_type,
    reaction,
    rewrite,
    start,
    story,
    swatch,
)

BUSY = Outcome(error="Busy.", retryable=True)


def failing(*outcomes, **options):
    council = start(Puppet().say("story", "write", "script", *outcomes), **options)
    status = finish(council)
    assert status.state == "failed"
    return council, status.event


@pytest.mark.parametrize(
    ("outcome", "attempts", "actions"),
    [
        (BUSY, 3, ["retry", "retry_on_another_model", "skip"]),
        (DOWN, 1, ["retry_on_another_model", "skip"]),
    ],
)
def test_retries_are_bounded_and_then_you_are_offered_what_fits(outcome, attempts, actions):
    council, failure = failing(*[outcome] * 9)
    council.run()
    assert len(of_type(council.log, "activity.failed")) == attempts
    assert fl.failures(council.log).select("event", "actions").rows() == [(failure, actions)]


def test_your_retry_brings_a_fresh_set_of_attempts():
    council, failure = failing(*[BUSY] * 3, attempts=2)
    council.retry(failure)
    assert len(of_type(reaction(council), "activity.failed")) == 1
    assert fl.failures(council.log).is_empty()


def test_a_retry_on_another_model_is_for_that_call_only():
    council, failure = failing(DOWN)
    council.retry(failure, other := Puppet("other"))
    script = of_type(reaction(council), "artifact.committed")[0]
    assert (script.target, script.actor.model, other.calls) == ("script", "other", 1)


def test_a_film_that_failed_can_go_on_under_a_new_council_and_model():
    council, failure = failing(DOWN)
    council = fl.Council(council.log, Puppet("other"), renderer=swatch)
    assert council.run().state == "failed"
    council.retry(failure)
    assert {e.actor.model for e in reaction(council) if e.cost} == {"other"}


@pytest.mark.parametrize(
    ("call", "missing"),
    [
        (("story", "propose", "treatment"), {"treatment"}),
        (("director", "lock", None), set()),
        (("story", "write", "script"), {"script"}),
        (("camera", "write", "shot_list"), {"shot_list", "render_sheet"}),
        (("camera", "review", "script"), set()),
        (("director", "rule", "script"), set()),
    ],
)
def test_the_film_goes_on_without_a_call_that_you_skip(call, missing):
    council = start(Puppet().say(*call, DOWN).say("sound", "review", "script", rewrite()))
    council.skip(finish(council).event)
    reaction(council)
    assert council.crew.artifacts.keys() - set(fl.artifacts(council.log)["artifact"]) == missing
    assert fl.failures(council.log).is_empty()


def test_no_call_starts_once_the_budget_is_spent():
    council = start(puppet := Puppet(), budget_usd=2.5)
    status = finish(council)
    assert (status.state, puppet.calls, status.spent.usd) == ("over_budget", 3, 3)
    assert council.log[status.event].type == "tool.denied"
    assert council.run() == council.step() == council.status == status
    assert puppet.calls == 3


def test_a_budget_of_nothing_makes_no_call():
    assert (start(puppet := Puppet(), budget_usd=0).run().state, puppet.calls) == ("over_budget", 0)


def test_failed_calls_count_against_the_budget():
    puppet = Puppet().say("story", "propose", "treatment", {"options": []}, always=True)
    assert (start(puppet, budget_usd=2).run().state, puppet.calls) == ("over_budget", 2)


def test_raising_the_budget_goes_on_to_the_same_film():
    council = start(budget_usd=4)
    finish(council)
    council.budget_usd = 100
    assert council.status.state == "ready"
    reaction(council)
    assert story(council.log)[1:] == story(film().log)[1:]


def test_a_forks_budget_counts_only_what_it_newly_pays_for():
    finish(parent := start(budget_usd=4))
    fork = fl.fork(parent.log, len(parent.log))
    council = fl.Council(fork, puppet := Puppet(), budget_usd=4, renderer=swatch)
    assert council.status.state == "ready"
    assert (council.run().state, puppet.calls) == ("over_budget", 4)
    assert fl.ledger(fork, by="origin")["usd"].to_list() == [4, 4]


def test_stop_ends_the_run_once_the_call_in_progress_is_recorded():
    council = start(puppet := Puppet())
    puppet.say("story", "write", "script", lambda _: council.stop())
    assert (finish(council).state, puppet.calls) == ("ready", 3)
    assert "script" in fl.artifacts(council.log)["artifact"]
    assert finish(council).state == "wrapped"


def test_an_interrupt_halfway_through_an_event_loses_nothing(monkeypatch):
    def interrupted_once(self, event):
        if event.type != "activity.completed":
            return usual(self, event)
        monkeypatch.undo()
        raise KeyboardInterrupt

    council, usual = start(puppet := Puppet()), BatchTracker._follow_batch
    monkeypatch.setattr(BatchTracker, "_follow_batch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        council.run()
    assert (council.run().state, puppet.calls) == ("waiting", 1)


def test_another_thread_may_watch_a_run():
    council = start("rehearsal")
    with ThreadPoolExecutor() as pool:
        run, seen = pool.submit(finish, council), []
        while not run.done():
            seen.append(council.status.events)
    assert (run.result().state, fl.replay(council.log)) == ("wrapped", None)
    assert seen == sorted(seen)


def test_a_disk_error_just_before_a_call_ends_the_run_and_pays_nothing():
    class FullDisk(OtherRuns):
        @contextmanager
        def held(self):
            yield Outlay()
            raise fl.FilmlogError("The disk is full.")

    council = start(puppet := Puppet())
    council.other_runs = FullDisk()
    giving_up = threading.Timer(30, council.stop, [True])  # So that a hang fails the test.
    giving_up.start()
    with pytest.raises(fl.FilmlogError, match="disk is full"):
        council.run()
    giving_up.cancel()
    assert (puppet.calls, run_of(council.log).in_flight) == (0, {})
    council.other_runs = OtherRuns()
    assert (council.run().state, puppet.calls) == ("waiting", 1)


def test_a_followed_act_survives_an_append_that_fails(monkeypatch):
    def full_once(draft, log):
        if draft.type != "asset.rejected":
            return usual(draft, log)
        monkeypatch.undo()
        raise fl.FilmlogError("The disk is full.")

    parent, usual = fl.example(), Draft.append_to
    council = fl.Council(fl.fork(parent, 1), reuse=parent, follow=parent)
    monkeypatch.setattr(Draft, "append_to", full_once)
    with pytest.raises(fl.FilmlogError, match="disk is full"):
        council.run()
    assert council.run().state == "wrapped"
    assert fl.render_sheet(council.log)["takes"].to_list() == [1, 1, 1, 2, 1]
