import asyncio
import json
import random
import re
import signal
import sys
import threading

import pytest
from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models import infer_model
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

import filmlog as fl
from filmlog.calls import recording as attempts
from filmlog.prices import price
from tests.council.support import film, finish, of_type, start
from tests.servers import KEY, REFUSAL, Server, reply_to

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

# Each model, whether it is given a base_url, and where it must then knock.
WAYS = {
    "openai-compatible": ("gpt-4o-mini", True, "/v1/chat/completions"),
    "hosted openai": ("openai:gpt-4o-mini", False, "/v1/responses"),
    "hosted anthropic": ("anthropic:claude-sonnet-5-5", False, "/v1/messages"),
    "anthropic by tool call": ("anthropic:claude-3-5-haiku-latest", True, "/v1/messages"),
}
every_way = pytest.mark.parametrize("way", WAYS)


def on(server, way="openai-compatible", **options):
    model, served, _ = WAYS[way]
    where = {"base_url": server.base_url, "api_key": KEY} if served else {}
    return start(model, **where, **options)


def errors(council):
    return [event.payload.error for event in of_type(council.log, "activity.failed")]


@every_way
def test_the_ledger_equals_what_the_server_billed_failed_calls_included(server, way):
    server.fail("rate_limit", "server_error", None, "invalid", "cut_off", None, "wrong_shape")
    council = on(server, way)
    assert finish(council).state == "wrapped"
    total = fl.ledger(council.log).row(0, named=True)
    assert {name: total[name] for name in server.billed()} == server.billed()
    bills = ((b.model, b.input_tokens, b.output_tokens, b.cached_tokens) for b in server.bills)
    assert total["usd"] == pytest.approx(sum(price(*bill).usd for bill in bills))
    assert (total["unpriced"], total["scripted_calls"], total["seconds"] > 0) == (0, 0, True)
    said = ["429", "500", "isn't JSON", "cut short", "doesn't fit its schema"]
    assert all(words in error for words, error in zip(said, errors(council), strict=True))
    attempts = [e for e in of_type(council.log, "dept.woke") if e.actor.role != "renderer"]
    assert [request.path for request in server.requests] == [WAYS[way][2]] * len(attempts)
    assert fl.replay(council.log) is None


@every_way
def test_a_refused_key_stops_at_once_and_is_in_no_log(server, way):
    server.fail("bad_key")
    council = on(server, way)
    status = council.run()
    assert (status.state, [request.key for request in server.requests]) == ("failed", [KEY])
    assert "The key was refused" in status.reason
    assert "Incorrect API key: [key]" in errors(council)[0]
    assert KEY not in fl.export(council.log) + repr(council)


@pytest.mark.parametrize("way", ["openai-compatible", "hosted anthropic"])
def test_a_time_out_is_an_event(server, way):
    server.fail("time_out")
    council = on(server, way, timeout=0.2, attempts=1)
    assert council.run().state == "failed"
    assert "didn't reply in time" in errors(council)[0]
    assert "retry" in fl.failures(council.log)["actions"][0]


def test_a_server_that_is_not_there_is_a_failure_and_not_a_crash():
    with Server() as server:
        council = on(server, attempts=1)
    assert f"no connection to {server.base_url}" in council.run().reason


def test_the_wait_that_a_server_asks_for_is_kept(server):
    server.retry_after = "1"
    server.fail("rate_limit")
    council = on(server)
    council.run()
    failed, done = (of_type(council.log, f"activity.{end}")[0] for end in ("failed", "completed"))
    assert (done.at - failed.at).total_seconds() >= 0.99


def test_a_wait_of_an_hour_is_put_to_you(server):
    server.retry_after = "3600"
    server.fail("rate_limit")
    assert (on(server).run().state, len(server.requests)) == ("failed", 1)


def test_the_server_is_sent_the_recorded_bundle_and_your_sampling(server):
    council = on(server, sampling={"temperature": 0.25})
    council.run()
    wake, body = of_type(council.log, "dept.woke")[0].payload, server.requests[0].body
    system, user = (message["content"] for message in body["messages"])
    assert (system, body["temperature"]) == (wake.given("system message"), 0.25)
    names = ("brief", "skill", "task", "reply shape")
    assert user == "\n\n".join(f"## {name}\n{wake.given(name)}" for name in names)
    schema = body["response_format"]["json_schema"]["schema"]
    assert schema == json.loads(wake.given("reply_schema"))
    assert body["max_tokens"] == wake["max_tokens"]


