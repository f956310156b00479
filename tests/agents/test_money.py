"""A budget holds to about one call, and a call that may have been billed is never free."""

import errno
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import pytest

import filmlog as fl
from tests.agents.support import Model, Raw, ask, gpt, in_ledger, post, recorded
from tests.agents.test_replies import USAGE, delta

A_CENT = Raw({"choices": [{"message": {"content": "Hi."}}], "usage": USAGE | {"cost": 0.01}})


def one_then_many(url, many=50):
    post(url)
    with ThreadPoolExecutor(many) as pool:
        return [reply.status_code for reply in pool.map(lambda n: post(url, seed=n), range(many))]


def slowly(_):
    time.sleep(0.1)
    return A_CENT


def test_fifty_calls_at_once_pass_a_budget_by_one_call_at_most():
    with Model(slowly) as model:
        status = recorded(one_then_many, model, budget_usd=0.03).status
    assert (status.state, status.spent.calls) == ("over_budget", len(model.requests))
    assert len(model.requests) in (3, 4)


def test_a_budget_holds_across_an_attributions_workers(tmp_path):
    with Model(slowly) as model:
        agent = recorded(lambda url: post(url).status_code, model)
        with pytest.warns(fl.FilmlogWarning):
            fl.attribute(
                agent, lambda _: 1, 16, folder=tmp_path, budget_usd=0.02, workers=16, progress=False
            )
    assert len(model.requests) - 1 in (2, 3)


def test_a_longer_request_is_expected_to_cost_more():
    def program(url):
        ask(gpt(url), "Plan.")
        with ThreadPoolExecutor(10) as pool:
            list(pool.map(lambda n: ask(gpt(url), f"{n}" * 400_000), range(10)))

    with Model(lambda _: time.sleep(0.2) or "Done.") as model:
        status = recorded(program, model, budget_usd=0.02).status
    assert (status.state, len(model.requests)) == ("over_budget", 3)  # The long ones cost $0.0135.


def test_calls_that_a_budget_has_room_for_go_together():
    def together(request):
        return A_CENT if "seed" not in request or all_here.wait(20) >= 0 else None

    all_here = threading.Barrier(5)
    with Model(together) as model:
        status = recorded(lambda url: one_then_many(url, 5), model, budget_usd=1).status
    assert status.returned == [200] * 5


def test_a_call_that_the_program_gave_up_on_is_costed_and_a_resume_gets_its_reply_free():
    def program(url):
        with suppress(openai.APITimeoutError):
            return ask(gpt(url, timeout=5 if gave_up.is_set() else 0.3, max_retries=0), "Hello.")
        gave_up.set()
        return "No answer."

    gave_up = threading.Event()
    with Model(lambda _: (gave_up.wait(20) and time.sleep(0.2)) or "Late.") as model:
        agent = recorded(program, model)
        assert (agent.status.state, "stopped waiting" in agent.status.reason) == ("failed", True)
        assert in_ledger(agent.log) == model.billed()
        assert (agent.run().returned, len(model.requests)) == ("Late.", 1)


def test_a_call_that_times_out_and_is_tried_again_is_costed_twice_and_replays_once():
    def say(_):
        return "Second." if len(model.requests) > 1 else answered.wait(20) and "First."

    def program(url):
        with suppress(openai.APITimeoutError):
            return ask(gpt(url, timeout=5 if answered.is_set() else 0.3, max_retries=0), "Hello.")
        time.sleep(0.1)
        said = ask(gpt(url), "Hello.")
        answered.set()
        return said

    answered = threading.Event()
    with Model(say) as model:
        agent = recorded(program, model)
    assert (in_ledger(agent.log), len(model.bills)) == (model.billed(), 2)
    assert agent.status.returned == agent.replayed()[-1].payload.returned == "Second."


@pytest.mark.parametrize(("fault", "made"), [("break", 1), (504, 1), (503, 3)])
def test_a_stream_that_breaks_stops_a_budget_and_a_call_that_was_refused_does_not(
    model, fault, made
):
    def program(url):
        for seed in range(3):
            with suppress(Exception):
                post(url, stream=True, seed=seed)

    model.faults.append(fault)
    status = recorded(program, model, budget_usd=1).status
    assert (len(model.requests), status.spent.unpriced) == (made, made == 1)
    assert ("may have been billed" in status.reason) == (made == 1)


def test_a_server_that_is_not_there_bills_nothing():
    with Model() as model:
        pass
    status = recorded(post, model, budget_usd=1).status
    assert (status.state, status.spent.calls) == ("failed", 0)
    assert "Check `base_url`" in status.reason


def test_a_stream_that_stalls_is_given_up_though_comments_keep_it_alive(model):
    stalling = [b": alive\n\n", lambda: time.sleep(0.1)] * 300
    model.faults.append(Raw([delta(content="Hi"), *stalling]))
    status = recorded(lambda url: post(url, stream=True), model, timeout=0.5).status
    assert (status.state, status.spent.unpriced) == ("failed", 1)
    assert "said nothing for 0.5 seconds" in status.reason


def test_a_reply_that_cannot_be_written_is_held_and_paid_for_once(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(_):
        monkeypatch.setattr("filmlog.log.file.sync", full)
        return "Hi."

    with Model(fill_the_disk) as model:
        log = fl.create(tmp_path / "run.jsonl")
        agent = fl.Agent(log, lambda url: ask(gpt(url), "Hello."), base_url=model.url)
        for _ in range(4):
            with pytest.raises(fl.FilmlogError, match="No space"):
                agent.run()
        monkeypatch.undo()
        assert agent.run().returned == "Hi."
    assert (len(model.requests), in_ledger(fl.load(log.path))) == (1, model.billed())
