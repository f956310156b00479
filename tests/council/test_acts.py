import pytest

import filmlog as fl
from tests.council.support import (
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
    step_until,
    swatch,
    wakes,
    written,
)


def talkative():
    """Story guesses and offers as it writes, and revises by quoting its notes."""
    said = [request(tool, "Who?", "Noor.", part="")["requests"][0] for tool in ("guess", "offer")]
    return (
        Puppet()
        .say("story", "write", "script", {"requests": said})
        .say("story", "revise", "script", lambda w: new_beat(w.payload.given("notes")), always=True)
    )


def guess(council):
    return fl.unreviewed_guesses(council.log)["event"][0]


def offer(council):
    return fl.pending_offers(council.log)["event"][0]


# Each act that calls for a new script, and the words that must then reach Story.
REVISIONS = {
    "change_guess": (lambda c: c.change_guess(guess(c), "Kavita."), "Who? Kavita."),
    "try_offer": (lambda c: c.try_offer(offer(c)), "Try this: Who?"),
    "raise_flag": (lambda c: c.raise_flag("script", "Slow.", part="beat-1"), "beat-1: Slow."),
    "change_lock": (lambda c: c.change_lock("vision", "Joy."), "The vision has changed."),
    "edit": (lambda c: c.edit("treatment", {"idea-1": {"logline": "Rain."}}), "treatment has"),
}


def cut_in_a_wake(puppet):
    log = step_until(start(puppet), written("look")).log
    return fl.Council(
        fl.fork(log, of_type(log, "activity.completed")[-1].id), puppet, renderer=swatch
    )


def just_revised_at_the_cap(puppet):
    council = film(puppet, round_cap=1)
    spines = {"image_led", "story_led"} - set(fl.locks(council.log)["value"])
    council.change_lock("spine", min(spines))
    council.step()
    return council


MOMENTS = {
    "in its gate": lambda puppet: step_until(start(puppet), written("script")),
    "in a later gate": lambda puppet: step_until(start(puppet), written("cut")),
    "mid-wake": cut_in_a_wake,
    "after the wrap": film,
    "at the cap": just_revised_at_the_cap,
}


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("name", REVISIONS)
def test_whenever_you_call_for_a_change_the_owner_makes_it_because_of_you(name, moment):
    council, (act, words) = MOMENTS[moment](talkative()), REVISIONS[name]
    event = act(council)
    reaction(council)
    assert event.actor.department == "you"
    assert words in parts(council.log, "script")["beat-1"]["action"]
    assert event.id in fl.why(council.log, fl.blame(council.log, "script")["event"][0])["id"]
    assert fl.open_flags(council.log).is_empty()


def test_keeping_dismissing_and_noting_cost_nothing_even_if_the_cap_left_work_owing():
    council = film(puppet := talkative(), round_cap=1, edition=2)
    ruling = {"decision": "overrule"} | request("change_lock", "vision", "Joy.")
    puppet.say("edit", "review", "shot_list", flag("shot-1"))
    puppet.say("director", "rule", "shot_list", ruling)
    council.edit("look", {"look-1": {"description": "Red."}})
    council.edit("shot_list", {"shot-1": {"seconds": 7}})
    wrapped = finish(council)
    assert closings(council.log)[-1] == ("render", 1, "round_cap")
    calls = puppet.calls
    council.keep_guess(guess(council))
    council.dismiss_offer(offer(council))
    council.raise_flag("cut", "Just so you know.", severity="note")
    assert (council.run().events, puppet.calls) == (wrapped.events + 3, calls)
    assert fl.unreviewed_guesses(council.log).is_empty()
    assert fl.pending_offers(council.log).is_empty()


def test_an_option_is_chosen_by_its_key_or_its_label_in_any_case():
    for answer in ("b", " the FITTING "):
        council = start("rehearsal")
        assert council.answer(council.run().event[:12], answer).payload.answer == "B"
        council.step()
        assert fl.artifacts(council.log)["summary"].to_list() == ["The fitting"]


def test_a_departments_question_stops_the_council_and_your_answer_reaches_it():
    council = start(Puppet().say("story", "write", "script", request("ask", "Who?", part="")))
    council.answer(council.run().event, "A")
    status = council.run()
    assert (status.state, status.reason) == ("waiting", "story asks: Who?")
    council.answer(status.event, "Kavita.")
    assert "Who? Kavita." in of_type(reaction(council), "dept.woke")[0].payload.given("notes")


def test_changing_the_directors_guess_reopens_the_locks():
    puppet = Puppet().say("director", "lock", None, request("guess", "Tone?", "Grave."))
    locks = {"locks": {"vision": "Light.", "spine": "sound_led"}}
    council = film(puppet.say("director", "relock", None, locks))
    council.change_guess(guess(council), "Light.")
    assert wakes(reaction(council))[0] == ("director", "relock", None)
    assert fl.locks(council.log)["value"].to_list() == ["Light.", "sound_led"]


