"""Interventions, and finding the call that mattered."""

import json
import math
import random
import threading
import time
import warnings

import numpy as np
import polars as pl
import pytest
from pytest import approx

import filmlog as fl
from filmlog.calls.players.player import cost
from filmlog.calls.players.read_reply import read_reply
from filmlog.log import USER
from filmlog.shipped import DATA
from filmlog.studies.attribution import effects
from filmlog.views.screens.scene import SCREENS
from tests.council.support import Puppet, film, finish, parts, start, swatch, unchecked
from tests.servers import Server
from tests.studies import simulate_attribution as simulated

PLANNING = unchecked().without_critics()
PLANNING = PLANNING.model_copy(update={"gates": PLANNING.gates[:2]})
IDEATION = PLANNING.model_copy(update={"gates": PLANNING.gates[:1]})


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
    """Design plants a fault one time in ten, and did in this film. Later makers copy it."""
    chance = random.Random(2)

    def write(prompt, reply):
        plants = "Write the look" in prompt and (len(server.bills) < 8 or chance.random() < 0.1)
        if "parts" in reply and (plants or "FAULT" in prompt):
            reply["parts"][0][list(reply["parts"][0])[-1]] = "FAULT"
        return reply

    server.write = write
    council = start("gpt-4o-mini", base_url=server.base_url, crew=PLANNING, seconds=10)
    finish(council)
    assert not is_sound(council.log)
    return council


@pytest.fixture
def short(server):
    """A film of one gate, for the tests that need no fault."""
    council = start("gpt-4o-mini", base_url=server.base_url, crew=IDEATION, seconds=10)
    finish(council)
    return council


def has_script(log):
    return "script" in fl.project(log).artifacts


def test_attribution_names_the_call_that_planted_the_fault_and_resumes(faulty, server, tmp_path):
    before = len(server.bills)
    rows = fl.attribute(faulty, is_sound, repeats=5, folder=tmp_path)
    assert rows.filter("decisive")["event"].to_list() == [call(faulty.log, "look")]
    assert rows["new_calls"].sum() == len(server.bills) - before <= 0.7 * before * before * 5
    assert fl.attribute(faulty, is_sound, repeats=5, folder=tmp_path).equals(rows)
    assert rows["new_calls"].sum() == len(server.bills) - before
    assert "the decisive call" in fl.charts.attribution(rows).to_json()


def test_a_budget_holds_until_it_is_lifted(short, tmp_path):
    later = [call(short.log, "script"), fl.calls(short.log)["event"][-1]]
    study = {"repeats": 3, "events": later, "folder": tmp_path}
    for budget in (1e-6, None):
        with pytest.warns(fl.FilmlogWarning, match="didn't finish|too small to tell"):
            rows = fl.attribute(short, has_script, budget_usd=budget, **study)
        assert (rows["new_calls"].sum(), rows["runs"].sum()) == (1, 0)
    rows = fl.attribute(short, has_script, budget_usd=math.inf, **study)
    assert (rows["runs"].to_list(), rows["decisive"].any()) == ([3, 3], False)


class Relay(Puppet):
    """Five makers, each reading the work before. Design's first draw, and one in ten, is faulty."""

    def __init__(self, seed=0):
        super().__init__()
        self.chance, self.looks = random.Random(seed), 0

    def play(self, wake, log):
        self.calls += 1
        is_faulty = "FAULT" in "".join(part.text for part in wake.payload.bundle)
        if wake.target == "look":
            self.looks += 1
            is_faulty = self.looks == 1 or self.chance.random() < 0.1
        text = f"{'FAULT' if is_faulty else 'Sound'} number {self.chance.random()}."
        reply = {"parts": [{"text": text}], "summary": text, "lead": text}
        return read_reply(json.dumps(reply), wake, cost(self.name, 100, 10) | {"usd": 1.0})

    def usd_for(self, read, written):
        return 1.0


def relay(model=None, **options):
    return film(model or Relay(), crew=DATA / "crew/relay.toml", seconds=10, **options)


