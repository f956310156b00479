"""The manual's rates: `python -m tests.studies.simulate_attribution [STUDIES CALLS]`.

The scores are simulated, and go through the same test and search as those of `fl.attribute`. A run
is a chain of calls, so drawing one again pays for it and for all that follow.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from filmlog.studies.attribution import effects

REPEATS = 8
Noise = Callable[[np.random.Generator, bool], float]  # A run's score, given whether it is sound.

SCORES: dict[str, Noise] = {
    "0 or 1, with noise of 0.15": lambda rng, sound: rng.normal(sound, 0.15),
    "0.25 or 0.75, with noise of 0.15": lambda rng, sound: rng.normal(0.25 + sound / 2, 0.15),
    "Yes or no, wrong 1 time in 10": lambda rng, sound: float(sound != (rng.random() < 0.1)),
    "A grade of 2 or 4, off by one 4 times in 10": lambda rng, sound: float(
        2 + 2 * sound + rng.choice([-1, 0, 1], p=[0.2, 0.6, 0.2])
    ),
}


class Study(NamedTuple):
    named: int | None
    share_paid: float  # Of the model calls that drawing every call `REPEATS` times would make.


def study(seed: int, score: Noise, calls: int, fault: int | None, search: bool) -> Study:
    """A fresh draw of the call at `fault`, or of any before it, is sound nine times in ten."""
    rng = np.random.default_rng(seed)
    controls = [score(rng, False) for _ in range(effects.controls_for(REPEATS))]
    draws = [effects.Draws() for _ in range(calls)]
    plan = effects.search if search else effects.every_draw
    for wanted in plan(draws, controls, REPEATS):
        for i in wanted:
            is_sound = fault is not None and i <= fault and rng.random() < 0.9
            draws[i].count += 1
            # To name a much earlier call is a miss either way, and testing them all is slow.
            if search or fault is None or i >= fault - 1:
                draws[i].scores.append(score(rng, is_sound))
    paid = np.average([it.count for it in draws], weights=range(calls, 0, -1))
    found = effects.findings(draws, controls, REPEATS)
    return Study(effects.decisive(found), paid / REPEATS)


def rates(score: Noise, calls: int, search: bool, studies: int) -> tuple[float, float, float]:
    """The shares of false alarms, of faults named, and of model calls paid for with a fault."""
    sound = [study(seed, score, calls, None, search) for seed in range(studies)]
    faulty = [study(seed, score, calls, seed % calls, search) for seed in range(studies)]
    return (
        np.mean([it.named is not None for it in sound]),
        np.mean([it.named == seed % calls for seed, it in enumerate(faulty)]),
        np.mean([it.share_paid for it in faulty]),
    )


if __name__ == "__main__":
    studies, calls = map(int, sys.argv[1:] or (200, 6))
    for name, score in SCORES.items():
        full, searched = (rates(score, calls, search, studies) for search in (False, True))
        figures = (f"{it:.1%}" for it in [*full[:2], *searched])
        print("", name, calls, *figures, "", sep=" | ", flush=True)
