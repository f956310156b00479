"""The rounds. Arguments here are on edition 2; `test_rewrites.py` has those of edition 3."""

import pytest

import filmlog as fl
from filmlog.log.payloads import SECTIONS
from tests.council.support import (
    BRIEF,
    DOWN,
    Puppet,
    closings,
    film,
    finish,
    flag,
    new_beat,
    of_type,
    parts,
    reaction,
    request,
    start,
    wakes,
)

UPHOLD, OVERRULE = {"decision": "uphold"}, {"decision": "overrule"}


def arguing(severity="revise", ruling=UPHOLD):
    """Camera flags every version of the script, and Story always has another."""
    return (
        Puppet()
        .say("camera", "review", "script", flag("beat-1", severity), always=True)
        .say("director", "rule", "script", ruling, always=True)
        .say("story", "revise", "script", lambda w: new_beat(f"Try {w.round}."), always=True)
    )


def at_the_cap(model, **options):
    council = start(model, edition=2, **options)
    council.answer(council.run().event, "A")
    return council, council.run()


def test_a_crew_that_agrees_takes_one_round_a_gate():
    log = film().log
    assert closings(log) == [(gate, 1, "converged") for gate in ("ideation", "planning", "render")]
    made = ["treatment", "script", "look", "sound_plan", "shot_list", "cut", "render_sheet"]
    assert fl.versions(log)["artifact"].to_list() == made
    assert set(fl.render_sheet(log)["status"]) == {"accepted"}
    assert all(event.caused_by for event in log if event.actor.department != "you")


def test_nothing_is_written_until_you_choose_a_treatment():
    council = start()
    status = council.run()
    assert (status.state, [key for key, _ in status.options]) == ("waiting", ["A", "B", "C"])
    assert council.run() == status
    assert fl.artifacts(council.log).is_empty()


def test_step_makes_one_call_and_round_stops_at_the_rounds_end():
    council = start(puppet := arguing(), edition=2)
    council.answer(council.step().event, "A")
    assert (council.step().state, puppet.calls) == ("ready", 2)
    assert (council.round().round, council.log[-1].type) == (1, "revision.requested")
    assert council.round().round == 2


def test_a_critic_with_nothing_to_say_leaves_an_idle_note():
    log = film().log
    idle = [e for e in of_type(log, "note.recorded") if e.payload.kind == "idle"]
    assert len(idle) == sum(task == "review" for _, task, _ in wakes(log)) == 7


def test_a_revised_beat_leads_back_through_the_ruling_to_your_answer():
    log = film(arguing(), round_cap=2, edition=2).log
    blame = fl.blame(log, "script")
    assert blame["version"].to_list() == [2, 1, 1]
    chain = fl.why(log, blame["event"][0])["type"].to_list()
    wanted = ["revision.requested", "ruling.issued", "flag.raised", "lock.changed", "ask.answered"]
    assert [type for type in chain if type in wanted] == wanted


def test_why_a_single_shot_changed_is_the_ruling_behind_that_version():
    log = fl.example("the-fitting")
    blame = dict(fl.blame(log, "shot_list").select("part", "event").rows())
    assert "pity with a drone" in " ".join(fl.why(log, blame["shot-1"])["summary"])
    assert "pity with a drone" not in " ".join(fl.why(log, blame["shot-3"])["summary"])


def test_an_overruled_flag_is_resolved_and_nothing_is_revised():
    log = film(arguing(ruling=OVERRULE), edition=2).log
    assert [e.payload.how for e in of_type(log, "flag.resolved")] == ["overruled"]
    assert closings(log)[0] == ("ideation", 1, "converged")


def test_a_note_needs_no_ruling():
    log = film(arguing("note"), edition=2).log
    assert not of_type(log, "ruling.issued")
    assert closings(log)[0] == ("ideation", 1, "converged")


@pytest.mark.parametrize("cap", [1, 3])
def test_the_cap_closes_a_gate_and_leaves_its_flag_visible(cap):
    log = film(arguing(), round_cap=cap, edition=2).log
    assert closings(log)[0] == ("ideation", cap, "round_cap")
    assert fl.open_flags(log)["ruling"].to_list() == ["uphold"]


