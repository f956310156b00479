import html
import re
import threading

import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.shipped import DATA
from filmlog.views.screens.scene import SCREENS
from tests.council.support import Puppet
from tests.hostile import hostile


def shown(inspector):
    return "".join(inspector.screens.view[slot] for slot in ("desk", "header", "screen", "panel"))


def links(markup):
    return [html.unescape(id) for id in re.findall(r'data-event="([^"]*)"', markup)]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_screen_is_that_of_a_log_that_ends_at_the_slider(screen):
    film = fl.example()
    inspector = fl.inspector(film, screen=screen)
    inspector.receive({"event": film[39].id})
    for n in (199, 0, 118, 7, 189, 23, 66):
        alone = fl.loads(fl.export(film[:n]))
        alone.name, inspector.slider.value = film.name, n
        other = fl.inspector(alone, screen=screen)
        if n >= 40:
            other.receive({"event": film[39].id})
        assert shown(inspector) == shown(other)
        assert set(links(shown(inspector))) <= {event.id for event in film[:n]}


@pytest.mark.parametrize("screen", SCREENS)
def test_every_line_opens_its_event_and_markup_stays_text(screen):
    inspector = fl.inspector(hostile(), screen=screen)
    for inspector.position in (6, 16, 26, 47):
        for id in links(inspector.screens.view["screen"]):
            inspector.receive({"event": id})
            assert inspector.selection.id == id
            assert "What it had in front of it" in shown(inspector)
            assert "<img src=x" not in shown(inspector) + inspector.screens.strip
    assert inspector.selection


def test_what_the_current_event_changed_stands_out():
    board = fl.inspector(fl.example(), at=118).screens.view["screen"]
    assert re.findall(r'class="part[^"]* now"[^>]* data-part="(.*?)"', board) == [
        "shot-1",
        "shot-2",
        "shot-4",
    ]
    assert "<del>1.5 s</del>" in board
    assert "<ins>3 s</ins>" in board


def test_the_call_sheet_says_what_is_owed_and_what_is_stale():
    council = fl.Council(fl.fork(fl.example(), 112))
    council.change_lock("spine", "sound_led")
    sheet = shown(fl.inspector(council.log, screen="call sheet"))
    assert "revise the sound plan" in sheet
    assert "v1 · stale" in sheet


def test_the_call_sheet_shows_the_failed_check_of_what_was_never_written():
    sheet = shown(fl.inspector(fl.example("the-runway"), screen="call sheet"))
    assert "<td>present</td><td>sound plan</td>" in sheet
    assert "The film went on without it." in sheet


def test_a_missing_picture_shows_as_missing(sample):
    assert "take 2 is missing" in shown(fl.inspector(sample, screen="render_sheet"))


def test_the_event_list_is_filtered_and_windowed():
    inspector = fl.inspector(fl.example(), screen="inspector")
    inspector.receive({"page": "1"})
    assert "Showing 41 to 80 of 199" in shown(inspector)
    inspector.receive({"filter": "type", "value": "flag.raised"})
    inspector.receive({"filter": "search", "value": "ROOFTOPS"})
    assert links(inspector.screens.view["screen"]) == [inspector.film[86].id]


def test_looking_writes_nothing(tmp_path):
    before = fl.example().save(path := tmp_path / "film.jsonl").read_bytes()
    inspector = fl.inspector(fl.load(path, append=True))
    for inspector.screen in SCREENS:
        inspector.receive({"go": "50"})
        inspector.receive({"do": "back"})
    assert (inspector.position, len(inspector.moment), path.read_bytes()) == (49, 49, before)


def test_it_follows_a_file_that_another_writer_grows(tmp_path):
    writer = fl.fork(fl.example(), 20, tmp_path / "film.jsonl")
    inspector, grown = fl.inspector(fl.load(writer.path), follow=True), threading.Event()
    inspector.screens.observe(lambda _: "Late news" in shown(inspector) and grown.set(), "view")
    writer.append("note.recorded", actor=USER, payload={"text": "Late news"})
    assert grown.wait(60)
    inspector.close()
    inspector.position = 5
    writer.append("note.recorded", actor=USER, payload={"text": "Later"})
    inspector.refresh()
    assert (inspector.position, inspector.slider.max) == (5, 23)


def test_an_imported_run_has_only_the_screens_that_it_can_fill(tmp_path):
    run = fl.load(next(DATA.glob("traces/*.json*")))
    tabs = re.findall(r'role="tab" data-screen="(\w+)"', shown(fl.inspector(run, at=0)))
    assert (tabs, fl.inspector(run).screen) == (["waterfall", "ledger", "inspector"], "waterfall")
    inspector = fl.inspector(run, screen="ledger")
    inspector.selection = run[-1]
    assert "ran inside" in inspector.screens.view["panel"]
    assert "ran inside" in fl.report(run, tmp_path / "run.html").read_text("utf-8")
    assert fl.compare(run, run[:3]).shared == 3


