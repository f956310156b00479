"""The measurements as Markdown. Every ratio is between two figures of one run."""

import os
import platform
from importlib.metadata import distributions

PACKAGES = ("pydantic", "polars", "activegraph", "eventsourcing", "langgraph")
IMPORT_MS = 500
LINEAR = 1.5  # How far above proportional a figure may grow and still count as linear.


def heading(n, clock):
    found = {package.name: package.version for package in distributions()}
    versions = ", ".join(f"{name} {found[name]}" for name in PACKAGES if name in found)
    return (
        f"{n:,} events, {clock} time. {platform.system()} {platform.machine()}, "
        f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, {versions}."
    )


def targets(ours, floors, peers, clock):
    def floor(work, key, name, theirs, limit=None, rank="p50", per=1):
        mine, theirs = ours[key][clock][rank] / per, theirs[clock][rank] / per
        target = f"At most {limit} ×: {verdict(mine <= limit * theirs)}" if limit else "None"
        return work, time(mine), f"{name}: {time(theirs)}", f"{mine / theirs:.2f} ×", target

    def peer(work, key, question, factor=None, rank="p50"):
        mine = ours[key][clock][rank]
        if not peers:
            return work, time(mine), "No peer was run", "", ""
        theirs, name = min((result[question][clock][rank], name) for name, result in peers.items())
        wanted = "Faster" if factor == 1 else f"At least {factor} × faster"
        target = f"{wanted}: {verdict(mine * factor <= theirs)}" if factor else "None"
        ratio = f"{theirs / mine:,.1f} × faster"
        if mine > theirs:
            ratio = f"{mine / theirs:,.1f} × slower"
        return work, time(mine), f"{name}: {time(theirs)}", ratio, target

    bare, n = ours["bare_append"], ours["n"]
    return table(
        ("Work", "filmlog", "Floor or best peer", "Ratio", "Target"),
        floor("Synced append", "append", "write and fsync", bare, 1.8, "sum", n),
        floor("Validated open, to the current state", "open", "`json.loads`", floors["parse"], 1.5),
        floor("The same", "open", "`json.loads`, collector paused", floors["parse_paused"]),
        peer("The same, against snapshots on disk", "open", "open"),
        peer("Artifacts and open flags at any n, p95", "state_at", "state_at", 4, "p95"),
        peer("The same as two dataframes, p95", "tables_at", "state_at", rank="p95"),
        peer("Why, 100 deep", "why", "why", 2),
        peer("Cost by department, log open", "cost", "cost", 30),
        peer("Cost by department, from the file", "scan", "cost", 2),
        peer("Fork in memory", "fork", "fork", 1),
        floor("Fork on disk", "fork_on_disk", "synced copy", floors["copy"], 3),
    )


def subjects(results, clock):
    def row(name, result):
        def of(key, rank="p50"):
            return time(result[key][clock][rank])

        append = time(result["append"][clock]["sum"] / result["n"])
        questions = of("state_at", "p95"), of("why"), of("cost"), of("fork")
        return name, f"{result['n']:,}", append, of("open"), of("prepare"), *questions

    return table(
        ("Subject", "Events", "Append", "Open", "One-off", "At n, p95", "Why", "Cost", "Fork"),
        *(row(name, result) for name, result in results.items()),
    )


def startup(ms):
    target = f"Under {IMPORT_MS} ms: {verdict(ms['import'] < IMPORT_MS)}"
    return table(
        ("In a new process", "Time so far", "Target"),
        ("`import filmlog`", time(ms["import"]), target),
        ("Then `fl.load` of a small log", time(ms["load"]), "None"),
        ("Then its first table", time(ms["table"]), "None"),
    )


def growth(short, long, clock):
    longer = long["n"] / short["n"]

    def row(work, a, b, show):
        return work, show(a), show(b), f"{b / a:.1f} ×", verdict(b / a <= LINEAR * longer)

    def timed(work, key, rank="p50"):
        return row(work, short[key][clock][rank], long[key][clock][rank], time)

    def weighed(work, key):
        return row(work, short[key], long[key], lambda n: f"{n / 1e6:,.0f} MB")

    lengths = (f"{result['n']:,} events" for result in (short, long))
    return table(
        ("Growth", *lengths, "Ratio", f"Linear: at most {LINEAR * longer:g} ×"),
        timed("Validated open", "open"),
        timed("One-off table of events", "prepare"),
        timed("State at any n, p95", "state_at", "p95"),
        timed("Cost by department", "cost"),
        weighed("Peak memory, open", "memory"),
        weighed("Peak memory, with the table", "memory_with_table"),
    )


def split(many, long, clock):
    """The same events in many logs and in one: a machine's price for new memory cancels out."""

    def row(work, key):
        a, b = many[key][clock]["sum"], long[key][clock]["sum"]
        return work, time(a), time(b), f"{b / a:.2f} ×", verdict(b / a <= LINEAR)

    shapes = f"As {long['n'] // many['n']} logs, all open", "As one log"
    return table(
        (f"{long['n']:,} events", *shapes, "Ratio", f"Linear: at most {LINEAR} ×"),
        row("Validated open", "open"),
        row("One-off table of events", "prepare"),
    )


def verdict(met):
    return "met" if met else "**missed**"


def time(ms):
    return f"{ms / 1000:.2f} s" if ms >= 999.5 else f"{ms:.3g} ms"


def table(header, *rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
