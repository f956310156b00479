"""Calls go on side by side, and the film doesn't depend on it."""

import random
import threading
import time

import pytest

import filmlog as fl
from filmlog.calls.players.player import Outcome
from tests.council.support import (
    DOWN,
    Puppet,
    film,
    finish,
    of_type,
    rewrite,
    ruling,
    start,
    swatch,
    wakes,
)


def for_the_critic(wake):
    if wake.payload.flags:
        return {"rulings": [ruling(flags=range(1, len(wake.payload.flags) + 1))]}
    return {"better": "A" if wake.payload.task.endswith("swapped") else "B"}


class Jittery(Puppet):
    """Its critics argue, and its replies arrive in an order that the seed shuffles."""

    is_instant = False

    def __init__(self, seed=0):
        super().__init__()
        self.chance, self.lock = random.Random(seed), threading.Lock()
        for critic, part in (("camera", "beat-1"), ("sound", "beat-2")):
            self.say(critic, "review", "script", rewrite(f"{critic}'s way.", part), always=True)
        self.say("director", "rule", "script", for_the_critic, always=True)

    def play(self, wake, log):
        with self.lock:
            outcome, delay = super().play(wake, log), self.chance.random() / 100
        time.sleep(delay)
        return outcome


class Overtaken(Jittery):
    """Camera wakes before sound, but answers after it, however the threads are scheduled."""

    def play(self, wake, log):
        if wakes([wake]) == [("camera", "review", "script")]:
            patience = time.monotonic() + 60  # So that serial calls fail the test, and don't hang.
            while ("sound", "review", "script") not in arrivals(log[:]):
                assert time.monotonic() < patience
                time.sleep(0.005)
        return super().play(wake, log)


@pytest.fixture(scope="module", params=[3, 4])
def serial(request):
    return film(Jittery(), concurrency=1, round_cap=2, edition=request.param).log


def arrivals(log):
    return wakes(log[e.caused_by] for e in of_type(log, "activity.completed"))


@pytest.mark.parametrize("seed", range(3))
def test_the_film_is_the_same_in_any_order_of_arrival_and_from_any_event(serial, seed):
    edition = serial[0].payload.prompts["edition"]
    log = film(Overtaken(seed), concurrency=8, round_cap=2, edition=edition).log
    assert arrivals(log) != arrivals(serial)
    assert (fl.compare(serial, log).same, fl.replay(log)) == (True, None)
    for n in random.Random(seed).sample(range(1, len(log)), 6):
        options = {"renderer": swatch, "concurrency": 3, "progress": False}
        fork = fl.Council(fl.fork(log, n), unpaid := Jittery(), reuse=log, follow=log, **options)
        killed = fl.Council(fl.loads(fl.export(log[:n])), Jittery(n), **options)
        for council in (fork, killed):
            assert finish(council).state == "wrapped"
            assert (fl.compare(serial, council.log).same, fl.replay(council.log)) == (True, None)
        assert unpaid.calls == 0


def batches(log):
    found = []
    for before, event in zip(log, log.since(1), strict=False):
        if event.type == "dept.woke":
            found += [] if before.type == "dept.woke" else [[]]
            found[-1].append(f"{event.job} {event.target}")
    return found


def test_jobs_that_do_not_read_each_other_wake_together():
    planning = batches(film().log)[5:9]
    assert planning[:3] == [["write look", "write sound_plan"], ["write shot_list"], ["write cut"]]
    assert [job.split()[0] for job in planning[3]] == ["review"] * 5


def test_a_stored_film_keeps_its_serial_schedule():
    council = fl.Council(fl.fork(fl.example(), 9), concurrency=8, renderer=swatch)
    council.run()
    assert max(map(len, batches(council.log))) == 1


def test_one_failed_call_neither_holds_back_nor_loses_the_others():
    def crew(*first):
        puppet = Puppet().say("camera", "review", "script", *first, rewrite(part="beat-2"))
        return puppet.say("sound", "review", "script", rewrite(part="beat-1"))

    council = start(crew(DOWN), concurrency=4)
    status = finish(council)
    assert (status.state, fl.open_flags(council.log)["part"].to_list()) == ("failed", ["beat-1"])
    council.retry(status.event)
    finish(council)
    assert fl.dailies(council.log)["text"].equals(fl.dailies(film(crew()).log)["text"])


@pytest.mark.parametrize(("concurrency", "most"), [(None, 1), (3, 3)])
def test_a_server_of_your_own_gets_one_call_at_a_time_unless_you_say(server, concurrency, most):
    server.before_reply = lambda _: time.sleep(0.1 if concurrency else 0.01)
    film("gpt-4o-mini", base_url=server.base_url, concurrency=concurrency)
    assert server.most_in_flight == most


def test_the_budget_allows_for_the_calls_in_flight():
    for budget in (3.5, 4.5, 6.5):
        status = finish(start(puppet := Jittery(), concurrency=8, budget_usd=budget))
        assert (status.state, puppet.calls) == ("over_budget", budget + 0.5)


def test_a_rate_limit_holds_the_whole_batch():
    limited = Outcome(error="Slow down.", retryable=True, retry_after=0.3)
    log = film(Puppet().say("camera", "review", "look", limited), concurrency=1).log
    (failure,) = of_type(log, "activity.failed")
    after = of_type(log.since(log.position(failure.id)), "activity.completed")[0]
    assert (after.at - failure.at).total_seconds() >= 0.29


@pytest.mark.parametrize("bad", [0, -1, 1.5, "4", True])
def test_a_concurrency_that_is_none_is_refused(bad):
    with pytest.raises(fl.FilmlogError, match="`concurrency` is a whole number"):
        start(concurrency=bad)
    council = start()
    council.concurrency = bad
    with pytest.raises(fl.FilmlogError, match="`concurrency` is a whole number"):
        council.run()
