"""A bundle that is written as differences reads back whole, and takes little room."""

import json
import random

from hypothesis import given, settings, strategies as st

import filmlog as fl
from filmlog.agents.short_bundles import ShortBundles
from filmlog.projections.bundles import whole_bundle

WORDS = random.Random(0).choices(["harbour", "dusk", "a", "lamp", "🎬", "keeper\n"], k=4000)
PROSE = " ".join(WORDS)


def written(bundles):
    """The size of a log of these bundles, once each has been seen to read back as it was sent."""
    log, short = fl.create(), ShortBundles()
    for parts in bundles:
        payload = {"task": "call", "locks": {}, **short.continued(parts)}
        wake = log.append("dept.woke", actor={"department": "a", "role": "a"}, payload=payload)
        short.add_wake(wake.id, parts)
    assert [[part.plain() for part in whole_bundle(log, wake)] for wake in log] == bundles
    return sum(map(len, log.lines()))


def conversation(system, turns=30):
    history = [{"name": "user", "text": f"Turn {n}. " + PROSE[n : n + 500]} for n in range(turns)]
    return [[{"name": "system", "text": system(n)}, *history[: n + 1]] for n in range(turns)]


def test_a_step_number_in_a_long_prompt_adds_little_to_the_log():
    assert written(conversation(lambda n: PROSE)) < 3 * len(json.dumps(PROSE))
    for system in (
        lambda n: f"Step {n}. {PROSE}",
        lambda n: f"Step {n}. {PROSE} {n * 7} steps are left.",
        lambda n: f"Step {n}. {'ab ' * 4000} {n} {'ab ' * 4000} {n * 7} steps are left.",
    ):
        fixed = written(conversation(lambda n, system=system: system(0)))
        assert written(conversation(system)) < 1.25 * fixed


def test_conversations_that_take_turns_each_continue_their_own():
    ours = conversation(lambda n: f"Step {n}. {PROSE}")
    theirs = conversation(lambda n: f"Step {n}. {PROSE.upper()}")
    mixed = [bundle for pair in zip(ours, theirs, strict=True) for bundle in pair]
    assert written(mixed) < 1.05 * (written(ours) + written(theirs))


pieces = st.sampled_from(["", "x", "🎬", "ab " * 100, PROSE[:300], PROSE[200:900]])
texts = st.lists(pieces, max_size=5).map("".join)
parts = st.fixed_dictionaries(
    {"name": st.sampled_from(["system", "user"]), "text": texts}, optional={"json": st.just(True)}
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(parts, max_size=3), max_size=6))
def test_any_bundles_read_back_as_they_were_sent(bundles):
    assert written(bundles) >= len(bundles)
