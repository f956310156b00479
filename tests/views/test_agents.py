"""An agent's run on the screens."""

import re

import pytest

import filmlog as fl
from filmlog.views.widgets.side_by_side import SideBySide
from tests.agents.support import Model, ask, gpt, recorded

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
