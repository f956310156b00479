"""Nothing is hidden or wrong in a long list, a long text or a comparison."""

import re

import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.shipped import DATA
from filmlog.views.widgets.side_by_side import SideBySide


def commit(log, artifact, parts):
    payload = {"version": 1, "summary": "A version.", "parts": parts}
    return log.append("artifact.committed", actor=USER, target=artifact, payload=payload)


def test_every_flag_in_the_margins_can_be_paged_to():
    log = fl.create()
    commit(log, "script", [{"id": "beat-1", "action": "A door opens."}])
    for n in range(20):
        flag = {"severity": "note", "reason": f"Remark {n}.", "part": "beat-1"}
        log.append("flag.raised", actor=USER, target="script", payload=flag)
    inspector = fl.inspector(log, screen="margins")
    first = inspector.screens.view["screen"]
    inspector.receive({"list": re.search('data-list="([^"]+)"', first)[1], "page": "1"})
    shown = re.findall(r"Remark (\d+)", first + inspector.screens.view["screen"])
    assert sorted(map(int, shown)) == list(range(20))


def test_a_long_cut_is_timed_whole():
    log = fl.create()
    commit(log, "render_sheet", [{"id": "shot-1"}])
    commit(log, "cut", [{"id": f"clip-{n}", "shot": "shot-1", "seconds": 2} for n in range(100)])
    assert "200.0 s" in fl.inspector(log, screen="render_sheet").screens.view["screen"]


def test_the_ledger_screen_totals_each_department():
    sound = fl.ledger(fl.example(), by="department").filter(department="sound")["usd"].item()
    screen = fl.inspector(fl.example(), screen="ledger").screens.view["screen"]
    assert re.search(rf'data-key="bar sound ".*?\${sound:.4f}', screen)


def test_a_difference_late_in_a_long_text_is_shown():
    logs = [fl.create(), fl.create()]
    for log, ending in zip(logs, ("dawn", "dusk"), strict=True):
        commit(log, "script", [{"id": "beat-1", "action": "She walks on. " * 200 + ending}])
    screen = SideBySide(fl.compare(*logs)).screens.view["screen"]
    assert ("<del>dawn" in screen, "<ins>dusk" in screen) == (True, True)


def test_three_forks_each_say_what_the_film_cost_and_what_the_run_paid():
    film, forks = fl.example(), []
    for answer in "ABC":
        council = fl.Council(fl.fork(film, 8), reuse=[film])
        council.answer(council.status.event, answer)
        council.run()
        forks.append(council.log)
    screen = SideBySide(fl.compare(*forks)).screens.view["screen"]
    heads = re.findall(
        r"whole film \$([\d.]+) \(scripted\)</b>\n<i>this run paid \$([\d.]+)", screen
    )
    assert (len(heads), heads[1]) == (3, ("0.1323", "0.0058"))


def test_one_step_back_moves_the_other_slider_by_about_a_step():
    both = SideBySide(fl.compare(fl.example(), fl.example("the-delivery")))
    both.sliders["b"].value -= 1
    assert 196 <= both.sliders["a"].value < 199


def test_a_trace_opens_as_a_waterfall_that_sorts_and_says_that_it_cannot_be_followed():
    trace = fl.load(DATA / "traces/location-scout.jsonl")
    with pytest.warns(fl.FilmlogWarning, match="can't be followed"):
        inspector = fl.inspector(trace, follow=True)
    inspector.receive({"sort": "tokens"})
    view = inspector.screens.view
    inspector.close()
    largest = fl.calls(trace).sort("input_tokens", nulls_last=False)["event"][-1]
    assert re.search('fall[^"]*" data-event="([^"]+)"', view["screen"])[1] == largest
    assert ("Waterfall" in view["header"], "Dailies" in view["header"]) == (True, False)


def test_a_long_logs_call_sheet_is_drawn_before_what_is_owed_is_known():
    log = fl.fork(fl.example(), 10)
    for _ in range(2000):
        log.append("note.recorded", actor=USER, payload={"text": "A note."})
    inspector, drawn = fl.inspector(log), []
    inspector.screens.observe(lambda change: drawn.append(change.new["screen"]), "view")
    inspector.screen = "call_sheet"
    inspector.schedule_reader.join()
    assert ["being worked out" in screen for screen in drawn] == [True, False]
    assert "write the script" in drawn[1]


def scripts(*actions):
    logs = [fl.create() for _ in actions]
    for log, action in zip(logs, actions, strict=True):
        commit(log, "script", [{"id": "beat-1", "action": action}])
    return logs


def test_a_text_that_is_mostly_rewritten_is_marked_from_where_it_changes():
    old, new = ([f"{letter}{n}" for n in range(700)] for letter in "xy")
    logs = scripts(" ".join(old), " ".join(old[:150] + new[150:]))
    screen = SideBySide(fl.compare(*logs)).screens.view["screen"]
    assert re.findall(r"<(?:del|ins)>(\w+)", screen) == ["x150", "y150"]


def test_every_fork_counts_in_the_tables_and_in_the_still_view():
    a, same, c = scripts("She does not go.", "She does not go.", "She does go.")
    three = fl.compare(a, same, c)
    assert (three.same, fl.compare(a, same, a).same) == (False, True)
    assert three.partings == {"b": None, "c": (a[0], c[0])}
    assert three.first_difference == (a[0], c[0])
    assert three.artifacts["c_diff"].item() == "She does [-not-] go."
    still = SideBySide(three).still()
    assert ("a and c first differ" in still, "[-not-]" in still) == (True, True)


def test_an_unfinished_runs_cost_is_so_far_wherever_it_is_shown():
    council = fl.Council(fl.fork(fl.example(), 60), budget_usd=0)
    council.run()

    def views(log):
        both = fl.compare(log, fl.example("the-runway"))
        yield from (repr(log), log._repr_html_(), fl.inspector(log).screens.view["header"])
        yield from (SideBySide(both).still(), fl.charts.compare(both).to_json())

    assert all("so far" in view for view in views(council.log))
    assert not any("so far" in view for view in views(fl.example()))
    assert "b is unfinished: over budget" in repr(fl.compare(fl.example(), council.log))


def test_two_forks_from_one_point_have_their_own_headings():
    cards = [fl.fork(fl.example(), 8)._repr_html_() for _ in range(2)]
    assert len({re.search("<b>(.*?)</b>", card)[1] for card in cards}) == 2
