"""A study's folder: which runs are found again, and what happens when others are at work in it."""

import multiprocessing
import shutil
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, Future

import filmlog as fl
from filmlog.council.config.edition import edition
from filmlog.council.schedule.batch import tracker_of
from filmlog.log import USER
from filmlog.shipped import DATA
from tests.council.support import finish
from tests.servers import Server

IDEATION = fl.crew().model_copy(update={"gates": fl.crew().gates[:1]})


@pytest.fixture
def parent(server):
    served = {"base_url": server.base_url, "progress": False}
    council = fl.Council(fl.create(), "gpt-4o-mini", crew=IDEATION, **served)
    council.open("a 10-second film of a door")
    finish(council)
    return council.log


@pytest.fixture
def sweep(parent, server, tmp_path):
    """A sweep into one folder. It returns its rows, and how many calls the server got."""

    def sweep(vary, log=parent, **options):
        usual = {"model": "gpt-4o-mini", "base_url": server.base_url, "reuse": False}
        before = len(server.bills)
        folder = tmp_path / "trials [v2]"
        rows = fl.sweep(log, 1, vary, folder=folder, progress=False, **usual | options)
        return rows, len(server.bills) - before

    return sweep


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}


def test_a_run_is_found_under_any_name_and_among_the_litter_of_macos(sweep):
    rows, _ = sweep({"round_cap": [1, 2]})
    first, second = map(Path, rows["path"])
    first.rename(first.with_name("the good one.jsonl"))
    second.with_name(f"._{second.name}").write_bytes(b"\0\5\26\7Mac OS X")
    shutil.copy(second, second.with_name(f"{second.stem} copy.jsonl"))
    again, paid = sweep({"round_cap": [1, 2]})
    assert (paid, again["run"][0]) == (0, "the good one")
    assert again.drop("run", "path").equals(rows.drop("run", "path"))


def test_a_later_event_in_the_parent_costs_nothing(sweep, parent):
    rows, _ = sweep({}, repeats=2)
    parent.append("note.recorded", actor=USER, payload={"text": "A thought."})
    again, paid = sweep({}, repeats=2)
    assert (paid, again.equals(rows)) == (0, True)


def test_runs_that_follow_take_up_a_later_act_and_pay_only_for_that(sweep, parent):
    rows, first = sweep({}, follow=True, reuse=True)
    fl.Council(parent).change_lock("vision", "Dread.")
    again, paid = sweep({}, follow=True, reuse=True)
    assert (first, paid > 0, again["path"][0]) == (0, True, rows["path"][0])
    assert "Dread." in fl.locks(fl.load(again["path"][0]))["value"]


def test_a_setting_can_leave_vary_or_join_it_and_an_arm_be_renamed(sweep):
    rows, _ = sweep({"round_cap": [1, 3], "answer": ["A", "B"]})
    paths = rows["path"].to_list()
    for vary, fixed, wanted in [
        ({"answer": ["A", "B"]}, {"round_cap": 1}, paths[:2]),
        ({"answer": ["B"]}, {}, paths[3:]),  # The parent's cap is 3,
        ({"round_cap": [1, 3]}, {}, paths[::2]),  # and its answer was A.
        ({"arm": {"usual": {}, "short": {"round_cap": 1}}}, {}, [paths[2], paths[0]]),
        ({"attempts": [3]}, {}, paths[2:3]),
    ]:
        again, paid = sweep(vary, **fixed)
        assert (paid, again["path"].to_list()) == (0, wanted)
        assert [again[name].to_list() for name in vary] == [list(it) for it in vary.values()]


def test_two_arms_that_are_alike_get_a_run_each(sweep):
    rows, _ = sweep({"arm": {"a": {}, "b": {}}})
    again, paid = sweep({"arm": {"b": {}, "a": {}}})
    assert (paid, rows["path"].n_unique()) == (0, 2)
    assert again["path"].to_list() == rows["path"].to_list()[::-1]


@pytest.mark.parametrize(
    "change",
    [
        {"sampling": {"temperature": 1.5}},
        {"model": "gpt-4o"},
        {"answer": "B"},
        {"crew": IDEATION.with_skill("camera", "camera@v1")},
    ],
)
def test_a_label_that_now_means_something_else_is_run_again(sweep, change):
    rows, _ = sweep({"arm": {"mine": {}}})
    again, paid = sweep({"arm": {"mine": change}})
    assert paid == again["calls"][0] > 0
    assert again["path"][0] != rows["path"][0]


@pytest.mark.parametrize("reuse", [False, True])
def test_another_server_is_asked_unless_it_is_declared_alike(sweep, server, reuse):
    rows, _ = sweep({"round_cap": [1, 2]}, reuse=reuse)
    with Server() as other:
        alike = fl.Model("gpt-4o-mini", other.base_url, same_as=server.base_url)
        same, _ = sweep({"round_cap": [1, 2]}, reuse=reuse, model=alike, base_url=None)
        assert (same["path"].equals(rows["path"]), other.bills) == (True, [])
        with pytest.warns(fl.FilmlogWarning, match="same_as=") as said:
            asked, _ = sweep({"round_cap": [1, 2]}, reuse=reuse, base_url=other.base_url)
        assert (len(said), len(other.bills)) == (1, asked["calls"].sum())
    with warnings.catch_warnings(action="error"):
        assert sweep({"round_cap": [1, 2]}, reuse=reuse)[1] == 0


