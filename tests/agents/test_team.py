"""A system with a date, a UUID and parallel calls is replayed, forked and billed by agent."""

import json
import re
from uuid import uuid4

import pytest

import filmlog as fl
from filmlog.projections.ignored import Ignored
from tests.agents.support import GPT, Model, ask, claude, gpt, recorded, replay
from tests.agents.team import CALLS, DEPARTMENTS, IGNORE, WRONG, Crew, is_right, team


@pytest.fixture(scope="module")
def plain():
    """Recorded with nothing ignored, and no departments named."""
    with Model(Crew()) as model:
        return recorded(team, model).log


def departments(log):
    return dict(fl.ledger(log, by="department").select("department", "calls").rows())


def test_nothing_is_ignored_unless_asked_and_a_miss_says_what_would_cure_it(plain):
    with pytest.raises(fl.FilmlogError, match=r"(?s)Today is.*ignore=\['date'\]"):
        replay(team, plain)
    with pytest.raises(fl.FilmlogError, match=r"(?s)Opened ticket.*ignore=\['date', 'uuid'\]"):
        replay(team, plain, ignore="date")
    with pytest.raises(fl.FilmlogError, match=r"(?s)plums.*a regular expression"):
        replay(team, plain, ignore=IGNORE, settings={"task": "plums"})


def test_ignore_may_be_given_at_replay_and_the_tools_get_the_new_values(plain):
    again = replay(team, plain, ignore=IGNORE)
    assert (again.status.returned, again.status.spent.calls) == ("The total is 8.", 0)
    assert fl.compare(plain, again.log).same
    assert is_right(replay(team, again.log).log)  # It inherits `ignore`.


def test_a_fork_inherits_ignore_and_pays_only_for_what_changes():
    with Model(Crew(is_faulty=True)) as model:
        agent = recorded(team, model, ignore=IGNORE, departments=DEPARTMENTS)
        assert (is_right(agent.log), is_right(agent.replayed())) == (0, 0)
        reopened = fl.Agent(agent.log, team, base_url=model.url)
        fork = reopened.intervene(fl.calls(agent.log).filter(reply=WRONG)["event"].item())
        fork.run()
    assert (is_right(fork.log), len(model.requests)) == (1, CALLS + 2)
    assert is_right(fork.replayed())
    assert departments(agent.log) == {"planner": 1, "worker": 6, "reviewer": 1}


def test_a_stopped_run_resumes_on_another_day():
    with Model(Crew()) as model:
        agent = fl.Agent(fl.create(), team, base_url=model.url, ignore=IGNORE)
        assert agent.run(lambda: len(model.requests) >= 4 and agent.stop()).state == "ready"
        agent.run()
    assert (is_right(agent.log), len(model.requests), is_right(agent.replayed())) == (1, CALLS, 1)


def test_with_no_names_given_each_agent_is_named_by_its_first_words(plain):
    named = {"You plan the work": 1, "You look up one price": 6, "You review the findings": 1}
    assert departments(plain) == named


def test_a_call_that_quotes_several_replies_lists_them_all(plain):
    calls = fl.calls(plain)
    findings = [event for event, reply in calls["event", "reply"].rows() if "cost" in reply]
    *others, review = (plain[wake] for wake in calls["wake"])
    assert sorted(review.payload.quotes) == sorted(findings)
    assert review.caused_by == review.payload.quotes[-1]
    assert [wake.payload.quotes for wake in others] == [None] * (CALLS - 1)


def test_each_worker_follows_from_the_planner_though_it_gets_one_line_of_the_plan(plain):
    planner, *others = fl.calls(plain).iter_rows(named=True)
    causes = [plain[call["wake"]].caused_by for call in others]
    assert causes.count(planner["event"]) == 2
    assert planner["event"] in fl.why(plain, plain[-1].id)["id"]


STEPS = ["Find the tide tables.", "Book the early ferry."]


