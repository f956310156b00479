"""The ledger equals the bill, whatever goes wrong."""

import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

import filmlog as fl
from filmlog.log import USER
from tests.council.support import of_type, start


@pytest.fixture
def path(tmp_path):
    return tmp_path / "film.jsonl"


@pytest.fixture
def on(server):
    return lambda log, **options: fl.Council(
        log, "gpt-4o-mini", base_url=server.base_url, progress=False, **options
    )


@pytest.fixture
def council(on, path):
    council = on(fl.create(path))
    council.open("a door opens", seconds=10)
    return council


def recorded(path):
    return (
        fl.ledger(fl.load(path))
        .select("calls", "input_tokens", "output_tokens", "cached_tokens")
        .row(0, named=True)
    )


def test_nothing_is_called_for_a_log_that_cannot_be_written(server, on, council, path):
    council.budget_usd = 0
    council.run()
    with pytest.raises(fl.FilmlogError, match="append=True"):
        on(fl.load(path)).run()
    assert server.requests == []


def test_a_reply_that_came_to_a_full_disk_is_paid_once_and_recorded_once(
    server, on, council, path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    server.before_reply = lambda _: monkeypatch.setattr(os, "fsync", full)
    for runner in (council, council, on(fl.load(path, append=True))):
        with pytest.raises(fl.FilmlogError, match="No space left"):
            runner.run()
    monkeypatch.undo()
    assert council.run().state == "waiting"
    assert recorded(path) == server.billed()
    assert (len(server.requests), of_type(council.log, "activity.failed")) == (1, [])


def test_a_reply_is_recorded_though_another_handle_wrote_meanwhile(server, council, path):
    note = {"actor": USER, "payload": {"text": "Buy thread."}}
    server.before_reply = lambda _: fl.load(path, append=True).append("note.recorded", **note)
    assert council.run().state == "waiting"
    assert (recorded(path), fl.replay(fl.load(path))) == (server.billed(), None)


def command(server, path):
    options = ["--model", "gpt-4o-mini", "--base-url", server.base_url]
    return [sys.executable, "-m", "filmlog", "run", path, *options]


def test_a_second_run_on_a_log_is_refused(server, on, council, path):
    called, done = threading.Event(), threading.Event()
    server.before_reply = lambda _: (called.set(), done.wait(120))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(council.run)
        assert called.wait(60)
        try:
            for second in (council, on(fl.load(path, append=True))):
                with pytest.raises(fl.FilmlogError, match="already running"):
                    second.run()
            other = subprocess.run(command(server, path), capture_output=True, text=True, input="")
        finally:
            done.set()
    assert "already running" in other.stderr
    assert (first.result().state, len(server.requests)) == ("waiting", 1)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_a_call_cut_off_by_a_kill_is_recorded_on_resuming_but_not_in_a_fork(
    server, on, council, path
):
    server.fail("time_out")
    with subprocess.Popen(command(server, path), stdout=subprocess.DEVNULL) as child:
        assert server.stalled.wait(120)
        child.kill()
    log = fl.load(path, append=True)
    assert on(log).status.notes == ("1 call was cut off, and may have been billed.",)
    fork = fl.fork(log, len(log), path.with_name("fork.jsonl"))
    assert [on(it).run().state for it in (log, fork)] == ["waiting"] * 2
    (failure,) = of_type(log, "activity.failed")
    assert "may have been billed" in failure.payload.error
    assert (of_type(fork, "activity.failed"), fl.replay(log)) == ([], None)


def with_usage(**usage):
    return lambda body: body | {"usage": usage}


def enormous(body):
    body["choices"][0]["message"]["content"] = '{"options": "' + "x" * 40_000_000 + '"}'
    return body


@pytest.mark.parametrize(
    ("spoil", "calls"),
    [(with_usage(prompt_tokens=2**64 - 1, completion_tokens=1), 0), (enormous, 1)],
)
def test_an_outcome_that_no_log_can_hold_is_a_failure_and_is_not_bought_again(
    server, council, path, spoil, calls
):
    server.fail(spoil)
    assert [council.run().state for _ in range(2)] == ["failed"] * 2
    assert (len(server.requests), recorded(path)["calls"]) == (1, calls)


@pytest.mark.parametrize(
    "setting", [{"usd_per_image": "0.04"}, {"usd_per_image": -1}, {"timeout": None}]
)
def test_a_bad_setting_is_refused_before_any_call(server, setting):
    with pytest.raises(fl.FilmlogError, match="is a number from 0 up"):
        fl.ImageModel("flux", server.base_url, **setting)


@pytest.mark.parametrize(
    ("spoil", "tokens"),
    [
        (
            lambda body: with_usage(prompt_tokens=70, completion_tokens=9)(body) | {"choices": []},
            (70, 9),
        ),
        (lambda _: {"usage": {"prompt_tokens": 70, "completion_tokens": 9}}, (70, 9)),
        (with_usage(prompt_tokens=70, completion_tokens=9), (70, 9)),
        (with_usage(prompt_tokens=70, completion_tokens=9, total_tokens=579), (70, 509)),
        (
            with_usage(
                prompt_tokens=70,
                completion_tokens=9,
                total_tokens=579,
                completion_tokens_details={"reasoning_tokens": 500},
            ),
            (70, 509),
        ),
    ],
)
def test_every_token_that_the_server_reports_is_counted(server, council, spoil, tokens):
    server.fail(spoil)
    council.step()
    assert fl.calls(council.log).select("input_tokens", "output_tokens").row(0) == tokens


def usd_of(server, model, spoil):
    server.fail(spoil)
    (council := start(model, base_url=server.base_url)).step()
    return fl.calls(council.log)["usd"].item()


@pytest.mark.parametrize("tier", ["flex", "batch"])
def test_a_cheaper_tier_gets_its_own_price(server, tier):
    usual = with_usage(prompt_tokens=1000, completion_tokens=1000)
    cheaper = usd_of(server, "gpt-5.4-mini", lambda body: usual(body) | {"service_tier": tier})
    assert cheaper == approx(usd_of(server, "gpt-5.4-mini", usual) / 2)


def test_a_one_hour_cache_write_costs_twice_the_input_price(server):
    def written(body):
        usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000}
        usage["cache_creation"] = {
            "ephemeral_1h_input_tokens": 100_000,
            "ephemeral_5m_input_tokens": 0,
        }
        if isinstance(body, dict):
            return body | {"usage": usage}
        body[0]["message"]["usage"], body[-2]["usage"] = usage, {"output_tokens": 0}
        return body

    assert usd_of(server, "anthropic:claude-haiku-4-5", written) == approx(
        0.2
    )  # Input is $1 a million.


def test_a_resumed_film_keeps_its_price(server):
    served = {"base_url": server.base_url}
    log = start("home-made", price_as="openai:gpt-4o", **served).log
    assert fl.Council(log, "home-made", progress=False, **served).run().spent.usd > 0
    assert fl.Council(log, "home-made", budget_usd=1, **served).status.notes == ()


def test_a_budget_on_an_unpriced_model_is_spoken_of_before_any_call(server):
    renderer = fl.ImageModel("flux", server.base_url)
    status = start("home-made", base_url=server.base_url, budget_usd=1, renderer=renderer).status
    assert ["price_as" in status.notes[0], "usd_per_image" in status.notes[1]] == [True, True]


def test_equal_models_may_play_two_roles_and_take_the_councils_timeout(server):
    def model(**own):
        return fl.Model("small", server.base_url, **own)

    council = fl.Council(fl.create(), model(), models={"critic": model()}, timeout=7)
    assert [player.timeout for player in council.cast.models] == [7]
    assert fl.Council(fl.create(), model(timeout=9), timeout=7).cast.models[0].timeout == 9
