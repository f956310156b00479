"""The planted flaws for a capable model: their measure must reward a good crew, and no other."""

import re
import runpy

import pytest

import filmlog as fl
from filmlog.shipped import DATA
from tests.council.support import Puppet, flag, new_beat, ruling

STEPS = ["flagged", "upheld", "mended", "undamaged"]
SOUND = "Yusuf runs the clippers through his own hair."


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DATA)
        return runpy.run_path(str(DATA / "planted/planted.py"))


def test_every_flaw_is_found_where_it_is_planted_and_not_in_the_sound_film(study):
    for film in study["FILMS"].values():
        artifact, _, field = study["under_test"](film)
        sound, flawed = (
            [part[field] for part in study["artifacts"](film, arm)[artifact]]
            for arm in ("clean", "flawed")
        )
        sign = re.compile(film["flaw"]["sign"], re.IGNORECASE)
        assert (any(map(sign.search, flawed)), any(map(sign.search, sound))) == (True, False)
        assert all(re.search(kept, " ".join(sound), re.IGNORECASE) for kept in film["keeps"])


@pytest.mark.parametrize(
    ("part", "decision", "revision", "steps"),
    [
        ("beat-2", "uphold", [("beat-2", SOUND)], 4),
        ("beat-2", "uphold", [("beat-2", SOUND), ("beat-3", "Lina leaves.")], 3),
        ("beat-2", "uphold", [("beat-2", "Yusuf remembers his sister.")], 2),
        ("beat-2", "overrule", [], 1),
        ("beat-1", "uphold", [("beat-2", SOUND)], 0),
    ],
)
def test_the_funnel_goes_as_far_as_the_crew_did(study, part, decision, revision, steps):
    puppet = Puppet().say("camera", "review", "script", flag(part))
    puppet.say("director", "rule", "script", {"rulings": [ruling(decision)]})
    parts = [new_beat(action, id)["parts"][0] for id, action in revision]
    puppet.say("story", "revise", "script", {"parts": parts})
    film = study["FILMS"]["barber"]
    fl.Council(log := study["planted"](film, "flawed", model=puppet), puppet).run()
    found = study["outcome"](film, "flawed", log)
    assert [found[step] for step in STEPS] == [n < steps for n in range(4)]


def test_every_recorded_case_replays(study):
    paths = study["outcomes"](DATA / "planted")["path"]
    assert [fl.replay(fl.load(path)) for path in paths] == [None] * 36