def test_the_search_names_the_same_call_under_noise_for_under_half_the_calls():
    council, noise = relay(), random.Random(0)
    full, quick = (
        fl.attribute(council, lambda log: noise.gauss(is_sound(log), 0.15), search=search)
        for search in (False, True)
    )
    for rows in (full, quick):
        assert rows.filter("decisive")["department"].to_list() == ["design"]
        assert "design's call" in rows["conclusion"][0]
    assert quick["new_calls"].sum() <= full["new_calls"].sum() / 2
    untried = quick.filter(~pl.col("tried")).select("department", "effect", "has_effect", "runs")
    assert untried.rows() == [("story", None, None, 0)]
    redraws = full.filter("decisive")["redraws"].item()
    assert [is_sound(fl.load(it["path"])) for it in redraws] == [
        it["score"] > 0.5 for it in redraws
    ]
    assert fl.compare(fl.load(full["path"][0]), council.log).same


def test_an_unlucky_score_for_the_film_itself_names_no_call():
    council = relay()

    def noise(log):
        """The same for one log however often it is asked, as a recorded grade is."""
        return 0 if log[-1].id == council.log[-1].id else next(draws)

    chance = random.Random(1)
    draws = iter(lambda: chance.gauss(0.5, 0.15), None)
    rows = fl.attribute(council, noise, repeats=4)
    assert (rows["has_effect"].any(), rows["baseline"][0]) == (False, approx(0.5, abs=0.15))
    assert f"an effect of {rows['detectable'].max():.2g} or more" in rows["conclusion"][0]


def test_a_study_that_could_have_named_nothing_says_so():
    with pytest.warns(fl.FilmlogWarning, match="too small to tell"):
        rows = fl.attribute(relay(), is_sound, repeats=1)
    assert (rows["decisive"].any(), rows["detectable"].min()) == (False, math.inf)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_judge_grades_each_run_afresh_once_and_within_the_budget(server, tmp_path, is_wrapped):
    council = film(crew=IDEATION)  # Its redraws are all the same film.
    judge = fl.judge("Is it good?", "gpt-4o", server.base_url)
    score = (lambda log: (grade := judge(log)) and grade / 5) if is_wrapped else judge
    study = {"repeats": 3, "events": fl.calls(council.log)["event"][-1:], "folder": tmp_path}
    with pytest.warns(fl.FilmlogWarning):
        fl.attribute(council, score, budget_usd=1e-6, **study)
    assert len(server.bills) == 1
    for _ in range(2):
        with warnings.catch_warnings(action="ignore"):  # It is too small for such a judge.
            rows = fl.attribute(council, score, budget_usd=math.inf, **study)
        assert (rows["runs"][0], len(server.bills)) == (3, 3 + 6)


def test_a_dry_run_calls_nothing_and_counts_what_depends_on_each_call(server, tmp_path):
    council = relay(model := Relay())
    study = {"repeats": 3, "folder": tmp_path / "runs"}
    judge = fl.judge("Is it good?", "gpt-4o", server.base_url)
    before = model.calls
    dry, judged = (fl.attribute(council, it, dry_run=True, **study) for it in (is_sound, judge))
    assert (model.calls, server.requests, list(tmp_path.iterdir())) == (before, [], [])
    assert judged["new_calls"].sum() - dry["new_calls"].sum() == 3 * dry.height + 6
    assert judged["new_usd"].sum() > dry["new_usd"].sum()
    rows = fl.attribute(council, is_sound, **study)
    assert dry.columns == [*rows.columns, "estimated"]
    assert dry.select("new_calls", "new_usd").equals(rows.select("new_calls", "new_usd"))
    assert fl.attribute(council, is_sound, dry_run=True, **study)["new_calls"].sum() == 0


