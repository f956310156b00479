import threading
from importlib import import_module
from unittest.mock import Mock

import pytest

import filmlog as fl
from tests.servers import Server


@pytest.fixture
def console():
    consoles = []
    yield lambda council: consoles.append(fl.console(council)) or consoles[-1]
    for each in consoles:
        each.close()


def press(console, act, id="", value=""):
    console.receive({"act": act, "id": id, "value": value})
    console.wait()
    return console.screens.view["desk"]


def test_guesses_and_offers_are_reviewed_from_the_board(console):
    desk = console(fl.Council(fl.fork(fl.example(), 18)))
    press(desk, "change_guess", fl.unreviewed_guesses(desk.film)["event"][0], "Her sister.")
    press(desk, "dismiss_offer", fl.pending_offers(desk.film)["event"][0])
    assert [e.type for e in desk.film.since(-2)] == ["guess.reviewed", "offer.dismissed"]
    press(desk, "step")
    assert "Her sister." in fl.bundle(desk.film, desk.film[-1].id).filter(name="notes")["text"][0]
    assert desk.position == len(desk.film)


def test_in_the_past_the_controls_are_off_and_a_fork_leaves_the_parent(console, tmp_path):
    parent = fl.fork(fl.example(), 60, tmp_path / "film.jsonl")
    desk, before = console(fl.Council(parent)), parent.path.read_bytes()
    desk.position = 8
    assert 'data-value="C" disabled' in desk.screens.view["screen"]
    assert "Fork from here instead" in press(desk, "run")
    press(desk, "fork")
    press(desk, "answer", parent[6].id, "C")
    assert "wrapped" in press(desk, "run")
    assert (desk.film.path.name, parent.path.read_bytes()) == ("film-fork-1.jsonl", before)
    assert fl.compare(desk.film, fl.example("the-delivery")).same


def test_errors_and_a_spent_budget_show_on_the_desk(console):
    desk = console(fl.Council(fl.create(), budget_usd=0))
    assert "name a real model" in press(desk, "open", value="another film")
    press(desk, "open", value=fl.example()[0].payload.brief)
    assert "Raise the budget" in press(desk, "run")
    assert "an amount" in press(desk, "budget", value="lots")
    assert "an amount" in press(desk, "budget", value="-1")
    assert "Which treatment" in press(desk, "budget", value="$2")


def test_the_slider_is_free_while_the_council_works_and_stop_ends_the_run(console):
    with Server() as server:
        server.fail("time_out")
        desk = console(fl.Council(fl.create(), "slow", base_url=server.base_url))
        desk.council.open("a door opens", seconds=10)
        desk.refresh()
        desk.receive({"act": "run"})
        assert server.stalled.wait(60)
        desk.refresh()
        assert "story wakes to propose" in desk.screens.view["desk"]
        desk.position = 1
        assert desk.screens.view["n"] == 1
        desk.receive({"act": "stop"})
    desk.wait()
    assert (len(server.requests), desk.busy, desk.position) == (1, False, 1)


def test_the_desk_shows_the_budget_and_raising_it_never_lowers_it(console):
    desk = console(fl.Council(fl.fork(fl.example(), 60), budget_usd=2))
    assert "$2.00 is left" in desk.screens.view["desk"]
    assert "Give a larger total" in press(desk, "budget", value="1")
    press(desk, "step")
    assert desk.council.budget_usd == 2
    assert "Budget $2.00" in console(fl.Council(desk.film)).screens.view["desk"]


def test_a_lock_is_changed_and_a_gate_waived_and_closed_from_the_panel(console):
    film = fl.example()
    gate = fl.events(film).filter(type="gate.opened", gate="planning").row(0, named=True)
    desk = console(fl.Council(fl.fork(film, gate["n"])))
    desk.select(fl.locks(desk.film)["event"][0])
    assert "Change the spine" in desk.screens.view["panel"]
    press(desk, "change_lock", "spine", "sound_led")
    desk.select(gate["id"])
    assert "Waive the sound plan" in desk.screens.view["panel"]
    press(desk, "waive", "sound_plan")
    press(desk, "close_gate")
    acts = [event.type for event in desk.film.since(-3)]
    assert acts == ["lock.changed", "parts.waived", "gate.closed"]


def test_an_edited_reply_makes_a_fork_and_a_wrong_one_makes_none(console):
    desk = console(fl.Council(fl.fork(fl.example(), 60)))
    wake = fl.calls(desk.film).filter(role="critic")["wake"][0]
    assert "JSON" in press(desk, "edit_reply", wake, "No flags, please.")
    assert len(desk.councils) == 1
    press(desk, "edit_reply", wake, '{"flags": []}')
    assert fl.calls(desk.councils[1].log).filter("intervened")["department"].item() == "camera"


def test_the_rehearsal_says_when_it_cannot_act_on_a_note(console):
    desk = console(fl.Council(fl.fork(fl.example(), 199)))
    desk.receive(
        {"act": "raise_flag", "id": "cut", "part": "clip-1", "value": "Make it a musical."}
    )
    assert "rehearsal" in press(desk, "run")


@pytest.mark.parametrize("field", [{"description": " "}, {"seconds": "0"}, {"beat": "beat-99"}])
def test_a_bad_rewording_is_refused_beside_its_form(console, field):
    desk, [(name, value)] = console(fl.Council(fl.fork(fl.example(), 199))), field.items()
    form = {"act": "edit", "id": "shot_list", "part": "shot-1", f"field {name}": value}
    desk.receive(form | {"sender": {"key": "the form"}})
    refused = desk.screens.view["refused"]
    assert (refused["key"], len(desk.film)) == ("the form", 200)
    assert name in refused["text"]


def test_a_call_that_a_killed_run_had_started_is_shown_as_cut_off_for_good(console, tmp_path):
    log = fl.fork(fl.example(), 2, tmp_path / "film.jsonl")
    assert "cut off" not in console(fl.Council(log)).screens.view["header"]
    (tmp_path / ".film.jsonl.running").write_text(log[1].id)
    desk = console(fl.Council(log))
    assert "may have been billed" in desk.screens.view["header"]
    press(desk, "run")
    assert "may have been billed" in fl.inspector(log.path).screens.view["header"]


@pytest.mark.parametrize("is_there", [True, False])
def test_a_run_stops_once_its_browser_stops_answering(console, monkeypatch, is_there):
    monkeypatch.setattr(import_module("filmlog.calls.views.console"), "_MOST_UNANSWERED", 1)
    pinged, council = threading.Semaphore(0), fl.Council(fl.fork(fl.example(), 10))
    desk = console(council)

    def ping(_):
        if is_there:
            desk.receive({"do": "here"})
        pinged.release()

    monkeypatch.setattr(desk.screens, "send", ping)
    monkeypatch.setattr(council, "run", lambda: [pinged.acquire(timeout=60) for _ in range(3)])
    monkeypatch.setattr(council, "stop", Mock())
    desk.receive({"do": "here"})
    assert ("console was closed" in press(desk, "run")) == council.stop.called != is_there
