import math
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import filmlog as fl
from filmlog.calls.run_lock import run_of
from filmlog.council.council import Council
from filmlog.shipped import DATA

IDEATION = fl.crew().model_copy(update={"gates": fl.crew().gates[:1]})


@pytest.fixture
def served(server):
    return {"model": "gpt-4o-mini", "base_url": server.base_url, "progress": False}


@pytest.fixture
def parent(served):
    council = fl.Council(fl.create(), crew=IDEATION, **served)
    council.open("a door opens", seconds=10)
    council.answer(council.run().event, "A")
    council.run()
    return council.log


def test_a_sweep_has_a_row_for_each_setting(tmp_path):
    vary = {"answer": ["B", "C"], "round_cap": [1, 3]}
    rows = fl.sweep(fl.example(), 8, vary, folder=tmp_path, progress=False)
    assert rows.select("answer", "round_cap", "outcome", "rounds", "flags").rows() == [
        ("B", 1, "wrapped", 3, 6),
        ("B", 3, "wrapped", 7, 9),
        ("C", 1, "wrapped", 3, 2),
        ("C", 3, "wrapped", 5, 2),
    ]
    assert rows["new_usd"][1] < rows["usd"][1] / 4  # The parent had made most of these calls.
    assert rows["usd"][3] == approx(fl.ledger(fl.example("the-delivery"))["usd"][0])
    assert fl.runs(tmp_path).equals(rows)
    assert all(fl.replay(fl.load(path)) is None for path in rows["path"])


def test_what_you_did_comes_along_only_if_asked(tmp_path):
    film = fl.example()
    for follow in (False, True):
        rows = fl.sweep(film, 30, {}, follow=follow, folder=tmp_path, progress=False)
        assert fl.compare(film, fl.load(rows["path"][0])).same == follow


def test_repeats_draw_fresh_replies_and_a_second_sweep_pays_nothing(
    parent, server, served, tmp_path
):
    first = len(server.bills)
    rows = fl.sweep(parent, 1, {}, repeats=3, folder=tmp_path, **served)
    assert len(server.bills) == 3 * first
    assert [usd > 0 for usd in rows["new_usd"]] == [False, True, True]
    assert len({fl.artifacts(fl.load(path))["summary"][0] for path in rows["path"]}) == 3
    assert fl.sweep(parent, 1, {}, repeats=3, folder=tmp_path, **served).equals(rows)
    assert len(server.bills) == 3 * first


def test_models_and_crews_vary(parent, server, tmp_path):
    vary = {"model": ["one", "two"], "crew": [IDEATION, IDEATION.with_skill("camera", "camera@v1")]}
    rows = fl.sweep(parent, 1, vary, folder=tmp_path, base_url=server.base_url, progress=False)
    assert rows["outcome"].to_list() == ["wrapped"] * 4
    for model, crew, path in rows.select("model", "crew", "path").rows():
        camera = fl.events(fl.load(path)).filter(department="camera")
        assert (camera["model"][0], camera["skill"][0] == "camera@v1") == (model, "+" in crew)


def test_a_failed_run_is_a_row_and_can_be_retried(parent, server, served, tmp_path):
    server.fail("bad_key")
    sweep = {"repeats": 3, "folder": tmp_path, "workers": 1, **served}
    rows = fl.sweep(parent, 1, {}, **sweep)
    assert rows["outcome"].to_list() == ["wrapped", "failed", "wrapped"]
    assert "refused" in rows["reason"][1]
    assert fl.sweep(parent, 1, {}, retry=True, **sweep)["outcome"].to_list() == ["wrapped"] * 3
    rows = fl.sweep(parent, 1, {"answer": ["Z", "A"]}, **sweep | {"repeats": 1})
    assert rows["outcome"].to_list() == ["failed", "wrapped"]
    assert "no option 'Z'" in rows["reason"][0]


