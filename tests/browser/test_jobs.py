"""Whole jobs, done as a user does them. They share one notebook and one kernel."""

import json
import re
import threading

from playwright.sync_api import expect

import filmlog as fl
from tests.browser.lab import press
from tests.servers import Server


def test_a_studys_dot_opens_its_run_and_two_open_their_comparison(cell, lab):
    rows = fl.runs(lab.folder / "data/critics")
    study = cell("fl.inspector('data/critics')")
    opened = study.locator(".fl-shell")
    expect(study.locator("figure")).to_contain_text("Grade, by crew")
    study.locator("path[data-row='5']").click()
    expect(opened.locator("h2")).to_have_text(rows["brief"][5])
    study.locator("path[data-row='0']").click(modifiers=["Shift"])
    study.get_by_label(f"Compare {rows['run'][2]}").click()
    expect(opened.locator(".heads h2")).to_contain_text(rows["run"][[5, 0, 2]].to_list())
    press(study, "calls")
    dearest = rows.sort("calls").row(-1, named=True)
    expect(study.locator("tr[data-row]").first).to_contain_text(dearest["run"])
    study.locator("tr[data-row]").first.get_by_text("wrapped").click()
    expect(opened.locator(".fl")).to_have_attribute("data-n", str(dearest["events"]))
    study.get_by_label("Show").select_option("calls")
    expect(study.locator("figure")).to_contain_text("Calls, by crew")


def test_ten_flags_are_labelled_from_the_keyboard_and_kept(cell, lab):
    (lab.folder / "labelled").mkdir()
    fl.example("smollm3").save(lab.folder / "labelled" / "film.jsonl")
    shell = cell("fl.inspector('labelled/film.jsonl', screen='inspector')")
    keys = shell.page.keyboard
    shell.get_by_label("type", exact=True).select_option("flag.raised")
    expect(shell.locator(".row:not([data-type='flag.raised'])")).to_have_count(0)
    shell.locator(".row").first.press("Enter")
    expect(shell.locator(".panel")).to_be_focused()
    keys.press("Escape")
    expect(shell.locator(".panel")).to_be_hidden()
    keys.press("Enter")  # From here on, no key waits for the kernel.
    keys.press("l")
    for n in range(10):
        keys.type(f"kind {n % 2}")
        keys.press("Tab")
        keys.type(f"reason {n}\n")
        keys.press("ArrowDown")
    expect(shell.locator(".row.labelled")).to_have_count(10)
    shell.locator(".row").first.click()
    expect(shell.locator(".label")).to_contain_text("kind 0 you reason 0")
    press(shell, "Remove")
    expect(shell.locator(".label")).to_have_count(0)
    kept = fl.labels(lab.folder / "labelled").sort("n", descending=True)
    expected = [("flag.raised", f"kind {n % 2}", f"reason {n}") for n in range(1, 10)]
    assert kept.select("type", "label", "reason").rows() == expected


def test_a_films_slowest_call_is_two_clicks_away(cell):
    shell = cell("fl.inspector(fl.example('smollm3'))")
    shell.get_by_role("tab", name="Waterfall").click()
    press(shell, "Duration")
    slowest = fl.calls(fl.example("smollm3")).drop_nulls("seconds").sort("seconds")["event"][-1]
    expect(shell.locator("button.fall").first).to_have_attribute("data-event", slowest)


def test_a_run_that_the_budget_stopped_is_marked_in_its_study_and_its_comparison(cell):
    study = cell(
        "vary = {'answer': ['A', 'B', 'C']}\n"
        "options = dict(budget_usd=0.2, reuse=False, workers=1, progress=False)\n"
        "study = fl.inspector(fl.sweep(fl.example(), 8, vary, **options))\n"
        "study.select(0, 2)\nstudy"
    )
    expect(study.locator("figure")).to_contain_text("1 from C")
    expect(study.locator("tr[data-row='2']")).to_contain_text("unfinished: over budget")
    finished, stopped = study.locator(".heads h2").first, study.locator(".heads h2").last
    expect(stopped).to_contain_text(re.compile("unfinished: over budget.*cost so far"))
    expect(finished).to_contain_text("whole film")
    expect(finished).not_to_contain_text("unfinished")
    expect(study.locator(".comparison")).to_contain_text("pass so far")


