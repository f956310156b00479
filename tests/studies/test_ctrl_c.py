"""Ctrl-C, as a terminal sends it to a script and all its children."""

import os
import signal
import subprocess
import sys
import threading
from itertools import count

import pytest

import filmlog as fl
from tests.agents.support import Model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs process groups.")

SCRIPT = """
import json, sys, urllib.request
import filmlog as fl

def program(url, task="Start."):
    for _ in range(3):
        body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": task}]}
        reply = urllib.request.urlopen(url + "/chat/completions", json.dumps(body).encode())
        task = json.load(reply)["choices"][0]["message"]["content"]
    return task

study, url, folder = sys.argv[1:]
if study == "sweep":
    fl.sweep(program, vary={"task": list("abcdef")}, base_url=url, folder=folder, workers=2)
else:
    agent = fl.Agent(fl.create(), program, base_url=url)
    agent.run()
    fl.attribute(agent, len, 4, folder=folder, workers=2)
"""


def with_usual_ctrl_c():
    """A shell that starts the tests in the background has them ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(("study", "recorded"), [("sweep", 0), ("attribute", 3)])
def test_ctrl_c_stops_a_study_once_its_calls_in_flight_are_recorded(tmp_path, study, recorded):
    numbers, in_flight, go_on = count(), threading.Semaphore(0), threading.Event()

    def say(_):
        if (n := next(numbers)) >= recorded:
            in_flight.release()
            go_on.wait(120)
        return f"Reply number {n}."

    with Model(say) as model:
        command = [sys.executable, "-c", SCRIPT, study, model.url, tmp_path]
        how = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(command, preexec_fn=with_usual_ctrl_c, **how) as script:
            try:
                assert all(in_flight.acquire(timeout=120) for _ in range(2))
                os.killpg(script.pid, signal.SIGINT)
                assert any("To resume" in line for line in script.stderr)
                go_on.set()
                assert "KeyboardInterrupt" in script.stderr.read()
            finally:
                go_on.set()
                script.kill()
    rows = fl.runs(tmp_path)
    assert rows["new_calls"].sum() == len(model.requests) - recorded == 2
    assert rows["new_unpriced"].sum() == 0
    assert rows["outcome"].value_counts().filter(outcome="ready")["count"].item() >= 2
