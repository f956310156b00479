"""The ledger of 1,000 runs and a million events: `python -m tests.benchmarks.scan`."""

import math
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl

import filmlog as fl
from tests.benchmarks.workload import in_ids, make_rows

RUNS, EVENTS = 1000, 1000


def write_runs(folder):
    """Returns what they spent in all. Each run has ids of its own, so none of it is shared."""
    log, ids = fl.create(), []
    for row in make_rows(EVENTS):
        ids.append(log.append(**in_ids(row, ids)).id)
    text = log.save(folder / "0.jsonl").read_text()
    for run in range(1, RUNS):
        (folder / f"{run}.jsonl").write_text(text.replace("evt_", f"{run:03}_"))
    return RUNS * fl.ledger(log)["usd"][0]


def timed(subject, folder):
    """In a process of its own: the answer, the seconds and the peak megabytes."""
    command = [sys.executable, "-m", "tests.benchmarks.scan", subject, folder]
    return tuple(map(float, subprocess.check_output(command).split()))


def work(subject, folder):
    scan, ledger = fl.scan, fl.ledger  # Imports aren't timed.
    schema = pl.read_ndjson(folder / "0.jsonl", infer_schema_length=None).schema
    started = time.perf_counter()
    if subject == "polars":
        answer = pl.read_ndjson(sorted(folder.glob("*.jsonl")), schema=schema).height
    else:
        answer = ledger(scan(folder), "department")["usd"].sum()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    print(answer, time.perf_counter() - started, peak)


def main():
    with TemporaryDirectory() as folder:
        spent = write_runs(Path(folder))
        trials = [(timed("polars", folder), timed("filmlog", folder)) for _ in range(3)]
    bare, ours = (
        [median(column) for column in zip(*side, strict=True)] for side in zip(*trials, strict=True)
    )
    assert bare[0] == RUNS * EVENTS and math.isclose(ours[0], spent)
    print("| `pl.read_ndjson` | `fl.ledger(fl.scan(…))` | Ratio | Peak memory |")
    print("|---|---|---|---|")
    times = f"{bare[1]:.2f} s | {ours[1]:.2f} s | {ours[1] / bare[1]:.2f} ×"
    print(f"| {times} | {ours[2]:.0f} MB |")


if __name__ == "__main__":
    work(sys.argv[1], Path(sys.argv[2])) if sys.argv[1:] else main()
