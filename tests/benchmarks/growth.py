"""Time and memory for logs of one length, in a process that holds nothing else."""

import resource
import sys
from functools import partial

import filmlog as fl
from tests.benchmarks import floors, ours, workload as film
from tests.benchmarks.timing import REPEATS, Timer


def peak_bytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure(n, folder, copies=1):
    timer, path = Timer(), folder / "film.jsonl"
    ours.warm_up(list(film.make_rows(20)))
    before = peak_bytes()
    floors.write_log(path, n)
    logs = [
        timer.run("open", partial(ours.open_log, path), n, lambda opened: opened[1].n)[0]
        for _ in range(copies)
    ]
    memory = peak_bytes() - before
    for i in film.moments(n):
        timer.run("state_at", partial(fl.project, logs[0][: i + 1]))
    for log in logs:
        timer.run("prepare", partial(fl.events, log), n, len)
    for _ in range(REPEATS):
        timer.run("cost", partial(fl.ledger, logs[0], by="department"))
    return {**timer.report(), "memory": memory, "memory_with_table": peak_bytes() - before}
