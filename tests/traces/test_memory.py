"""Loading a long conversation takes at most three times the file's size in memory."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.traces.test_otel import chat, request, said, span

CALLS = 200

# This runs in a process of its own. A small trace is loaded first, so that the baseline includes
# the imports and the price list. Linux gives the peak RSS as VmHWM.
MEASURE = """
import json, re, sys, tracemalloc
import filmlog as fl

def resident(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024

small, large, method = sys.argv[1:]
fl.load(small)
if method == "tracemalloc":
    tracemalloc.start()
    log = fl.load(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
else:
    baseline = resident("VmRSS")
    log = fl.load(large)
    peak = resident("VmHWM") - baseline
print(json.dumps([peak, fl.bundle(log, log[-1].id)["text"].to_list()]))
"""


def message(n):
    # One emoji makes Python store a whole string at four bytes a character.
    return f"Message {n} 🎬 " + "The harbour at dusk. " * 30


def write(path, calls):
    spans = []
    for n in range(1, calls + 1):
        sent = json.dumps([said("user", message(i)) for i in range(n)], ensure_ascii=False)
        spans.append(span(n, None, chat() | {"gen_ai.input.messages": sent}, end=n + 1))
    path.write_text(json.dumps(request(*spans), ensure_ascii=False), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    return write(folder / "small.json", 1), write(folder / "large.json", CALLS)


@pytest.mark.parametrize("method", ["rss", "tracemalloc"])
def test_a_trace_of_200_calls_loads_in_three_times_its_size(traces, method):
    if method == "rss" and not Path("/proc/self/status").exists():
        pytest.skip("peak RSS is read from Linux's /proc")
    small, large = traces
    command = [sys.executable, "-c", MEASURE, small, large, method]
    peak, last_bundle = json.loads(subprocess.check_output(command))
    print(f"{method}: {peak / large.stat().st_size:.2f} × {large.stat().st_size / 1e6:.0f} MB")
    assert peak <= 3 * large.stat().st_size
    assert last_bundle == [message(n) for n in range(CALLS)]