def test_one_budget_holds_all_the_runs(parent, served, tmp_path):
    budget = 1.5 * fl.ledger(parent)["usd"][0]
    sweep = {"repeats": 4, "folder": tmp_path, "workers": 1, **served}
    rows = fl.sweep(parent, 1, {}, budget_usd=budget, **sweep)
    assert rows["outcome"].to_list() == ["wrapped", "wrapped", "over_budget", "over_budget"]
    calls = fl.scan(tmp_path).filter(origin="new").drop_nulls("usd").sort("at").collect()["usd"]
    assert calls[:-1].sum() < budget <= calls.sum()
    assert fl.sweep(parent, 1, {}, **sweep).equals(rows)  # It holds until it is lifted.
    lifted = fl.sweep(parent, 1, {}, budget_usd=math.inf, **sweep)
    assert lifted["outcome"].to_list() == ["wrapped"] * 4


def test_an_interrupted_sweep_resumes_and_pays_for_nothing_twice(
    parent, server, served, tmp_path, monkeypatch, capsys
):
    first, run = len(server.bills), Council.run

    def interrupted(council, watch):
        def interrupt():
            if len(server.bills) == first + 3 and not run_of(council.log).in_flight:
                raise KeyboardInterrupt
            watch()

        return run(council, interrupt)

    with ThreadPoolExecutor(1) as pool:
        sweep = {"repeats": 3, "folder": tmp_path, "workers": pool, **served}
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Council, "run", interrupted)
            fl.sweep(parent, 1, {}, **sweep)
        assert (
            f"kept. To resume, make the same call with folder={str(tmp_path)!r}"
            in capsys.readouterr().err
        )
        assert fl.runs(tmp_path)["outcome"].to_list() == ["wrapped", "ready", "ready"]
        assert fl.sweep(parent, 1, {}, **sweep)["outcome"].to_list() == ["wrapped"] * 3
    assert len(server.bills) == 3 * first


def test_a_dask_cluster_gives_the_rows_that_threads_do(cluster, tmp_path):
    film, vary = fl.example(), {"answer": ["A", "C"]}
    far = fl.sweep(film, 8, vary, folder=tmp_path / "far", workers=cluster, budget_usd=5)
    near = fl.sweep(film, 8, vary, folder=tmp_path / "near", budget_usd=5)
    assert far["outcome"].to_list() == ["wrapped"] * 2
    assert far.drop("path").equals(near.drop("path"))