def test_a_film_is_called_scripted_for_its_replies_and_not_for_its_opening():
    opened = fl.example()[:1]
    reusing = fl.Council(fl.fork(opened, 1), reuse=[fl.example()], progress=False)
    unscripted = fl.Council(fl.fork(opened, 1), Puppet(), progress=False)
    reusing.run()
    unscripted.run()
    assert fl.ledger(reusing.log)["calls"].sum() == 0
    logs = (opened, reusing.log, unscripted.log)
    assert ["scripted rehearsal" in shown(fl.inspector(log)) for log in logs] == [True, True, False]
    assert "Scripted" in fl.charts.timeline(reusing.log).to_json()
    assert "Scripted" not in fl.charts.timeline(unscripted.log).to_json()


def test_things_show_themselves():
    film, bad = fl.example(), hostile()
    assert repr(film[:7]).startswith(
        "<Log the-fitting: 7 events · ideation round 1 · 1 open ask · so far $"
    )
    assert repr(film[8]).endswith(" you: Answered B: The fitting>")
    assert "(scripted)" in film._repr_html_()
    assert "B: The fitting" in fl.Council(fl.fork(film, 8)).status._repr_html_()
    for thing in (bad, *bad):
        assert "<img" not in thing._repr_html_()
        assert "\x1b" not in repr(thing)


def test_a_report_never_overwrites_and_an_empty_log_has_one(tmp_path):
    path = fl.report(fl.create(), tmp_path / "film.html")
    assert "The board is empty" in path.read_text("utf-8")
    with pytest.raises(fl.FilmlogError, match="never overwrites"):
        fl.report(fl.create(), path)


def test_the_call_sheet_puts_its_failed_checks_first():
    sheet = fl.inspector(fl.example("laundrette"), screen="call_sheet").screens.view["screen"]
    results = re.findall(r"\d+ of \d+ (failed|passed)", sheet)
    assert results == ["failed"] + ["passed"] * (len(results) - 1) != ["failed"]


def test_what_was_waived_is_shown():
    film = fl.example()
    gate = fl.events(film).filter(type="gate.opened", gate="planning")["n"].item()
    council = fl.Council(fl.fork(film, gate))
    council.waive("cut")
    assert "cut waived" in fl.inspector(council).screens.view["header"]
    assert "<b>cut</b> was waived" in fl.inspector(council).screens.view["screen"]
    assert "waived" not in shown(fl.inspector(film))


def test_a_labelled_line_is_marked_until_its_label_is_removed():
    film = fl.example()
    inspector, event = fl.inspector(film, screen="inspector"), film[190].id
    inspector.receive({"label": event, "value": "odd"})
    assert inspector.screens.view["labelled"] == [event]
    inspector.receive({"label": event})
    assert inspector.screens.view["labelled"] == []


def test_a_logs_own_caveat_is_shown_with_its_figures():
    log, caveat = fl.fork(fl.example(), 60), "Its times mean nothing."
    note = {"kind": "settings", "text": caveat, "caveat": True}
    log.append("note.recorded", actor=USER, payload=note)
    log.append("note.recorded", actor=USER, payload={"text": "Something else."})
    charts = (fl.charts.ledger(log), fl.charts.timeline(log), fl.charts.compare(log, log[:9]))
    views = [repr(log), log._repr_html_(), fl.inspector(log).screens.view["header"]]
    views += [fl.inspector(fl.compare(log[:9], log)).screens.view["screen"]]
    views += [" ".join(chart.title.subtitle) for chart in charts]
    assert [caveat in view for view in views] == [True] * 7


def test_a_rulings_directions_are_shown_once_under_its_reason():
    log = fl.fork(fl.example(), 88)
    ruling = {"flag": log[86].id, "decision": "uphold", "reason": "It is so."}
    ruling |= {"instruction": "Drop the roofs.", "keep": "The dusk."}
    event = log.append("ruling.issued", actor=USER, target=log[86].target, payload=ruling)
    inspector = fl.inspector(log, screen="margins")
    inspector.select(event)
    screen, panel = (inspector.screens.view[slot] for slot in ("screen", "panel"))
    assert (screen.count("Drop the roofs."), "Keep: The dusk." in screen) == (1, True)
    assert "Change: Drop the roofs." in panel
