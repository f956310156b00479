"""Run the floors, the peers and filmlog, each in a process of its own, and print Markdown.

Every subject gets the same invented film: commits to 40 artifacts, flags raised and resolved with
at most 20 open, and notes. A third of the events have a cost. What is timed:

Append: the mean of `log.append`, against a write and `fsync` of the same lines to an open file.
    They take turns of 500 in one process, because a disk's speed drifts.
Open: `fl.project(fl.load(path))`, against `json.loads` of each line. A peer opens its store and
    returns the current state.
State at n: `fl.project(log[:n])`, or `fl.artifacts` and `fl.open_flags` for dataframes, against a
    peer's dicts, at the same 40 points.
Why: `fl.why(log, id, limit=100)`, against 100 events fetched by cause.
Cost: `fl.ledger(log, by="department")`, or the same of `fl.scan(path)`, against a peer's sum.
Fork: `fl.fork` at the middle, with its state. A peer's fork is always stored. The floor reads,
    writes and syncs the same bytes.

activegraph is run as an event store and as a graph of objects, and LangGraph with whole and with
delta checkpoints. eventsourcing and the deltas take a snapshot every 100 events.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks import report
from tests.benchmarks.theirs import PEERS
from tests.benchmarks.workload import DEPTH

# Minutes would become an hour with these two at full length. The first is best at nothing. The
# second is best at time travel, so it stays, on a shorter log: that can only favour it.
LEFT_OUT = "activegraph-objects"
SHORTENED = {"langgraph-full": 10_000}


def run(subject, n, parent, *more):
    print(f"Measuring {subject}" + (f", {n:,} events" if n else ""), file=sys.stderr)
    with TemporaryDirectory(prefix=".bench-", dir=parent) as folder:
        done = subprocess.run(
            [sys.executable, "-m", "tests.benchmarks.subject", subject, str(n), folder, *more],
            env=os.environ | {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"},
            stdout=subprocess.PIPE,
        )
    if done.returncode:
        sys.exit(f"{subject} failed, as shown above. For the peers' packages, use `make bench`.")
    return {"n": n, **json.loads(done.stdout)}


def medians(results):
    if isinstance(results[0], dict):
        return {key: medians([result[key] for result in results]) for key in results[0]}
    return median(results)


def arguments():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    option = parser.add_argument
    option("-n", type=int, default=100_000, help="events (default: 100,000)")
    option("--growth", type=int, default=0, help="also measure a log this many times as long")
    option("--trials", type=int, default=3, help="of starting up and of growth (default: 3)")
    option("--peers", nargs="*", choices=PEERS, help="only these, each at full length")
    option("--all-peers", action="store_true", help="every peer at full length")
    option("--clock", choices=("wall", "cpu"), default="wall", help="cpu suits a busy machine")
    option("--dir", type=Path, default=Path.cwd(), help="a folder on the disk to measure")
    args = parser.parse_args()
    if args.n < 10 * DEPTH:
        parser.error(f"-n must be at least {10 * DEPTH:,}")
    return args


def peer_lengths(args):
    if args.all_peers or args.peers is not None:
        return dict.fromkeys(PEERS if args.all_peers else args.peers, args.n)
    return {name: min(args.n, SHORTENED.get(name, args.n)) for name in PEERS if name != LEFT_OUT}


def main():
    args = arguments()
    n, folder, clock = args.n, args.dir, args.clock
    heading = report.heading(n, clock)
    floors, ours = run("floors", n, folder), run("filmlog", n, folder)
    peers = {name: run(name, length, folder) for name, length in peer_lengths(args).items()}
    start = medians([run("startup", 0, folder) for _ in range(args.trials)])
    sections = [
        heading,
        report.ratios(ours, floors, peers, clock),
        report.subjects({"filmlog": ours, **peers}, clock),
        report.startup(start),
    ]
    if args.growth:
        shapes = (n, folder), (n * args.growth, folder), (n, folder, str(args.growth))
        turns = [[run("growth", *shape) for shape in shapes] for _ in range(args.trials)]
        short, long, many = map(medians, zip(*turns, strict=True))
        sections += report.growth(short, long, clock), report.split(many, long, clock)
    print("\n\n".join(sections))


if __name__ == "__main__":
    main()
