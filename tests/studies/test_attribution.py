"""Interventions, and finding the call that mattered."""

import json
import random

import pytest

import filmlog as fl
from filmlog.views.screens.scene import SCREENS
from tests.council.support import Puppet, film, finish, parts, start, swatch, unchecked

PLANNING = unchecked().without_critics()
PLANNING = PLANNING.model_copy(update={"gates": PLANNING.gates[:2]})


def call(log, target, task="write"):
    return fl.calls(log).filter(target=target, task=task)["event"][0]


def test_a_replaced_reply_is_marked_and_replays_and_is_never_offered_as_the_models(tmp_path):
    council = film(puppet := Puppet())
    reply = json.loads(fl.calls(council.log).filter(target="sound_plan")["reply"][0])
    reply["parts"][0]["description"] = "A bell."
    before = puppet.calls
    fork = council.intervene(call(council.log, "sound_plan"), reply, path=tmp_path / "bell.jsonl")
    assert fork.run().state == "wrapped"
    assert (parts(fork.log, "sound_plan")["cue-1"]["description"], fl.replay(fork.log)) == (
        "A bell.",
        None,
    )
    paid = fl.calls(fork.log).filter("intervened").select("target", "model", "usd").rows()
    assert paid == [("sound_plan", None, None)]
    assert 0 < puppet.calls - before < before / 2
    for screen in SCREENS:
        assert ">intervention<" in fl.inspector(fork.log, screen=screen).screens.view["header"]
    other = film(Puppet(), reuse=fork.log)
    assert parts(other.log, "sound_plan") == parts(council.log, "sound_plan")
    followed = fl.Council(
        fl.fork(fork.log, 1), unpaid := Puppet(), renderer=swatch, reuse=fork.log, follow=fork.log
    )
    followed.run()
    assert (fl.compare(fork.log, followed.log).same, unpaid.calls) == (True, 0)


def test_a_replaced_bundle_part_is_what_the_model_is_given():
    council = film()
    fork = council.intervene(call(council.log, "script"), bundle={"skill": "Be bold."})
    finish(fork)
    script = fl.artifacts(fork.log).filter(artifact="script")["event"].item()
    assert fl.bundle(fork.log, script).filter(name="skill")["text"].item() == "Be bold."
    assert fl.replay(fork.log) is None


def test_a_call_drawn_afresh_is_the_only_one_paid_for_if_it_comes_out_the_same():
    council = fl.Council(fl.example())
    fork = council.intervene(call(council.log, "script", "revise"))
    assert (fork.run().spent.calls, fl.compare(council.log, fork.log).same) == (1, True)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"reply": {"parts": "none"}}, "doesn't fit its schema"),
        ({"bundle": {"skil": "x"}}, "Did you mean 'skill'"),
        ({"reply": {}, "bundle": {}}, "not both"),
    ],
)
def test_a_wrong_intervention_leaves_no_file(tmp_path, change, said):
    council = fl.Council(fl.example())
    with pytest.raises(fl.FilmlogError, match=said):
        council.intervene(call(council.log, "script"), path=tmp_path / "fork.jsonl", **change)
    assert list(tmp_path.iterdir()) == []


def is_sound(log):
    return "FAULT" not in fl.blame(log, "cut")["text"][0]


@pytest.fixture
def faulty(server):
    """Design plants a fault half the time, and did in this film. Later makers copy it."""
    chance = random.Random(2)

    def write(prompt, reply):
        plants = "Write the look" in prompt and (len(server.bills) < 8 or chance.random() < 0.5)
        if "parts" in reply and (plants or "FAULT" in prompt):
            reply["parts"][0][list(reply["parts"][0])[-1]] = "FAULT"
        return reply

    server.write = write
    council = start("gpt-4o-mini", base_url=server.base_url, crew=PLANNING)
    finish(council)
    assert not is_sound(council.log)
    return council


def test_attribution_names_the_call_that_planted_the_fault_and_resumes(faulty, server, tmp_path):
    before = len(server.bills)
    rows = fl.attribute(faulty, is_sound, repeats=5, folder=tmp_path)
    assert rows.filter("decisive")["event"].to_list() == [call(faulty.log, "look")]
    assert rows["new_calls"].sum() == len(server.bills) - before <= 0.7 * before * before * 5
    assert fl.attribute(faulty, is_sound, repeats=5, folder=tmp_path).equals(rows)
    assert rows["new_calls"].sum() == len(server.bills) - before
    assert "the decisive call" in fl.charts.attribution(rows).to_json()


def test_there_may_be_no_decisive_call_and_a_budget_holds(faulty):
    later = [call(faulty.log, name) for name in ("shot_list", "cut")]
    assert not fl.attribute(faulty, is_sound, repeats=3, events=later)["decisive"].any()
    with pytest.warns(fl.FilmlogWarning, match="didn't finish"):
        rows = fl.attribute(faulty, is_sound, repeats=3, events=later, budget_usd=1e-6)
    assert (rows["new_calls"].sum(), rows["runs"].sum()) == (1, 0)