def test_a_block_at_the_cap_is_put_to_you_each_time():
    council, status = at_the_cap(arguing("block"), round_cap=1)
    assert [key for key, _ in status.options] == ["accept", "another"]
    council.answer(status.event, "another")
    status = council.run()
    assert (status.state, status.gate, status.round) == ("waiting", "ideation", 2)
    council.answer(status.event, "accept")
    assert closings(reaction(council))[0] == ("ideation", 2, "round_cap")


def test_a_cap_raised_midway_holds_from_there_on():
    council = start(arguing(), round_cap=1, edition=2)
    council.run()
    council.round_cap = 2
    assert closings(reaction(council))[0] == ("ideation", 2, "round_cap")
    assert [e.payload.kind for e in of_type(council.log, "note.recorded")].count("settings") == 1


def test_past_the_gates_limit_a_question_becomes_a_guess():
    puppet = Puppet()
    for who, task, target in [("director", "lock", None), ("story", "write", "script")]:
        where = {"part": ""} if target else {}
        two = [request("ask", f"{when} {who}?", "Day.", **where) for when in ("When", "How late")]
        puppet.say(who, task, target, {"requests": [ask["requests"][0] for ask in two]})
    puppet.say("design", "write", "look", request("ask", "Silk?", "Yes.", part=""))
    log = film(puppet).log
    asked = [e.gate for e in of_type(log, "ask.opened") if not e.payload.options]
    assert asked == ["ideation", "ideation", "planning"]
    guessed = fl.unreviewed_guesses(log).select("guess", "reason").rows()
    assert guessed == [("Day.", "The gate's asks are used up.")] * 2


def test_a_tool_that_a_role_lacks_is_denied_and_the_rest_of_the_reply_stands():
    overreach = request("change_lock", "vision", "Mine.", part="") | flag("beat-1", "note")
    log = film(Puppet().say("sound", "review", "script", overreach), edition=2).log
    assert [e.payload.tool for e in of_type(log, "tool.denied")] == ["change_lock"]
    assert fl.locks(log)["version"].to_list() == [1, 1]
    assert fl.open_flags(log)["department"].to_list() == ["sound"]


@pytest.mark.parametrize(
    ("lock", "value", "versions"),
    [("vision", "Joy.", [2, 1]), ("spine", "dance_led", [1, 1]), ("mood", "Joy.", [1, 1])],
)
def test_the_director_may_change_a_lock_but_only_to_what_it_can_hold(lock, value, versions):
    ruling = OVERRULE | request("change_lock", lock, value)
    puppet = Puppet().say("camera", "review", "script", flag("beat-1"))
    log = film(puppet.say("director", "rule", "script", ruling), edition=2).log
    assert fl.locks(log)["version"].to_list() == versions
    assert len(of_type(log, "tool.denied")) == (versions == [1, 1])


def test_a_revision_keeps_the_ids_of_the_parts_that_stay():
    four = {"parts": [{"action": f"Beat {n}."} for n in (1, 2, 3, 4)]}
    puppet = Puppet().say("story", "write", "script", four)
    puppet.say("story", "revise", "script", {"drop": ["beat-2"]} | new_beat("New.", "beat-5"))
    council = film(puppet)
    council.change_lock("vision", "Joy.")
    reaction(council)
    assert list(parts(council.log, "script")) == ["beat-1", "beat-3", "beat-4", "beat-5"]
    assert fl.blame(council.log, "script")["version"].to_list() == [1, 1, 1, 2]


def test_a_changed_lock_wakes_only_the_owners_of_what_is_made_to_it():
    council = film()
    change = council.change_lock("vision", "Joy.")
    after = reaction(council)
    owners = [("story", "script"), ("design", "look"), ("camera", "shot_list")]
    assert wakes(after) == [
        *((who, "revise", what) for who, what in owners),
        ("producer", "record", None),
    ]
    assert {e.caused_by for e in of_type(after, "dept.woke")[:-1]} == {change.id}


def test_a_changed_input_wakes_only_its_critics_and_its_readers():
    council = film()
    council.edit("sound_plan", {"cue-1": {"description": "Rain."}})
    assert wakes(reaction(council))[:-1] == [
        ("edit", "revise", "cut"),
        ("edit", "review", "sound_plan"),
    ]