@pytest.mark.parametrize(
    ("vary", "says"),
    [
        ({"round_caps": [1]}, "Did you mean 'round_cap'"),
        ({"answer": "AB"}, "a list of values"),
        ({"round_cap": [0]}, "can't be 0"),
        ({"renderer": [lambda _: b"", lambda _: b""]}, "one name"),
        ({"arm": {"a": {"round_caps": 1}}}, "Did you mean 'round_cap'"),
        ({"arm": {"a": {"round_cap": 1}}, "round_cap": [2]}, "both set round_cap"),
        ({"arm": {"a": {"brief": "a fire"}, "b": {}}}, "Only some arms have a brief"),
        ({"arm": {"a": {"api_key": "made-up"}}}, "can't vary"),
        ({"usd": {"a": {}}}, "already means something else"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_is_written(tmp_path, vary, says):
    with pytest.raises(fl.FilmlogError, match=says):
        fl.sweep(fl.example(), 8, vary, folder=tmp_path)
    assert not list(tmp_path.iterdir())


def test_runs_know_their_parents():
    rows = fl.runs(str(DATA / "the-*.jsonl")).select("run", "parent", "forked_at").rows()
    assert rows == [
        ("the-delivery", "the-fitting", 8),
        ("the-fitting", None, None),
        ("the-runway", "the-fitting", 8),
    ]


def test_two_films_that_share_a_past_never_share_a_run(tmp_path):
    for name, title in (("the-fitting", "The fitting"), ("the-delivery", "The delivery")):
        rows = fl.sweep(fl.example(name), 8, {"round_cap": np.arange(1, 2)}, folder=tmp_path)
        assert rows["round_cap"].to_list() == [1]
        assert fl.artifacts(fl.load(rows["path"][0]))["summary"][0] == title


def test_an_answer_that_no_ask_took_fails_its_run_and_the_log_says_so(tmp_path):
    with pytest.warns(fl.FilmlogWarning, match="No ask comes"):
        rows = fl.sweep(fl.example(), 30, {"answer": ["A"]}, folder=tmp_path)
    assert rows["new_usd"].to_list() == [0]
    assert (rows["outcome"][0], rows["reason"][0][:6]) == ("failed", "No ask")
    assert fl.runs(tmp_path).equals(rows)


def test_a_budget_counts_earlier_sweeps_in_the_folder(tmp_path):
    spent = fl.sweep(fl.example(), 8, {"answer": ["A"]}, folder=tmp_path)["new_usd"][0]
    rows = fl.sweep(fl.example(), 8, {"answer": ["C"]}, folder=tmp_path, budget_usd=spent - 1e-9)
    assert rows.select("outcome", "new_usd").row(0) == ("over_budget", 0)


def test_briefs_and_named_arms_vary_in_your_order(parent, server, served, tmp_path):
    vary = {
        "brief": ["a door opens", "a 30-second film of a fire"],
        "crew": {"none": IDEATION.without_critics(), "all": IDEATION},
    }
    rows = fl.sweep(parent, 0, vary, folder=tmp_path, reuse=False, **served)
    assert rows.select("brief", "crew").rows() == [
        (b, c) for b in vary["brief"] for c in ("none", "all")
    ]
    assert (set(rows["outcome"]), rows["usd"].equals(rows["new_usd"])) == ({"wrapped"}, True)
    logs = [fl.load(path) for path in rows["path"]]
    assert [fl.critics(log).height for log in logs] == [0, 2, 0, 2]
    assert [fl.project(log).brief.payload.seconds for log in logs] == [10, 10, 30, 30]
    assert fl.runs(tmp_path).equals(rows)
    by_arm = fl.ledger(fl.scan(tmp_path), by="crew").sort("crew")
    assert by_arm["calls"].to_list() == [
        rows.filter(crew=arm)["calls"].sum() for arm in ("all", "none")
    ]
    assert fl.critics(fl.scan(tmp_path).filter(crew="none")).is_empty()
    assert fl.critics(fl.scan(tmp_path))["review_usd"].sum() == approx(
        sum(fl.critics(log)["review_usd"].sum() for log in logs)
    )


def test_a_sweep_of_prices_prices_the_whole_film():
    vary = {"price_as": ["openai:gpt-4o-mini", "anthropic:claude-opus-4-1"]}
    assert fl.sweep(fl.example(), 8, vary)["usd"].round(4).to_list() == [0.0061, 0.6616]


def test_crews_made_in_python_are_told_apart():
    crews = [fl.crew().model_copy(update={"ask_limit": limit}) for limit in (0, 1)]
    assert fl.sweep(fl.example(), 199, {"crew": crews})["crew"].n_unique() == 2


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"sampling": {"seed": 1}, "repeats": 2}, "fixed `seed`"),
        ({"sampling": {"top_k": 5}}, "doesn't take top_k"),
        ({"model": "home-made", "budget_usd": 1}, "will stop the run"),
    ],
)
def test_a_sweep_that_would_waste_money_says_so_before_any_call(
    parent, server, served, options, said
):
    before = len(server.requests)
    with warnings.catch_warnings(action="error"), pytest.raises(fl.FilmlogWarning, match=said):
        fl.sweep(parent, 1, {}, **served | options)
    assert len(server.requests) == before


def test_a_sweeps_calls_share_one_bound(parent, server, served):
    server.before_reply = lambda _: time.sleep(0.05)
    fl.sweep(parent, 1, {}, repeats=4, reuse=False, concurrency=2, **served)
    assert server.most_in_flight == 2