def test_a_withdrawn_flag_gets_no_ruling():
    council = film()
    council.withdraw_flag(council.raise_flag("script", "Slow.").id)
    assert reaction(council) == []


def test_an_edit_changes_adds_and_drops_parts_and_only_those_shots_are_rendered_again():
    council = film()
    mine = {"shot-1": {"seconds": 7}, "shot-2": None, "coda": {"description": "Dusk."}}
    edit = council.edit("shot_list", mine)
    assert [e.payload.item for e in of_type(reaction(council), "asset.rendered")] == [
        "shot-1",
        "coda",
    ]
    blamed = fl.blame(council.log, "shot_list").filter(event=edit.id)
    assert blamed["part"].to_list() == ["shot-1", "coda"]


def test_what_you_write_while_a_call_is_out_is_not_overwritten_by_its_reply():
    puppet = Puppet()
    council = start(puppet)
    puppet.say("director", "lock", None, lambda _: council.change_lock("vision", "Mine.") and {})
    mine = {"beat-1": {"action": "Mine."}}
    puppet.say("story", "write", "script", lambda _: council.edit("script", mine) and {})
    reaction(council)
    assert fl.locks(council.log)["version"].to_list() == [1, 1]
    assert fl.locks(council.log)["value"][0] == "Mine."
    assert parts(council.log, "script") == {"beat-1": {"id": "beat-1", "action": "Mine."}}


def test_a_revision_leaves_alone_a_part_that_you_edited_while_the_call_was_out():
    puppet = Puppet()
    council = film(puppet)
    both = {"parts": [{"id": id, "action": "Theirs."} for id in ("beat-1", "beat-2")]}
    mine = {"beat-1": {"action": "Mine."}}
    puppet.say("story", "revise", "script", lambda _: council.edit("script", mine) and both)
    council.change_lock("vision", "Joy.")
    reaction(council)
    actions = [beat["action"] for beat in parts(council.log, "script").values()]
    assert actions[:2] == ["Mine.", "Theirs."]


def notes(log):
    return [e.payload.text for e in of_type(log, "note.recorded")]


def test_closing_a_gate_while_a_call_is_out_keeps_its_reply_and_pays_once():
    puppet = Puppet()
    council = start(puppet)
    mine = {"parts": [{"subject": "place", "description": f"Lane {n}."} for n in (1, 2, 3)]}
    puppet.say("design", "write", "look", lambda _: council.close_gate() and mine)
    reaction(council)
    assert closings(council.log)[1] == ("planning", 1, "you")
    assert wakes(council.log).count(("design", "write", "look")) == 1
    assert parts(council.log, "look")["look-1"]["description"] == "Lane 1."


def test_what_you_waive_while_its_call_is_out_is_not_written_and_a_note_says_so():
    puppet = Puppet()
    council = start(puppet)
    puppet.say("design", "write", "look", lambda _: council.waive("look") and {})
    puppet.say("sound", "write", "sound_plan", {})
    reaction(council)
    assert "look" not in fl.project(council.log).artifacts
    assert sum("came after you had moved on" in it for it in notes(council.log)) == 1


def test_what_you_waive_while_its_reply_waits_for_its_batch_is_not_written():
    puppet = Puppet()
    council = start(puppet)
    puppet.say("sound", "write", "sound_plan", lambda _: council.waive("look") and {})
    reaction(council)
    assert "look" not in fl.project(council.log).artifacts
    assert "Left the look unwritten, as you waived it meanwhile." in notes(council.log)


@pytest.mark.parametrize("act", [lambda c: c.waive("treatment"), lambda c: c.close_gate()])
def test_a_question_lapses_when_you_waive_its_subject_or_close_its_gate(act):
    council = start()
    ask = council.run().event
    act(council)
    assert fl.open_asks(council.log).is_empty()
    assert council.run().state == "wrapped"
    with pytest.raises(fl.FilmlogError, match="has lapsed"):
        council.answer(ask, "A")


def test_you_can_reorder_an_artifact():
    council = film()
    edit = council.edit("cut", {}, order=["clip-3", "clip-1", "clip-2"])
    reaction(council)
    assert list(parts(council.log, "cut")) == ["clip-3", "clip-1", "clip-2"]
    assert edit.payload.summary == "You changed the order."


def test_on_edition_2_closing_a_gate_while_a_call_is_out_keeps_its_cost_and_drops_its_reply():
    puppet = Puppet()
    council = start(puppet, edition=2)
    puppet.say("camera", "review", "script", lambda _: council.close_gate() and flag("beat-1"))
    reaction(council)
    assert closings(council.log)[0] == ("ideation", 1, "you")
    assert not of_type(council.log, "flag.raised")
    assert fl.ledger(council.log)["usd"][0] == puppet.calls


