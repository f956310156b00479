"""Every call goes one way: it is reused only if it is the same, and a budget holds."""

import math
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import filmlog as fl
from filmlog.log.notes import ForkNote, Note
from tests.council.support import finish, start, swatch
from tests.servers import Server

MINI = "gpt-4o-mini"


@pytest.fixture
def other():
    with Server() as it:
        yield it


def opened(model, **options):
    """A film that has made its first call, and waits for a choice of treatment."""
    council = start(model, **options)
    assert council.run().state == "waiting"
    return council


def at_temperature(temperature, server):
    provider = OpenAIProvider(base_url=server.base_url, api_key="none")
    return OpenAIChatModel(MINI, provider=provider, settings={"temperature": temperature})


def test_another_server_is_asked_and_that_is_said_once_before_paying(server, other):
    first = opened(MINI, base_url=server.base_url)
    finish(first)
    second = start(MINI, base_url=other.base_url, reuse=first.log)
    with warnings.catch_warnings(action="error"), pytest.raises(fl.FilmlogWarning, match="same_as"):
        second.run()
    assert other.requests == []
    with pytest.warns(fl.FilmlogWarning) as said:
        finish(start(MINI, base_url=other.base_url, reuse=first.log))
    assert (len(said), len(other.requests)) == (1, len(server.requests))


def test_servers_that_are_declared_alike_share_replies(server, other):
    first = opened(MINI, base_url=server.base_url)
    alike = fl.Model(MINI, other.base_url, same_as=server.base_url + "/")
    reply = opened(alike, reuse=first.log).log[2].payload
    assert (other.requests, bool(reply.reused), reply.address) == ([], True, server.base_url)


def test_an_address_that_was_not_recorded_or_is_not_given_matches_any(server):
    stored = fl.example("smollm3")
    fl.Council(fl.fork(stored, 1), "smollm3", base_url=server.base_url, reuse=stored).run()
    assert server.requests == []
    first = opened(MINI, base_url=server.base_url)
    assert fl.Council(fl.fork(first.log, 1), reuse=first.log).run().state == "waiting"
    assert len(server.requests) == 1


def test_a_model_object_with_another_temperature_is_asked(server):
    first = opened(at_temperature(0.1, server))
    opened(at_temperature(0.1, server), reuse=first.log)
    opened(at_temperature(1.5, server), reuse=first.log)
    assert [it.body["temperature"] for it in server.requests] == [0.1, 1.5]


def test_a_judge_is_known_by_its_server_and_its_settings(server, other):
    film = fl.example()
    for model in (at_temperature(0.1, server), at_temperature(0.1, server)):
        fl.judge("Good?", model)(film)
    fl.judge("Good?", at_temperature(1.5, server))(film)
    with pytest.warns(fl.FilmlogWarning, match="same_as"):
        fl.judge("Good?", at_temperature(0.1, other))(film)
    assert (len(server.requests), len(other.requests)) == (2, 1)


