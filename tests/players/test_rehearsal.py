import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.log.events import TYPES
from tests.council.support import (
    DOWN,
    Puppet,
    closings,
    of_type,
    reaction,
    start,
    step_until,
    written,
)

FILMS = ("the-fitting", "the-delivery", "the-runway")


@pytest.mark.parametrize("cap", [1, 2, 3, 4])
@pytest.mark.parametrize("treatment", "ABC")
def test_every_treatment_plays_to_the_end_under_any_cap(treatment, cap):
    council = start("rehearsal", round_cap=cap)
    council.answer(council.run().event, treatment)
    reaction(council)
    assert [gate for gate, *_ in closings(council.log)] == ["ideation", "planning", "render"]
    assert max(round for _, round, _ in closings(council.log)) <= cap
    assert set(fl.render_sheet(council.log)["status"]) == {"accepted"}
    assert fl.checks(council.log)["passed"].all()


def test_a_prepared_reply_about_a_part_that_you_dropped_is_passed_over():
    def after_dropping(artifact, part, once_written):
        council = start("rehearsal")
        council.answer(council.run().event, "B")
        step_until(council, written(once_written)).edit(artifact, {part: None})
        return council.run()

    assert after_dropping("shot_list", "shot-5", "cut").state == "wrapped"
    assert "Retry on a real model" in after_dropping("script", "beat-4", "look").reason


def test_the_rehearsal_says_that_it_is_scripted():
    council = start("rehearsal")
    assert (council.scripted, "(scripted)" in repr(council.run())) == (True, True)
    cost = of_type(council.log, "activity.completed")[0].cost
    assert (cost.scripted, cost.priced_as) == (True, "anthropic:claude-sonnet-4-5")
    assert not start().scripted


def test_given_another_brief_the_rehearsal_says_how_to_name_a_real_model():
    log = fl.create()
    with pytest.raises(fl.FilmlogError, match="name a real model"):
        start("rehearsal", log, "A western.")
    assert len(log) == 0


def test_the_shipped_films_hold_all_27_types_between_them():
    assert {event.type for name in FILMS for event in fl.example(name)} == set(TYPES)
    assert len(TYPES) == 27


def own_film_that_failed():
    council = start(Puppet().say("story", "propose", "treatment", DOWN), brief="A western.")
    return council, council.run().event


def test_the_rehearsal_is_refused_another_brief_before_anything_is_written():
    council, failure = own_film_that_failed()
    before = len(council.log)
    with pytest.raises(fl.FilmlogError, match="name a real model"):
        council.retry(failure, "rehearsal")
    for named in ({"model": "rehearsal"}, {"models": {"story": "rehearsal"}}):
        with pytest.raises(fl.FilmlogError, match="name a real model"):
            fl.Council(council.log, **named).run()
    assert len(council.log) == before


def test_a_log_with_a_wake_for_the_rehearsal_on_another_brief_goes_on_with_a_real_model():
    council, failure = own_film_that_failed()
    retry = {"kind": "retry", "text": "Try again on rehearsal.", "model": "rehearsal"}
    council.log.append("note.recorded", actor=USER, payload=retry, caused_by=failure)
    assert fl.Council(council.log, Puppet()).run().state == "waiting"
    assert of_type(council.log, "activity.completed")[0].actor.model == "puppet"
    assert fl.replay(council.log) is None
