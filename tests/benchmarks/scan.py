"""Work on a study of 1,000 runs: `python -m tests.benchmarks.scan`. Times are CPU times."""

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

RUNS, EVENTS, LABELS, TRIALS = 1000, 1000, 3000, 3
TWO_COLUMNS = {
    "actor": pl.Struct({"department": pl.String}),
    "cost": pl.Struct({"usd": pl.Float64}),
}


def write_runs(log, folder, runs):
    """Each run has ids of its own, so none of it is shared."""
    text = log.save(folder / "0.jsonl").read_text()
    for run in range(1, runs):
        (folder / f"{run}.jsonl").write_text(text.replace('"evt_', f'"{run:03}_'))
    return folder


def invented(events):
    log, ids = fl.create(), []
    for row in make_rows(events):
        ids.append(log.append(**in_ids(row, ids)).id)
    return log


def label_each(folder):
    (folder / "scores.filmlog").unlink(missing_ok=True)
    log = fl.load(folder / "0.jsonl")
    for event in log:
        fl.label(log, event.id, "good")
    return fl.labels(log).height


def score_each(folder):
    (folder / "scores.filmlog").unlink(missing_ok=True)
    return fl.score(folder, {"length": len})["length"].count()


WORK = {
    "read": lambda folder: pl.read_ndjson(folder / "*.jsonl", schema=TWO_COLUMNS).height,
    "ledger": lambda folder: fl.ledger(fl.scan(folder), "department")["usd"].sum(),
    "scan": lambda folder: fl.scan(folder).collect()["run"].n_unique(),
    "runs": lambda folder: fl.runs(folder).filter(outcome="wrapped").height,
    "score": score_each,
    "label": label_each,
}


def work(name, folder):
    for function in ("scan", "ledger", "runs", "score", "label"):  # Imports aren't timed.
        getattr(fl, function)
    started = time.process_time()
    answer = WORK[name](folder)
    unit = 2**20 if sys.platform == "darwin" else 2**10
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    print(answer, time.process_time() - started, peak)


def timed(name, folder, expected):
    """In a process of its own: the seconds and the peak megabytes."""
    command = [sys.executable, "-m", "tests.benchmarks.scan", name, folder]
    answer, seconds, peak = map(float, subprocess.check_output(command).split())
    assert math.isclose(answer, expected), f"`{name}` gave {answer}, and not {expected}."
    return seconds, peak


def row(title, ours, against, theirs):
    """The two take turns, and each figure is the median of its trials."""
    trials = [(*timed(*ours), timed(*theirs)[0]) for _ in range(TRIALS)]
    seconds, peak, floor = map(median, zip(*trials, strict=True))
    times = f"{seconds:.2f} s | {against}: {floor:.2f} s | {seconds / floor:.1f} ×"
    print(f"| {title} | {times} | {peak:.0f} MB |", flush=True)


def main(home):
    print("| Work | CPU time | Against | Ratio | Peak memory |\n|---|---|---|---|---|")
    long = write_runs(log := invented(EVENTS), home / "long", RUNS)
    ledger = "ledger", long, RUNS * fl.ledger(log)["usd"][0]
    title = f"The ledger by department of {RUNS:,} runs of {EVENTS:,} events"
    row(title, ledger, "polars reading those two columns", ("read", long, RUNS * EVENTS))

    films, some, few = (write_runs(fl.example(), home / str(n), n) for n in (RUNS, 300, 30))
    row(f"`fl.runs` of {RUNS:,} films", ("runs", films, RUNS), "their scan", ("scan", films, RUNS))
    row("`fl.score` of 300 films", ("score", some, 300), "a tenth as many", ("score", few, 30))

    many, third = (
        ("label", write_runs(invented(n), home / f"labels-{n}", 1), n)
        for n in (LABELS, LABELS // 3)
    )
    row(f"{LABELS:,} labels, one at a time", many, "a third as many", third)


if __name__ == "__main__":
    if sys.argv[1:]:
        work(sys.argv[1], Path(sys.argv[2]))
    else:
        with TemporaryDirectory() as folder:
            main(Path(folder))