@every_way
def test_a_refusal_is_tried_once_and_paid_for_and_its_reason_is_in_the_log(server, way):
    server.fail("refusal")
    council = on(server, way)
    assert (council.run().state, len(server.requests)) == ("failed", 1)
    assert f"refused: “{REFUSAL}”" in errors(council)[0]
    assert fl.ledger(council.log)["input_tokens"].item() == server.billed()["input_tokens"]


@every_way
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("no_credit", "credit or quota is used up. It said: “No credit.”"),
        ("forbidden", r"The key may not use .* It said: “No access.” Retry on another model"),
        ("no_model", r"http://127.0.0.1:\d+\S* has no model .* “Not found.”"),
        ("bad_request", "refused the request .* “Bad request.”"),
    ],
)
def test_what_waiting_cannot_mend_is_put_to_you_at_once_with_its_cause(server, way, fault, said):
    server.fail(fault)
    status = on(server, way).run()
    assert (status.state, len(server.requests)) == ("failed", 1)
    assert re.search(said, status.reason)


@pytest.mark.parametrize("way", ["openai-compatible", "hosted openai"])
def test_an_error_in_the_body_of_a_200_is_put_to_you_at_once(server, way):
    server.fail("error_in_200")
    status = on(server, way).run()
    assert (status.state, len(server.requests)) == ("failed", 1)
    assert "The upstream model is down." in status.reason


@every_way
def test_a_busy_server_that_names_no_wait_is_given_growing_ones(server, way, monkeypatch):
    monkeypatch.setattr(attempts, "WAITS", tuple(wait / 1000 for wait in attempts.WAITS))
    server.retry_after = None
    server.fail(*["overloaded"] * 5)
    council = on(server, way, attempts=6)
    assert council.run().state == "waiting"
    waits = [1000 * e.payload["retry_after"] for e in of_type(council.log, "activity.failed")]
    assert waits == pytest.approx([3, 9, 27, 60, 60])


def test_a_served_model_gets_its_own_name_and_the_limits_in_the_words_that_ollama_reads(server):
    sampling = {"max_tokens": 77, "thinking": False}
    start("ollama:llama3.2", base_url=server.base_url, sampling=sampling).run()
    start("mistral:7b", base_url=server.base_url, sampling={"thinking": "low"}).run()
    first, second = (request.body for request in server.requests)
    assert (first["model"], first["max_tokens"], first["reasoning_effort"]) == (
        "llama3.2",
        77,
        "none",
    )
    assert (second["model"], second["reasoning_effort"]) == ("mistral:7b", "low")
    assert second["max_tokens"] > 16_000


def test_a_served_model_that_turns_out_to_think_is_given_room_to(server):
    def lost_in_thought(body):
        message = {"role": "assistant", "content": "", "reasoning": "Let me see."}
        return body | {"choices": [{"index": 0, "message": message, "finish_reason": "length"}]}

    server.fail(lost_in_thought)
    assert start("qwen3", base_url=server.base_url).run().state == "waiting"
    first, second = (request.body["max_tokens"] for request in server.requests)
    assert first < 2000 < 16_000 < second


@pytest.mark.filterwarnings("ignore:Sampling parameters")
@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("anthropic:claude-sonnet-5-5", "temperature"),
        ("openai:o3", "temperature"),
        ("openai:gpt-4o-mini", "seed"),
        ("openai:gpt-4o-mini", "thinking"),
        ("openai:gpt-4o-mini", "temprature"),
    ],
)
def test_a_setting_that_the_provider_drops_is_warned_of_and_logged(server, model, setting):
    council = start(
        model, sampling={setting: True if setting == "thinking" else 1, "max_tokens": 900}
    )
    with pytest.warns(fl.FilmlogWarning, match=f"doesn't take {setting},"):
        council.run()
    assert setting not in server.requests[0].body
    assert list(of_type(council.log, "activity.completed")[0].payload["dropped"]) == [setting]


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("deepseek-r1:8b", None),
        ("gpt-4o-mini-finetuned-at-home", None),
        ("ollama:gpt-oss-20b", None),
        ("gpt-4o-mini-2024-07-18", "openai:gpt-4o-mini"),
    ],
)
def test_a_served_model_is_priced_only_by_its_exact_name(server, name, entry):
    council = start(name, base_url=server.base_url)
    council.run()
    assert of_type(council.log, "activity.completed")[0].cost.priced_as == entry


