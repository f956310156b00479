"""The folders that earlier releases left resume, and nothing in them is paid for again."""

import shutil
from pathlib import Path

import pytest

import filmlog as fl
from tests.studies.released.studies import CREW, run_studies

pytestmark = pytest.mark.filterwarnings("ignore:No call is named")


@pytest.fixture(params=["first", "second", "third"])
def folder(request, tmp_path):
    return Path(
        shutil.copytree(Path(__file__).parent / "released" / request.param, tmp_path / "old")
    )


@pytest.fixture
def served(folder, server):
    was_at = fl.Council(fl.load(folder / "parent.jsonl")).settings.base_url
    return {"model": fl.Model("gpt-4o-mini", server.base_url, same_as=was_at), "progress": False}


def paid_runs(folder):
    files = (path for path in folder.glob("*/*.jsonl") if not path.name.startswith("control"))
    return {path: path.read_bytes() for path in files}


def test_a_finished_study_resumes_untouched_and_for_nothing(folder, served, server):
    before = paid_runs(folder)
    forks, *_ = run_studies(folder, **served)
    assert forks["outcome"].to_list() == ["wrapped"] * 2
    assert (paid_runs(folder), server.requests) == (before, [])


def test_an_unfinished_run_goes_on_and_pays_only_for_the_rest(folder, served, server):
    (path,) = folder.glob("forks/*-r2-*")
    log = fl.load(path)
    last_call = fl.calls(log)["event"][-1]
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[: log.position(last_call)]))
    for _ in range(2):
        rows = next(run_studies(folder, **served))
        assert (rows["path"][1], rows["outcome"][1], len(server.bills)) == (str(path), "wrapped", 1)


def test_other_settings_are_not_taken_for_those_of_an_old_run(folder, served):
    rows = next(run_studies(folder, round_cap=1, **served))
    assert (rows["new_calls"][1] > 0, len(list(folder.glob("forks/*.jsonl")))) == (True, 4)


@pytest.mark.parametrize(("folder", "edition"), [("second", 2), ("third", 3)], indirect=["folder"])
def test_more_repeats_are_made_on_the_folders_own_edition(folder, served, edition):
    vary = {"brief": ["a 10-second film of a fire"], "crew": {"alone": CREW}}
    rows = fl.sweep(fl.create(), 0, vary, repeats=2, folder=folder / "briefs", **served)
    assert rows.select("edition", "outcome").rows() == [(edition, "wrapped")] * 2
