"""`fl.runs`, the scores that it finds, and the check of a whole folder."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import filmlog as fl
from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.status import where_it_stops
from filmlog.log import USER
from filmlog.projections.endings import ending
from filmlog.projections.totals import cost_over_time, whole_cost, whole_cost_by_role
from filmlog.shipped import DATA, films
from filmlog.studies.tables.verify_folder import audit
from tests.agents.support import Model, ask, gpt


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    fl.sweep(fl.example(), 8, {"answer": ["A", "C"]}, folder=folder, progress=False)
    return folder


@pytest.fixture
def study(swept, tmp_path):
    return Path(shutil.copytree(swept, tmp_path / "trials [v2]"))


def first_run(study):
    return min(study.glob("*.jsonl"))


def test_a_run_beside_its_copies_counts_once(study):
    clean, spent = fl.runs(study), fl.ledger(fl.scan(study), "run")
    run = first_run(study)
    shutil.copy(run, study / f"{run.stem} copy.jsonl")
    fl.export(fl.load(run), run.with_suffix(".json"))
    (study / "tidied.json").write_text(json.dumps(json.loads(fl.export(fl.load(run))), indent=2))
    assert_frame_equal(fl.runs(study), clean)
    assert fl.runs([*map(fl.load, study.glob("*.jsonl"))]).height == 2
    assert_frame_equal(fl.ledger(fl.scan(study), "run"), spent)


@pytest.mark.parametrize("went_on", [False, True])
def test_a_sync_tools_conflict_file_is_left_out_with_a_warning(study, went_on):
    clean = fl.runs(study)
    other = fl.load(first_run(study))[:30].saved_as(study / "a.sync-conflict-1.jsonl")
    if went_on:
        fl.Council(other, reuse=[]).step()
    with pytest.warns(fl.FilmlogWarning, match=r"a\.sync-conflict-1\.jsonl is left out"):
        assert_frame_equal(fl.runs(study), clean)


def test_films_that_begin_alike_and_then_part_are_no_copies(tmp_path):
    for answer in "AC":
        council = fl.Council(fl.example()[:8].saved_as(tmp_path / f"{answer}.jsonl"))
        council.answer(council.status.event, answer)
    fl.fork(council.log, len(council.log), tmp_path / "fork.jsonl")
    assert fl.runs(tmp_path)["run"].to_list() == ["A", "C", "fork"]


def test_litter_and_brackets_in_a_folders_name_change_nothing(study):
    clean = fl.runs(study).sort("run")
    (study / f"._{first_run(study).name}").write_bytes(b"\0\5\26\7Mac OS X")
    (study / "a.jsonl.1234.fragment").write_text('{"id":')
    for paths in (study, study / "*", str(study / "*.jsonl"), list(study.glob("*.jsonl"))):
        assert_frame_equal(fl.runs(paths).sort("run"), clean)


def test_the_short_way_to_an_outcome_agrees_with_the_schedule():
    reopened = fl.Council(fl.example())
    reopened.raise_flag("shot_list", "Too wide.", part="shot-1")
    reopened.run()
    late = fl.Council(fl.fork(fl.example(), 196))  # Its last gate has closed, with no dailies yet.
    late.raise_flag("shot_list", "Too wide.", part="shot-1")
    late.run()
    for log in [*map(fl.example, films()), reopened.log, late.log]:
        tracker = BatchTracker()
        for n, event in enumerate(log, 1):
            if event.type == "dailies.recorded" or n == len(log):
                stop = where_it_stops(tracker.catch_up(log[:n]), None)
                assert ending(log[:n]) == (stop.state, stop.reason)


def test_a_swept_price_gives_one_figure_everywhere(tmp_path):
    model = "openai:gpt-4o-mini"
    rows = fl.sweep(fl.example(), 8, {"price_as": [model]}, folder=tmp_path, progress=False)
    run, usd = fl.load(rows["path"][0]), approx(rows["usd"][0])
    repriced = fl.ledger(run, price_as=model).select(pl.col("usd") + pl.col("reused_usd")).item()
    assert repriced == usd != whole_cost(fl.example()).usd
    sides = fl.compare(run, fl.example()).cost.filter(side="a")
    assert sides.select("inherited_usd", "reused_usd", "new_usd").sum().sum_horizontal()[0] == usd
    assert sum(it.spend.priced_usd for it in whole_cost_by_role(run).values()) == usd
    assert cost_over_time(run, 5)[-1].spend.usd == whole_cost(fl.fork(run, len(run))).usd == usd
    assert whole_cost(run[:8]) == whole_cost(fl.example()[:8])


def test_calling_a_local_model_free_leaves_what_another_was_paid(server):
    fork = fl.fork(fl.example(), 9)
    fl.Council(fork, "local", base_url=server.base_url, price_as="free").step()
    assert fl.runs(fork)["usd"][0] == whole_cost(fl.example()[:9]).usd > 0


def test_a_stored_studys_table_is_rebuilt_with_no_scorer():
    rows = fl.runs(DATA / "critics")
    assert rows["grade"].null_count() == rows["grade_reason"].null_count() == 0
    assert rows["edition"].to_list() == [2] * 8


@pytest.mark.parametrize("name", ["usd", "answer", "round_cap", "run"])
def test_a_score_cannot_take_the_name_of_another_column(study, name):
    with pytest.raises(fl.FilmlogError, match=f"can't be called '{name}'"):
        fl.score(study, {"length": len, name: len})
    assert not (study / "scores.filmlog").exists()


def test_a_score_is_of_the_run_as_it_stood(study):
    fl.score(study, {"length": len})
    fl.Council(fl.load(first_run(study), append=True)).raise_flag("script", "No.")
    assert fl.runs(study)["length"].is_null().to_list() == [True, False]
    with pytest.warns(fl.FilmlogWarning, match="1 of 2 runs didn't finish"):
        fl.score(study, {"length": len})


def test_unsealed_logs_that_end_alike_keep_their_own_scores(tmp_path, sample):
    text = sample.save(tmp_path / "a.jsonl").read_text()
    (tmp_path / "b.jsonl").write_text(text.replace("2026-03-02", "2026-03-03", 1))
    fl.score(tmp_path / "a.jsonl", {"length": len})
    assert fl.runs(tmp_path)["length"].to_list() == [47, None]


def test_a_read_only_folder_gives_its_rows_and_a_warning(study, monkeypatch, server):
    def refusing(path, mode="r", *more, open=Path.open, **options):  # Root may write anywhere.
        if "r" not in mode:
            raise PermissionError(13, "Permission denied")
        return open(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", refusing)
    judge = fl.judge("Good?", "one", server.base_url)
    for _ in range(2):
        with pytest.warns(fl.FilmlogWarning, match="won't be recorded") as said:
            rows = fl.score(study, {"length": len, "good": judge})
        assert rows["length"].to_list() == rows["events"].to_list()
        assert (rows["good"].count(), len(server.requests), len(said)) == (2, 2, 1)
    with pytest.raises(fl.FilmlogError, match="Permission denied"):
        fl.label(run := fl.load(first_run(study)), run[0].id, "good")


def test_a_sound_study_passes_its_check(study):
    fl.score(study, {"length": len})
    assert str(audit(study)) == "Nothing is wrong. Checked: 2 files; scores and labels: 2."
    assert audit(DATA / "critics").faults == []


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda run: edit(run, "10-second", "20-second"), "seal of event 1 "),
        (lambda run: edit(run, '"round":1', '"round":'), "line 1: "),
        (lambda run: run.write_text(run.read_text() + '{"id":"evt'), "cut short"),
        (lambda run: run.write_bytes(b"\n".join(fl.load(run).lines()[:-1])), "no run here holds"),
        (lambda run: run.unlink(), "no run here holds"),
        (lambda run: shutil.rmtree(run.with_name("assets")), "takes, whose pictures are gone"),
        (
            lambda run: edit(run.with_name("scores.filmlog"), '"value":', '"value":1'),
            "scores.filmlog: the seal",
        ),
    ],
)
def test_the_check_of_a_folder_names_what_is_wrong(study, damage, said):
    fl.score(study, {"length": len})
    damage(first_run(study))
    assert said in audit(study).faults[0]


def test_lost_takes_are_noticed_by_verify_and_by_export(study):
    run = fl.load(first_run(study))
    assert fl.verify(run).missing_takes == 0
    shutil.rmtree(study / "assets")
    for check in (fl.verify, fl.export):
        with pytest.warns(fl.FilmlogWarning, match=r"lacks \d takes"):
            check(run)


def test_an_agents_run_has_its_outcome_and_only_a_finished_one_is_compared(tmp_path):
    def program(url):
        return [ask(gpt(url), text) for text in ("One.", "Two.")]

    def failing(url):
        raise ValueError(ask(gpt(url), "One."))

    with Model(lambda _: "Yes.") as model:
        for name, it, budget in [("a", program, None), ("b", failing, None), ("c", program, 1e-9)]:
            log = fl.create(tmp_path / f"{name}.jsonl")
            fl.Agent(log, it, base_url=model.url, budget_usd=budget).run()
    fl.fork(fl.load(tmp_path / "a.jsonl"), 3, tmp_path / "d.jsonl")
    with pytest.warns(fl.FilmlogWarning, match="2 of 4 runs didn't finish"):
        rows = fl.score(tmp_path, {"length": len})
    assert rows["outcome"].to_list() == ["wrapped", "raised", "over_budget", "ready"]
    assert (set(rows["filmlog"]), "edition" in rows) == ({fl.__version__}, False)
    assert rows["length"].is_null().to_list() == [False, False, True, True]


def test_a_new_film_says_who_made_it_and_how_its_server_was_asked(server):
    council = fl.Council(fl.create(), "any", base_url=server.base_url, edition=2, progress=False)
    council.open("a 10-second clip of rain")
    council.step()
    columns = "filmlog", "edition", "fallback", "cut_prompts"
    assert fl.runs(council.log).select(columns).row(0) == (fl.__version__, 2, None, 0)
    payload = {"kind": "model", "fallback": "json_object", "prompt_cut": 4096}
    council.log.append("activity.completed", actor=USER, payload=payload)
    assert fl.runs(council.log).select(columns).row(0)[2:] == ("json_object", 1)
    assert fl.runs(fl.example()).select("filmlog", "edition").row(0) == (None, 1)


def test_what_a_log_says_of_its_own_figures_reaches_a_studys_table_and_chart():
    rows = fl.runs([fl.example("night-shift"), fl.example("the-fitting")])
    assert rows["caveat"].is_null().to_list() == [False, True]
    assert "behind a relay" in " ".join(fl.charts.sweep(rows, x="edition", y="usd").title.subtitle)
    assert "caveat" not in fl.runs(fl.example("the-fitting"))