def test_your_own_client_is_left_as_you_set_it_up(server):
    model = infer_model("openai-chat:gpt-4o-mini")
    server.fail("server_error")
    council = start(model, attempts=1)
    assert (council.run().state, len(server.requests), model.client.max_retries) == ("failed", 1, 2)


def test_a_password_in_the_address_is_in_no_log(server):
    server.fail("bad_request")
    council = start("gpt-4o-mini", base_url=server.base_url.replace("//", "//me:hunter2-pw@"))
    council.run()
    assert "hunter2" not in fl.export(council.log)
    assert council.log[0].payload["settings"]["base_url"] == server.base_url


def test_a_server_of_your_own_is_never_sent_a_providers_key(server):
    for model in ("gpt-4o-mini", "anthropic:claude-sonnet-5-5"):
        start(model, base_url=server.base_url).run()
    assert [request.key for request in server.requests] == ["none", "none"]


def test_your_key_for_one_provider_is_not_sent_to_another(server):
    models = {"director": "anthropic:claude-sonnet-5-5"}
    council = start("openai:gpt-4o-mini", api_key="for-openai-only", models=models)
    council.answer(council.run().event, "A")
    council.step()
    assert [request.key for request in server.requests] == ["for-openai-only", KEY]


def test_a_log_cannot_make_you_call_the_server_that_it_names(server):
    log = on(server).log
    with pytest.raises(fl.FilmlogError, match="calls only what you name"):
        fl.Council(log).run()
    assert server.requests == []


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("gpt-4o-mini", "named with its provider"),
        ("nobody:model", "Unknown provider"),
        (
            "anthropic:claude-sonnet-5-5",
            "it needs a key. Set ANTHROPIC_API_KEY, or give api_key. For",
        ),
        ("ollama:llama3.2", "it needs an address"),
        (42, "is no model"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(server, monkeypatch, model, said):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(fl.FilmlogError, match=said):
        fl.Council(fl.create(), model)


def test_an_unlisted_model_is_unpriced(server):
    council = start("home-made", base_url=server.base_url)
    status = council.run()
    assert str(status.spent) == "1 call unpriced"
    assert fl.ledger(council.log).select("usd", "unpriced").row(0) == (None, 1)


def test_price_as_prices_your_own_model_and_the_event_says_so(server):
    council = start("home-made", base_url=server.base_url, price_as="openai:gpt-4o-mini")
    council.run()
    event = of_type(council.log, "activity.completed")[0]
    assert (event.actor.model, event.cost.priced_as) == ("home-made", "openai:gpt-4o-mini")
    assert event.cost.usd > 0


def test_pydantic_ais_test_model_makes_a_whole_film():
    log = film(TestModel()).log
    assert set(fl.ledger(log, by="model")["model"]) == {"test:test"}


def test_any_text_in_a_reply_is_recorded_and_the_log_still_opens(tmp_path):
    def speak(_, info):
        schema = info.model_request_parameters.output_object.json_schema
        reply = reply_to(schema, random.Random(0), text=lambda _: "नूर\u2028🧵\ud800")
        return ModelResponse([TextPart(json.dumps(reply))])

    film(FunctionModel(speak), log=fl.create(tmp_path / "film.jsonl"))
    assert fl.locks(fl.load(tmp_path / "film.jsonl"))["value"][0] == "नूर\u2028🧵?"


def test_it_runs_inside_a_running_event_loop_and_then_outside_it(server):
    async def cell():
        return council.run()

    council = on(server)
    assert asyncio.run(cell()).state == "waiting"
    assert finish(council).state == "wrapped"


def test_progress_names_who_is_at_work(server, capsys):
    on(server, progress=True).run()
    assert "call 1 · story wakes to propose the treatment" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")
def test_an_interrupted_call_is_recorded_and_the_film_resumes_from_its_file(server, tmp_path):
    def interrupt():
        if server.stalled.wait(30):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    server.fail("time_out")
    council = on(server, log=fl.create(tmp_path / "film.jsonl"), attempts=1)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        council.run()
    signal.signal(signal.SIGINT, usual)
    assert errors(council) == ["You interrupted the call. It may have been billed."]
    log = fl.load(tmp_path / "film.jsonl", append=True)
    assert fl.Council(log, "gpt-4o-mini", base_url=server.base_url).run().state == "waiting"
    assert (len(server.requests), fl.replay(log)) == (2, None)
