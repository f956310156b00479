"""What real servers do to a request. The errors' wording is from their own bug trackers."""

import pytest
from pydantic_ai import ModelResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel

import filmlog as fl
from filmlog.calls.players.quirks import was_cut
from tests.council.support import finish, of_type, start
from tests.players.test_models import errors, every_way, on

pytestmark = pytest.mark.filterwarnings("error::filmlog.FilmlogWarning")


def replies(council):
    return [it for it in of_type(council.log, "activity.completed") if it.payload.kind == "model"]


def bad_request(message):
    return 400, {"error": {"message": message, "type": "invalid_request_error"}}


def with_usage(**usage):
    return lambda body: body | {"usage": {"prompt_tokens": 1000, "completion_tokens": 100} | usage}


@pytest.mark.parametrize(
    ("refused", "fallback"),
    [(["json_schema"], "json_object"), (["json_schema", "json_object"], "text")],
)
def test_a_server_that_refuses_a_schema_is_asked_in_a_form_that_it_takes(server, refused, fallback):
    def refuse(body):
        is_refused = body.get("response_format", {}).get("type") in refused
        return is_refused and bad_request("This response_format type is unavailable now")

    server.refuse = refuse
    council = on(server, attempts=1)
    with pytest.warns(fl.FilmlogWarning, match="refuses a JSON schema") as warned:
        assert finish(council).state == "wrapped"
    assert {it.payload.fallback for it in replies(council)} == {fallback}
    assert (len(server.requests) - len(server.bills), len(warned)) == (len(refused), 1)
    assert fl.replay(council.log) is None


@pytest.mark.parametrize(
    ("said", "sent"),
    [
        (
            "This model's maximum context length is 8192 tokens. However, you requested {total} "
            "tokens (1568 in the messages, {asked} in the completion).",
            None,
        ),
        (
            "This model's maximum context length is 8192 tokens. However, you requested {asked} "
            "output tokens and your prompt contains at least 1568 input tokens.",
            None,
        ),
        ("max_tokens is too large: {asked}. This model supports at most 8192 tokens.", 8192),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
    ],
)
def test_a_server_that_refuses_our_token_limit_gets_one_that_it_takes(server, said, sent):
    def refuse(body):
        asked = body.get("max_tokens", 0)
        return asked > 8192 and bad_request(said.format(asked=asked, total=asked + 1568))

    server.refuse = refuse
    council = start("qwen3", base_url=server.base_url, sampling={"thinking": "low"}, attempts=1)
    assert council.run().state == "waiting"
    assert server.requests[1].body.get("max_tokens") == sent
    assert replies(council)[0].payload["max_tokens"] == (sent or "none")


def test_a_cap_that_leaves_no_room_for_the_prompt_is_given_up_too(server):
    """vLLM first checks the limit against its context, and only then counts the prompt."""

    def refuse(body):
        asked = body.get("max_tokens", 0)
        if asked > 8192:
            return bad_request(f"max_tokens={asked} cannot be greater than max_model_len=8192.")
        return asked + 1568 > 8192 and bad_request(
            f"'max_tokens' or 'max_completion_tokens' is too large: {asked}. This model's maximum "
            "context length is 8192 tokens and your request has 1568 input tokens"
        )

    server.refuse = refuse
    council = start("qwen3", base_url=server.base_url, sampling={"thinking": "low"}, attempts=1)
    assert council.run().state == "waiting"
    assert [it.body.get("max_tokens") for it in server.requests[1:3]] == [8192, None]


def test_a_limit_that_you_set_is_never_changed(server):
    server.refuse = lambda _: bad_request("max_tokens is too large: 9000. At most 8192.")
    status = on(server, sampling={"max_tokens": 9000}).run()
    assert (status.state, len(server.requests)) == ("failed", 1)


def test_a_prompt_that_is_too_long_by_itself_names_the_context(server):
    said = "This model's maximum context length is 512 tokens. (900 in the completion)"
    server.refuse = lambda _: bad_request(said)
    status = on(server).run()
    assert ("doesn't fit the context" in status.reason, len(server.requests)) == (True, 2)


def test_a_full_context_is_tried_once_and_named(server):
    def overflow(reply):
        ending = {"stop_reason": "model_context_window_exceeded"}
        if isinstance(reply, dict):
            return reply | ending
        return [event | {"delta": ending} if "delta" in event else event for event in reply]

    server.fail(overflow)
    council = on(server, "hosted anthropic")
    assert (council.run().state, len(server.requests)) == ("failed", 1)
    assert "context was full at" in errors(council)[0]
    assert fl.ledger(council.log)["calls"].item() == 1


def test_a_prompt_that_the_server_cut_is_warned_of_and_marked(server):
    def ask(tokens_read):
        server.fail(with_usage(prompt_tokens=tokens_read))
        brief = "a film about " + "rain on a lane " * 2250
        council = start("llama3.2", brief=brief, base_url=server.base_url)
        council.run()
        return replies(council)[0].payload.get("prompt_cut")

    assert ask(20_480) is None
    with pytest.warns(fl.FilmlogWarning, match="4,096 tokens.*OLLAMA_CONTEXT_LENGTH"):
        assert ask(4096) == 4096
    with pytest.warns(fl.FilmlogWarning, match="2,050 tokens"):  # Some versions keep half.
        assert ask(2050) == 2050


@pytest.mark.parametrize("name", ["smollm2", "smollm3"])
def test_no_whole_prompt_of_a_real_film_is_taken_to_be_cut(name):
    log = fl.example(name)
    for reply in (event for event in log if event.cost):
        parts = log[reply.caused_by].payload.bundle
        sent = " ".join(part.text for part in parts if part.name != "reply_schema")
        assert not was_cut(sent, reply.cost.input_tokens)