def test_a_sweep_keeps_the_price_that_its_parent_was_given(server, served):
    served |= {"model": "home-made"}
    council = fl.Council(fl.create(), crew=IDEATION, price_as="openai:gpt-4o", **served)
    council.open("a door opens")
    rows = fl.sweep(council.log, 1, {}, repeats=4, budget_usd=1e-6, workers=4, **served)
    assert (set(rows["outcome"]), len(server.bills)) == ({"over_budget"}, 1)


def test_an_arm_can_be_a_bundle_of_settings(tmp_path):
    arms = {"usual": {}, "short": {"round_cap": 1}, "other": {"round_cap": 1, "answer": "C"}}
    rows = fl.sweep(fl.example(), 8, {"arm": arms}, folder=tmp_path, progress=False)
    assert rows.select("arm", "rounds", "flags").rows() == [
        ("usual", 7, 9),
        ("short", 3, 6),
        ("other", 3, 2),
    ]
    assert fl.runs(tmp_path).equals(rows)


def test_a_crew_with_another_task_is_an_arm(parent, server, served):
    hats = IDEATION.with_task("review", "Mind the hats in the $artifact.")
    rows = fl.sweep(parent, 1, {"crew": {"usual": IDEATION, "hats": hats}}, **served)
    assert [b"Mind the hats in the script" in Path(it).read_bytes() for it in rows["path"]] == [
        False,
        True,
    ]
    assert rows["new_usd"][0] == 0 < rows["new_usd"][1] < rows["usd"][1]


def test_the_arms_of_a_brief_share_one_length_and_may_differ_in_edition(server, served, tmp_path):
    vary = {"brief": ["a door opens", "a 30-second film of a fire"], "edition": [2, 3]}
    timed = fl.crew().without_critics().model_copy(update={"gates": fl.crew().gates[:2]})
    sweep = {"folder": tmp_path, "crew": timed, "round_cap": 1, **served}
    rows = fl.sweep(fl.create(), 0, vary, **sweep)
    openings = [fl.project(fl.load(path)).brief.payload for path in rows["path"]]
    assert [it.prompts["edition"] for it in openings] == [2, 3] * 2
    assert [it.seconds for it in openings] == [openings[0].seconds] * 2 + [30] * 2
    assert openings[0].seconds > 0
    assert len(server.bills) == rows["calls"].sum() + 1  # The one call that proposed a length.
    assert fl.sweep(fl.create(), 0, vary, **sweep).equals(rows)
    assert len(server.bills) == rows["calls"].sum() + 1


def test_a_dry_run_calls_nothing_writes_nothing_and_comes_near_the_bill(
    parent, server, served, tmp_path
):
    vary = {
        "model": ["gpt-4o-mini", "gpt-4o"],
        "crew": {"all": IDEATION, "none": IDEATION.without_critics()},
    }
    sweep = {"repeats": 2, "folder": tmp_path / "runs", **served}
    before = len(server.requests)
    dry = fl.sweep(parent, 1, vary, dry_run=True, **sweep)
    assert (len(server.requests), list(tmp_path.iterdir())) == (before, [])
    rows = fl.sweep(parent, 1, vary, **sweep)
    assert dry["estimated"].all()
    assert dry.select("run", "model", "crew").equals(rows.select("run", "model", "crew"))
    assert dry["new_calls"].to_list() == rows["new_calls"].to_list()
    assert dry["new_usd"].to_list() == approx(rows["new_usd"].to_list(), rel=0.25)
    assert fl.sweep(parent, 1, vary, dry_run=True, **sweep)["new_calls"].sum() == 0


def test_a_dry_run_doesnt_call_your_renderer_and_has_no_price_for_an_unpriced_model(served):
    shots = []
    dry = fl.sweep(fl.example(), 8, {}, renderer=shots.append, dry_run=True)
    assert (shots, dry["new_calls"][0] > 0) == ([], True)
    served |= {"model": "home-made"}
    dry = fl.sweep(fl.create(), 0, {"brief": ["a fire"]}, dry_run=True, **served)
    assert (dry["new_usd"][0], dry["new_calls"][0] > 10) == (None, True)
