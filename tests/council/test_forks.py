"""Forks, reuse and replay."""

import json

import pytest

import filmlog as fl
from filmlog.calls.players.rehearsal import Rehearsal
from filmlog.calls.players.renderers import Drawing
from filmlog.log import USER
from tests.council.support import (
    DOWN,
    Puppet,
    closings,
    film,
    finish,
    of_type,
    reaction,
    request,
    rewrite,
    start,
    story,
    swatch,
    wakes,
)


@pytest.fixture(scope="module")
def fitting():
    return fl.example("the-fitting")


@pytest.fixture
def no_calls(monkeypatch):
    for player in (Rehearsal, Drawing):
        monkeypatch.setattr(player, "play", lambda *_: pytest.fail("A call was made."))


def again(parent, at, model=None, **options):
    return fl.Council(fl.fork(parent, at), model or Puppet(), renderer=swatch, **options)


def altered(log, n, change):
    events = [event.plain() for event in log]
    change(events[n])
    return fl.loads(json.dumps(events))


def test_a_fork_at_any_event_makes_the_same_film_with_no_call_made_again(fitting, no_calls):
    wanted = story(fitting)
    for n in range(len(fitting) + 1):
        fork = fl.fork(fitting, n)
        status = fl.Council(fork, reuse=[fitting], follow=fitting).run()
        assert (status.state, status.spent.usd) == ("wrapped", None), n
        assert story(fork) == wanted, n


def test_waivers_and_skips_are_followed_too(no_calls):
    runway = fl.example("the-runway")
    for n in range(0, len(runway), 7):
        fl.Council(fork := fl.fork(runway, n), reuse=runway, follow=runway).run()
        assert story(fork) == story(runway), n


def test_a_log_cut_at_any_event_is_finished_from_what_it_holds(tmp_path):
    def crew():
        def busy(wake):
            return rewrite()(wake) | request("offer", "A song.", part="")

        return Puppet().say("camera", "review", "script", busy, always=True)

    whole = film(first := crew()).log
    for n in range(1, len(whole) + 1):
        log = fl.loads(fl.export(whole[:n]))
        assert finish(fl.Council(log, puppet := crew(), renderer=swatch)).state == "wrapped"
        assert story(log) == story(whole), n
        assert puppet.calls == first.calls - sum(bool(e.cost) for e in whole[:n]), n


def test_a_fork_before_your_answer_asks_again_and_leaves_its_parent_alone(tmp_path):
    parent = film(log=fl.create(tmp_path / "film.jsonl")).log
    before, answer = parent.path.read_bytes(), of_type(parent, "ask.answered")[0]
    council = again(parent, answer.id, reuse=parent)
    assert council.run().event == answer.payload.ask
    council.answer(answer.payload.ask, "B")
    after = reaction(council)
    assert [e.payload.answer for e in of_type(council.log, "ask.answered")] == ["B"]
    assert not {e.id for e in after} & {e.id for e in parent}
    assert parent.path.read_bytes() == before


def test_another_answer_pays_only_for_what_it_touches():
    def crew():
        return Puppet().say("edit", "write", "cut", request("ask", "Fast?", "Yes.", part=""))

    parent = film(crew(), edition=3).log  # On edition 4 the critics are shown the answer too.
    answer = of_type(parent, "ask.answered")[1]
    council = again(parent, answer.id, reuse=parent)
    council.answer(answer.payload.ask, "No.")
    paid = [council.log[e.caused_by] for e in reaction(council) if e.cost]
    assert wakes(paid) == [("edit", "revise", "cut")]


def test_a_reused_reply_costs_nothing_and_shows_what_it_saved():
    parent = film().log
    for _ in range(2):  # A reply that was itself reused still knows its first cost.
        council = film(puppet := Puppet(), reuse=parent, budget_usd=0)
        total = fl.ledger(parent := council.log).row(0, named=True)
        assert (puppet.calls, total["usd"], total["reused_usd"]) == (0, None, 17)


