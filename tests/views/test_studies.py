"""A study in the inspector, and its charts."""

import re

import polars as pl
import pytest

import filmlog as fl
from filmlog.shipped import DATA
from filmlog.words import money
from tests.hostile import MARKUP
from tests.views.test_charts import drawn


def listed(study):
    return [int(it) for it in re.findall(r'<tr data-row="(\d+)"', study.screens.view["screen"])]


def test_a_studys_rows_sort_and_page_and_each_opens_its_own_run():
    rows = pl.concat([fl.runs(DATA / "round-cap")] * 2)
    study = fl.inspector(rows.to_pandas())
    study.receive({"sort": "calls"})
    first = listed(study)
    study.receive({"list": "rows", "page": "1"})
    assert rows["calls"][first + listed(study)].equals(rows["calls"].sort(descending=True))
    study.receive({"row": "12"})
    assert str(study.opened.film.path) == rows["path"][12]
    with pytest.raises(fl.FilmlogError, match="from 0 to 17"):
        study.select(18)


def test_a_path_opens_its_log_and_logs_in_memory_open_with_their_scores():
    assert fl.inspector(DATA / "the-runway.jsonl").position == 85
    logs = [fl.example(), fl.example("the-runway")]
    scored = fl.score(logs, {"length": len})
    study = fl.inspector(logs)
    study.select(1)
    assert (study.rows["length"].to_list(), study.opened.film) == ([199, 85], logs[1])
    pathless = fl.inspector(scored.with_columns(path=None))
    pathless.receive({"row": "0"})
    assert "a list of the logs" in pathless.screens.view["desk"]


def test_markup_in_a_studys_rows_stays_text():
    rows = fl.runs(DATA / "critics").with_columns(run=pl.lit(MARKUP), crew=pl.lit(MARKUP))
    study = fl.inspector(rows)
    for markup in (study.screens.view["chart"], study.screens.view["screen"], study.still()):
        assert ("onerror" in markup, "<img" in markup) == (True, False)


def test_replies_that_were_asked_again_show_beside_the_old_even_with_no_kernel():
    film = fl.load(DATA / "the-fitting.jsonl")
    calls = fl.calls(film).filter(department="director").tail(3)
    replies = [
        calls["reply"][0].replace('"reason": "', '"reason": "Zebra '),
        calls["reply"][1],
        None,
    ]
    rows = calls.select("event", was="reply").with_columns(
        run=pl.lit(film.name),
        path=pl.lit(str(film.path)),
        reply=pl.Series(replies),
        reason=pl.Series([None, None, "The budget is spent."]),
    )
    study = fl.inspector(rows)
    for markup in (study.screens.view["screen"], study.still()):
        assert re.findall(r"<(?:ins|del)[^>]*>(.*?)<", markup) == ["Zebra "]
        assert markup.count("the same reply") == markup.count("The budget is spent.") == 1
    study.receive({"row": "1"})
    assert study.opened.selection.id == rows["event"][1]


MANY = pl.DataFrame(
    {"run": map(str, range(12_000)), "arm": ["early"] * 5990 + ["rare"] * 20 + ["late"] * 5990}
).with_columns(
    usd=pl.int_range(12_000) / 100,
    pair=pl.int_range(pl.len()).over("arm"),
    input_tokens=1,
    output_tokens=1,
)
OF_MANY = {
    "sweep": lambda: fl.charts.sweep(MANY, "arm"),
    "quality": lambda: fl.charts.quality(MANY, "usd", "arm"),
    "contrast": lambda: fl.charts.contrast(
        MANY.filter(pl.col("arm") != "rare"), "usd", "arm", "pair"
    ),
}


@pytest.mark.parametrize("name", OF_MANY)
def test_a_chart_of_thousands_of_runs_draws_every_arm_and_says_that_it_samples(name):
    spec = OF_MANY[name]().to_dict()
    dots = max(spec["datasets"].values(), key=len)
    arms = {dot.get("arm") or dot["label"] for dot in dots}
    assert arms == ({"late"} if name == "contrast" else {"early", "rare", "late"})
    assert "even sample" in " ".join(spec["title"]["subtitle"])


def test_a_sweeps_chart_names_the_arm_that_lost_a_run_and_keeps_its_lane():
    rows = pl.DataFrame({"answer": ["A", "C"], "outcome": ["wrapped", "over_budget"], "usd": 1.0})
    svg = drawn(fl.charts.sweep(rows, "answer"))
    assert ("1 from C" in svg, ">C<" in svg, "sample" in svg) == (True, True, False)


def test_a_swept_price_is_one_figure_in_the_table_and_in_the_comparison():
    prices = ["openai:gpt-4o-mini", "openai:gpt-4o"]
    rows = fl.sweep(fl.example(), 160, {"price_as": prices}, progress=False)
    study = fl.inspector(rows)
    study.select(0, 1)
    screen, chart = (
        study.opened.screens.view["screen"],
        fl.charts.compare(fl.compare(*rows["path"])),
    )
    figures = [money(usd) for usd in rows["usd"]]
    assert re.findall(r"whole film (\$[\d.]+)", screen) == figures
    assert set(re.findall(r"(\$[\d.]+) in all", chart.to_json())) == set(figures)
    assert figures[0] != figures[1]


def test_a_contrasts_chart_takes_a_baseline_and_says_why_it_has_no_interval():
    chart = fl.charts.contrast(fl.runs(DATA / "critics"), "grade", "crew", baseline="all")
    said = " ".join(chart.title.subtitle)
    assert chart.title.text.endswith("from crew all")
    assert ("paired by brief" in said, "came out alike" in said) == (True, True)


def test_a_dry_runs_rows_are_called_estimates_and_its_calls_untried():
    council = fl.Council(fl.example(), progress=False)
    last = fl.calls(council.log)["event"][-2:]
    calls = fl.inspector(fl.attribute(council, len, events=last, dry_run=True))
    runs = fl.inspector(fl.sweep(council.log, 8, {"answer": ["A", "C"]}, dry_run=True))
    for study in (calls, runs):
        study.receive({"row": "0"})
        assert "no run to open" in study.screens.view["desk"]
        assert all("A dry run" in it for it in (study.screens.view["screen"], study.still()))
    assert calls.screens.view["chart"].count(">untried<") == 2
    assert "data-row" not in calls.screens.view["chart"]
    assert "unfinished" not in runs.screens.view["screen"] + runs.screens.view.get("chart", "")


def test_a_label_in_a_study_with_no_folder_is_refused_beside_its_form():
    study = fl.inspector(fl.sweep(fl.example(), 190, {"round_cap": [3]}, progress=False))
    study.select(0)
    run = study.opened
    run.select(run.film[-1])
    run.receive({"label": run.selection.id, "value": "odd", "sender": {"key": "the form"}})
    assert "`folder`" in run.screens.view["refused"]["text"]
    assert (run.screens.view["labelled"], "won't last" in run.screens.view["panel"]) == ([], True)
