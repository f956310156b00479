"""However silly the crew and however restless you are, a film ends, and it replays."""

import json
import random
from contextlib import suppress

import pytest

import filmlog as fl
from filmlog.calls.players.player import Outcome, Player, cost
from filmlog.calls.players.read_reply import read_reply
from filmlog.council.follow import default_answer
from tests.council.support import start, story, swatch
from tests.servers import reply_to

TEXTS = ("", " ", "vision", "spine", "image_led", "A", "accept", "$part", "नूर\n\0", "word " * 40)
ACTS, MOST_CALLS = 12, 1500


class Silly(Player):
    name, is_instant, never_fails = "silly", True, ()

    def __init__(self, chance, failing):
        self.chance, self.failing, self.calls = chance, failing, 0

    def play(self, wake, log):
        self.calls += 1
        assert self.calls < MOST_CALLS, "The film doesn't end."
        if self.chance.random() < self.failing and wake.job not in self.never_fails:
            return Outcome(error="Down.", retryable=self.chance.random() < 0.5)
        schema = json.loads(wake.payload.given("reply_schema"))
        reply = reply_to(schema, self.chance, True, lambda chance: chance.choice(TEXTS))
        return read_reply(json.dumps(reply), wake, cost(self.name, 1, 1))


def do_anything(council, chance, closing=True):
    def one(things):
        return chance.choice([*things] or ["nothing"])

    state, text = fl.project(council.log), one(TEXTS)
    name = one(council.crew.artifacts)
    part = (
        one(p.id for p in state.artifacts[name].payload.parts) if name in state.artifacts else "x"
    )
    acts = [
        lambda: council.answer(one(state.asks), one(["B", "another", "Blue."])),
        lambda: council.keep_guess(one(state.guesses)),
        lambda: council.change_guess(one(state.guesses), text),
        lambda: council.try_offer(one(state.offers)),
        lambda: council.dismiss_offer(one(state.offers)),
        lambda: council.raise_flag(name, text, severity=one(["note", "revise", "block"])),
        lambda: council.withdraw_flag(one(state.flags)),
        lambda: council.edit(name, {part: {one(council.crew.artifacts[name].fields): text}}),
        lambda: council.edit(name, {part: None}),
        lambda: council.change_lock(one(council.crew.locks), text),
        lambda: council.reject_take(one(state.items), text),
        lambda: council.skip_item(one(state.items)),
        lambda: council.waive(name),
        lambda: closing and council.close_gate(),  # It would skip a call that has failed.
        lambda: setattr(council, "round_cap", chance.randint(1, 3)),
    ]
    with suppress(fl.FilmlogError):  # An act may be refused. A run may not.
        chance.choice(acts)()


def go_on(council, status, chance):
    assert status.state in ("ready", "waiting", "failed", "wrapped"), status
    if status.state == "waiting":
        council.answer(status.event, default_answer(council.log[status.event]))
    elif status.state == "failed":
        chance.choice([council.retry, council.skip])(status.event)


def silly_film(seed, failing=0.05):
    chance = random.Random(seed)
    council = start(silly := Silly(chance, failing), checked=True, round_cap=chance.randint(1, 2))
    for _ in range(ACTS):
        for _ in range(chance.randint(0, 9)):
            go_on(council, council.step(), chance)
        if chance.random() < 0.4:  # Go back a little, which often lands inside a wake.
            log = fl.fork(council.log, max(1, len(council.log) - chance.randint(0, 4)))
            council = fl.Council(log, silly, renderer=swatch)
        do_anything(council, chance)
    for _ in range(MOST_CALLS):
        if (status := council.run()).state == "wrapped":
            return council.log
        go_on(council, status, chance)
    pytest.fail(f"The film is stuck: {status}")


@pytest.mark.parametrize("seed", range(16))
def test_any_replies_and_any_acts_end_in_a_wrap_that_replays(seed):
    log = silly_film(seed)
    assert fl.replay(log) is None
    assert fl.failures(log).is_empty()
    told = [event.type for event in log]
    assert told.count("gate.closed") == told.count("dailies.recorded") >= 3


@pytest.mark.parametrize("seed", range(3))
def test_any_such_film_can_be_followed_act_for_act_with_no_call(seed):
    log, silly = silly_film(seed, failing=0), Silly(random.Random(), failing=0)
    fl.Council(fork := fl.fork(log, 1), silly, renderer=swatch, reuse=log, follow=log).run()
    assert (story(fork), silly.calls) == (story(log), 0)


def interrupted_film(seed):
    """A film whose calls often fail, and are all retried, with acts before and after each retry."""
    chance = random.Random(seed)
    silly = Silly(chance, failing=0.25)
    silly.never_fails = ("record",)  # That call is skipped at once, so it has no reply to reuse.
    council = start(silly, checked=True, round_cap=1, attempts=1)
    while (status := council.step()).state != "wrapped":
        if status.state == "failed":
            if len(council.log) < 150:
                do_anything(council, chance, closing=False)
            council.retry(status.event)
        else:
            go_on(council, status, chance)
        if chance.random() < 0.1 and len(council.log) < 150:
            do_anything(council, chance, closing=False)
    return council.log


@pytest.mark.parametrize("seed", range(8))
def test_acts_done_while_a_call_had_failed_are_followed_to_the_same_film_with_no_call(seed):
    log, silly = interrupted_film(seed), Silly(random.Random(), failing=0)
    fl.Council(fork := fl.fork(log, 1), silly, renderer=swatch, reuse=log, follow=log).run()
    assert fl.events(log).filter(type="activity.failed").height
    assert (silly.calls, versions(fork)) == (0, versions(log))


def versions(log):
    """Each artifact's versions. A retried call is written after its batch, a reused one in it."""
    commits = (event for event in log if event.type == "artifact.committed")
    return {(event.target, event.payload.version): event.payload.parts for event in commits}
