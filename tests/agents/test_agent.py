"""Recording, replaying and forking a program, and what that costs."""

import asyncio
import json
import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import openai
import pytest

import filmlog as fl
from filmlog.shipped import DATA
from tests.agents.growth import RULES, conversation
from tests.agents.support import GPT, KEY, Model, ask, gpt, in_ledger, recorded, replay


def pipeline(url):
    """Five calls. The second and the fourth depend on the first."""
    client = gpt(url)
    plan = ask(client, "Plan a route.")
    route = ask(client, f"Follow this: {plan}")
    ask(client, "Name a colour.")
    report = ask(client, f"Report on this: {route}")
    ask(client, "Name a bird.")
    return report


def test_editing_the_first_of_five_calls_pays_for_the_two_that_depend_on_it(model):
    agent = recorded(pipeline, model)
    before = agent.log.lines()
    fork = agent.intervene(fl.calls(agent.log)["event"][0], reply="Go north.")
    status = fork.run()
    assert (status.spent.calls, len(model.requests)) == (2, 7)
    assert status.returned.endswith("Follow this: Go north.")
    assert fl.calls(fork.log)["reused"].to_list() == [False, False, True, False, True]
    assert not fl.compare(agent.log, fork.log).same
    assert agent.log.lines() == before
    assert replay(pipeline, fork.log).status.returned == status.returned


def test_a_call_in_a_forks_past_is_served_and_not_appended_again(model, tmp_path):
    agent = recorded(pipeline, model)
    agent.intervene(fl.calls(agent.log)["event"][3], "Done.", tmp_path / "fork.jsonl")
    fork = agent.resumed(fl.load(tmp_path / "fork.jsonl", append=True))
    assert (fork.run().returned, fl.calls(fork.log).height, len(model.requests)) == ("Done.", 5, 5)


def test_a_cause_is_the_call_whose_reply_is_quoted(model):
    log = recorded(pipeline, model).log
    calls = fl.calls(log)
    events = calls["event"]
    causes = [log[wake].caused_by for wake in calls["wake"]]
    assert causes == [None, events[0], None, events[1], None]
    chain = fl.why(log, log[-1].id).filter(type="activity.completed")["id"]
    assert chain.to_list() == [events[3], events[1], events[0]]


def test_a_reply_that_is_only_a_word_of_the_prompts_is_no_cause():
    with Model(lambda _: "north") as model:
        log = recorded(lambda url: [ask(gpt(url), f"{n}: north?") for n in "ab"], model).log
    assert [log[wake].caused_by for wake in fl.calls(log)["wake"]] == [None, None]


def test_the_first_fork_says_that_tools_run_again(model):
    agent = recorded(pipeline, model)
    with pytest.warns(fl.FilmlogWarning, match="tools run again for real") as said:
        for event in fl.calls(agent.log)["event"][:2]:
            agent.intervene(event)
    assert len(said) == 1


def test_equal_requests_get_their_replies_in_order_until_they_run_out():
    def samples(n):
        return lambda url: [ask(gpt(url), "Pick a number.") for _ in range(n)]

    numbers = count()
    with Model(lambda _: str(next(numbers))) as model:
        agent = recorded(samples(3), model)
        fork = agent.intervene(fl.calls(agent.log)["event"][1])
        assert fork.run().returned == ["0", "3", "2"]
    assert replay(samples(3), agent.log).status.returned == ["0", "1", "2"]
    with pytest.raises(fl.FilmlogError, match="recorded 3 times, asked 4"):
        replay(samples(4), agent.log)


def test_with_no_budget_parallel_calls_are_not_held_back_and_may_come_in_any_order():
    def in_order(*words):
        def program(url):
            with ThreadPoolExecutor(len(words)) as pool:
                return sorted(pool.map(lambda word: ask(gpt(url), word), words))

        return program

    def together(request):
        all_here.wait(20)
        return request["messages"][0]["content"].upper()

    all_here = threading.Barrier(3)
    with Model(together) as model:
        agent = recorded(in_order("a", "b", "c"), model)
    again = replay(lambda url: sorted(ask(gpt(url), word) for word in "cba"), agent.log)
    assert again.status.returned == agent.status.returned == ["A", "B", "C"]
    assert fl.compare(agent.log, again.log).same


