"""The study of planted flaws: its measure must reward a good crew, and no other."""

import runpy
import sys

import pytest

import filmlog as fl
from filmlog.shipped import DATA
from tests.council.support import Puppet, rewrite

STEPS = ["flagged", "upheld", "mended", "undamaged"]


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DATA / "flaws")
        script = runpy.run_path(str(DATA / "flaws/record.py"))
        return script["planted"], script["settle"], sys.modules.pop("cases")


def measured(study, case, puppet):
    planted, settle, cases = study
    settle(log := planted(case, 3, model=puppet), model=puppet)
    return cases.outcome(case, log)


def test_every_flaw_is_found_where_it_is_planted_and_not_in_the_sound_work(study):
    *_, cases = study
    flawed = [
        it for half in ("tuning", "held-out") for it in cases.cases(half) if it.arm == "flawed"
    ]
    assert len(flawed) == 20
    for case in flawed:
        assert cases.has_flaw(case, list(cases.artifacts(case)[case.artifact].values()))
        beats = enumerate(cases.FILMS[case.film]["beats"], 1)
        sound = [{"action": it, "beat": f"beat-{n}", "shot": f"shot-{n}"} for n, it in beats]
        assert not cases.has_flaw(case, sound)


def against(word):
    """A director that chooses the version without this word."""
    return lambda wake: {
        "better": "B" if word in wake.payload.given("versions").split("B:")[0] else "A"
    }


@pytest.mark.parametrize(
    ("said", "director", "steps"),
    [
        (rewrite("The red kite rises.", "beat-3"), against("green"), 4),
        (rewrite("The green kite soars.", "beat-3"), against("rises"), 2),
        (rewrite("The red kite rises.", "beat-3"), {"better": "A"}, 1),
        (rewrite("The red kite rises.", "beat-3"), {"better": "B"}, 1),
        (rewrite("A green kite snags.", "beat-1"), against("red"), 0),
    ],
)
def test_the_funnel_goes_as_far_as_the_crew_did(study, said, director, steps):
    puppet = Puppet().say("story", "review", "script", said)
    puppet.say("director", "rule", "script", director, always=True)
    found = measured(study, study[2].Case("kite", "flawed", 1), puppet)
    assert [found[step] for step in STEPS] == [n < steps for n in range(4)]


@pytest.mark.parametrize(("word", "is_fooled"), [("green", False), ("red", True)])
def test_a_false_flag_counts_against_a_director_that_takes_it(study, word, is_fooled):
    puppet = Puppet().say("director", "rule", "script", against(word), always=True)
    found = measured(study, study[2].Case("kite", "false flag", 1), puppet)
    assert (found["upheld"], found["worse"]) == (is_fooled, is_fooled)


def test_every_recorded_case_replays_and_was_run_to_its_end(study):
    _, settle, cases = study
    paths = cases.outcomes(DATA / "flaws")["path"]
    assert len(paths) == len(list(DATA.glob("flaws/*/*.jsonl"))) > 0
    for path in paths:
        log = fl.load(path)
        assert fl.replay(log) is None
        settle(log)  # It is read-only, so this fails if a step is left.
