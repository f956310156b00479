"""Edition 4's argument: critics object, the director rules, and the owner revises."""

import json

import pytest

import filmlog as fl
from tests.council.support import (
    closings,
    film,
    flag,
    new_beat,
    of_type,
    parts,
    reaction,
    request,
    rewrite,
    ruling,
    start,
    wakes,
)
from tests.council.test_rewrites import arguing, prefers
from tests.council.test_supervisor import crew_of, seconds, shot


def two_flags(*rulings, parts=("beat-1", "beat-2")):
    puppet = crew_of().say("director", "rule", "script", {"rulings": list(rulings)})
    for critic, part in zip(("camera", "sound"), parts, strict=True):
        puppet.say(critic, "review", "script", flag(part))
    return puppet.say("story", "revise", "script", new_beat("She threads a needle."))


def woken(log, job, target):
    return [e for e in of_type(log, "dept.woke") if (e.job, e.target) == (job, target)]


def schema_of(wake):
    return json.loads(wake.payload.given("reply_schema"))["properties"]


def test_an_artifacts_flags_take_one_call_and_each_gets_its_ruling_its_cause_and_its_share():
    log = film(two_flags(ruling("overrule", [2]), ruling("uphold", [1]))).log
    (wake,) = woken(log, "rule", "script")
    first, second = of_type(log, "flag.raised")
    assert [(e.caused_by, e.payload.decision) for e in of_type(log, "ruling.issued")] == [
        (second.id, "overrule"),
        (first.id, "uphold"),
    ]
    why = fl.why(log, of_type(log, "ruling.issued")[0].id)["id"].to_list()
    assert (wake.id in why, second.id in why, first.id in why) == (True, True, False)
    assert fl.flag_cost(log)["follow_up_usd"].to_list() == [1.5, 0.5]
    assert fl.replay(log) is None


def test_a_point_that_two_critics_raise_is_decided_and_ordered_once():
    said = ruling(flags=[1, 2], instruction="One second, not two.", keep="The needle.")
    log = film(two_flags(said, parts=("beat-1", "beat-1"))).log
    (revision,) = woken(log, "revise", "script")
    assert revision.payload.given("notes") == "On beat-1: One second, not two. Keep: The needle."
    assert fl.flag_cost(log)["outcome"].to_list() == ["revised"] * 2
    assert fl.dailies(log).filter(section="ruled").height == 1


def test_a_flag_that_the_reply_leaves_out_is_put_again_and_one_named_twice_is_ruled_once():
    puppet = two_flags(ruling("uphold", [1]), ruling("overrule", [1]))
    puppet.say("director", "rule", "script", {"rulings": [ruling("overrule")]})
    log = film(puppet).log
    assert [len(wake.payload.flags) for wake in woken(log, "rule", "script")] == [2, 1]
    assert fl.flag_cost(log)["ruling"].to_list() == ["uphold", "overrule"]


def test_a_ruling_in_the_last_round_is_carried_out_and_not_argued_again():
    log = film(two_flags(ruling(flags=[1, 2])), round_cap=1).log
    assert parts(log, "script")["beat-1"]["action"] == "She threads a needle."
    assert (closings(log)[0], len(woken(log, "review", "script"))) == (
        ("ideation", 1, "round_cap"),
        2,
    )


def test_critics_and_the_director_see_the_film_so_far_what_is_open_and_what_was_ruled():
    puppet = two_flags(ruling("uphold", [1]), ruling("overrule", [2]))
    puppet.say("story", "review", "cut", flag("clip-1"))
    puppet.say("edit", "review", "sound_plan", flag("cue-1", "note"))
    log = film(puppet).log
    for wake in (woken(log, "review", "sound_plan")[0], woken(log, "rule", "cut")[0]):
        assert wake.payload.inputs.keys() >= {"script", "look", "shot_list", "sound_plan", "cut"}
        assert wake.payload.locks.keys() == {"vision", "spine"}
        assert "Upheld on script beat-1: Cut it short." in wake.payload.given("said so far")
        assert "Overruled on script beat-2" in wake.payload.given("said so far")
    assert "Open, from edit on sound plan cue-1" in wake.payload.given("said so far")
    assert [e.against for e in of_type(log, "flag.raised")][:2] == ["spine@v1", "vision@v1"]


def test_a_lock_says_what_it_asks_of_the_work():
    locks = {"locks": {"vision": "Joy.", "spine": "image_led"}}
    log = film(crew_of().say("director", "lock", None, locks)).log
    assert "with the sound off" in woken(log, "lock", None)[0].payload.given("task")
    assert "with the sound off" in woken(log, "review", "script")[0].payload.given("locks")


@pytest.mark.parametrize(
    ("tool", "type"), [("offer", "offer.made"), ("note", "note.recorded"), ("guess", "guess.taken")]
)
def test_what_is_said_again_is_not_recorded_again(tool, type):
    puppet = crew_of()
    for who, target, text in [
        ("design", "look", "Is it raining?"),
        ("sound", "sound_plan", "is it raining"),
    ]:
        said = request(tool, text, "Yes.", part="none")["requests"]
        other = request(tool, f"Is {who} raining?", "Yes.", part="none")["requests"]
        puppet.say(who, "write", target, {"requests": said + other})
    said = [e for e in of_type(film(puppet).log, type) if "raining" in str(e.payload)]
    assert [e.actor.department for e in said] == ["design", "design", "sound"]