@pytest.mark.parametrize(
    "plan",
    [
        "My plan:\n1. {}\n2. {}".format(*STEPS),
        json.dumps({"steps": STEPS}),
        {"name": "plan", "arguments": json.dumps({"steps": [{"do": step} for step in STEPS]})},
    ],
)
def test_a_step_of_a_plan_leads_back_to_it_unless_the_planner_was_given_that_step(plan):
    def program(url):
        ask(gpt(url), f"Plan the trip. You must include this: {STEPS[1]}")
        for step in (*STEPS, "Pack a warm coat."):
            ask(gpt(url), f"Do this step: {step} Then report.")

    with Model(lambda request: plan if "Plan the" in json.dumps(request) else "OK") as model:
        calls = fl.calls(log := recorded(program, model).log)
    assert [log[wake].caused_by for wake in calls["wake"]] == [None, calls["event"][0], None, None]


def test_departments_that_begin_alike_are_told_apart_and_an_ignored_value_parts_none(model):
    def program(url):
        opening = "You are a careful and helpful assistant. Your job is to"
        for system in (
            {"content": f"{opening} plan."},
            {"content": f"{opening} review."},
            {"content": f"{uuid4()}: Count the sheep."},
            {"content": f"{uuid4()}: Count the sheep."},
            {"content": "Anything.", "name": "critic"},
        ):
            gpt(url).chat.completions.create(model=GPT, messages=[{"role": "system"} | system])
        asked = {"model": "any", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi."}]}
        claude(url).messages.create(system=[{"type": "text", "text": "Greet them."}], **asked)
        ask(gpt(url), "Hello.")

    assert departments(recorded(program, model, ignore="uuid").log) == {
        "You are a careful and helpful": 1,
        "You are a careful and helpful … review": 1,
        "Count the sheep": 2,
        "critic": 1,
        "Greet them": 1,
        "agent": 1,
    }


def test_ignored_values_match_by_their_order_of_first_appearance(model):
    def naming(*numbers):
        return lambda url: ask(gpt(url), " ".join(f"Job-{n}" for n in numbers))

    log = recorded(naming(1, 2, 1), model, ignore=re.compile(r"job-\d+", re.IGNORECASE)).log
    assert replay(naming(2, 12, 2), log).status.returned == "You said: Job-2 Job-12 Job-2"
    with pytest.raises(fl.FilmlogError, match="wasn't recorded"):
        replay(naming(7, 8, 8), log)


def test_requests_that_differ_only_in_an_ignored_value_keep_their_own_replies_in_any_order():
    def asking(*days):
        return lambda url: {day: ask(gpt(url), f"2026-01-{day}") for day in days}

    with Model(lambda request: "Sun" if "-11" in json.dumps(request) else "Rain") as model:
        log = recorded(asking("11", "12"), model, ignore="date").log
    assert replay(asking("12", "11"), log).status.returned == {"11": "Sun", "12": "Rain"}


def test_a_value_that_a_stream_quotes_in_pieces_is_served_new(model):
    def program(url):
        asked = [{"role": "user", "content": (id := str(uuid4()))}]
        claude(url).messages.count_tokens(model="any", messages=asked)
        chunks = gpt(url).chat.completions.create(model=GPT, messages=asked, stream=True)
        return "".join(c.choices[0].delta.content or "" for c in chunks) == f"You said: {id}"

    assert replay(program, recorded(program, model).log, ignore="uuid").status.returned is True


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("At 2026-12-30T05:39:07.123+00:00.", "At T."),
        ("Wednesday, December 30, 2026 at 5:39 PM", " at "),
        ("Wed 30 Dec 2026, or 12/30/2026", ", or "),
        ("9b1deb4d3b7d4bad9bdd2b0d7b3dcb6d 1B9D6BCD-BBFD-4B2D-9B5D-AB8DFBBD4BED", " "),
        ("May I have 12 of version 1.2.3, at 3:1?", None),
    ],
)
def test_the_named_kinds_find_the_usual_forms_and_no_others(text, left):
    assert Ignored(["uuid", "date", "time"]).removed(text) == (left or text)


def test_a_date_in_a_models_name_is_never_ignored(model):
    log = recorded(lambda url: ask(gpt(url), "Hi.", "gpt-4o 2024-08-06"), model, ignore="date").log
    with pytest.raises(fl.FilmlogError, match="wasn't recorded"):
        replay(lambda url: ask(gpt(url), "Hi.", "gpt-4o 2024-11-20"), log)