def test_of_two_judges_at_once_one_pays(server, tmp_path):
    path = fl.example().save(tmp_path / "film.jsonl")
    judges = [fl.judge("Good?", MINI, server.base_url) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        grades = list(pool.map(lambda judge: judge(fl.load(path)), judges))
    assert (len(server.requests), grades[0]) == (1, grades[1])


def test_a_model_and_a_council_can_be_pickled(server):
    council = start(fl.Model(MINI, server.base_url, price_as="free"))
    status = pickle.loads(pickle.dumps(council)).run()
    assert (status.state, status.spent.usd, len(server.requests)) == ("waiting", 0, 1)


def test_a_role_can_be_given_its_own_model(server):
    models = {"critic": "critics", "camera/critic": "its-own"}
    council = start("usual", base_url=server.base_url, models=models)
    finish(council)
    calls = fl.calls(council.log).filter(kind="model")
    for department, role, model in calls.select("department", "role", "model").rows():
        assert model == models.get(f"{department}/{role}", models.get(role, "usual"))
    assert set(calls["model"]) == {"usual", "critics", "its-own"}


def spent_film(server):
    council = opened(MINI, base_url=server.base_url, budget_usd=1e-6)
    council.answer(council.status.event, "A")
    assert council.run().state == "over_budget"
    return council.log


def test_a_budget_holds_for_a_new_council(server):
    council = fl.Council(spent_film(server), MINI, base_url=server.base_url, progress=False)
    assert (council.budget_usd, council.run().state) == (1e-6, "over_budget")
    assert len(server.requests) == 1


def test_infinity_or_none_lifts_a_budget_for_good(server):
    served = {"model": MINI, "base_url": server.base_url, "renderer": swatch}
    by_infinity = fl.Council(spent_film(server), budget_usd=math.inf, **served)
    by_none = fl.Council(spent_film(server), **served)
    by_none.budget_usd = None
    for council in (by_infinity, by_none):
        assert council.run().state == "wrapped"
        assert fl.Council(council.log).budget_usd is None


def test_under_a_budget_a_call_with_no_price_stops_the_run_until_it_has_one(server):
    served = {"base_url": server.base_url, "renderer": swatch}
    council = opened("home-made", budget_usd=1, base_url=server.base_url)
    council.answer(council.status.event, "A")
    for status in (council.run(), fl.Council(council.log, "home-made", **served).run()):
        assert (status.state, len(server.requests)) == ("over_budget", 1)
        assert "price_as='free'" in status.reason
    status = fl.Council(council.log, "home-made", price_as="free", **served).run()
    assert (status.state, status.spent.usd, status.spent.unpriced) == ("wrapped", 0, 1)
    assert fl.replay(council.log) is None


def test_under_a_budget_a_server_that_reports_no_usage_stops_the_run(server):
    council = opened(MINI, base_url=server.base_url, budget_usd=1)
    council.answer(council.status.event, "A")
    server.fail(lambda reply: reply | {"usage": None})
    status = council.run()
    assert (status.state, len(server.requests)) == ("over_budget", 2)
    assert "didn't say what a call used" in status.reason


def test_a_free_model_runs_on_a_budget_of_nothing(server):
    opened("home-made", base_url=server.base_url, price_as="free", budget_usd=0)


def test_a_note_is_read_as_the_type_of_its_kind():
    fork = fl.fork(fl.example(), 1)
    fork.append("note.recorded", actor=fork[0].actor, payload={"text": "Hello."})
    notes = [event.payload for event in fl.loads(fl.export(fork)).since(1)]
    assert list(map(type, notes)) == [ForkNote, Note]
    assert notes[0].parent == "the-fitting"


def test_each_call_has_a_step():
    calls = fl.calls(fl.example("smollm3"))
    assert calls.filter(step="rule").height == calls.filter(role="director").height - 1 > 0
    assert {"write", "review", "rule", "render", "record"} <= set(calls["step"])


def test_only_an_opening_that_was_sent_before_is_shared():
    log, who = fl.create(), {"department": "story", "role": "maker", "model": "m"}
    for texts in (["same", "abcd", "tail"], ["same", "abXY", "tail"]):
        bundle = [{"name": "part", "text": text} for text in texts]
        asked = {"task": "t", "bundle": bundle, "locks": {}}
        wake = log.append("dept.woke", actor=who, payload=asked)
        cost = {"input_tokens": 1200, "output_tokens": 0, "usd": 3, "priced_as": "openai:gpt-4o"}
        reply = {"kind": "model"}
        log.append("activity.completed", actor=who, caused_by=wake.id, payload=reply, cost=cost)
    second = fl.calls(log, parts=True)[3:]
    assert second["shared_opening"].to_list() == [4, 2, 0]
    assert second["sent_before"].to_list() == [True, False, True]
    assert second["estimated_usd"].to_list() == [1, 1, 1]
