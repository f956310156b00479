"""Sweeps, scores, contrasts and attributions of someone's own program."""

import json
import math
import re
import sys
import time
from functools import partial
from itertools import count

import polars as pl
import pytest
from pytest import approx

import filmlog as fl
from filmlog.studies.tables.runs import score_columns
from tests.agents.support import Model, ask, gpt, recorded
from tests.agents.team import CALLS, DEPARTMENTS, IGNORE, WRONG, Crew, is_right, team

pytestmark = pytest.mark.filterwarnings("ignore:A fork runs the program again")

CHANGING = {"ignore": IGNORE, "departments": DEPARTMENTS}


@pytest.fixture(autouse=True)
def nothing_is_sent_elsewhere(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


@pytest.fixture
def model():
    numbers = count(1000)
    with Model(lambda _: f"Reply number {next(numbers)}.") as model:
        yield model


@pytest.fixture
def sweep(model, tmp_path):
    return partial(fl.sweep, base_url=model.url, folder=tmp_path / "runs", progress=False)


def echo(url, task, prompt="Say"):
    ask(gpt(url, max_retries=0), f"{prompt} {task}")
    return f"{prompt} {task}"


def chain(url):
    client, said = gpt(url, max_retries=0), "Start."
    for _ in range(3):
        said = ask(client, said)
    return said


def never_twice_alike(crew):
    """The crew, with a new tag on each line and tool call that another call will read."""
    tags = count(1000)

    def say(request):
        last = request["messages"][-1]
        last["content"] = re.sub(r" ~\w+", "", last["content"])
        said = crew(request)
        if not isinstance(said, str):
            return said | {
                "arguments": json.dumps(json.loads(said["arguments"]) | {"n": next(tags)})
            }
        if said.startswith("The total"):
            return said
        return "\n".join(f"{line} ~tag{next(tags)}" for line in said.splitlines())

    return say


def prompted_team(url, task, prompt):
    return team(url, f"{task} ~{prompt}")


def test_a_langgraph_system_is_swept_scored_and_costed_by_department(sweep, model, tmp_path):
    model.say = never_twice_alike(Crew())
    vary = {"task": ["apples and pears", "pears and plums"], "prompt": ["short", "long"]}
    study = partial(sweep, prompted_team, repeats=2, budget_usd=5, **CHANGING)
    with pytest.warns(fl.FilmlogWarning, match="can't be told until it has run"):
        assert study(vary=vary, dry_run=True)["new_calls"].null_count() == 8
    study(vary={"task": ["apples and pears"], "prompt": ["short"]})
    before, dry = len(model.bills), study(vary=vary, dry_run=True)
    runs = study(vary=vary)
    assert dry["new_calls"].sum() == len(model.bills) - before == 6 * CALLS
    assert dry["new_usd"].sum() == approx(runs["new_usd"][2:].sum(), rel=0.05)
    assert runs["new_calls"].sum() == len(model.bills)
    assert (study(vary=vary).equals(runs), len(model.bills)) == (True, 8 * CALLS)

    assert runs.columns[:6] == ["run", "task", "prompt", "repeat", "outcome", "returned"]
    assert not {"rounds", "flags", "open_flags", "brief", "checks", "edition"} & {*runs.columns}
    rows = fl.score(runs, {"right": is_right})  # It is given each run's `task`.
    assert rows["right"].to_list() == [1] * 8
    arms = fl.contrast(rows, "right", by="prompt")
    assert arms.select("prompt", "pairs", "difference").rows() == [("short", 2, 0), ("long", 2, 0)]
    assert arms["method"][1].startswith("paired by task")
    ledger = fl.ledger(fl.scan(tmp_path / "runs"), by="department")
    calls = dict(ledger.select("department", "calls").rows())
    assert calls == {"planner": 8, "worker": 48, "reviewer": 8}
    assert ledger["input_tokens"].sum() == model.billed()[1]


@pytest.mark.parametrize("has_fault", [True, False])
def test_attribution_finds_a_planted_fault_and_no_other_and_the_three_bills_agree(
    model, tmp_path, has_fault
):
    model.say = never_twice_alike(Crew(has_fault))
    agent = recorded(team, model, **CHANGING)
    study = partial(fl.attribute, agent, is_right, 4, folder=tmp_path, workers=2, progress=False)
    dry, rows = study(dry_run=True), study()
    assert dry["new_calls"].to_list() == rows["new_calls"].to_list()
    assert rows["new_calls"].sum() == len(model.bills) - CALLS == 4 * 27
    assert dry["new_usd"].sum() == approx(rows["new_usd"].sum(), rel=0.05)
    assert rows["baseline"][0] == (not has_fault)
    faulty = fl.calls(agent.log).filter(pl.col("reply").str.starts_with(WRONG))
    assert rows.filter("decisive")["event"].to_list() == faulty["event"].to_list()
    if has_fault:
        number = rows["decisive"].arg_max() + 1
        said = f"The decisive call is call {number}, by worker (“{faulty['reply'].item()}”)."
        assert rows["conclusion"][0] == said
    assert (study().equals(rows), len(model.bills)) == (True, CALLS + 4 * 27)


def test_a_run_that_does_not_replay_is_refused_before_anything_is_spent(model, tmp_path):
    model.say = never_twice_alike(Crew())
    agent = recorded(team, model)
    for dry_run in (True, False):
        with pytest.raises(fl.FilmlogError, match=r"(?s)doesn't replay.*2026-.*ignore"):
            fl.attribute(agent, is_right, folder=tmp_path, dry_run=dry_run)
    assert (len(model.bills), list(tmp_path.iterdir())) == (CALLS, [])
    lenient = fl.Agent(agent.log, team, base_url=model.url, ignore=IGNORE)
    assert fl.attribute(lenient, is_right, 1, dry_run=True)["new_calls"].sum() == 27


def test_a_run_that_was_recorded_at_another_server_is_refused(model):
    log = recorded(chain, model).log
    with Model() as other, pytest.raises(fl.FilmlogError, match="same_as="):
        fl.attribute(fl.Agent(log, chain, base_url=other.url), len)


@pytest.mark.parametrize(("faithful_runs", "is_refused"), [(2, True), (4, False)])
def test_a_control_makes_no_call_and_a_redraw_that_never_happened_is_no_run(
    model, faithful_runs, is_refused
):
    runs = count(1)

    def fickle(url):
        return ask(gpt(url), "One." if next(runs) <= faithful_runs else "Another.")

    agent = recorded(fickle, model)
    if is_refused:
        with pytest.raises(fl.FilmlogError, match="A control failed"):
            fl.attribute(agent, len, 1, progress=False)
        assert len(model.bills) == 1
    else:
        with pytest.warns(fl.FilmlogWarning, match="didn't finish|too small"):
            rows = fl.attribute(agent, len, 1, progress=False)
        assert rows.select("runs", "unfinished", "new_calls").row(0) == (0, 1, len(model.bills) - 1)


def test_an_outage_names_no_call_and_a_resume_finishes_the_study(model, tmp_path):
    agent = recorded(chain, model)
    study = partial(fl.attribute, agent, lambda log: "Reply" in str(log[-1].payload.returned), 4)
    model.faults.extend([503] * 12)
    with pytest.warns(fl.FilmlogWarning, match="12 of 20 runs didn't finish|too small"):
        rows = study(folder=tmp_path, progress=False)
    assert rows.select("runs", "unfinished", "decisive").rows() == [(0, 4, False)] * 3
    assert fl.runs(tmp_path).filter(outcome="failed")["reason"].str.contains("503").sum() == 12
    rows = study(folder=tmp_path, progress=False)
    assert rows.select("runs", "effect", "decisive").rows() == [(4, 0, False)] * 3
    assert fl.runs(tmp_path).height == 20


def test_sixteen_workers_keep_an_attribution_within_a_call_of_its_budget(model):
    agent = recorded(chain, model)
    say, one_call = model.say, fl.calls(agent.log)["usd"].max()
    model.say = lambda request: time.sleep(0.05) or say(request)
    with pytest.warns(fl.FilmlogWarning, match="didn't finish|too small"):
        rows = fl.attribute(agent, len, 6, budget_usd=3.5 * one_call, workers=16, progress=False)
    assert rows["new_calls"].sum() == len(model.bills) - 3 == 4


def test_a_studys_chart_opens_on_its_prompts_and_not_on_the_tasks_that_pair_them(sweep):
    rows = sweep(echo, vary={"task": ["one", "two"], "prompt": ["Say", "Sing"]})
    assert ", by prompt" in fl.inspector(rows).screens.view["chart"]


def test_a_comparison_of_scored_agents_says_nothing_of_a_films_checks(sweep):
    study = fl.inspector(fl.score(sweep(echo, vary={"task": ["one", "two"]}), {"length": len}))
    study.select(0, 1)
    screen = study.opened.screens.view["screen"]
    assert ("length: " in screen, "checks" in screen.lower()) == (True, False)


def test_a_sweeps_budget_holds_and_what_it_stopped_is_unscored_until_it_resumes(sweep, model):
    study = partial(sweep, echo, vary={"task": list("abcdef")}, workers=6)
    runs = study(budget_usd=1e-9)
    assert (runs["outcome"].sort().to_list(), len(model.bills)) == (
        ["over_budget"] * 5 + ["wrapped"],
        1,
    )
    with pytest.warns(fl.FilmlogWarning, match="5 of 6 runs didn't finish"):
        assert fl.score(runs, {"length": len})["length"].count() == 1
    assert (study()["outcome"].equals(runs["outcome"]), len(model.bills)) == (True, 1)
    assert (set(study(budget_usd=math.inf)["outcome"]), len(model.bills)) == ({"wrapped"}, 6)


def test_an_outage_in_a_sweep_says_why_and_is_run_on_a_resume(sweep, model):
    model.faults.append(503)
    first = sweep(echo, vary={"task": ["a", "b"]}, workers=1)
    assert (first["outcome"].to_list(), "503" in first["reason"][0]) == (
        ["failed", "wrapped"],
        True,
    )
    again = sweep(echo, vary={"task": ["a", "b"]})
    assert (again["returned"].to_list(), len(model.bills)) == (["Say a", "Say b"], 2)
    assert again["path"].equals(first["path"])


@pytest.mark.skipif(sys.platform == "win32", reason="It needs signals.")
def test_a_command_gets_its_settings_as_variables_and_one_that_is_killed_is_unfinished(
    sweep, tmp_path
):
    script = f'[ "$TASK" = b ] && mkdir "{tmp_path}/once" && kill -INT $$; printf "$GREETING $TASK"'
    study = partial(sweep, ["sh", "-c", script], vary={"TASK": ["a", "b"]}, GREETING="Hello")
    with pytest.warns(fl.FilmlogWarning, match="no call reached"):
        assert study().select("outcome", "returned").rows() == [
            ("wrapped", "Hello a"),
            ("failed", None),
        ]
        assert study()["returned"].to_list() == ["Hello a", "Hello b"]


def test_a_run_is_known_by_its_program_and_its_settings_values(sweep, model):
    def paid(program=echo, **options):
        before = len(model.bills)
        sweep(program, **options)
        return len(model.bills) - before

    assert paid(vary={"task": {"one": "a"}}, prompt="Say") == 1
    assert paid(vary={"task": {"renamed": "a"}, "prompt": ["Say"]}) == 0
    assert paid(vary={"arm": {"both": {"task": "a", "prompt": "Say"}}}) == 0
    assert paid(vary={"task": {"one": "changed"}}, prompt="Say") == 1
    assert paid(lambda url, **own: echo(url, **own), vary={"task": ["a"]}, prompt="Say") == 1


def test_an_edited_program_is_run_again_and_pays_only_for_the_requests_that_changed(
    sweep, model, tmp_path
):
    def program(url, task):
        return echo(url, task)

    sweep(program, vary={"task": ["a", "b"]}, repeats=2)

    def program(url, task):
        return echo(url, task.replace("b", "c")).upper()

    for _ in range(2):
        rows = sweep(program, vary={"task": ["a", "b"]}, repeats=2)
        assert (
            rows.select("returned", "new_calls").rows() == [("SAY A", 0)] * 2 + [("SAY C", 1)] * 2
        )
    assert (len(model.bills), fl.runs(tmp_path / "runs")["program"].n_unique()) == (6, 2)


def test_an_edited_script_is_run_again(sweep, tmp_path):
    for word in ("old", "new"):
        (script := tmp_path / "agent.sh").write_text(f"printf {word}")
        with pytest.warns(fl.FilmlogWarning, match="no call reached"):
            assert sweep(["sh", script])["returned"].item() == word


def test_a_key_among_the_settings_is_in_no_file_and_may_change(sweep, model, tmp_path):
    def program(url, task, api_key):
        return echo(url, task)

    for key in ("sk-made-up-first-0123456789", "sk-made-up-second-0123456789"):
        sweep(program, vary={"task": ["a"]}, api_key=key)
    assert len(model.bills) == 1
    assert not any("made-up" in path.read_text() for path in tmp_path.glob("runs/*.jsonl"))


def test_a_program_is_swept_on_a_cluster(sweep, cluster):
    command = ["sh", "-c", "printf $TASK"]
    assert sweep(command, vary={"TASK": ["a", "b"]}, workers=cluster)["returned"].to_list() == [
        "a",
        "b",
    ]


def test_an_attributions_scorer_is_given_the_agents_settings(model):
    agent = recorded(echo, model, settings={"task": "four"})
    with pytest.warns(fl.FilmlogWarning, match="too small"):
        rows = fl.attribute(agent, lambda _, task: len(task), 1, progress=False)
    assert rows.select("baseline", "mean").row(0) == (4, 4)


def test_a_scorer_is_given_fixed_settings_too_and_they_are_no_scores(sweep):
    def program(url, task, rounds, heat):
        return echo(url, task)

    runs = sweep(program, vary={"task": ["a"], "rounds": [2, 3]}, heat=0.5)
    rows = fl.score(runs, {"product": lambda _, rounds, heat: rounds * heat})
    assert (rows["product"].to_list(), score_columns(rows)) == ([1, 1.5], ["product"])
    with pytest.raises(fl.FilmlogError, match="Did you mean 'task'"):
        fl.score(runs, {"typo": lambda _, tasks: 0})


def test_one_label_for_two_prompts_is_found_out(sweep, tmp_path):
    sweep(echo, vary={"task": ["a", "b"], "prompt": {"old": "Say", "new": "Tell"}})
    sweep(echo, vary={"task": ["a", "b"], "prompt": {"new": "Shout"}})
    with pytest.raises(fl.FilmlogError, match="unbalanced in actual_prompt"):
        fl.contrast(fl.runs(tmp_path / "runs"), "calls", by="prompt")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"vary": {"tasks": ["a"]}}, "task"),
        ({"vary": {"task": ["a"], "usd": [1]}}, "already means something else"),
        ({"vary": {"task": ["a"], "base_url": ["b"]}}, "can't vary"),
        ({"vary": {"task": ["a"]}, "base_url": None}, "Give `base_url`"),
        ({"vary": {"task": ["a"]}, "follow": True}, "only for a film"),
        ({"at": 8, "vary": {"task": ["a"]}}, "only for a film"),
    ],
)
def test_a_wrong_sweep_of_a_program_is_refused_before_anything_is_written(
    sweep, tmp_path, options, says
):
    with pytest.raises(fl.FilmlogError, match=says):
        sweep(echo, **options)
    assert not list(tmp_path.iterdir())


def test_crashes_do_not_flatter_an_arm(sweep):
    def program(url, task, prompt):
        echo(url, task, prompt)
        if prompt == "brittle" and task >= 3:
            raise ValueError("It broke.")
        return "right" if task < 4 else "wrong"

    runs = sweep(program, vary={"task": range(6), "prompt": ["steady", "brittle"]})
    assert runs["raised"].drop_nulls().to_list() == ["ValueError: It broke."] * 3
    with pytest.warns(fl.FilmlogWarning, match="gave no number"):
        careless = fl.score(runs, {"right": lambda log: "right" in log[-1].payload.returned})
    with pytest.raises(fl.FilmlogError, match=r"In 3 runs the program raised.*fill_null"):
        fl.contrast(careless, "right", by="prompt")
    careful = fl.score(runs, {"right": lambda log: "right" in str(log[-1].payload.returned)})
    arms = fl.contrast(careful, "right", by="prompt")
    assert arms["mean"].to_list() == approx([4 / 6, 3 / 6])
