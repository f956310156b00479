"""Edition 3's argument: a critic rewrites a part, and the director chooses between two versions."""

from functools import partial

import pytest

import filmlog as fl
from tests.council import support
from tests.council.support import (
    DOWN,
    Puppet,
    closings,
    correction,
    finish,
    of_type,
    parts,
    reaction,
    rewrite,
    wakes,
)
from tests.council.test_supervisor import crew_of, shot

film = partial(support.film, edition=3)
start = partial(support.start, edition=3)
NEW = "She bites the thread."


def prefers(text):
    """A director that finds the version with this text, wherever it stands."""
    return lambda wake: {"better": "A" if f"A: {text}" in wake.payload.given("versions") else "B"}


def arguing(director, said=NEW):
    puppet = crew_of().say("camera", "review", "script", rewrite(said))
    return puppet.say("director", "rule", "script", director, always=True)


def rulings(log):
    return [(e.payload.decision, e.payload.reason) for e in of_type(log, "ruling.issued")]


def director_wakes(log):
    return [e for e in of_type(log, "dept.woke") if e.job == "rule"]


def beat(log):
    return parts(log, "script")["beat-2"]["action"]


def test_a_version_that_wins_in_both_orders_is_written_as_it_won_and_nothing_else_changes():
    log = film(arguing(prefers(NEW))).log
    assert [it["action"] for it in parts(log, "script").values()] == [
        "She sews.",
        NEW,
        "She smiles.",
    ]
    (ruling,) = of_type(log, "ruling.issued")
    assert (ruling.payload.decision, len(ruling.payload.calls)) == ("uphold", 2)
    assert ("story", "revise", "script") not in wakes(log)
    chain = fl.why(log, fl.blame(log, "script")["event"][1])["type"].to_list()
    assert {"ruling.issued", "flag.raised"} <= set(chain)
    assert (fl.open_flags(log).height, fl.replay(log)) == (0, None)


def test_the_director_sees_both_orders_and_nothing_that_tells_which_is_new():
    first, second = director_wakes(film(arguing(prefers(NEW))).log)
    assert first.payload.given("versions").endswith(f"A: She stops.\nB: {NEW}")
    assert second.payload.given("versions").endswith(f"A: {NEW}\nB: She stops.")
    rest = [
        [part.text for part in wake.payload.bundle if part.name != "versions"]
        for wake in (first, second)
    ]
    assert rest[0] == rest[1]
    assert not any(it in " ".join(rest[0]) for it in (NEW, "She stops.", "It drags."))


@pytest.mark.parametrize(
    ("director", "said"),
    [
        ({"better": "A"}, "Chose beat-2 as it stands"),
        ({"better": "B"}, "in one order only"),
        (prefers("She stops."), "Chose beat-2 as it stands"),
    ],
)
def test_a_director_that_always_says_one_letter_or_prefers_the_old_changes_nothing(director, said):
    log = film(arguing(director)).log
    ((decision, reason),) = rulings(log)
    assert (decision, said in reason, beat(log)) == ("overrule", True, "She stops.")
    assert closings(log)[0] == ("ideation", 1, "converged")


def test_what_was_overruled_reaches_no_later_call_but_stays_in_your_dailies():
    log = film(arguing(prefers("She stops."))).log
    later = of_type(log.since(log.position(of_type(log, "ruling.issued")[0].id)), "dept.woke")
    shown = " ".join(part.text for wake in later for part in wake.payload.bundle)
    assert "Script v1" in shown
    assert NEW not in shown
    assert "It drags." not in shown
    assert NEW in " ".join(fl.dailies(log).filter(section="not_taken")["text"])


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("she stops", "is the same as beat-2"),
        ("Add a close-up of her hands.", "is an instruction"),
        ("She sews.", "repeats that of beat-1"),
    ],
)
def test_a_version_that_changes_nothing_or_fails_a_check_is_dismissed_with_no_call(said, reason):
    log = film(arguing(prefers(said), said), checked=True).log
    ((decision, given),) = rulings(log)
    assert (decision, reason in given, director_wakes(log)) == ("overrule", True, [])


