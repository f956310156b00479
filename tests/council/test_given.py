"""A film that starts from your own work."""

import pytest

import filmlog as fl
from tests.council.support import (
    BRIEF,
    Puppet,
    flag,
    new_beat,
    of_type,
    parts,
    reaction,
    ruling,
    swatch,
    wakes,
)
from tests.council.test_supervisor import BEATS, seconds, shot


def council_of(puppet=None, **options):
    return fl.Council(fl.create(), puppet or Puppet(), renderer=swatch, progress=False, **options)


def actions(log):
    return [{"action": part["action"]} for part in parts(log, "script").values()]


@pytest.mark.parametrize("edition", [1, 3, 4])
@pytest.mark.parametrize("is_put_in_later", [False, True])
def test_your_script_stays_and_its_treatment_is_worked_out_from_it(edition, is_put_in_later):
    council = council_of(
        Puppet().say("story", "revise", "script", new_beat("Theirs."), always=True), edition=edition
    )
    council.open(BRIEF, given=None if is_put_in_later else {"script": BEATS})
    if is_put_in_later:
        council.edit("script", {f"beat-{n}": beat for n, beat in enumerate(BEATS, 1)})
    first = of_type(reaction(council), "dept.woke")[0]
    assert (first.job, first.target) == ("write", "treatment")
    assert "She stops." in first.payload.given("script")
    council.change_lock("vision", "Joy.")
    reaction(council)
    assert (actions(council.log), of_type(council.log, "ask.opened")) == (BEATS, [])
    assert fl.project(council.log).artifacts["script"].actor.department == "you"


@pytest.mark.parametrize(("decision", "first"), [("uphold", "Theirs."), ("overrule", "She sews.")])
def test_your_work_changes_by_a_ruling_and_only_where_it_says(decision, first):
    everything = {"parts": [{"id": f"beat-{n}", "action": "Theirs."} for n in (1, 2)]}
    puppet = Puppet().say("camera", "review", "script", flag("beat-1"))
    puppet.say("director", "rule", "script", {"rulings": [ruling(decision)]})
    council = council_of(puppet.say("story", "revise", "script", everything))
    council.open(BRIEF, given={"script": BEATS})
    reaction(council)
    assert actions(council.log) == [{"action": first}, *BEATS[1:]]


def test_your_shots_give_the_film_its_length_and_a_check_only_notes_their_faults():
    council = council_of()
    shots = [shot(1, 7), shot(2, 7) | {"description": "TBD"}]
    council.open("A film about a coat.", given={"shot_list": shots})
    reaction(council)
    log = council.log
    assert (log[0].payload.seconds, seconds(log, "shot_list")) == (14, [7, 7])
    assert set(fl.open_flags(log).filter(target="shot_list")["severity"]) == {"note"}
    assert ("camera", "revise", "shot_list") not in wakes(log)
    assert fl.unwritten(log).is_empty()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ([BEATS], "parts of each artifact"),
        ({"scrip": BEATS}, "Did you mean 'script'"),
        ({"script": "She sews."}, "dicts of fields"),
        ({"script": []}, "dicts of fields"),
        ({"script": [{"acton": "x"}]}, "Did you mean 'action'"),
        ({"script": [{"id": "a", "action": "x"}] * 2}, "have one id"),
        ({"shot_list": [shot(9, 2)], "script": BEATS}, "no beat 'beat-9'"),
    ],
)
def test_work_that_does_not_fit_the_crew_is_refused_and_nothing_is_written(given, said):
    council = council_of()
    with pytest.raises(fl.FilmlogError, match=said):
        council.open(BRIEF, given=given)
    assert len(council.log) == 0


def test_a_council_refuses_a_log_that_is_not_a_film():
    for path in ("data/agent/run-1.jsonl", "data/traces/location-scout.jsonl"):
        with pytest.raises(fl.FilmlogError, match="isn't a film"):
            fl.Council(fl.load(path))
