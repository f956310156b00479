"""A chain, a bundle and a bar each belong to the call that they are shown for."""

import re
from datetime import UTC, datetime, timedelta

import filmlog as fl
from filmlog.log import USER
from filmlog.projections.chains import chain
from filmlog.views.screens.waterfall import bars, waterfall

FILM = fl.example()


def panel_of(widget, event, part=None):
    widget.select(event, part)
    return widget.screens.view["panel"]


def test_a_request_gives_its_parts_own_bundle_or_else_all_that_it_gathers():
    request, first, second = FILM[106].id, FILM[102].id, FILM[105].id
    assert fl.bundle(FILM, request, part="shot-1").equals(fl.bundle(FILM, first))
    assert fl.bundle(FILM, request, part="shot-4").equals(fl.bundle(FILM, second))
    names = fl.bundle(FILM, request)["name"]
    assert names.filter(names.str.ends_with("task")).to_list() == [
        "event 101: task",
        "event 104: task",
    ]
    listed = re.findall(r'data-event="(\w+)" data-key="call', panel_of(fl.inspector(FILM), request))
    assert listed == [FILM[101].id, FILM[104].id]


def test_a_part_that_a_revision_left_alone_is_explained_by_the_version_that_wrote_it():
    revision = FILM[117].id
    untouched, revised = (fl.why(FILM, revision, part=it) for it in ("shot-3", "shot-1"))
    assert untouched["n"][:2].to_list() == [118, 74]
    assert (87 in untouched["n"], 87 in revised["n"]) == (False, True)
    assert "left shot-3 as it was" in panel_of(fl.inspector(FILM), revision, "shot-3")


def test_the_proposals_stay_on_the_board_before_they_are_put_to_you():
    assert "The fitting" in fl.inspector(FILM, at=6).screens.view["screen"]


def test_a_tool_that_ends_inside_a_models_call_has_a_bar_of_its_own():
    log = fl.create()
    actor = {"department": "agent", "role": "agent", "model": "gemini"}
    wake = {"task": "chat", "bundle": [], "locks": {}}
    cause = log.append("dept.woke", actor=actor, payload=wake).id
    for payload in (
        {"kind": "tool", "name": "sum", "seconds": 0.001},
        {"kind": "model", "seconds": 2},
    ):
        log.append("activity.completed", actor=actor, payload=payload, caused_by=cause)
    assert [(bar.name, bar.seconds) for bar in bars(log, "seconds")] == [
        ("gemini", 2),
        ("sum", 0.001),
    ]


def test_what_the_cut_dropped_is_shown_as_dropped():
    inspector = fl.inspector(fl.example("smollm3"), screen="render_sheet")
    cards = re.findall(
        r"<b>(shot-\d)</b></button><span[^>]*>(.*?)<", inspector.screens.view["screen"]
    )
    assert [shot for shot, badge in cards if badge == "not in the cut"] == ["shot-3", "shot-6"]
    inspector.screen = "margins"
    inspector.receive({"artifact": "cut"})
    rows = re.findall(
        r'data-part="(clip-\d)">[^\n]*\n[^\n]*dropped after', inspector.screens.view["screen"]
    )
    assert rows
    assert not set(rows) & set(fl.blame(inspector.film, "cut")["part"])


def test_a_clip_that_arithmetic_fitted_is_drawn_again_from_its_line():
    film = fl.example("smollm3")
    fitted = film[fl.blame(film, "cut")["event"][0]]
    console = fl.console(fl.Council(fl.fork(film, len(film)), "rehearsal"))
    [wake] = re.findall(r'data-act="redraw" data-id="(\w+)"', panel_of(console, fitted, "clip-1"))
    console.close()
    assert (fitted.actor.model, film[wake].actor.department, film[wake].target) == (
        None,
        "edit",
        "cut",
    )


def test_a_digests_line_for_more_opens_all_that_it_stands_for():
    screen = fl.inspector(fl.example("smollm3"), screen="dailies").screens.view["screen"]
    folded = re.findall(r"…and (\d+) more.</summary>(.*?)</details>", screen, re.S)
    assert [(int(said), lines.count("data-event")) for said, lines in folded] == [
        (9, 9),
        (3, 3),
        (2, 2),
        (3, 3),
    ]


def test_a_ruling_that_was_asked_in_both_orders_lists_both_calls():
    council = fl.Council(fl.create(), progress=False, edition=3)
    council.open(FILM[0].payload.brief)
    council.answer(council.run().event, "B")
    council.run()
    log = council.log
    ruling = next(
        e for e in log if e.type == "ruling.issued" and len(e.payload.get("calls", ())) == 2
    )
    calls = list(ruling.payload["calls"])
    assert fl.why(log, ruling.id, limit=6)["id"].gather([3, 1, 5]).to_list() == [
        *calls,
        ruling.payload.flag,
    ]
    assert next(chain(log, ruling.id)).paid.calls == 2
    assert (
        re.findall(r'data-event="(\w+)" data-key="call', panel_of(fl.inspector(log), ruling))
        == calls
    )


def test_the_panel_of_a_ruling_leads_on_to_the_revision_that_it_went_into():
    effects = panel_of(fl.inspector(FILM), FILM[105]).partition("What it led to")[2]
    assert FILM[106].id in effects


def test_a_long_pause_is_cut_from_the_waterfall_and_a_short_one_is_not():
    log, began = fl.create(), datetime(2026, 1, 1, tzinfo=UTC)
    for ended in (4, 10, 9004):
        call = {"kind": "tool", "seconds": 4}
        at = began + timedelta(seconds=ended)
        log.append("activity.completed", actor=USER, payload=call, at=at)
    found = waterfall(log)
    assert [found.offsets[bar.start] for bar in found.bars] == [0, 6, 10]
    assert (found.length, found.pauses) == (14, [(10, 8990)])


def test_the_time_after_a_call_with_no_duration_is_no_pause():
    log, began = fl.create(), datetime(2026, 1, 1, tzinfo=UTC)
    for second in (0, 40, 100):
        at, cost = began + timedelta(seconds=second), {"input_tokens": 9, "output_tokens": 9}
        log.append("activity.completed", actor=USER, payload={"kind": "model"}, cost=cost, at=at)
    found = waterfall(log)
    assert (list(found.offsets.values()), found.pauses) == ([0, 40, 100], [])
