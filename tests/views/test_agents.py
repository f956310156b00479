"""An agent's run on the screens."""

import re

import pytest

import filmlog as fl
from filmlog.views.palette import colour, colours
from filmlog.views.widgets.side_by_side import SideBySide
from tests.agents.support import Model, ask, gpt, recorded
from tests.views.test_console import press

pytestmark = pytest.mark.filterwarnings("ignore::filmlog.FilmlogWarning")


def program(url):
    client = gpt(url)
    plan = ask(client, "Plan a route.")
    ask(client, "Name a colour.")
    if "nowhere" in plan:
        raise ValueError("There is no route.")
    return ask(client, f"Follow this: {plan}")


@pytest.fixture(scope="module")
def agent():
    with Model() as model:
        yield recorded(program, model)


def forked(agent, reply):
    fork = agent.intervene(fl.calls(agent.log)["event"][0], reply=reply)
    fork.run()
    return fork.log


def test_an_agents_run_opens_on_its_calls_and_says_how_it_ended(agent, tmp_path):
    logs = (agent.log, forked(agent, "Go nowhere."), agent.log[:3].copy("cut short"))
    views = [fl.inspector(log).screens.view for log in logs]
    assert re.findall(r'role="tab" data-screen="(\w+)"', views[0]["header"]) == [
        "waterfall",
        "ledger",
        "inspector",
    ]
    endings = [re.findall(">(finished|raised an error|unfinished)<", it["header"]) for it in views]
    assert endings == [["finished"], ["raised an error"], ["unfinished"]]
    assert "There is no route." in views[1]["screen"]
    assert agent.status.returned in fl.report(agent.log, tmp_path / "run.html").read_text("utf-8")


def test_a_comparison_of_agents_shows_the_results_and_only_the_calls_that_differ(agent):
    both = fl.compare(agent.log, forked(agent, "Go north."))
    assert [e.payload.reply for e in both.first_difference] == [
        "You said: Plan a route.",
        "Go north.",
    ]
    assert both.calls["call"].to_list() == ["result", "difference 1", "difference 2"]
    screen = SideBySide(both).screens.view["screen"]
    assert ("<ins>Go north." in screen, "colour" in screen, "film" in screen) == (
        True,
        False,
        False,
    )


def test_a_retry_and_the_providers_ids_are_no_difference(agent):
    with Model() as model:
        model.faults.append(429)
        again = recorded(program, model)
    assert fl.calls(again.log)["failed"].sum() == 1
    both = fl.compare(agent.log, again.log)
    assert (both.same, both.calls.height) == (True, 0)


def test_a_console_runs_an_agent_forks_it_both_ways_and_compares_the_forks(tmp_path):
    with Model() as model:
        agent = fl.Agent(fl.create(tmp_path / "run.jsonl"), program, base_url=model.url)
        desk = fl.console(agent)
        assert (desk.screen, "Board" in desk.screens.view["header"]) == ("waterfall", False)
        press(desk, "run")
        wake = fl.calls(agent.log)["wake"][0]
        desk.select(wake)
        assert "You said: Plan a route.</textarea>" in desk.screens.view["panel"]
        press(desk, "edit_reply", wake, "Go north.")
        desk.receive({"film": "0"})
        press(desk, "redraw", wake)
        desk.receive({"do": "compare"})
        desk.close()
    results = [each.status.returned.split(": ")[-1] for each in desk.agents]
    assert results == ["Plan a route.", "Go north.", "Plan a route."]
    assert (len(model.requests), desk.film.path.name) == (5, "run-fork-2.jsonl")
    assert "Go north." in desk.screens.view["screen"]
    assert "These 3 runs have paid" in desk.screens.view["desk"]


def test_the_inspector_opens_an_agent_and_a_console_never_sends_it_to_a_council(agent):
    assert fl.inspector(agent).film is agent.log
    with pytest.raises(fl.FilmlogError, match=r"fl.Agent\(log, program\)"):
        fl.console(agent.log)


def test_departments_get_different_colours_though_their_names_hash_alike():
    names = [f"worker {n}" for n in range(9)]
    assert len(set(map(colour, names))) < len(set(colours(names).values())) == 9