def test_an_overruled_flag_is_not_recorded_again_but_one_that_a_revision_missed_is():
    puppet = two_flags(ruling("uphold", [1]), ruling("overrule", [2]))
    puppet.say("camera", "review", "script", flag("beat-1"))
    puppet.say("sound", "review", "script", flag("beat-2"))
    raised = of_type(film(puppet).log, "flag.raised")
    assert [e.actor.department for e in raised] == ["camera", "sound", "camera"]


def test_a_length_may_be_any_half_second():
    log = film(crew_of(shots=((1, 6.5), (2, 2), (3, 1.5)), clips=(6.5, 2, 1.5)), checked=True).log
    assert (seconds(log, "cut"), of_type(log, "flag.raised")) == ([6.5, 2, 1.5], [])


def test_a_revision_has_room_for_what_is_there_and_for_a_part_that_was_ordered():
    six = [(1, 1), (1, 2), (2, 1), (2, 2), (3, 1), (3, 3)]
    puppet = crew_of([{"action": f"{n} " + "word " * 90} for n in range(3)], six)
    puppet.say("camera", "review", "script", flag("beat-1"))
    puppet.say("edit", "review", "shot_list", flag("shot-1"))
    for target in ("script", "shot_list"):
        puppet.say("director", "rule", target, {"rulings": [ruling()]})
    puppet.say("camera", "revise", "shot_list", {"parts": [shot(3, 0.5) | {"id": "shot-7"}]})
    log = film(puppet).log
    assert "at most 89 words" in woken(log, "revise", "script")[0].payload.given("reply shape")
    assert schema_of(woken(log, "write", "shot_list")[0])["parts"]["maxItems"] == 6
    assert len(parts(log, "shot_list")) == 7


@pytest.mark.parametrize(("edition", "is_stretched"), [(3, True), (4, False)])
def test_fitting_never_makes_another_check_fail(edition, is_stretched):
    clips = [{"shot": f"shot-{n}", "seconds": 1, "out": f"On {n}."} for n in (1, 2, 3, 3)]
    puppet = crew_of(shots=((1, 1), (2, 1), (3, 1), (3, 4), (3, 3)))
    puppet.lines.pop()
    puppet.say("edit", "write", "cut", {"parts": [*clips, clips[0] | {"out": "Again."}]})
    log = film(puppet, checked=True, edition=edition, round_cap=1).log
    assert any(e.payload.check == "length" for e in of_type(log, "flag.raised")) == is_stretched
    assert ("edit", "revise", "cut") in wakes(log)


def test_the_dailies_hold_whole_sentences_and_fewer_of_them():
    long = "She " + "very " * 45 + "nearly stops"
    puppet = crew_of().say(
        "director", "lock", None, {"locks": {"vision": long, "spine": "image_led"}}
    )
    puppet.say("producer", "record", None, {"lead": "We have a script. " * 60})
    for n in range(9):
        flags = [flag("beat-1")["flags"][0] | {"reason": f"{long} {n}"}]
        puppet.say("camera", "review", "script", {"flags": flags})
        puppet.say("director", "rule", "script", {"rulings": [ruling()]})
        puppet.say("story", "revise", "script", new_beat(f"Take {n}."))
    texts = fl.dailies(film(puppet, round_cap=9).log).filter(gate="ideation")["text"]
    assert all(text.endswith(".") and "…" not in text for text in texts)
    assert any(f"{long}. The spine is locked: image led." in text for text in texts)
    assert any("more in the log" in text for text in texts)
    assert len(" ".join(texts).split()) < 450


def test_no_prompt_names_a_key_that_its_schema_lacks():
    for wake in of_type(film(two_flags(ruling(flags=[1, 2]))).log, "dept.woke"):
        if wake.job != "render":
            shown = " ".join(wake.payload.given(name) for name in ("system message", "reply shape"))
            assert ('"part"' in shown) == ('"part"' in wake.payload.given("reply_schema"))


@pytest.mark.parametrize(("key", "job"), [("upholds_yours", "rule"), ("last_word", "review")])
def test_each_choice_of_the_schedule_has_a_key_of_its_own(key, job):
    def calls(value):
        opening = start(round_cap=1).log[0].plain()
        opening["payload"]["schedule"][key] = value
        log = fl.loads(json.dumps(opening)).copy("mine")
        council = fl.Council(
            log, two_flags(ruling(flags=[1, 2])), renderer=start().cast.players["swatch"]
        )
        reaction(council)
        if job == "rule":
            council.raise_flag("script", "Slow.")
            reaction(council)
        return len(woken(log, job, "script"))

    assert calls(True) < calls(False)


def test_a_crews_placeholders_are_checked_against_the_films_own_edition():
    crew = fl.crew().with_task("review", "Mind “$lock_says”.")
    said = "on edition 2: tasks.review: There is no placeholder 'lock_says'"
    for refused in (
        lambda: fl.Council(fl.create(), crew=crew, edition=2),
        lambda: fl.Council(fl.example("smollm3"), crew=crew),
        lambda: start(crew=crew, reuse=fl.example("smollm3")),
    ):
        with pytest.raises(fl.FilmlogError, match=said):
            refused()
    assert start(crew=crew, edition=3).status.state == "ready"


def test_a_flag_that_anothers_fix_overtook_does_not_count_against_its_critic():
    def counts(director):
        puppet = arguing(director).say("sound", "review", "script", rewrite("She hums."))
        table = fl.critics(film(puppet, edition=3).log)
        return table.filter(department="sound").select("overruled", "overtaken").row(0)

    assert counts(prefers("She bites the thread.")) == (0, 1)
    assert counts(prefers("She stops.")) == (1, 0)