@pytest.mark.parametrize(
    ("change", "shown"),
    [({"text": "It is 10:07."}, r"(?s)recorded: .*10:05.*asked: .*10:07"), ({"seed": 4}, "seed")],
)
def test_a_miss_fails_loudly_with_its_first_difference(model, change, shown):
    def program(url, **options):
        ask(gpt(url), "Something else entirely.")
        try:
            return ask(gpt(url), **{"text": "It is 10:05."} | options)
        except openai.BadRequestError:
            return "The program hid the error."

    log = recorded(program, model).log
    again = fl.Agent(fl.create(), lambda url: program(url, **change), reuse=log)
    with pytest.raises(fl.FilmlogError, match=shown):
        again.run()
    assert again.status.state == "failed"
    assert replay(lambda url: program(url, prompt_cache_key="new"), log).status.state == "wrapped"


def test_a_program_that_raises_is_finished_and_marked(model):
    def program(url):
        raise ValueError(f"{ask(gpt(url), 'Hello.')} {KEY}")

    agent = recorded(program, model)
    assert agent.run().state == "wrapped"
    assert (agent.log[-1].payload.raised, len(model.requests)) == (
        "ValueError: You said: Hello. [key]",
        1,
    )


def test_at_the_budget_the_program_gets_an_error_that_is_not_retried(model):
    def program(url):
        client = gpt(
            url, http_client=openai.DefaultHttpxClient(event_hooks={"request": [sent.append]})
        )
        return [ask(client, word) for word in "abc"]

    sent = []
    agent = recorded(program, model, budget_usd=1e-9)
    assert (agent.status.state, len(sent), len(model.requests)) == ("over_budget", 2, 1)
    assert "Raise it" in agent.status.reason
    assert fl.Agent(agent.log, program, base_url=model.url).run().state == "over_budget"
    status = fl.Agent(agent.log, program, base_url=model.url, budget_usd=math.inf).run()
    assert (status.state, len(model.requests), fl.calls(agent.log).height) == ("wrapped", 3, 3)


def test_a_raised_budget_outlasts_a_restart(model):
    agent = recorded(pipeline, model, budget_usd=1e-9)
    agent.budget_usd = 5
    assert fl.Agent(agent.log, pipeline, base_url=model.url).budget_usd == 5


def test_under_a_budget_a_call_with_no_price_stops_the_run(model):
    def program(url):
        return [ask(gpt(url), word, model="home-made") for word in "abc"]

    status = recorded(program, model, budget_usd=1).status
    assert (status.state, "price_as" in status.reason, len(model.requests)) == (
        "over_budget",
        True,
        1,
    )
    assert recorded(program, model, budget_usd=1, price_as="free").status.spent.usd == 0
    model.faults.append("no_usage")
    assert recorded(lambda url: ask(gpt(url), "a"), model).status.spent.usd is None


def test_a_stopped_run_has_no_result_and_resumes(model):
    agent = fl.Agent(fl.create(), pipeline, base_url=model.url)
    status = agent.run(watch=lambda: len(model.requests) == 2 and agent.stop())
    assert (status.state, len(model.requests)) == ("ready", 2)
    assert (agent.run().state, len(model.requests)) == ("wrapped", 5)


def test_another_server_is_asked_unless_it_is_declared_alike(model):
    log = recorded(pipeline, model).log
    with Model() as other:
        recorded(pipeline, other, reuse=log, same_as=model.url)
        assert other.requests == []
        with pytest.warns(fl.FilmlogWarning, match="same_as") as said:
            recorded(pipeline, other, reuse=log)
    assert len(other.requests) == 5
    assert [it.category for it in said].count(fl.FilmlogWarning) == 1


@pytest.mark.parametrize("step", ["", "This is step {}. "])
def test_a_conversations_log_grows_with_what_is_new(model, step):
    agent = recorded(conversation, model, settings={"turns": 20, "step": step})
    assert len(b"".join(agent.log.lines())) < len(RULES) + 20 * 6000
    bundle = fl.bundle(agent.log, fl.calls(agent.log)["event"][-1])
    sent = model.requests[-1][2]["messages"]
    assert bundle.rows() == [(message["role"], message["content"]) for message in sent]
    assert fl.compare(agent.log, agent.replayed()).same