def test_of_two_versions_of_one_part_the_second_is_heard_only_if_the_first_loses():
    for favourite, calls in ((NEW, 2), ("She sighs.", 3)):
        puppet = arguing(lambda w, it=favourite: {"better": _place_of(it, w)})
        log = film(puppet.say("sound", "review", "script", rewrite("She sighs."))).log
        assert (beat(log), len(director_wakes(log))) == (favourite, calls)


def _place_of(text, wake):
    return "B" if f"B: {text}" in wake.payload.given("versions") else "A"


def test_a_part_that_you_edit_while_the_director_chooses_stays_yours():
    puppet = crew_of().say("camera", "review", "script", rewrite())
    council = start(puppet)
    mine = {"beat-2": {"action": "Mine."}}
    last = lambda _: council.edit("script", mine) and {"better": "A"}  # noqa: E731
    puppet.say("director", "rule", "script", {"better": "B"}, last)
    reaction(council)
    assert (beat(council.log), fl.open_flags(council.log).height) == ("Mine.", 0)


def test_a_version_that_won_once_and_whose_second_call_is_skipped_is_not_written():
    puppet = crew_of().say("camera", "review", "script", rewrite())
    council = start(puppet.say("director", "rule", "script", {"better": "B"}, DOWN))
    council.skip(finish(council).event)
    reaction(council)
    assert (beat(council.log), rulings(council.log)) == ("She stops.", [])


def test_a_version_of_a_copys_part_is_written_in_its_source():
    crew = fl.crew()
    critic = crew.departments["design"].model_copy(update={"reviews": {"render_sheet": "vision"}})
    crew = crew.model_copy(update={"departments": crew.departments | {"design": critic}})
    said = correction(shot(1, 2)["description"], NEW, "shot-1")
    puppet = crew_of().say("design", "review", "render_sheet", said)
    puppet.say("director", "rule", "render_sheet", {"better": "B"}, {"better": "A"})
    log = film(puppet, crew=crew).log
    assert parts(log, "shot_list")["shot-1"] == shot(1, 2) | {"id": "shot-1", "description": NEW}
    assert parts(log, "render_sheet")["shot-1"]["description"] == NEW


def test_your_own_flag_is_upheld_with_no_call():
    council = film(crew_of())
    council.raise_flag("script", "Slow.", part="beat-2")
    assert wakes(reaction(council))[0] == ("story", "revise", "script")
    assert rulings(council.log) == [("uphold", "The filmmaker asks for it.")]


def test_a_version_that_wins_at_the_cap_is_written_and_not_argued_over_in_the_next_gate():
    log = film(arguing(prefers(NEW)), round_cap=1).log
    assert (beat(log), closings(log)[0]) == (NEW, ("ideation", 1, "round_cap"))
    assert wakes(log).count(("camera", "review", "script")) == 1


@pytest.mark.parametrize(
    ("said", "edition", "expected"),
    [
        ({"order": ["beat-3", "beat-1", "beat-2", "beat-4"]}, 3, [3, 1, 2, 4]),
        ({"order": ["beat-4", "beat-2", "beat-4", "beat-5"]}, 3, [1, 4, 3, 2]),
        ({"parts": [{"id": "beat-2", "action": "Gone."}], "drop": ["beat-2"]}, 3, [1, 3, 4]),
        ({"parts": [{"id": "beat-2", "action": "Kept."}], "drop": ["beat-2"]}, 2, [1, 2, 3, 4]),
    ],
)
def test_a_revision_can_reorder_and_its_drop_wins(said, edition, expected):
    four = {"parts": [{"action": f"Beat {n}."} for n in (1, 2, 3, 4)]}
    puppet = Puppet().say("story", "write", "script", four).say("story", "revise", "script", said)
    council = film(puppet, edition=edition)
    council.change_lock("vision", "Joy.")
    reaction(council)
    assert list(parts(council.log, "script")) == [f"beat-{n}" for n in expected]


@pytest.mark.parametrize("edition", [3, 4])
@pytest.mark.parametrize("treatment", "ABC")
def test_the_rehearsal_plays_each_treatment_to_a_film_that_passes_its_checks(treatment, edition):
    council = start("rehearsal", edition=edition)
    council.answer(council.run().event, treatment)
    reaction(council)
    assert "uphold" in dict(rulings(council.log))
    assert fl.checks(council.log)["passed"].all()
    assert "no prepared" not in " ".join(fl.events(council.log)["summary"])