def test_the_same_request_made_twice_gets_the_first_reply_first_and_the_second_second():
    def flags_twice(council):
        for _ in range(2):
            council.raise_flag("cut", "Slow.")
        return [e.payload.reason for e in of_type(reaction(council), "ruling.issued")]

    rulings = [{"decision": "overrule", "reason": reason} for reason in ("One.", "Two.", "Three.")]
    parent = film(Puppet().say("director", "rule", "cut", *rulings), edition=2)
    n = len(parent.log)
    parent.raise_flag("cut", "Slow.")
    assert flags_twice(parent) == ["One.", "Two.", "Three."]
    same = [e for e in of_type(parent.log, "dept.woke") if e.payload.task.startswith("rule")][1:]
    assert same[0].payload.bundle == same[1].payload.bundle
    for at in (n, same[0].id, same[1].id):
        council = again(parent.log, at, puppet := Puppet(), reuse=parent.log, follow=parent.log)
        council.run()
        assert (story(council.log), puppet.calls) == (story(parent.log), 0)


def test_an_unrelated_note_does_not_stop_reuse():
    council = again(parent := film().log, 12, puppet := Puppet(), reuse=parent)
    you = {"department": "you", "role": "user"}
    council.log.append("note.recorded", actor=you, payload={"text": "Buy thread."})
    reaction(council)
    assert puppet.calls == 0


def test_another_model_or_sampling_reuses_nothing():
    parent = film().log
    for puppet, options in [(Puppet("other"), {}), (Puppet(), {"sampling": {"temperature": 1}})]:
        film(puppet, reuse=parent, **options)
        assert puppet.calls == 17


def test_a_fork_tries_a_failed_call_afresh():
    finish(parent := start(Puppet().say("story", "write", "script", DOWN)))
    council = film(puppet := Puppet(), reuse=parent.log)
    assert (of_type(council.log, "activity.failed"), puppet.calls) == ([], 15)


def test_what_you_did_after_the_fork_does_not_come_along_unasked(fitting):
    fork = fl.fork(fitting, of_type(fitting, "guess.reviewed")[0].id)
    assert fl.Council(fork, reuse=fitting, renderer=swatch).run().state == "wrapped"
    assert not of_type(fork, "guess.reviewed") + of_type(fork, "asset.rejected")


def test_following_under_a_lower_cap_keeps_your_answer_and_your_cap(fitting):
    council = fl.Council(fl.fork(fitting, 1), follow=fitting, round_cap=1, renderer=swatch)
    with pytest.warns(fl.FilmlogWarning, match=r"Rejected a take: .* room to swing\.$"):
        reaction(council)
    assert fl.artifacts(council.log)["summary"][0] == "The fitting"
    assert closings(council.log)[0] == ("ideation", 1, "round_cap")


def test_an_act_follows_its_subject_though_a_skill_on_the_way_has_changed(fitting):
    crew = fl.crew()
    crew = crew.with_skill("camera", "camera@v2", crew.skills["camera@v2"] + " Thanks.")
    status = fl.Council(fork := fl.fork(fitting, 1), crew=crew, reuse=fitting, follow=fitting).run()
    both = fl.compare(fitting, fork)
    assert (status.notes, both.artifacts.height, both.answers.height) == ((), 0, 0)
    assert both.settings["setting"].to_list() == ["skill camera"]
    assert len(of_type(fork, "asset.rejected")) == 1


def test_an_act_whose_subject_never_comes_is_reported(fitting):
    council = fl.Council(fl.fork(fitting, 8), follow=fitting, renderer=swatch)
    council.answer(council.status.event, "C")
    with pytest.warns(fl.FilmlogWarning, match="acts of yours couldn't be followed.*Kept a guess"):
        assert "Rejected a take" in repr(council.run())


