"""Calls, scores, judges, labels and contrasts."""

import random

import polars as pl
import pytest
from pytest import approx

import filmlog as fl
from filmlog.studies.score_log import ScoreLogs
from filmlog.studies.scores import recorded_scores


@pytest.fixture
def folder(tmp_path):
    for name in ("the-fitting", "the-delivery"):
        fl.example(name).save(tmp_path / f"{name}.jsonl")
    return tmp_path


def test_the_calls_add_up_to_the_ledger_in_a_log_and_in_a_scan(folder):
    for source in (fl.example(), fl.scan(folder)):
        calls, total = fl.calls(source), fl.ledger(source).row(0, named=True)
        assert (calls["input_tokens"].sum(), calls["usd"].sum()) == (
            total["input_tokens"],
            approx(total["usd"]),
        )
    assert dict(fl.calls(fl.example())["kind"].value_counts().rows()) == {"model": 48, "render": 6}


def test_a_calls_parts_share_its_input_and_say_if_they_were_sent_before():
    parts = fl.calls(log := fl.example(), parts=True)
    assert parts["estimated_input_tokens"].sum() == approx(fl.ledger(log)["input_tokens"].item())
    assert parts.filter(part="brief")["sent_before"].to_list() == [False] + [True] * 47


def test_scoring_alters_no_film_and_its_log_is_no_run(folder):
    before = {path: path.read_bytes() for path in folder.glob("*.jsonl")}
    rows = fl.score(folder, {"length": len})
    assert rows["length"].to_list() == rows["events"].to_list() == [109, 199]
    assert rows.drop("length").equals(fl.runs(str(folder / "*")))
    assert {path: path.read_bytes() for path in before} == before
    fl.score(rows, {"length": len})
    assert len(fl.load(folder / "scores.filmlog")) == 2


def test_a_scorer_that_raises_gives_null_and_a_warning():
    logs = [fl.example(), fl.example("the-runway")]
    with pytest.warns(fl.FilmlogWarning, match="no artifact 'sound_plan'"):
        rows = fl.score(logs, {"cues": lambda log: fl.blame(log, "sound_plan").height})
    assert rows["cues"].to_list() == [4, None]


def test_a_judge_sees_only_the_film_and_is_paid_once(folder, server):
    server.write = lambda prompt, _: {"reason": "So.", "grade": 5 if "Noor" in prompt else "2"}
    for _ in range(2):
        judge = fl.judge("Is it moving?", "gpt-4o-mini", base_url=server.base_url)
        rows = fl.score(folder, {"moving": judge})
        assert rows.select("moving", "moving_reason").rows() == [(2, "So."), (5, "So.")]
    seen = str(server.requests[0].body["messages"])
    assert [word in seen for word in ("Is it moving?", "the-delivery", "$", "rehearsal")] == [
        True,
        False,
        False,
        False,
    ]
    spent = fl.ledger(fl.load(folder / "scores.filmlog")).row(0, named=True)
    assert {name: spent[name] for name in server.billed()} == server.billed()
    assert spent["calls"] == 2


def test_a_failed_grade_is_null_and_is_asked_for_again_next_time(server):
    log, judge = fl.example(), fl.judge("Is it moving?", "one", base_url=server.base_url)
    server.fail("refusal")
    with pytest.warns(fl.FilmlogWarning, match="no grade"):
        assert fl.score(log, {"moving": judge})["moving"].to_list() == [None]
    assert 1 <= judge(log) <= 5


def test_paired_intervals_over_six_briefs_cover_a_planted_difference():
    chance, covered, widths = random.Random(1), 0, []
    for _ in range(100):
        ease = [chance.gauss(0, 3) for _ in range(6)]
        rows = pl.DataFrame(
            {"brief": brief, "arm": arm, "grade": ease[brief] + gain + chance.gauss(0, 1)}
            for brief in range(6)
            for arm, gain in (("plain", 0), ("better", 0.7))
        )
        low, high = fl.contrast(rows, "grade", "arm", paired="brief").select("low", "high").row(1)
        covered += low <= 0.7 <= high
        widths.append(high - low)
    assert covered >= 90
    assert sum(widths) / 100 < 3.5  # Unpaired, the briefs' own spread would make it about 8.


def test_a_contrast_leaves_out_the_runs_that_did_not_finish_and_says_so():
    outcomes = ["wrapped"] * 5 + ["failed"]
    rows = pl.DataFrame({"arm": list("bbbaaa"), "grade": [1, 2, 3, 4, 6, 0], "outcome": outcomes})
    with pytest.warns(fl.FilmlogWarning, match="1 run didn't finish"):
        arms = fl.contrast(rows.to_pandas(), "grade", by="arm")
    assert arms.select("arm", "runs", "mean", "difference", "unfinished").rows() == [
        ("b", 3, 2, 0, 0),
        ("a", 2, 5, 3, 1),
    ]
    assert arms["low"][1] < 3 < arms["high"][1]


def test_runs_that_share_a_name_keep_their_own_scores(tmp_path):
    for name, n in (("a", 12), ("b", 20)):
        fl.example()[:n].save(tmp_path / name / "film.jsonl")
    rows = pl.concat([fl.runs(tmp_path / "a"), fl.runs(tmp_path / "b")])
    assert fl.score(rows, {"length": len})["length"].to_list() == [12, 20]


def test_scores_follow_a_sweeps_order_and_not_that_of_its_files(tmp_path):
    fl.sweep(fl.example(), 8, {"answer": ["C", "A"]}, folder=tmp_path, progress=False)
    rows = fl.score(tmp_path, {"length": len})
    assert rows["answer"].to_list() == ["C", "A"]
    assert rows["length"].to_list() == rows["events"].to_list() != rows["events"].to_list()[::-1]


def test_the_latest_score_stands_though_it_repeats_an_earlier_one():
    log = fl.example()
    for value in (1, 2, 1):
        fl.score(log, {"grade": lambda _, value=value: value})
    assert recorded_scores(log, ScoreLogs()) == {"grade": 1}


@pytest.mark.parametrize("collect", [False, True])
def test_a_table_of_events_is_not_taken_for_one_of_runs(folder, collect):
    scan = fl.scan(folder).collect() if collect else fl.scan(folder)
    for ask in (fl.runs, fl.labels, lambda rows: fl.score(rows, {"length": len})):
        with pytest.raises(fl.FilmlogError, match="a row for each run"):
            ask(scan)


def test_a_scan_whose_file_was_replaced_is_refused(folder):
    scan = fl.scan(folder).collect()
    (folder / "the-fitting.jsonl").unlink()
    fl.example("smollm2").save(folder / "the-fitting.jsonl")
    for ask in (fl.calls, fl.critics):
        with pytest.raises(fl.FilmlogError, match="replaced since it was scanned"):
            ask(scan)