def test_every_gate_closes_with_seven_sections_whose_lines_point_at_its_events():
    log = fl.example("the-fitting")
    for closed, dailies in zip(of_type(log, "gate.closed"), fl.project(log).dailies, strict=True):
        assert dailies.gate == closed.gate
        lines = [line for section in SECTIONS for line in dailies.payload[section]]
        assert {log[line.event].gate for line in lines} <= {closed.gate, None}
    assert fl.dailies(log)["gate"].n_unique() == 3
    assert set(fl.dailies(log)["section"]) == set(SECTIONS)
    passed_over = [line.text for line in fl.project(log).dailies[0].payload.not_taken]
    assert passed_over[:2] == ["Treatment A: The runway.", "Treatment C: The delivery."]


def test_long_dailies_are_cut_to_about_400_words_and_say_how_much_is_left():
    puppet = arguing().say("producer", "record", None, {"lead": "On and on. " * 300})
    dailies = fl.project(film(puppet, round_cap=40, edition=2).log).dailies[0].payload
    texts = [dailies.lead, *(line.text for section in SECTIONS for line in dailies[section])]
    assert 320 < len(" ".join(texts).split()) < 450
    assert dailies.argued[-1].text == f"…and {40 - len(dailies.argued) + 1} more."


def test_a_department_reads_the_dailies_once_in_its_first_bundle_of_the_next_gate():
    log = film().log
    planning = [e for e in of_type(log, "dept.woke") if e.gate == "planning"]
    for department in {e.actor.department for e in planning}:
        first, *rest = (
            e.payload.given("dailies") for e in planning if e.actor.department == department
        )
        assert "Script, version 1" in first
        assert not any(rest)


def test_rendering_a_take_does_not_cost_camera_its_reading_of_the_dailies():
    council = start()
    while "render" not in fl.calls(council.log)["kind"]:
        if (status := council.step()).state == "waiting":
            council.answer(status.event, "A")
    council.edit("look", {"look-1": {"description": "Red."}})
    revising = (e for e in of_type(reaction(council), "dept.woke") if e.target == "shot_list")
    assert "Shot list, version 1" in next(revising).payload.given("dailies")


def test_the_dailies_stand_without_a_lead_when_that_call_fails():
    log = film(Puppet().say("producer", "record", None, DOWN)).log
    first, second, _ = (e.payload for e in fl.project(log).dailies)
    assert (first.lead, bool(first.changed), bool(second.lead)) == (None, True, True)
    assert fl.failures(log).is_empty()
    assert fl.replay(log) is None


def test_a_bundle_holds_no_id_and_does_not_change_with_the_cap_or_budget():
    logs = [film(round_cap=cap, budget_usd=cap * 100).log for cap in (2, 7)]
    first, second = ([e.payload.bundle for e in of_type(log, "dept.woke")] for log in logs)
    assert first == second
    assert "evt_" not in str(first)


def test_a_council_says_what_it_needs_before_it_can_run(sample):
    council = fl.Council(fl.create())
    assert "council.open" in council.run().reason
    with pytest.raises(fl.FilmlogError, match="can't be empty"):
        council.open(" ")
    council.open(BRIEF)
    with pytest.raises(fl.FilmlogError, match="has its brief"):
        council.open(BRIEF)
    with pytest.raises(fl.FilmlogError, match="records no crew"):
        finish(fl.Council(fl.fork(sample, 20)))
    with pytest.raises(fl.FilmlogError, match="read-only"):
        fl.Council(council.log[:1]).run()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"round_cap": 0}, "round_cap can't be 0"),
        ({"budget_usd": -1}, "from 0 up, not -1"),
        ({"attempts": 0}, "attempts can't be 0"),
        ({"sampling": {"seed": object()}}, "sampling can't be"),
        ({"sampling": {"extra_headers": {"Authorization": "a key"}}}, "can't hold headers"),
        ({"models": {"camra": "rehearsal"}}, "Did you mean 'camera'"),
        ({"model": "x", "base_url": "127.0.0.1:1"}, "must be a web address"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "needs a model"),
        ({"model": Puppet(), "models": {"sound": Puppet()}}, "both called 'puppet'"),
        ({"renderer": "crayons"}, "is no renderer"),
        ({"price_as": "no-such-model"}, "price list has no model"),
        ({"reuse": ["film.jsonl"]}, r"fl\.load"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(options, said):
    with pytest.raises(fl.FilmlogError, match=said):
        fl.Council(fl.create(), **options)