def test_a_sweep_that_stopped_for_want_of_a_price_goes_on_with_one(sweep):
    with pytest.warns(fl.FilmlogWarning, match="no price"):
        rows, paid = sweep({}, model="home-made", repeats=3, budget_usd=1)
    assert (set(rows["outcome"]), paid) == ({"over_budget"}, 1)
    again, _ = sweep({}, model="home-made", repeats=3, price_as="free")
    assert (set(again["outcome"]), again["path"].equals(rows["path"])) == ({"wrapped"}, True)
    assert sweep({}, model="home-made", repeats=3, price_as="free")[1] == 0


def test_the_stored_sweeps_resume_untouched_and_for_nothing(server, tmp_path):
    served = {"base_url": server.base_url, "progress": False}
    caps = shutil.copytree(DATA / "round-cap", tmp_path / "caps")
    crew = tracker_of(fl.load(next(caps.glob("*.jsonl")))).state.crew
    study = {"repeats": 3, "folder": caps, "model": "smollm2-1.7b", "crew": crew, **served}
    rows = fl.sweep(fl.example("smollm2"), 39, {"round_cap": [1, 2, 3]}, **study)
    assert set(rows["outcome"]) == {"wrapped"}
    assert contents(caps) == contents(DATA / "round-cap")

    critics = shutil.copytree(DATA / "critics", tmp_path / "critics")
    crew = IDEATION.model_copy(update={"ask_limit": 0, "name": "ideation"})
    arms = {"crew": {"none": crew.without_critics(), "all": crew}}
    for path, kept in fl.runs(critics).filter(crew="all").select("path", "forked_at").rows():
        fl.sweep(fl.load(path)[:kept], kept, arms, folder=critics, model="smollm3", **served)
    assert (contents(critics), server.requests) == (contents(DATA / "critics"), [])


def test_a_sweep_keeps_its_edition_when_the_default_moves(server, tmp_path, monkeypatch):
    served = {"model": "gpt-4o-mini", "base_url": server.base_url, "progress": False}
    study = {"brief": "a 10-second fire", "crew": IDEATION, "folder": tmp_path, **served}
    with monkeypatch.context() as patch:
        patch.setattr("filmlog.council.opening.LATEST", edition(2))
        first = fl.sweep(fl.create(), 0, {}, **study)
    rows = fl.sweep(fl.create(), 0, {}, repeats=2, **study)
    assert (rows["path"][0], len(server.bills)) == (first["path"][0], rows["calls"].sum())
    assert [fl.project(fl.load(it)).brief.payload.prompts["edition"] for it in rows["path"]] == [
        2,
        2,
    ]


def test_a_second_sweep_of_the_same_runs_is_refused_and_the_first_finishes(sweep, server):
    called, go_on = threading.Event(), threading.Event()
    server.before_reply = lambda _: (called.set(), go_on.wait(30))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(sweep, {"round_cap": [1, 2]})
        assert called.wait(30)
        with pytest.raises(fl.FilmlogError, match="Another study is already running"):
            sweep({"round_cap": [2, 3]})
        other_runs = pool.submit(sweep, {"round_cap": [4]})
        go_on.set()
        rows = [first.result()[0], other_runs.result()[0]]
    assert [it["outcome"].to_list() for it in rows] == [["wrapped"] * 2, ["wrapped"]]
    assert fl.runs(Path(rows[0]["path"][0]).parent).height == 3


def test_a_pool_of_processes_runs_or_is_refused_at_once(sweep, server):
    forking = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    with forking, pytest.raises(fl.FilmlogError, match="'spawn'"):
        sweep({}, workers=forking)
    model = fl.Model("gpt-4o-mini", server.base_url)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.raises(fl.FilmlogError, match="can't be sent to the workers"):
            sweep({}, workers=pool, renderer=lambda _: b"")
        rows, paid = sweep({}, workers=pool, model=model, base_url=None)
    assert rows.select("outcome", "calls").row(0) == ("wrapped", paid)


def test_runs_that_dask_cancels_are_rows_with_a_reason_and_resume(sweep, server):
    local = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(**local, protocol="tcp", dashboard_address="127.0.0.1:0") as client:

        def cancel_all(_):
            server.before_reply = None
            while len(keys := [key for key in client.futures if "carry_out" in key]) < 2:
                pass
            client.cancel([Future(key, client) for key in keys])

        server.before_reply = cancel_all
        rows, first = sweep({}, repeats=2, workers=client)
    assert rows["outcome"][1] == "failed"
    assert "cancelled" in rows["reason"][1]
    again, second = sweep({}, repeats=2)
    assert (set(again["outcome"]), first + second) == ({"wrapped"}, again["calls"].sum())
