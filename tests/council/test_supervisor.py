"""In a new film, a failed check is a flag."""

import pytest

import filmlog as fl
from tests.council.support import Puppet, film, new_beat, of_type, parts, reaction, start, wakes

BEATS = [{"action": text} for text in ("She sews.", "She stops.", "She smiles.")]


def shot(beat, seconds):
    camera = {"size": "wide", "angle": "low", "movement": "static", "lens": "24mm"}
    return {
        "beat": f"beat-{beat}",
        **camera,
        "seconds": seconds,
        "description": f"{beat}, for {seconds} seconds",
    }


def crew_of(beats=BEATS, shots=((1, 2), (2, 3), (3, 5)), clips=(2, 3, 5)):
    cut = [{"shot": f"shot-{n}", "seconds": s, "out": f"On {n}."} for n, s in enumerate(clips, 1)]
    return (
        Puppet()
        .say("story", "write", "script", {"parts": beats})
        .say("camera", "write", "shot_list", {"parts": [shot(*it) for it in shots]})
        .say("edit", "write", "cut", {"parts": cut})
    )


def seconds(log, artifact):
    return [part["seconds"] for part in parts(log, artifact).values()]


def test_a_film_that_passes_its_checks_has_no_flag():
    log = film(crew_of(), checked=True).log
    assert of_type(log, "flag.raised") == []
    assert fl.checks(log)["passed"].all()


def test_junk_is_flagged_at_no_cost_and_its_owner_revises_before_any_critic_reads_it():
    puppet = crew_of([BEATS[0], {"action": "|{|<>"}, BEATS[2]])
    puppet.say("story", "revise", "script", new_beat("She stops.", "beat-2"))
    log = film(puppet, checked=True).log
    (flag,) = of_type(log, "flag.raised")
    assert (flag.actor.model, flag.cost, flag.payload.part) == (None, None, "beat-2")
    assert [task for _, task, target in wakes(log) if target == "script"][:3] == [
        "write",
        "revise",
        "review",
    ]
    revising = next(e for e in of_type(log, "dept.woke") if e.payload.task == "revise")
    assert (
        revising.payload.given("notes") == "The action of beat-2 isn't readable. Write it in words."
    )
    assert fl.flag_cost(log).select("ruling", "outcome", "calls").row(0) == (None, "revised", 1)
    assert fl.replay(log) is None


def test_a_revision_that_does_not_mend_it_leaves_the_flag_open_and_the_cap_ends_it():
    puppet = crew_of([BEATS[0], BEATS[0], BEATS[2]])
    puppet.say("story", "revise", "script", new_beat("She laughs.", "beat-3"))
    log = film(puppet, checked=True, round_cap=2).log
    assert wakes(log).count(("story", "revise", "script")) == 4  # Two in each round.
    assert fl.open_flags(log)["reason"].to_list() == [
        "The action of beat-2 repeats that of beat-1. Write a different one."
    ]


def test_a_check_whose_flag_you_withdraw_is_not_raised_again():
    council = film(crew_of([BEATS[0], BEATS[0], BEATS[2]]), checked=True, round_cap=1)
    council.withdraw_flag(fl.open_flags(council.log)["event"][0])
    council.edit("script", {"beat-3": {"action": "She laughs."}})
    assert of_type(reaction(council), "flag.raised") == []


def test_a_beat_with_no_shot_goes_back_to_camera():
    puppet = crew_of(shots=((1, 2), (1, 3), (2, 5)))
    puppet.say("camera", "revise", "shot_list", {"parts": [{"id": "shot-2", **shot(3, 3)}]})
    log = film(puppet, checked=True).log
    reason, outcome = fl.flag_cost(log).select("reason", "outcome").row(0)
    assert (reason.startswith('No shot has `beat` set to "beat-3".'), outcome) == (True, "revised")


def test_arithmetic_fits_the_shots_and_the_cut_to_time_and_says_so():
    log = film(crew_of(shots=((1, 6), (2, 10), (3, 10)), clips=(8, 20, 4)), checked=True).log
    assert (seconds(log, "shot_list"), seconds(log, "cut")) == ([2.3, 3.9, 3.8], [2.5, 6.3, 1.2])
    fitted = fl.project(log).artifacts["cut"]
    assert (fitted.actor.role, fitted.actor.model) == ("producer", None)
    assert fitted.payload.summary == "Fitted from 32 to 10 seconds by arithmetic, with no model."
    assert "revise" not in {task for _, task, _ in wakes(log)}
    assert (fl.open_flags(log).height, fl.replay(log)) == (0, None)


def test_seconds_that_you_set_are_kept_and_the_rest_are_fitted_around_them():
    council = film(crew_of(), checked=True)
    council.edit("cut", {"clip-3": {"seconds": 8}})
    reaction(council)
    assert seconds(council.log, "cut") == [0.8, 1.2, 8]


def test_what_arithmetic_cannot_fit_goes_to_the_owner():
    council = film(crew_of(), checked=True)
    council.edit("cut", {"clip-3": {"seconds": 30}})
    assert wakes(reaction(council))[0] == ("edit", "revise", "cut")


def test_a_three_minute_brief_gets_a_three_minute_cut():
    log = film(brief="A three-minute western.", checked=True, round_cap=1).log
    assert sum(seconds(log, "cut")) == pytest.approx(180, rel=0.1)
    assert len(seconds(log, "cut")) >= 18


@pytest.mark.parametrize("bad", [0, -1, "10", float("nan"), float("inf"), True])
def test_a_running_time_that_is_none_is_refused_before_anything_is_written(bad):
    with pytest.raises(fl.FilmlogError, match="A running time is a number of seconds"):
        start(log=(log := fl.create()), seconds=bad)
    assert len(log) == 0
