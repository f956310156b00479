"""How often a contrast finds an effect in invented studies.

Run it with `python -m tests.benchmarks.contrast`.
"""

import numpy as np
import polars as pl

import filmlog as fl

STUDIES = 500
DESIGNS = {
    "shared briefs": "5 shared briefs, 6 repeats",
    "other briefs": "5 other briefs in each arm, 6 repeats",
    "one brief": "1 brief, 6 repeats",
    "shared briefs, yes or no": "5 shared briefs, 6 repeats, yes or no",
    "one brief, yes or no": "1 brief, 6 repeats, yes or no",
    "one brief, grades": "1 brief, 6 repeats, grades from 1 to 5",
}


def invented(design, effect, chance):
    """A score is its brief's ease, how well its arm suits that brief, the effect, and noise."""
    briefs = 1 if design.startswith("one") else 5
    arm, brief, _ = np.indices((2, briefs, 6)).reshape(3, -1)
    score = effect * (arm - 0.5) + chance.normal(0, 0.5, arm.size)
    if design.startswith("other"):
        brief += briefs * arm
    if briefs > 1:
        score += chance.normal(0, 0.5, 10)[brief] + chance.normal(0, 0.5, (2, 10))[arm, brief]
    if design.endswith("yes or no"):
        score = score > 0
    elif design.endswith("grades"):
        score = np.clip(np.round(3 + score), 1, 5)
    return pl.DataFrame({"arm": arm, "brief": brief, "score": score})


def rate(design, effect, studies=STUDIES, as_independent=False):
    """The share of studies whose interval leaves out zero."""
    chance, found = np.random.default_rng(1), 0
    for _ in range(studies):
        rows = invented(design, effect, chance)
        arms = fl.contrast(rows.drop("brief") if as_independent else rows, "score", "arm")
        low, high = arms.select("low", "high").row(1)
        found += low is not None and (low > 0 or high < 0)
    return found / studies


def main():
    print("| Study | No effect | An effect of 1.5 |\n|---|---|---|")
    for design, title in DESIGNS.items():
        print(f"| {title} | {rate(design, 0):.1%} | {rate(design, 1.5):.1%} |", flush=True)
    control = rate("shared briefs", 0, as_independent=True)
    title = "A control: the first, with `brief` dropped, so that repeats count as independent"
    print(f"| {title} | {control:.1%} | |")


if __name__ == "__main__":
    main()