def test_an_outcome_that_you_sign_is_the_departments_reply():
    council = start()
    council.budget_usd = 0
    council.run()
    wake = of_type(council.log, "dept.woke")[0]
    reply = {"kind": "model", "reply": Puppet().play(wake, council.log).reply}
    council.log.append("activity.completed", actor=USER, caused_by=wake.id, payload=reply)
    assert council.run().state == "waiting"
    assert (len(of_type(council.log, "artifact.proposed")), fl.replay(council.log)) == (3, None)


def test_replay_calls_nothing_and_agrees_with_any_prefix(fitting, no_calls):
    assert [fl.replay(fitting[:n]) for n in (0, 1, 2, 3, 50, len(fitting))] == [None] * 6


def test_replay_names_the_first_event_that_a_changed_reply_does_not_lead_to(fitting):
    script = next(e for e in of_type(fitting, "artifact.committed") if e.target == "script")

    def change(event):
        event["payload"]["reply"]["parts"][1]["action"] = "She sings."

    found = fl.replay(altered(fitting, fitting.position(script.caused_by), change))
    assert (found.event, found.field) == (script.id, "payload.parts.1.action")
    assert (fitting[: found.n][-1], found.replayed) == (script, "She sings.")
    assert "She sings." in repr(found)


def test_replay_names_the_first_wake_that_a_changed_skill_reaches(fitting):
    found = fl.replay(fitting, fl.crew().with_skill("sound", "sound@v1", "Add music."))
    first = next(e for e in fitting if e.actor.department == "sound")
    assert (found.event, found.field) == (first.id, "payload.bundle.0.text")


def test_replay_finds_an_event_that_the_council_would_not_have_written(fitting):
    story_maker = {"department": "story", "role": "maker"}
    for n in (2, 3, len(fitting)):
        fork = fl.fork(fitting, n)
        extra = fork.append("offer.made", actor=story_maker, payload={"idea": "A song."})
        assert (fl.replay(fork).event, fl.replay(fork).field) == (extra.id, "type")


def test_replay_says_when_the_council_did_not_make_a_log(sample):
    with pytest.raises(fl.FilmlogError, match="records no crew"):
        fl.replay(sample)


def test_a_schema_in_a_log_fetches_nothing(fitting, server, monkeypatch):
    def change(wake):
        wake["payload"]["bundle"][-1]["text"] = json.dumps({"$ref": f"{server.base_url}/schema"})

    monkeypatch.setattr("urllib.request.urlopen", lambda *_: pytest.fail("It was fetched."))
    council = fl.Council(log := altered(fitting[:3], 1, change), Puppet())
    council.step()
    assert any(
        "no schema that can be read" in e.payload.text for e in of_type(log, "note.recorded")
    )


def test_a_fork_that_is_resumed_without_what_it_reused_says_so_before_it_pays(tmp_path):
    parent = film(puppet := Puppet()).log
    path, paid = tmp_path / "fork.jsonl", puppet.calls
    options = {"model": puppet, "renderer": swatch}
    fl.Council(fl.fork(parent, 1, path), reuse=parent, follow=parent, **options).step()
    for forgetful in ({}, {"reuse": parent}):
        with pytest.raises(fl.FilmlogError, match="run with reuse=<untitled>, follow=<untitled>"):
            fl.Council(fl.load(path, append=True), **forgetful, **options).run()
    fl.Council(fl.load(path, append=True), reuse=parent, follow=parent, **options).run()
    assert puppet.calls == paid

    council = fl.Council(fl.load(path, append=True), **options)  # After the wrap, none is needed.
    council.change_lock("vision", "Joy.")
    assert council.run().state == "wrapped"


def test_a_councils_own_fork_is_guarded_from_the_start_and_can_be_told_to_go_alone(tmp_path):
    film(puppet := Puppet()).fork(1, path := tmp_path / "fork.jsonl")
    with pytest.raises(fl.FilmlogError, match=r"give reuse=\[\]"):
        fl.Council(fl.load(path, append=True), puppet).run()
    assert fl.Council(fl.load(path, append=True), puppet, reuse=[]).run().spent.calls == 1
