"""Run the floors, the peers and filmlog, each in a process of its own, and print Markdown."""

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
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    option = parser.add_argument
    option("-n", type=int, default=100_000, help="events (default: 100,000)")
    option("--growth", type=int, default=0, help="also measure a log this many times as long")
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
    start = medians([run("startup", 0, folder) for _ in range(3)])
    sections = [
        heading,
        report.ratios(ours, floors, peers, clock),
        report.subjects({"filmlog": ours, **peers}, clock),
        report.startup(start),
    ]
    if args.growth:
        shapes = (n, folder), (n * args.growth, folder), (n, folder, str(args.growth))
        turns = [[run("growth", *shape) for shape in shapes] for _ in range(3)]
        short, long, many = map(medians, zip(*turns, strict=True))
        sections += report.growth(short, long, clock), report.split(many, long, clock)
    print("\n\n".join(sections))


if __name__ == "__main__":
    main()