def test_a_word_that_only_the_third_fork_drops_is_marked(cell):
    shell = cell(
        "def fork(text):\n"
        "    council = fl.Council(fl.fork(fl.example(), 199))\n"
        "    council.edit('script', {'beat-1': {'action': text}})\n"
        "    return council.log\n"
        "fl.compare(*map(fork, ['She does not go.', 'She does not go.', 'She does go.']))"
    )
    expect(shell.locator(".comparison del")).to_have_text(["not", "not"])
    expect(shell.locator(".left-out")).to_have_attribute("title", "Left out: not")
    expect(shell.locator(".comparison")).to_contain_text("The same as a.")
    assert len({it.split(" ", 1)[1] for it in shell.locator(".heads h2").all_inner_texts()}) == 3


def test_a_request_shows_the_ruling_on_the_shot_that_was_clicked(cell):
    film = fl.example()
    shell = cell("fl.inspector(fl.example())")
    panel = shell.locator(".panel")
    shell.locator(".screen [data-part=shot-4]").click()
    panel.get_by_role("button", name="event 107").click()
    expect(panel.locator("h3")).to_contain_text("Event 107")
    expect(panel.locator(".answer")).to_contain_text(film[105].payload.reason)
    expect(panel.locator(".answer")).not_to_contain_text(film[102].payload.reason)
    panel.get_by_role("button", name="event 7 ·").click()
    expect(panel.locator("h3")).to_contain_text("Event 7 ")
    expect(panel.locator(".story")).to_contain_text("Proposed treatment B")


def test_a_form_is_cleared_sends_only_what_changed_and_shows_its_error(cell, lab):
    fl.example().save(path := lab.folder / "reworded.jsonl")
    opening = "council = fl.Council(fl.load('reworded.jsonl', append=True))\n"
    shell = cell(opening + "fl.console(council)")
    shell.locator(".screen [data-part=shot-1]").click()
    shell.get_by_text("Reword shot-1").click()
    description, seconds = (
        shell.locator(f"[name='field {it}']") for it in ("description", "seconds")
    )
    description.fill("My first wording.")
    press(shell, "Save my version")
    expect(shell.locator(".screen")).to_contain_text("My first wording.")
    objection = shell.get_by_label("what is wrong with shot-1")
    objection.fill("Too dark.")
    objection.press("Enter")
    expect(shell.locator(".current")).to_contain_text("Too dark.")
    expect(objection).to_have_value("")

    other = fl.Council(fl.load(path, append=True))
    other.edit("shot_list", {"shot-1": {"description": "The revision."}})
    expect(description).to_have_value("The revision.")
    seconds.fill("soon")
    seconds.press("Enter")
    expect(shell.locator("form[data-act=edit] + .refused")).to_contain_text("not 'soon'")
    expect(seconds).to_have_value("soon")
    seconds.fill("4")
    seconds.press("Enter")
    expect(shell.locator(".screen [data-part=shot-1]")).to_contain_text("4 s")
    expect(shell.locator(".screen [data-part=shot-1]")).to_contain_text("The revision.")
    expect(shell.locator(".refused")).to_have_count(0)


def test_a_run_that_is_left_behind_is_shown_or_stopped(cell, lab):
    release = threading.Semaphore(1)
    with Server() as server:
        server.before_reply = lambda _: release.acquire(timeout=60)
        council = f"fl.Council(fl.create('left.jsonl'), 'one', base_url={server.base_url!r})"
        shell = cell(f"council = {council}\ncouncil.open('a door opens', 10)\nfl.console(council)")
        press(shell, "Run")
        press(shell, "Choose A")
        expect(shell.locator(".flights")).to_be_visible()
        press(shell, "Step back")
        press(shell, "Fork from here")
        expect(shell.locator(".elsewhere")).to_contain_text("left is still running")
        expect(shell.locator(".films")).to_contain_text("These 2 films have paid")
        press(shell, "Stop left")
        expect(shell.locator(".elsewhere")).to_contain_text("stopping")
        release.release()
        expect(shell.locator(".elsewhere")).to_have_count(0)

        press(shell, "1. left")
        expect(shell.locator(".films")).to_contain_text("kept in left.jsonl")
        press(shell, "Run")
        expect(shell.locator(".flights")).to_be_visible()
        shell = cell("fl.console(fl.Council(fl.create()))")
        expect(shell.locator(".elsewhere")).to_contain_text("stopping")
        release.release(50)
        expect(shell.locator(".elsewhere")).to_have_count(0)
    assert len(server.requests) == 3


