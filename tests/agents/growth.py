"""How a long conversation's log grows, and what explaining a miss adds to its replay.

Run it as `python -m tests.agents.growth`. Times are this process's CPU seconds.
"""

import time
from contextlib import suppress

import filmlog as fl
from tests.agents.support import Model, post, recorded, replay

RULES = " ".join(f"Mind rule {n}." for n in range(7000))[:100_000]


def conversation(url, turns=300, step="", last_words=""):
    history = []
    for turn in range(turns):
        system = {"role": "system", "content": step.format(turn) + RULES}
        words = f"Turn {turn}. " + "Words. " * 140 + last_words * (turn == turns - 1)
        history.append({"role": "user", "content": words})
        history.append(post(url, messages=[system, *history]).json()["choices"][0]["message"])


def seconds_to_replay(log, **settings):
    started = time.process_time()
    with suppress(fl.FilmlogError):
        replay(conversation, log, settings=settings)
    return time.process_time() - started


if __name__ == "__main__":
    for step in ("", "Step {}. "):
        with Model() as model:
            log = recorded(conversation, model, settings={"step": step}).log
        whole = seconds_to_replay(log, step=step)
        missed = seconds_to_replay(log, step=step, last_words="New.")
        size = sum(map(len, log.lines())) / 1e6
        print(f"step={step!r}: {size:.2f} MB; replay {whole:.1f} s; with a miss {missed:.1f} s")
