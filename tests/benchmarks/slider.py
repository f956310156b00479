"""The kernel's work for a step of the slider: `python -m tests.benchmarks.slider`.

The log is the rehearsal played over and over, so that every screen has a film's worth to draw.
"""

import json
import random
import re
import time
from statistics import quantiles

import filmlog as fl
from filmlog.views.screens.scene import SCREENS


def long_film(n):
    film, log, ids, versions = fl.example(), fl.create(), {}, {}
    log.assets = film.assets
    while len(log) < n:
        source = film[len(log) % len(film)]
        event = json.loads(
            re.sub(r"evt_\w{24}", lambda id: ids.get(id[0], id[0]), json.dumps(source.plain()))
        )
        del event["id"], event["at"]
        payload = event["payload"]
        versioned = {source.target: payload} if "version" in payload else {}
        if source.type == "lock.changed":
            versioned = {lock["name"]: lock for lock in payload["locks"]}
        for name, it in versioned.items():
            it["version"] = versions[name] = versions.get(name, 0) + 1
        ids[source.id] = log.append(**event).id
    return log


def measure(n):
    """For each screen: seconds for its first draw, and for a step at p95, with a chain open."""
    log, chance, found = long_film(n), random.Random(5), {}
    for screen in SCREENS:
        started = time.perf_counter()
        inspector = fl.inspector(log, screen=screen)
        inspector.select(log[117], "shot-4")
        first, steps = time.perf_counter() - started, []
        if inspector.schedule_reader:
            inspector.schedule_reader.join()
            print(f"At {n:,} events, what is owed took {time.perf_counter() - started:.0f} s.\n")
        for position in chance.sample(range(n), 300):
            started = time.perf_counter()
            inspector.slider.value = position
            json.dumps(inspector.screens.view)
            steps.append(time.perf_counter() - started)
        found[screen] = first, quantiles(steps, n=20)[-1]
    return found


def main():
    short, long = measure(1000), measure(100_000)
    print("| Screen | p95 at 1,000 | p95 at 100,000 | Ratio | First draw at 100,000 |")
    print("|---|---|---|---|---|")
    for screen, label in SCREENS.items():
        (_, a), (first, b) = short[screen], long[screen]
        times = f"{a * 1e3:.1f} ms | {b * 1e3:.1f} ms | {b / a:.1f} ×"
        print(f"| {label} | {times} | {first:.2f} s |")


if __name__ == "__main__":
    main()
