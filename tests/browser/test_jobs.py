"""Whole jobs, done as a user does them. They share one notebook and one kernel."""

from playwright.sync_api import expect

import filmlog as fl
from tests.browser.lab import press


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