def test_a_rejected_take_is_rendered_again_with_your_reason():
    council = film(round_cap=1)
    for take in (2, 3):
        council.reject_take("shot-2", "Too dark.")
        after = reaction(council)
        assert wakes(after)[:-1] == [("camera", f"render shot-2, take {take}", "render_sheet")]
        assert "Too dark." in of_type(after, "dept.woke")[0].payload.given("shot")
    assert fl.render_sheet(council.log)["takes"].to_list() == [1, 3, 1]


def test_a_skipped_item_is_not_rendered():
    council = step_until(start(), written("render_sheet"))
    council.skip_item("shot-3")
    reaction(council)
    assert fl.render_sheet(council.log)["status"].to_list() == ["accepted", "accepted", "skipped"]
    with pytest.raises(fl.FilmlogError, match="shot-3 is skipped"):
        council.reject_take("shot-3", "No.")


def test_a_waived_need_is_never_written_nor_is_what_copies_it():
    council = step_until(start(), written("look"))
    council.waive(["shot_list", "cut"])
    reaction(council)
    assert set(fl.artifacts(council.log)["artifact"]) == {
        "treatment",
        "script",
        "look",
        "sound_plan",
    }
    assert {reason for *_, reason in closings(council.log)} == {"converged"}


def test_a_gate_that_you_close_gets_its_dailies_and_its_work_is_picked_up_later():
    council = start(Puppet().say("design", "write", "look", DOWN))
    assert finish(council).state == "failed"
    council.close_gate()
    after = reaction(council)
    assert closings(council.log)[1] == ("planning", 1, "you")
    assert [e.gate for e in of_type(after, "dailies.recorded")] == ["planning", "render"]
    late = [(e.target, e.gate) for e in of_type(after, "artifact.committed")]
    assert late == [("shot_list", "render"), ("cut", "render"), ("render_sheet", "render")]
    assert fl.failures(council.log).is_empty()


@pytest.mark.parametrize(
    ("act", "said"),
    [
        (lambda c: c.answer(c.log[0].id, "A"), "is no question"),
        (lambda c: c.keep_guess(offer(c)), "is no guess"),
        (lambda c: c.change_guess(guess(c), " "), "can't be empty"),
        (lambda c: c.try_offer(guess(c)), "is no offer"),
        (lambda c: c.raise_flag("scrip", "Slow."), "Did you mean 'script'"),
        (lambda c: c.raise_flag("script", "Slow.", part="beat-9"), "no part 'beat-9'"),
        (lambda c: c.raise_flag("script", "Slow.", severity="dire"), "severity"),
        (lambda c: c.edit("script", {"beat-1": {"acton": "x"}}), "Did you mean 'action'"),
        (lambda c: c.edit("script", {"beat-1": "x"}), "id and its fields"),
        (lambda c: c.edit("script", {}), "id and its fields"),
        (lambda c: c.edit("script", {1: {"action": "x"}}), "parts.3.id"),
        (
            lambda c: c.edit("script", {"beat-1": {"action": " "}}),
            "action of beat-1 can't be empty",
        ),
        (lambda c: c.edit("cut", {"clip-1": {"seconds": 0}}), "a number above 0"),
        (lambda c: c.edit("cut", {"clip-1": {"seconds": float("nan")}}), "a number above 0"),
        (lambda c: c.edit("shot_list", {"shot-1": {"beat": "beat-99"}}), "no beat 'beat-99'"),
        (lambda c: c.edit("cut", {}, order=["clip-2", "clip-1"]), "each part of the cut once"),
        (lambda c: c.edit("cut", {}, order="clip-1"), "each part of the cut once"),
        (lambda c: c.change_lock("spine", "imageled"), "Did you mean 'image_led'"),
        (lambda c: c.change_lock("vision", fl.locks(c.log)["value"][0]), "is already"),
        (lambda c: c.reject_take(c.log[0].id, "No."), "is no take"),
        (lambda c: c.skip_item("shot-1"), "first reject its take"),
        (lambda c: c.waive("render_sheet"), "No gate is open"),
        (lambda c: c.close_gate(), "No gate is open"),
        (lambda c: c.retry(c.log[0].id), "is no failure"),
    ],
)
def test_an_act_that_cannot_be_done_says_why_and_changes_nothing(wrapped, act, said):
    before = len(wrapped.log)
    with pytest.raises(fl.FilmlogError, match=said):
        act(wrapped)
    assert len(wrapped.log) == before


@pytest.fixture(scope="module")
def wrapped():
    return film(talkative())
