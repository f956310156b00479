import re
import urllib.error
import urllib.request
from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.lab import command, drag, is_at, press, run_all
from tests.hostile import hostile


def test_the_server_wants_its_token(lab):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{lab.url}/api/contents")


def test_a_cell_that_raises_fails_its_test(cell):
    with pytest.raises(AssertionError, match="division by zero"):
        cell("1 / 0")


def test_the_first_notebook_shows_its_film_and_its_charts(run):
    page, shell = run(notebook="notebooks/01-replay.ipynb")
    expect(page.locator(".vega-embed :is(canvas, svg.marks)")).to_have_count(2)
    shell.locator("[data-part]").first.click()
    expect(shell.locator(".story")).to_be_visible()


def test_the_slider_replays_a_film_and_a_shot_leads_back_to_the_answer(cell):
    shell = cell("fl.inspector(fl.example())")
    page = shell.page
    drag(page, shell.locator(".noUi-target"), 0.42)
    is_at(shell, re.compile(r"^8\d$"))
    expect(shell.locator(".screen")).to_contain_text("Tin roofs")
    expect(shell.locator(".screen")).not_to_contain_text("last rung")
    drag(page, shell.locator(".noUi-target"), 1.01)
    shell.locator("[data-part=shot-4]").click()
    story = shell.locator(".story")
    expect(story).to_contain_text("Flagged shot list shot-4")
    story.get_by_role("button").nth(1).click()
    expect(shell.locator(".panel h3")).to_contain_text("revision.requested")
    expect(story).to_contain_text("Flagged shot list shot-4")
    story.get_by_role("button", name="Answered B").click()
    expect(shell.locator(".panel h3")).to_contain_text("ask.answered")
    shell.locator("[data-part=shot-4]").click()
    shell.locator("summary", has_text="notes").click()
    expect(shell.get_by_text("Give the turn three seconds").first).to_be_visible()


def test_keys_work_the_inspector_and_never_reach_the_notebook(cell):
    shell = cell("fl.inspector(fl.example(), at=40)")
    page = shell.page
    shell.get_by_role("tab", name="Board").focus()
    page.keyboard.press("ArrowLeft")
    expect(shell.get_by_role("tab", name="Inspector")).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Tab")
    page.keyboard.type("beat 2 needs")
    expect(shell.locator(".row").last).to_contain_text("Finished a model call")
    expect(shell.locator(".row").first).to_contain_text("Woke to revise")
    expect(shell.get_by_role("searchbox")).to_have_value("beat 2 needs")
    for key in ("Tab", "Tab", "Tab", "b", "Enter"):
        page.keyboard.press(key)
    expect(shell.locator(".panel h3")).to_contain_text("Event 38")
    expect(shell.locator(".panel")).to_be_focused()
    page.keyboard.press("Home")
    page.keyboard.press("Escape")
    expect(shell.locator(".panel")).to_be_hidden()
    expect(shell.locator(".row").first).to_be_focused()
    expect(shell.get_by_role("slider", name="Events so far")).to_be_visible()
    page.keyboard.press("ArrowRight")
    is_at(shell, "41")
    press(shell, "Play")
    is_at(shell, re.compile(r"^(4[3-9]|[5-9]\d)$"))
    expect(page.locator(".jp-Cell")).to_have_count(1)


def test_a_mark_in_a_chart_opens_its_event_and_two_films_move_together(cell, shared_page):
    page = shared_page
    shell = cell(
        "log = fl.example()\ninspector = fl.inspector(log)\ninspector",
        "chart = fl.charts.causal_chain(log, log[8].id)\n"
        "inspector.link(chart.properties(usermeta={'embedOptions': {'renderer': 'svg'}}))",
        "fl.compare(log, fl.example('the-delivery'))",
    )
    page.locator(".mark-symbol path").last.click()
    expect(shell.locator(".panel h3")).to_contain_text("ask.answered")
    pair = page.locator(".fl-shell").last
    expect(pair).to_contain_text("first differ here")
    drag(page, pair.locator(".noUi-target").first, 0.02)
    expect(pair).to_contain_text("the films are the same")


def test_markup_in_a_log_stays_text(cell, shared_page, lab):
    hostile().save(lab.folder / "hostile.jsonl")
    page = shared_page
    shell = cell(
        "log = fl.load('hostile.jsonl')\nfl.inspector(log)",
        "display(log, log[0], fl.compare(log, log[:20]), fl.charts.timeline(log))",
    )
    for i in range(8):
        tab = shell.get_by_role("tab").nth(i)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        shell.locator(".screen [data-event]").first.click()
        expect(shell.locator(".panel")).to_contain_text("onerror")
        expect(shell.locator(".screen")).to_contain_text("</script>")
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("window.hit") is None


def test_a_widget_with_no_kernel_says_so_and_is_saved_with_a_still_view(run):
    page, shell = run(
        "(inspector := fl.inspector(fl.example()))",
        "inspector.link(fl.charts.timeline(inspector.film))",
    )
    of_screen, of_chart = page.locator(".fl-still").first, page.locator(".fl-still").last
    is_at(shell, "199")
    expect(page.locator(".fl-linked canvas, .fl-linked svg.marks")).to_be_visible()
    expect(page.locator(".fl-still:visible")).to_have_count(0)
    command(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel().then(() => {})")
    expect(shell.get_by_role("alert")).to_contain_text("Run All Cells")
    assert shell.locator(".widget-slider").evaluate("slider => slider.inert")
    expect(of_chart.get_by_alt_text("The chart")).to_be_visible()
    page.reload()
    expect(of_screen).to_be_visible()
    expect(of_screen).to_contain_text("shot-4")
    expect(of_chart.get_by_alt_text("The chart")).to_be_visible()
    expect(of_chart).to_contain_text("Run All Cells")
    page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.session?.kernel")
    run_all(page)
    is_at(shell, "199")
    command(page, "kernelmenu:shutdown")  # Unlike a restart, this sends the widget no word.
    expect(shell.get_by_role("alert")).to_contain_text("Run All Cells")


def test_a_charts_labels_can_be_read_in_both_themes(cell):
    page = cell("fl.charts.critics(fl.example())").page
    chart, inked = page.locator(".vega-embed :is(canvas, svg.marks)"), []
    for theme in ("JupyterLab Dark", "JupyterLab Light"):
        command(page, "apputils:change-theme", theme=theme)
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(page.locator("#jupyterlab-splash")).to_be_hidden()
        command(page, "notebook:run-all-cells")
        picture = Image.open(BytesIO(chart.screenshot())).convert("L")
        labels = picture.crop((5, picture.height // 2, 55, picture.height - 5))  # The rows' names.
        inked.append(sum(labels.histogram()[:128]) / (labels.width * labels.height))
    assert 0.005 < inked[0] < 0.3
    assert inked[0] == pytest.approx(inked[1], rel=0.2)
