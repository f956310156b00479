"""Calls side by side, and the cost of a step: `python -m tests.benchmarks.council`."""

import time
from statistics import median

import filmlog as fl
from tests.benchmarks.report import table, time as shown
from tests.council.support import finish, start, swatch
from tests.servers import Server

LATENCY = 0.5  # Seconds, for every call.
WORKERS = 8


def two_flags(prompt, reply):
    """Every review raises two flags, and every ruling overrules one."""
    if "flags" in reply:
        part = prompt.partition("one of ")[2].partition(",")[0].strip('"')
        flag = {"part": part, "severity": "revise", "suggested": "Try it another way."}
        return reply | {"flags": [flag | {"reason": it} for it in ("Too slow.", "Too dark.")]}
    return reply | {"decision": "overrule"} if "decision" in reply else reply


def slow_swatch(shot):
    time.sleep(LATENCY)
    return swatch(shot)


def timed_film(server, workers):
    """The film and its wall time. It is on edition 2, where a review may raise two flags."""
    options = {"base_url": server.base_url, "renderer": slow_swatch, "progress": False}
    council = fl.Council(fl.create(), "any", concurrency=workers, edition=2, **options)
    council.open("a door opens", seconds=10)
    started = time.perf_counter()
    assert finish(council).state == "wrapped"
    return council.log, time.perf_counter() - started


def whole_film():
    with Server() as server:
        server.write = two_flags
        timed_film(server, WORKERS)  # Imports and connections aren't timed.
        server.before_reply = lambda _: time.sleep(LATENCY)
        log, wall = timed_film(server, WORKERS)
    calls = fl.calls(log)
    assert not calls["failed"].any()
    assert fl.critics(log)["flags"].sum() >= 2 * calls.filter(task="review").height > 0
    types = fl.events(log)["type"]
    batches = ((types == "dept.woke") & (types.shift() != "dept.woke")).sum()
    return [
        row(f"A film of {calls.height} calls", wall, "their sum", calls.height * LATENCY),
        row("The same", wall, f"its chain of {batches} batches", batches * LATENCY),
    ]


def takes(count, workers):
    """The wall time to render a film's takes, once it has `count` shots."""
    rehearsal = start("rehearsal")
    rehearsal.answer(rehearsal.run().event, "B")
    rehearsal.run()
    film = rehearsal.log
    gate = fl.events(film).filter(type="gate.opened", gate="render")["n"].item()
    options = {"renderer": slow_swatch, "concurrency": workers, "progress": False}
    council = fl.Council(fl.fork(film, gate), **options)
    shots = fl.project(film).artifacts["shot_list"].payload.parts
    fields = {name: value for name, value in shots[0].plain().items() if name != "id"}
    if more := {f"shot-{n + 1}": fields for n in range(len(shots), count)}:
        council.edit("shot_list", more)
    finish(council)
    events = fl.events(council.log).filter(role="renderer", gate="render")
    assert events.filter(type="asset.rendered").height == count
    return (events["at"].max() - events["at"].min()).total_seconds()


def status_time(events):
    """The seconds for a note and then `status`, on a film that is padded with paid calls."""
    council = fl.Council(log := fl.fork(fl.example(), 199))
    actor, cost = {"department": "story", "role": "maker"}, {"input_tokens": 9, "output_tokens": 1}
    while len(log) < events:
        log.append("activity.completed", actor=actor, payload={"kind": "tool"}, cost=cost)
    times = []
    for _ in range(200):
        log.append("note.recorded", actor=actor, payload={"text": "A note."})
        started = time.perf_counter()
        _ = council.status
        times.append(time.perf_counter() - started)
    return median(times)


def row(work, seconds, against, theirs):
    times = shown(seconds * 1000), f"{against}: {shown(theirs * 1000)}"
    return work, *times, f"{seconds / theirs:.2f} ×"


if __name__ == "__main__":
    rows = [
        *whole_film(),
        row("40 takes, 8 at once", takes(40, WORKERS), "5 takes in turn", takes(5, 1)),
        row("`status` at 20,000 events", status_time(20_000), "at 200", status_time(200)),
    ]
    print(table(("Work", "Time", "Against", "Ratio"), *rows))