def test_a_long_films_animatic_has_room_and_can_be_paused(cell):
    shell = cell(
        "council = fl.Council(fl.fork(fl.example(), 199))\n"
        "clips = {f'clip-{n}': {'shot': f'shot-{n % 5 + 1}', 'seconds': 3} for n in range(1, 61)}\n"
        "council.edit('cut', clips)\nfl.inspector(council.log, screen='render_sheet')"
    )
    expect(shell.locator(".monitor img")).to_be_visible()
    assert shell.locator(".monitor").bounding_box()["width"] > 300
    clips = shell.locator(".reel button")
    assert clips.last.evaluate("clip => clip.scrollWidth <= clip.clientWidth")
    clips.nth(2).click()
    expect(shell.locator(".panel")).to_be_visible()
    expect(clips.nth(2)).to_contain_class("showing")
    expect(shell.locator(".monitor")).to_be_in_viewport()
    shell.page.clock.install()
    press(shell, "Play the animatic")
    shell.page.clock.run_for(3500)
    press(shell, "Pause the animatic")
    paused_at = shell.locator(".reel .showing").get_attribute("data-key")
    shell.page.clock.run_for(7000)
    assert shell.locator(".reel .showing").get_attribute("data-key") == paused_at != "clip 3"


def test_a_forks_card_is_not_typeset_as_maths(cell, shared_page):
    cell(
        "from IPython.display import HTML\n"
        "council = fl.Council(fl.fork(fl.example(), 60))\ncouncil.step()\n"
        "display(council.log, HTML('$x$'))"
    )
    card, control = shared_page.locator(".jp-RenderedHTML").all()
    expect(control.locator("mjx-container")).to_have_count(1)
    expect(card).to_contain_text(re.compile(r"\$0.* this run paid \$0"))
    assert card.locator("mjx-container").count() == 0


def test_a_call_that_was_asked_again_opens_from_its_pair_of_replies(cell):
    with Server() as server:
        study = cell(
            "film = fl.example('smollm3')\n"
            "rulings = fl.calls(film).filter(step='rule').head(2)\n"
            f"fl.inspector(fl.reask(film, rulings, model='one', base_url={server.base_url!r}))"
        )
    expect(study.locator(".replies tr:has(ins):has(del)")).to_have_count(2)
    study.get_by_role("button", name="rule on flag 2").click()
    recorded = fl.calls(fl.example("smollm3")).filter(step="rule")["reply"][1]
    expect(study.locator(".answer")).to_contain_text(json.loads(recorded)["reason"])


COIN = """
import itertools, json
from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

colours = itertools.cycle(["blue", "red"])

def say(messages, info):
    prompt = messages[-1].parts[-1].content
    text = f"A {next(colours)} coat." if "Write the look" in prompt else "The plan."
    reply = {"parts": [{"text": text}], "summary": text, "lead": "The plan is made."}
    return ModelResponse([TextPart(json.dumps(reply))])

def is_red(log):
    return "red" in fl.blame(log, "look")["text"].item()

council = fl.Council(fl.create(), FunctionModel(say), crew="data/crew/relay.toml", progress=False)
council.open("a 10-second film of a red coat")
council.run()
look = fl.calls(council.log).filter(target="look")["event"]
fl.inspector(fl.attribute(council, is_red, repeats=2, events=look, progress=False))
"""


def test_a_call_in_attributions_chart_opens_its_redraws_and_their_runs(cell):
    study = cell(COIN)
    study.locator("path[data-row='0']").click()
    expect(study.locator(".answer")).to_contain_text("A blue coat.")
    draws = study.locator(".redraws tbody tr")
    expected = [r"The original\s*0.*blue", r"1\s*1\s.*red", r"2\s*0\s.*blue"]
    expect(draws).to_contain_text([re.compile(it, re.S) for it in expected])
    press(draws.nth(1), "Open this run")
    expect(study.locator(".answer")).to_contain_text("A red coat.")
    expect(study.locator(".header")).to_contain_text("intervention")
    expect(study.locator(".fl-shell .body")).to_be_in_viewport(ratio=0.9)


def test_four_forks_costs_stay_in_their_own_columns(cell):
    shell = cell("fl.compare(*fl.runs('data/the-*.jsonl')['path'], fl.example()[:150])")
    expect(shell.locator(".heads h2")).to_contain_text([re.compile(r"\$0.*open flag", re.S)] * 4)
    fits = "table => table.offsetWidth <= table.parentElement.offsetWidth"
    assert [table.evaluate(fits) for table in shell.locator("table").all()] == [True] * 4
    assert shell.locator(".screen").evaluate("screen => screen.scrollWidth <= screen.clientWidth")
