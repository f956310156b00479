import csv
import json
import os
import re
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

import filmlog as fl
from filmlog.cli import app, lay_out
from filmlog.log import USER
from filmlog.shipped import DATA
from tests.agents.support import Model
from tests.hostile import hostile
from tests.servers import Server

BRIEF = fl.example()[0].payload.brief
FILMS = ("the-fitting", "the-delivery")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def filmlog(*words, typed=None, code=0):
    result = CliRunner().invoke(app, list(map(str, words)), input=typed, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout


def test_run_asks_in_the_terminal_until_an_answer_fits():
    said = filmlog("run", "film.jsonl", typed=f"{BRIEF}\nZ\nc\n")
    assert "There is no option 'Z'" in said
    assert "[wrapped]" in said
    assert fl.compare(fl.load("film.jsonl"), fl.example("the-delivery")).artifacts.is_empty()


def test_run_stops_short_and_resumes():
    assert "again with --answer" in filmlog("run", "film.jsonl", "--brief", BRIEF, code=3)
    assert "[over_budget]" in filmlog(
        "run", "film.jsonl", "--answer", "A", "--budget", 0.02, code=3
    )
    assert "[over_budget]" in filmlog("run", "film.jsonl", code=3)
    assert "[wrapped]" in filmlog("run", "film.jsonl", "--budget", "inf")
    assert fl.artifacts(fl.load("film.jsonl"))["summary"][0] == "The runway"


def test_run_recovers_from_a_failure():
    with Server() as server:
        server.fail("bad_key")
        run = ["run", "film.jsonl", "--model", "local", "--base-url", server.base_url, "--yes"]
        assert "--recover" in filmlog(*run, "--brief", "a door opens", code=3)
        assert "unpriced" in filmlog(*run, "--recover", "retry")


def test_an_error_is_one_line_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-m", "filmlog", "run", "film.jsonl", "--brief", "another film"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert done.stderr.startswith("filmlog: The rehearsal is scripted")


@pytest.mark.parametrize(
    ("screen", "says"),
    [
        ("board", "Tin roofs"),
        ("margins", "Upheld: Story has kept"),
        ("call-sheet", "CONVERGENCE"),
        ("render-sheet", "nothing to show"),
        ("dailies", "Roads not taken"),
        ("ledger", "critic"),
        ("inspector", "Answered B"),
    ],
)
def test_show_prints_each_screen_as_it_stood(screen, says):
    said = filmlog("show", "the-fitting", "--at", 90, "--screen", screen)
    assert says in said
    assert "(scripted)" in said
    assert "last rung" not in said
    assert "\x1b" not in filmlog("show", hostile().save("bad.jsonl"), "--screen", screen)


def test_why_takes_a_part_a_number_or_a_prefix():
    said = filmlog("why", "the-fitting", "shot_list/shot-4", "--bundle")
    assert (
        said.index("Flagged shot list shot-4") < said.index("Answered B") < said.index("── notes")
    )
    by_id = filmlog("why", "the-fitting", fl.example()[117].id[:12])
    assert by_id == filmlog("why", "the-fitting", 118) == filmlog("why", "the-fitting", "shot_list")
    with pytest.raises(fl.FilmlogError, match="Did you mean 'script'"):
        filmlog("why", "the-fitting", "scirpt")


def test_ledger_prints_a_table_csv_or_json(sample):
    assert "In all: $0.0840 + 1 call unpriced" in filmlog("ledger", sample.path)
    rows = json.loads(filmlog("ledger", sample.path, "--by", "gate,role", "--format", "json"))
    assert rows == fl.ledger(sample, ["gate", "role"]).to_dicts()
    cost = {"input_tokens": 1, "output_tokens": 1}
    fl.create("bad.jsonl").append(
        "round.advanced", actor=USER | {"department": "=1+1"}, payload={}, cost=cost
    )
    [row] = csv.DictReader(filmlog("ledger", "bad.jsonl", "--format", "csv").splitlines())
    assert (row["department"], row["usd"], row["unpriced"]) == ("'=1+1", "", "1")
    assert "the-runway" in filmlog("ledger", DATA, "--by", "run")
    assert "shared calls once" in filmlog("ledger", "the-fitting", "the-delivery")


def test_a_film_goes_out_and_comes_back(tmp_path):
    filmlog("export", "the-fitting", "film.json")
    filmlog("import", "film.json", "film.jsonl")
    assert filmlog("verify", "film.jsonl") == filmlog("verify", "the-fitting")
    assert fl.loads(filmlog("export", "film.jsonl"))[-1] == fl.example()[-1]
    filmlog("fork", "film.jsonl", 8, "fork.jsonl")
    filmlog("run", "fork.jsonl", "--answer", "C")
    assert "share 8 events" in filmlog("compare", "film.jsonl", "fork.jsonl")
    filmlog("report", "film.jsonl", "film.html", "--at", 20)
    filmlog("hand-over", "film.jsonl", "out", "--at", 20)
    assert "Kavita" in (tmp_path / "film.html").read_text("utf-8")
    assert "Kavita" in (tmp_path / "out/script.fountain").read_text("utf-8")


def test_a_trace_imports_as_a_log():
    trace = next(DATA.glob("traces/*.json*"))
    filmlog("import", trace, "run.jsonl")
    assert list(fl.load("run.jsonl")) == list(fl.load(trace))
    assert fl.ledger(fl.scan(trace)).equals(fl.ledger(fl.load("run.jsonl")))
    assert "ran inside" in filmlog("why", "run.jsonl", 3)


def test_lab_lays_out_its_files_and_overwrites_none(tmp_path):
    (mine := tmp_path / "notebooks/01-replay.ipynb").parent.mkdir()
    mine.write_text("mine")
    lay_out(tmp_path)
    assert mine.read_text() == "mine"
    assert len(list(tmp_path.glob("notebooks/*.ipynb"))) == 10
    assert fl.verify(fl.load(tmp_path / "data/the-fitting.jsonl")).sealed == 199


def test_report_takes_several_logs_or_a_folder_and_can_leave_out_the_prompts(tmp_path):
    (tmp_path / "runs").mkdir()
    paths = [fl.example(name)[:30].save(f"runs/{name}.jsonl") for name in FILMS]
    skill = max(re.findall(r"[A-Za-z ]+", fl.example()[1].payload.given("skill")), key=len).strip()
    for n, sources in enumerate((paths[:1], paths, ["runs"])):
        filmlog("report", *sources, f"{n}.html")
        filmlog("report", *sources, f"{n}-bare.html", "--no-prompts")
        whole, bare = ((tmp_path / f"{n}{end}.html").read_text("utf-8") for end in ("", "-bare"))
        assert (skill in whole, skill in bare) == (True, False)
        assert (FILMS[1] in bare) == (n > 0)
    with pytest.raises(fl.FilmlogError, match="Name logs"):
        filmlog("report", "runs", "at.html", "--at", 3)


def test_a_recording_replays_in_ci_once_its_uuid_is_ignored():
    script = """if True:
        import json, os, urllib.request, uuid
        body = {"model": "any", "messages": [{"role": "user", "content": f"Job {uuid.uuid4()}"}]}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        urllib.request.urlopen(url, json.dumps(body).encode()).read()
        print(body["messages"][0]["content"])
    """
    program = ["--", sys.executable, "-c", script]
    with Model() as model:
        filmlog("record", "run.jsonl", "--base-url", model.url, *program)
    with pytest.raises(fl.FilmlogError, match="uuid"):
        filmlog("record", "missed.jsonl", "--reuse", "run.jsonl", *program)
    filmlog("record", "again.jsonl", "--reuse", "run.jsonl", "--ignore", "uuid", *program)
    filmlog("compare", "run.jsonl", "again.jsonl", "--exit-code")
    filmlog("compare", "run.jsonl", "missed.jsonl", "--exit-code", code=1)


def test_compare_can_exit_with_whether_the_runs_differ():
    filmlog("compare", "the-fitting", "the-delivery")
    filmlog("compare", "the-fitting", "the-delivery", "--exit-code", code=1)
    filmlog("compare", "the-fitting", fl.example().save("copy.jsonl"), "--exit-code")
    filmlog("compare", "the-fitting", "missing.jsonl", "--exit-code", code=2)


def test_run_takes_a_running_time_and_a_concurrency():
    with Server() as server:
        server.before_reply = lambda _: time.sleep(0.05)
        model = ["--model", "any", "--base-url", server.base_url, "--concurrency", 2]
        filmlog("run", "film.jsonl", "--brief", "a door opens", "--seconds", 8, "--yes", *model)
    lengths = fl.checks(fl.load("film.jsonl")).filter(check="running_time")
    assert lengths["detail"].to_list() == ["Runs 8 s, for a film of 8 s."] * 2
    assert server.most_in_flight == 2


def test_a_character_that_the_terminal_cannot_encode_does_not_end_a_run():
    command = [sys.executable, "-m", "filmlog", "run", "film.jsonl", "--brief", BRIEF, "--yes"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"[wrapped]" in subprocess.check_output(command, env=ascii_only)