def test_an_async_program_is_run(model):
    async def program(url):
        return await asyncio.to_thread(ask, gpt(url), "Hello.")

    assert recorded(program, model).status.returned == "You said: Hello."


def test_a_run_that_makes_no_call_says_so(model):
    with pytest.warns(fl.FilmlogWarning, match="no call reached filmlog"):
        recorded(lambda url: None, model)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"base_url": None}, "Give `base_url`.*or `reuse`"),
        ({"base_url": "localhost"}, "web address"),
        ({"program": "python my_agent.py"}, "command as a list"),
        ({"log": "run.jsonl"}, "log of its own"),
        ({"reuse": "run.jsonl"}, "take logs"),
        ({"budget_usd": -1}, "from 0 up"),
        ({"ignore": "("}, "regular expression"),
        ({"ignore": 7}, "regular expression"),
        ({"departments": ["planner"]}, "a phrase"),
        ({"settings": {"no such": 1}}, "keywords or variables"),
    ],
)
def test_a_wrong_argument_says_what_to_give(model, arguments, said):
    with pytest.raises(fl.FilmlogError, match=said):
        fl.Agent(**{"log": fl.create(), "program": pipeline, "base_url": model.url} | arguments)


def test_the_log_works_like_any_other(model, tmp_path):
    agent = recorded(pipeline, model, tmp_path / "run.jsonl")
    log = fl.load(tmp_path / "run.jsonl")
    assert in_ledger(fl.scan(tmp_path)) == model.billed()
    assert fl.verify(log).sealed == len(log)
    assert "Name a bird." in fl.report(log, tmp_path / "report.html").read_text("utf-8")
    assert fl.inspector(log).screens.view["n"] == len(log)
    fl.label(log, fl.calls(log)["event"][0], "wrong")
    assert fl.labels(log)["label"].to_list() == ["wrong"]
    rows = fl.score(tmp_path, {"length": lambda log: len(log[-1].payload.returned)})
    assert rows.select("outcome", "length").row(0) == ("wrapped", len(agent.status.returned))


def test_a_judge_is_shown_the_task_and_the_result():
    def grades(request):
        is_judge = "rubric" in json.dumps(request)
        return '{"reason": "Fine.", "grade": 4}' if is_judge else "Take the coast road."

    with Model(grades) as model:
        log = recorded(lambda url: ask(gpt(url), "Plan a route.").upper(), model).log
        judge = fl.judge("Is it right?", GPT, model.url)
        trace = fl.loads((DATA / "traces" / "location-scout.jsonl").read_bytes())
        assert judge(log) == judge(trace) == 4
    shown = model.requests[1][2]["messages"][-1]["content"]
    assert "Plan a route." in shown
    assert "TAKE THE COAST ROAD." in shown


@pytest.mark.parametrize("planted", [True, False])
def test_attribution_names_a_planted_fault_and_nothing_without_one(planted, tmp_path):
    def say(request):
        text = request["messages"][-1]["content"]
        is_faulty = planted and text.startswith("Follow") and not faults_made
        faults_made.extend([text] * is_faulty)
        return "Into the sea." if is_faulty else f"About {text}"

    def score(log):
        return ("sea" not in log[-1].payload.returned) + noise.gauss(0, 0.1)

    faults_made, noise = [], random.Random(0)
    with Model(say) as model:
        agent = recorded(pipeline, model)
        rows = fl.attribute(agent, score, folder=tmp_path, progress=False)
    named = rows.filter("decisive")["event"].to_list()
    assert named == [fl.calls(agent.log)["event"][1]] * planted


def test_a_command_is_given_the_address_in_each_sdks_variables(model):
    names = "$OPENAI_BASE_URL $OPENAI_API_BASE $ANTHROPIC_BASE_URL/v1 $ANTHROPIC_API_URL/v1"
    with pytest.warns(fl.FilmlogWarning, match="no call reached filmlog"):
        status = recorded(["sh", "-c", f"echo {names} ${{OPENAI_API_KEY:+key}}"], model).status
    assert status.returned.split() == [*["[endpoint]"] * 4, "key"]
