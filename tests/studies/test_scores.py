"""Calls, scores, judges, labels and contrasts."""

import shutil
import subprocess
import sys

import polars as pl
import pytest
from pytest import approx

import filmlog as fl
from filmlog.projections.scores import recorded_scores
from filmlog.shipped import DATA
from filmlog.studies.scoring.score_logs import ScoreLogs
from filmlog.studies.scoring.scores import scored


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
    assert rows.equals(fl.runs(str(folder / "*")))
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
    assert recorded_scores(log)["grade"].value == 1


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


def saved_in(folder, how, log):
    if how == "fork":
        return fl.fork(log, len(log), folder / "kept.jsonl").path
    return (
        fl.export(log, folder / "kept.json") if how == "export" else log.save(folder / "kept.jsonl")
    )


@pytest.mark.parametrize("how", ["save", "fork", "export"])
def test_a_label_and_a_grade_go_with_a_film_to_its_file(tmp_path, server, how):
    log, judge = fl.example(), fl.judge("Is it moving?", "one", base_url=server.base_url)
    grade = fl.score(log, {"moving": judge})["moving"][0]
    fl.label(log, log[8].id, "good")
    path = saved_in(tmp_path / "b", "save", fl.load(saved_in(tmp_path / "a", how, log)))
    assert fl.labels(path)["label"].to_list() == ["good"]
    assert how == "fork" or fl.runs(path)["moving"][0] == grade
    assert (judge(fl.load(path)), len(server.requests)) == (grade, 1)
    kept = (tmp_path / "a/scores.filmlog").read_bytes()
    log.save(tmp_path / "a/again.jsonl")
    assert (tmp_path / "a/scores.filmlog").read_bytes() == kept


def test_what_was_said_of_other_runs_stays_behind(folder, tmp_path):
    fl.score(folder, {"length": len})
    fl.load(folder / "the-delivery.jsonl").save(tmp_path / "other/one.jsonl")
    assert len(fl.load(tmp_path / "other/scores.filmlog")) == 1


def test_a_label_and_a_score_on_a_trace_are_kept_beside_it(tmp_path):
    path = shutil.copy(DATA / "traces/location-scout.jsonl", tmp_path)
    fl.label(trace := fl.load(path), trace[2].id, "slow")
    fl.score(fl.runs(path), {"length": len})
    assert len(fl.load(tmp_path / "scores.filmlog")) == 2
    trace.save(tmp_path / "imported.jsonl")
    assert (fl.labels(path)["n"][0], fl.runs(tmp_path)["length"].to_list()) == (3, [len(trace)])


@pytest.fixture
def six_films(tmp_path):
    """Six films that differ, in two folders."""
    for n in range(6):
        council = fl.Council(fl.fork(fl.example(), 199, tmp_path / f"{n % 2}/{n}.jsonl"))
        council.edit("script", {"beat-1": {"action": f"She waits {n} days."}})
    return tmp_path / "*/*.jsonl"


@pytest.mark.filterwarnings("ignore:.*didn't finish")
@pytest.mark.parametrize("wrapped", [False, True])
def test_one_budget_holds_every_judge_and_holds_again_the_next_time(six_films, server, wrapped):
    judge = fl.judge("Is it moving?", "gpt-4o", base_url=server.base_url)
    scorers = {"good": (lambda log: (judge(log) or 0) > 0) if wrapped else judge, "length": len}
    budget = 3.5 * scored(fl.example(), "good", judge, ScoreLogs()).usd
    for _ in range(2):
        with pytest.warns(fl.FilmlogWarning, match="2 scores stayed null. The budget is spent"):
            rows = fl.score(six_films, scorers, budget_usd=budget)
        assert (rows["good"].count(), rows["length"].count(), len(server.requests)) == (4, 6, 5)
    assert (fl.score(six_films, scorers)["good"].count(), len(server.requests)) == (6, 7)


@pytest.mark.filterwarnings("ignore:.*didn't finish")
def test_a_judge_with_no_price_is_stopped_by_a_budget_after_one_call(six_films, server):
    judge = fl.judge("Is it moving?", "local", base_url=server.base_url)
    with pytest.warns(fl.FilmlogWarning, match="5 scores stayed null. A call had no price"):
        fl.score(six_films, {"good": judge}, budget_usd=1)
    assert len(server.requests) == 1


def test_each_draw_is_a_grade_of_its_own_even_inside_a_function(server):
    log, judge = fl.example(), fl.judge("Is it moving?", "gpt-4o", base_url=server.base_url)
    estimate = judge.estimate(log, ScoreLogs(), draw=2)
    grades = [scored(log, "good", lambda it: judge(it), ScoreLogs(), draw=n) for n in (1, 2, 2)]
    assert [grade.usd > 0 for grade in grades] == [True, True, False]
    assert estimate.usd == approx(grades[1].usd, rel=0.5)
    assert judge.estimate(log, ScoreLogs(), draw=2).calls == 0


def test_a_fork_in_memory_has_the_grade_that_its_parents_file_was_given(folder, server):
    judge = fl.judge("Is it moving?", "one", base_url=server.base_url)
    rows = fl.score(folder / "the-fitting.jsonl", {"good": judge})
    fl.score(fork := fl.fork(fl.load(rows["path"][0]), 199), {"good": judge})
    assert fl.runs(fork)["good", "good_reason"].equals(rows["good", "good_reason"])
    assert len(server.requests) == 1


def test_a_killed_judges_call_is_marked_as_perhaps_billed(folder, server):
    path = folder / "the-fitting.jsonl"
    script = (
        "import sys, filmlog as fl; fl.judge('Good?', 'one', sys.argv[1])(fl.load(sys.argv[2]))"
    )
    server.fail("time_out")
    with subprocess.Popen([sys.executable, "-c", script, server.base_url, path]) as child:
        was_called = server.stalled.wait(120)
        child.kill()
    assert was_called
    assert fl.judge("Good?", "one", server.base_url)(fl.load(path))
    calls = fl.events(fl.load(folder / "scores.filmlog")).filter(type="activity.failed")
    assert (len(server.requests), "may have been billed" in calls["summary"].item()) == (2, True)