QUOTA = {"code": 429, "message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}
RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        ((429, [{"error": QUOTA | {"details": [RETRY_INFO]}}]), 41),
        ((429, {"error": QUOTA | {"details": [RETRY_INFO]}}), 41),
        ((200, {"error": {"code": 429, "message": "Slow down."}}), 3),
        ((200, {"error": {"code": 429, "metadata": {"headers": {"Retry-After": "7"}}}}), 7),
    ],
)
def test_a_rate_limit_is_one_however_it_comes_and_its_wait_is_kept(server, answer, wait):
    server.retry_after, server.refuse = None, lambda _: answer
    (council := on(server, attempts=1)).run()
    failed = of_type(council.log, "activity.failed")[0].payload
    assert "rate limit" in failed.error
    assert (failed.retryable, failed.retry_after) == (True, wait)


@pytest.mark.parametrize(("before", "state"), [("", "waiting"), ("A first try: ", "failed")])
def test_a_reply_that_was_filed_as_reasoning_is_taken_unless_it_is_a_draft(server, before, state):
    def misfiled(body):
        message = body["choices"][0]["message"]
        message |= {"content": "", "reasoning_content": before + message["content"]}
        return body

    server.fail(misfiled)
    assert on(server, attempts=1).run().state == state


def test_a_fallback_model_runs_and_is_priced_as_the_model_that_answered(server):
    server.fail("server_error", "rate_limit", "bad_key")
    council = start(FallbackModel("openai-chat:gpt-4o-mini", "anthropic:claude-sonnet-5-5"))
    council.answer(council.run().event, "A")
    council.step()
    first, second = (reply.cost.priced_as for reply in replies(council)[:2])
    assert (first.partition(":")[0], second) == ("anthropic", "openai:gpt-4o-mini")
    assert ["(500)" in error for error in errors(council)] == [True]


@pytest.mark.parametrize("accepts_the_second", [True, False])
def test_a_reply_that_a_fallback_rejects_is_paid_for(server, accepts_the_second):
    def is_rejected(response: ModelResponse):
        return response.model_name == "gpt-4o" or not accepts_the_second

    server.fail(with_usage(), with_usage())
    model = FallbackModel("openai-chat:gpt-4o", "openai-chat:gpt-4o-mini", fallback_on=is_rejected)
    (council := start(model, attempts=1)).run()
    cost = next(event.cost for event in council.log if event.cost)
    assert (cost.input_tokens, cost.usd) == (2000, pytest.approx(0.0035 + 0.00021))


def test_a_cost_that_an_anthropic_stream_states_is_kept(server):
    def stating(events):
        events[-2]["usage"]["cost"] = 0.25
        return events

    (council := start(name := "anthropic:claude-sonnet-5-5")).run()
    wake = council.log[replies(council)[0].caused_by]
    unlimited = {key: value for key, value in wake.payload.plain().items() if key != "max_tokens"}
    wake = council.log.append("dept.woke", actor=wake.actor, payload=unlimited)
    server.fail(stating)
    outcome = fl.Model(name).play(wake, council.log)
    assert (server.requests[-1].body["stream"], outcome.cost["usd"]) == (True, 0.25)


def test_a_pydantic_ai_that_hides_the_servers_reply_is_refused(server, monkeypatch):
    monkeypatch.delattr(OpenAIChatModel, "_process_response")
    with pytest.raises(fl.FilmlogError, match="can't learn what a call costs"):
        fl.Model("one", server.base_url)


@pytest.mark.parametrize(("fault", "requests"), [("time_out", 1), ("server_error", 2)])
def test_a_call_that_times_out_stops_a_budget_and_one_that_is_refused_does_not(
    server, fault, requests
):
    server.fail(fault)
    model = fl.Model("gpt-4o-mini", server.base_url, timeout=2)
    council = start(model, budget_usd=1)
    status = council.run()
    assert (len(server.requests), status.state == "over_budget") == (requests, requests == 1)
    assert council.run().state == "waiting"


def test_models_are_equal_if_their_settings_are_and_a_timeout_of_their_own_stands(server):
    model, slow = fl.Model("one", server.base_url), fl.Model("one", server.base_url, timeout=900)
    assert len({model, fl.Model("one", server.base_url)}) == 1
    assert model not in (slow, fl.Model("one", server.base_url, api_key="other"))
    assert [each.with_default_timeout(5).timeout for each in (model, slow)] == [5, 900]


def test_a_live_call_is_priced_by_what_its_reply_says(server):
    def cost_of(edit):
        server.fail(edit)
        (council := on(server)).run()
        return replies(council)[0].cost

    assert cost_of(lambda body: with_usage()(body) | {"model": "gpt-4o"}).usd == 0.0035
    assert cost_of(with_usage(prompt_tokens_details={"audio_tokens": 9})).audio_input_tokens == 9
    with pytest.warns(fl.FilmlogWarning, match="cost nothing"):
        assert cost_of(with_usage(cost=0)).usd == 0


@every_way
def test_a_cost_that_the_server_states_is_the_cost(server, way):
    server.fail(lambda body: body | {"usage": body["usage"] | {"cost": 0.0123}})
    (council := on(server, way)).run()
    cost = replies(council)[0].cost
    assert (cost.usd, cost.stated) == (0.0123, True)


def test_anthropics_searches_and_fast_mode_are_priced(server):
    def searched(reply):
        usage = (reply if isinstance(reply, dict) else reply[0]["message"])["usage"]
        usage |= {"speed": "fast", "server_tool_use": {"web_search_requests": 3}}
        return reply

    server.fail(searched)
    (council := start("anthropic:claude-opus-4-8")).run()
    cost = replies(council)[0].cost
    assert (cost.searches, cost.tier, cost.usd > 0.03) == (3, "fast", True)
