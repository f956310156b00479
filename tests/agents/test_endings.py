"""A run is finished only if the program ended on its own account. And it stops when told."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import pytest

import filmlog as fl
from filmlog.agents.command import LONGEST_OUTPUT
from tests.agents.support import Model, Raw, ask, forecaster, gpt, post, recorded, replay

pytestmark = pytest.mark.filterwarnings("ignore:The program ended, and no call")

# It calls once for each of its arguments, with no SDK, since those are slow to import.
CALLER = """
import json, os, sys, urllib.request as web
for word in sys.argv[1:]:
    body = json.dumps({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": word}]})
    reply = web.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode())
    print(json.load(reply)["choices"][0]["message"]["content"])
"""


def python(script, *arguments):
    return [sys.executable, "-Sc", script, *arguments]


def chain(url, steps=3):
    said = "Start."
    for _ in range(steps):
        said = ask(gpt(url, max_retries=0), said)
    return said


def with_a_child(pipe):
    """A command whose child holds a named pipe open for writing, until it is ended."""
    os.mkfifo(pipe)
    return ["sh", "-c", 'sleep 100 > "$0" & wait', str(pipe)]


@pytest.mark.parametrize(
    ("script", "state"),
    [
        ("kill -s INT $$", "failed"),
        ("kill -s KILL $$", "failed"),
        ("exit 130", "failed"),
        ("exit 1", "wrapped"),
    ],
)
def test_a_command_that_is_killed_is_unfinished_and_one_that_fails_is_not(model, script, state):
    status = recorded(["sh", "-c", script], model).status
    assert (status.state, "killed by SIG" in status.reason) == (state, state == "failed")


def test_an_edit_that_the_provider_refuses_is_no_result_and_is_asked_again(model):
    agent = recorded(chain, model)
    fork = agent.intervene(fl.calls(agent.log)["event"][0], reply="Edited.")
    model.faults.append(404)
    status = fork.run()
    assert (status.state, "follows from the edited reply" in status.reason) == ("failed", True)
    assert fork.run().returned.endswith("Edited.")


def test_a_refusal_that_the_program_met_before_the_edit_too_is_its_own():
    def program(url):
        said = ask(gpt(url), "Start.")
        with suppress(openai.BadRequestError):
            return ask(gpt(url), said, seed=1)
        return ask(gpt(url), said)

    refusal = Raw({"error": {"message": "No seeds."}}, 400)
    with Model(lambda request: refusal if "seed" in request else forecaster(request)) as model:
        agent = recorded(program, model)
        fork = agent.intervene(fl.calls(agent.log)["event"][0], reply="Edited.")
        assert fork.run().returned == "You said: Edited."


def test_a_redraw_that_never_happens_is_no_run(model):
    words = iter(["One.", "Two."])
    agent = recorded(lambda url: ask(gpt(url), next(words)), model)
    status = agent.intervene(fl.calls(agent.log)["event"][0]).run()
    assert (status.state, "never made the call" in status.reason) == ("failed", True)


def test_a_replay_that_leaves_calls_unused_fails_and_lists_them(model):
    long, short = recorded(chain, model).log, recorded(chain, model, settings={"steps": 1}).log
    again = fl.Agent(fl.create(), chain, reuse=long, settings={"steps": 1})
    with pytest.raises(fl.FilmlogError, match=r"(?s)left 2 calls.*event 4, agent: You said: Start"):
        again.run()
    assert again.status.state == "failed"
    assert replay(chain, long, short, settings={"steps": 1}).status.state == "wrapped"
    assert recorded(chain, model, reuse=long, settings={"steps": 1}).status.state == "wrapped"


def test_a_fork_with_no_server_may_leave_calls_unused(model):
    def program(url):
        return "Stop." if ask(gpt(url), "Go on?") == "Stop." else ask(gpt(url), "More.")

    agent = recorded(program, model).without_server()
    assert agent.intervene(fl.calls(agent.log)["event"][0], "Stop.").run().returned == "Stop."


def test_settings_are_given_to_a_function_and_recorded_without_their_keys(model):
    def program(url, task, api_key="", check=None):
        return ask(gpt(url), task)

    settings = {"task": "Add.", "api_key": "hidden", "check": chain}
    agent = recorded(program, model, settings=settings)
    as_recorded = {"task": "Add.", "api_key": "[key]", "check": "<function chain>"}
    assert agent.setup.settings == agent.log[0].payload["settings"] == as_recorded
    assert replay(program, agent.log).status.returned == "You said: Add."
    with pytest.raises(fl.FilmlogError, match="missing a required argument: 'task'"):
        recorded(program, model)
    with pytest.raises(fl.FilmlogError, match="Give the same to resume"):
        fl.Agent(agent.log[:2].copy("cut"), program, base_url=model.url, settings={"task": "No."})


def test_settings_are_a_commands_variables_but_a_log_never_sets_them(model):
    command = ["sh", "-c", 'echo "$task/$size"']
    agent = recorded(command, model, settings={"task": "Add.", "size": [1, 2]})
    assert (agent.status.returned, replay(command, agent.log).status.returned) == (
        "Add./[1, 2]\n",
        "/\n",
    )


@pytest.mark.parametrize("form", ["threads", "async", "command"])
def test_ctrl_c_stops_a_recording_once_the_call_in_flight_is_recorded(form):
    def in_threads(url):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(chain, url, 30).result()

    async def awaited(url):
        await asyncio.to_thread(chain, url, 30)

    def press_at_the_second(request):
        if len(model.requests) == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.3)
        return forecaster(request)

    program = {"threads": in_threads, "async": awaited, "command": python(CALLER, *"abcd")}[form]
    with Model(press_at_the_second) as model:
        agent = fl.Agent(fl.create(), program, base_url=model.url)
        with pytest.raises(KeyboardInterrupt):
            agent.run()
    status = agent.status
    assert (status.state, "was stopped" in status.reason) == ("ready", True)
    assert (len(model.requests), status.spent.calls, status.spent.unpriced) == (2, 2, 0)


def test_stopping_now_cuts_a_call_off_and_says_for_good_that_it_may_have_been_billed():
    def stop_now(_):
        if len(model.requests) == 1:
            agent.stop(now=True)
            stopped.wait(20)
        return "Hi."

    stopped = threading.Event()
    with Model(stop_now) as model:
        agent = fl.Agent(fl.create(), lambda url: post(url).status_code, base_url=model.url)
        assert agent.run().state == "ready"
        stopped.set()
        status = agent.run()
    assert (status.returned, "may have been billed" in status.where) == (200, True)


def test_stop_ends_a_command_that_makes_no_call_with_its_children(model, tmp_path):
    agent = fl.Agent(fl.create(), with_a_child(tmp_path / "pipe"), base_url=model.url)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(agent.run)
        with (tmp_path / "pipe").open() as pipe:
            agent.stop()
            assert (running.result(30).state, pipe.read()) == ("ready", "")


def test_a_kill_ends_the_command_and_its_children_and_a_resume_pays_only_for_the_rest(tmp_path):
    def kill_at_the_second(request):
        if len(model.requests) == 2:
            first.kill()
            first.wait()
        return request["messages"][0]["content"].upper()

    run, again, program = tmp_path / "run.jsonl", tmp_path / "again.jsonl", python(CALLER, *"abc")
    os.mkfifo(tmp_path / "pipe")
    with_child = ["sh", "-c", 'sleep 1000 > "$0" & "$@"; wait', tmp_path / "pipe", *program]
    record = [sys.executable, "-m", "filmlog", "record"]
    with Model(kill_at_the_second) as model:
        first = subprocess.Popen([*record, run, "--base-url", model.url, "--", *with_child])
        assert (tmp_path / "pipe").read_text() == ""  # It returns once the child has ended.
        first.wait()
        resumed = fl.Agent(fl.load(run, append=True), program, base_url=model.url)
        assert "1 call was cut off, and may have been billed" in resumed.status.reason
        status = resumed.run()
    assert (status.returned, status.spent.unpriced, len(model.requests)) == ("A\nB\nC\n", 1, 4)
    failing = python(CALLER + "sys.exit(7)", *"abc")
    replayed = subprocess.run([*record, again, "--reuse", run, "--", *failing], capture_output=True)
    assert (replayed.stdout, replayed.returncode) == (b"A\nB\nC\n", 7)


def test_a_child_that_is_left_behind_does_not_hold_the_run_open(model):
    status = recorded(["sh", "-c", "sleep 1000 & echo $!"], model).status
    os.kill(int(status.returned), signal.SIGKILL)  # It would raise if the child had ended.


def test_only_the_end_of_a_long_output_is_held(model):
    agent = fl.Agent(
        fl.create(),
        ["sh", "-c", "head -c 50000000 /dev/zero | tr '\\0' a; echo z"],
        base_url=model.url,
    )
    agent.progress = False
    recorded(["true"], model)  # So that no import is measured.
    tracemalloc.start()
    returned = agent.run().returned
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(returned), returned[-3:], most < 20 * LONGEST_OUTPUT) == (
        LONGEST_OUTPUT,
        "az\n",
        True,
    )
