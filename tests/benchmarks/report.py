"""The measurements as Markdown. Every ratio is between two figures of one run."""

import os
import platform
from importlib.metadata import distributions

PACKAGES = ("pydantic", "polars", "activegraph", "eventsourcing", "langgraph")


def heading(n, clock):
    found = {package.name: package.version for package in distributions()}
    versions = ", ".join(f"{name} {found[name]}" for name in PACKAGES if name in found)
    return (
        f"{n:,} events, {clock} time. {platform.system()} {platform.machine()}, "
        f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, {versions}."
    )


def ratios(ours, floors, peers, clock):
    def floor(work, key, name, theirs, rank="p50", per=1):
        mine, theirs = ours[key][clock][rank] / per, theirs[clock][rank] / per
        return work, time(mine), f"{name}: {time(theirs)}", f"{mine / theirs:.2f} ×"

    def peer(work, key, question, rank="p50"):
        mine = ours[key][clock][rank]
        if not peers:
            return work, time(mine), "No peer was run", ""
        theirs, name = min((result[question][clock][rank], name) for name, result in peers.items())
        ratio = f"{theirs / mine:,.1f} × faster"
        if mine > theirs:
            ratio = f"{mine / theirs:,.1f} × slower"
        return work, time(mine), f"{name}: {time(theirs)}", ratio

    return table(
        ("Work", "filmlog", "Floor or best peer", "Ratio"),
        floor("Synced append", "append", "write and fsync", ours["bare_append"], "sum", ours["n"]),
        floor("Validated open, to the current state", "open", "`json.loads`", floors["parse"]),
        peer("The same, against snapshots on disk", "open", "open"),
        peer("Artifacts and open flags at any n, p95", "state_at", "state_at", "p95"),
        peer("The same as two dataframes, p95", "tables_at", "state_at", "p95"),
        peer("Why, 100 deep", "why", "why"),
        peer("Cost by department, log open", "cost", "cost"),
        peer("Cost by department, from the file", "scan", "cost"),
        peer("Fork in memory", "fork", "fork"),
        floor("Fork on disk", "fork_on_disk", "synced copy", floors["copy"]),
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
    return table(
        ("In a new process", "Time so far"),
        ("`import filmlog`", time(ms["import"])),
        ("Then `fl.load` of a small log", time(ms["load"])),
        ("Then its first table", time(ms["table"])),
    )


def growth(short, long, clock):
    def row(work, a, b, show):
        return work, show(a), show(b), f"{b / a:.1f} ×"

    def timed(work, key, rank="p50"):
        return row(work, short[key][clock][rank], long[key][clock][rank], time)

    def weighed(work, key):
        return row(work, short[key], long[key], lambda n: f"{n / 1e6:,.0f} MB")

    lengths = (f"{result['n']:,} events" for result in (short, long))
    return table(
        ("Growth", *lengths, "Ratio"),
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
        return work, time(a), time(b), f"{b / a:.2f} ×"

    shapes = f"As {long['n'] // many['n']} logs, all open", "As one log"
    return table(
        (f"{long['n']:,} events", *shapes, "Ratio"),
        row("Validated open", "open"),
        row("One-off table of events", "prepare"),
    )


def time(ms):
    return f"{ms / 1000:.2f} s" if ms >= 999.5 else f"{ms:.3g} ms"


def table(header, *rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
