from importlib import import_module

import polars as pl
from playwright.sync_api import expect

import filmlog as fl
from filmlog.log import USER
from filmlog.shipped import DATA
from filmlog.views.screens.paging import ViewState
from tests.browser.lab import guarded_page
from tests.hostile import hostile


def opened(browser, path, **options):
    page = guarded_page(browser, path.parent.as_uri(), **options)
    page.goto(path.as_uri())
    return page


def test_the_report_scrubs_and_answers_why_from_disk(browser, tmp_path):
    page = opened(browser, fl.report(fl.example(), tmp_path / "film.html"))
    page.locator("[data-part=shot-1]").click()
    expect(page.locator(".story")).to_contain_text("Answered B")
    page.get_by_label("Jump to the end of planning, round 1").click()
    expect(page.locator(".screen")).to_contain_text("Tin roofs")
    expect(page.locator(".panel")).to_be_hidden()
    page.get_by_role("slider").press("End")
    page.get_by_role("tab", name="Render sheet").click()
    page.get_by_role("button", name="Play the animatic").click()
    expect(page.locator(".reel .showing")).not_to_contain_text("shot-1")
    page.get_by_role("tab", name="Inspector").click()
    page.get_by_label("type", exact=True).select_option("flag.raised")
    expect(page.locator(".row:visible")).to_have_count(9)
    page.get_by_label("type", exact=True).select_option("")
    for search in ("ruling.issued", fl.example()[50].id, "no such words"):
        page.get_by_role("searchbox").fill(search)
        expect(page.locator(".row:visible")).to_have_count(
            len(ViewState(search=search).matches(fl.example()))
        )
    expect(page.get_by_text("No event so far fits")).to_be_visible()
    page.get_by_role("searchbox").fill("ask.answered")
    page.locator(".row:visible").click()
    expect(page.locator(".row.picked mark")).to_have_text("ask.answered")
    go = page.get_by_role("button", name="Go to event")
    named = go.inner_text().split()[-1]
    go.click()
    expect(page.locator(".fl")).to_have_attribute("data-n", named)
    assert page.strays == []


def test_the_report_fits_a_narrow_dark_pane(browser, tmp_path):
    path = fl.report(fl.example("the-runway"), tmp_path / "film.html")
    page = opened(browser, path, width=420, color_scheme="dark")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
    expect(page.locator(".fl")).to_have_css("color", "rgb(255, 255, 255)")


def test_markup_stays_text_in_the_report_and_in_a_saved_chart(browser, tmp_path):
    page = opened(browser, fl.report(hostile(), tmp_path / "film.html"), bypass_csp=True)
    for tab in page.get_by_role("tab").all():
        tab.click()
        page.locator(".screen [data-event]").first.click()
        expect(page.locator(".panel")).to_contain_text("onerror")
    fl.charts.timeline(hostile()).save(tmp_path / "chart.html", inline=True)
    chart = opened(browser, tmp_path / "chart.html")
    expect(chart.locator("canvas, svg.marks")).to_be_visible()
    for each in (page, chart):
        assert (each.evaluate("window.hit"), each.locator("img[src=x]").count()) == (None, 0)


def test_chromium_plays_the_animatic(browser, tmp_path):
    page = opened(browser, fl.hand_over(fl.example(), tmp_path)["animatic"])
    page.wait_for_function("document.querySelector('video').readyState >= 2")
    assert round(page.evaluate("document.querySelector('video').duration")) == 10


def test_a_long_logs_report_searches_every_event_and_holds_whole_prompts(
    browser, tmp_path, monkeypatch
):
    monkeypatch.setattr(import_module("filmlog.views.reports.page"), "_MOST_PANELS", 20)
    log = fl.fork(fl.example(), 1)
    log.append("note.recorded", actor=USER, payload={"text": "A zebra."})
    prompt = {"name": "task", "text": "word " * 10_000 + "the very end"}
    wake = {"task": "write", "bundle": [prompt], "locks": {}}
    for n in range(1100):
        log.append("note.recorded", actor=USER, payload={"text": f"Note {n}."})
    log.append("dept.woke", actor=USER, payload=wake)
    page = opened(browser, fl.report(log, tmp_path / "long.html"))
    page.get_by_role("tab", name="Inspector").click()
    page.locator(".row").first.click()
    expect(page.locator(".panel pre").first).to_contain_text("the very end")
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".row")).to_have_count(1000)
    page.get_by_role("searchbox").fill("zebra")
    page.locator(".row", has_text="A zebra").click()
    expect(page.locator(".panel")).to_contain_text("has only its text")
    expect(page.locator(".panel pre")).to_contain_text("A zebra.")


def test_the_waterfalls_names_stay_whole_on_a_phone(browser, tmp_path):
    run = fl.load(DATA / "traces/location-scout.jsonl")
    page = opened(browser, fl.report(run, tmp_path / "run.html"), width=390)
    for name in page.locator("button.fall > :first-child").all():
        assert name.bounding_box()["height"] < 40  # At most two lines.


def test_a_studys_report_sorts_and_opens_its_runs_from_the_chart_and_side_by_side(
    browser, tmp_path
):
    rows = fl.runs(DATA / "critics").filter(pl.col("brief") == pl.col("brief").first())
    rows = rows.select("run", "crew", "repeat", "grade", "calls", "path")
    page = opened(browser, fl.report(rows, tmp_path / "study.html", prompts=False))
    run = page.locator("#run")
    expect(run).to_be_hidden()
    page.get_by_label("Show").select_option("calls")
    expect(page.locator("figure")).to_contain_text("Calls, by crew")
    page.get_by_role("button", name="calls", exact=True).click()
    expect(page.locator("tr[data-row]").first).to_contain_text(rows.sort("calls")["run"][-1])
    page.locator("path[data-row='1']").click()
    expect(run.locator("h1")).to_have_text(rows["run"][1])
    expect(run.locator(".screen")).to_be_in_viewport()
    page.locator("#compared .part[data-side=a][data-part^=beat]").first.click()
    expect(run.locator("h1")).to_have_text(rows["run"][0])
    expect(run.locator(".story")).to_contain_text("Wrote script")
    expect(run.locator(".panel")).to_contain_text("leaves the prompts out")
    assert page.strays == []
