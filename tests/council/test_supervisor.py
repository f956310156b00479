"""In a new film, a failed check is a flag."""

import pytest

import filmlog as fl
from tests.council.support import (
    Puppet,
    film,
    new_beat,
    of_type,
    parts,
    reaction,
    start,
    step_until,
    wakes,
    written,
)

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
    log = film(crew_of(shots=((1, 6), (2, 10), (3, 10)), clips=(6, 8, 10)), checked=True).log
    assert (seconds(log, "shot_list"), seconds(log, "cut")) == ([2.3, 3.9, 3.8], [2.5, 3.3, 4.2])
    fitted = fl.project(log).artifacts["cut"]
    assert (fitted.actor.role, fitted.actor.model) == ("producer", None)
    assert fitted.payload.summary == "Fitted from 24 to 10 seconds by arithmetic, with no model."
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


def test_a_clip_that_outlasts_its_shot_is_retimed_by_arithmetic():
    log = film(crew_of(shots=((1, 0.5), (2, 4), (3, 5)), clips=(8, 1, 1)), checked=True).log
    assert seconds(log, "cut") == [0.5, 4.2, 5.3]
    assert fl.checks(log)["passed"].all()
    assert "revise" not in {task for _, task, _ in wakes(log)}


def with_cut(*shots):
    clips = [{"shot": f"shot-{n}", "seconds": (2, 3, 5)[n - 1], "out": "Cut."} for n in shots]
    puppet = Puppet().say("edit", "write", "cut", {"parts": clips})
    puppet.lines += crew_of().lines
    return puppet


def test_a_cut_out_of_order_is_only_a_note_which_its_owner_reads_when_it_next_revises():
    council = film(with_cut(3, 1, 2), checked=True)
    assert fl.open_flags(council.log)["severity"].to_list() == ["note"]
    assert "revise" not in {task for _, task, _ in wakes(council.log)}
    council.edit("sound_plan", {"cue-1": {"description": "Rain."}})
    notes = of_type(reaction(council), "dept.woke")[0].payload.given("notes")
    assert "goes back from beat-3 to beat-1" in notes


def test_a_cut_that_leaves_out_a_beat_goes_back_to_its_owner_only_on_edition_3():
    for edition, is_asked in ((3, True), (2, False)):
        log = film(with_cut(1, 3, 3), checked=True, edition=edition, round_cap=1).log
        notes = " ".join(e.payload.given("notes") for e in of_type(log, "dept.woke"))
        assert ("No clip shows beat-2" in notes) == is_asked


def test_silence_twice_costs_no_call():
    cues = [{"beat": f"beat-{n}", "kind": "silence", "description": "Silence."} for n in (1, 3)]
    puppet = crew_of().say("sound", "write", "sound_plan", {"parts": cues})
    log = film(puppet, checked=True).log
    assert (of_type(log, "flag.raised"), fl.checks(log)["passed"].all()) == ([], True)


def test_a_film_that_skips_its_shots_and_its_cut_scores_less_than_one_with_a_fault():
    council = step_until(start(crew_of(), checked=True), written("look"))
    council.waive(["shot_list", "cut"])
    reaction(council)
    checks = fl.checks(council.log)
    assert checks.filter(check="present", passed=False)["artifact"].to_list() == [
        "shot_list",
        "cut",
    ]
    flawed = fl.checks(film(with_cut(3, 1, 2), checked=True).log)
    assert checks["passed"].mean() < flawed["passed"].mean() < 1


def test_a_three_minute_brief_gets_a_three_minute_cut():
    log = film(brief="A three-minute western.", checked=True, round_cap=1).log
    assert sum(seconds(log, "cut")) == pytest.approx(180, rel=0.1)
    assert len(seconds(log, "cut")) >= 18


@pytest.mark.parametrize("bad", [0, -1, "10", float("nan"), float("inf"), True])
def test_a_running_time_that_is_none_is_refused_before_anything_is_written(bad):
    with pytest.raises(fl.FilmlogError, match="A running time is a number of seconds"):
        start(log=(log := fl.create()), seconds=bad)
    assert len(log) == 0