def test_redraws_are_taken_up_only_for_the_same_settings_and_server(short, server, tmp_path):
    def paid(model="gpt-4o-mini", base_url=server.base_url, **options):
        council = fl.Council(short.log, model, base_url=base_url, renderer=swatch, **options)
        before, last = len(server.bills), fl.calls(short.log)["event"][-1:]
        fl.attribute(council, has_script, 3, last, tmp_path)
        return len(server.bills) - before

    at = [{"sampling": {"temperature": it}} for it in (0.1, 1.5, 0.1)]
    assert [*(paid(**it) for it in at), paid(), paid()] == [3, 3, 0, 3, 0]
    for n, path in enumerate(list(tmp_path.glob("*.jsonl"))):
        path.rename(path.with_name(f"{n}.jsonl"))
    short.log.append("note.recorded", actor=USER, payload={"text": "A thought."})
    assert (paid(), paid(**at[1])) == (0, 0)
    with Server() as other:
        paid(fl.Model("gpt-4o-mini", other.base_url, same_as=server.base_url), None)
        assert not other.bills
        with pytest.warns(fl.FilmlogWarning, match="same_as=") as said:
            paid(base_url=other.base_url)
        assert (len(said), len(other.bills)) == (1, 3)


def test_attribution_runs_on_threads_and_on_dask_and_scores_here(short, server, cluster):
    scored_on = set()

    def score(log):
        scored_on.add(threading.current_thread())
        return has_script(log)

    server.before_reply = lambda _: time.sleep(0.1)
    last = fl.calls(short.log)["event"][-1:]
    near = fl.attribute(short, score, 3, last, workers=2)
    assert server.most_in_flight == 2
    far = fl.attribute(short, score, 3, last, workers=cluster)
    assert (
        far.select("runs", "new_calls").row(0) == near.select("runs", "new_calls").row(0) == (3, 3)
    )
    assert scored_on == {threading.current_thread()}


@pytest.mark.parametrize("search", [False, True])
def test_simulated_studies_raise_few_false_alarms_and_name_the_fault(search):
    each = [simulated.rates(score, 6, search, 40) for score in simulated.SCORES.values()]
    assert max(false_alarms for false_alarms, _, _ in each) <= 0.1
    assert sum(false_alarms for false_alarms, _, _ in each) / len(each) <= 0.05
    _, named, paid = each[0]
    assert (named >= 0.9, paid <= 0.5) == (True, search)


def test_a_later_call_that_may_share_the_effect_is_mentioned():
    def conclusion(*sound):
        calls = [effects.Draws(5, [1.0] * n + [0.0] * (5 - n)) for n in (*sound, *[0] * 5)]
        return effects.conclusion(effects.findings(calls, [0.0] * 10, 5), [0.0] * 10, "ABCDEFG")[0]

    assert conclusion(3, 0) == "The decisive call is A."
    assert conclusion(3, 1).startswith("The decisive call is A. But B may share its effect")


def test_an_effect_that_is_called_detectable_is_found_about_eight_times_in_ten():
    rng = np.random.default_rng(0)

    def finding(effect):
        redraws = effects.Draws(8, list(rng.normal(effect, 0.15, 8)))
        return effects.findings([redraws], list(rng.normal(0, 0.15, 16)), 8)[0]

    size = np.mean([effects.detectable(finding(0)) for _ in range(50)])
    assert 0.7 <= np.mean([finding(size).has_effect for _ in range(150)]) <= 0.9


@pytest.mark.parametrize(("scored", "named"), [(8, 0), (7, 0), (2, None), (0, None)])
def test_no_call_is_named_while_a_later_ones_lost_runs_could_hide_its_effect(scored, named):
    calls = [effects.Draws(8, [1.0] * 8), effects.Draws(8, [0.0] * scored)]
    assert effects.named(effects.findings(calls, [0.0] * 16, 8)) == named


def test_a_councils_redraws_that_met_an_outage_are_run_on_a_resume(short, server, tmp_path):
    study = {"repeats": 3, "events": [call(short.log, "script")], "folder": tmp_path}
    server.fail(*["overloaded"] * 9)
    with pytest.warns(fl.FilmlogWarning, match="didn't finish|too small to tell"):
        assert fl.attribute(short, has_script, **study)["unfinished"].item() == 3
    assert fl.attribute(short, has_script, **study)["runs"].item() == 3
