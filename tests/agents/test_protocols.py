"""The real SDKs get the same through filmlog as from the server, live, replayed and edited."""

import json
import threading

import openai
import pytest

import filmlog as fl
from tests.agents.support import CLAUDE, GPT, KEY, ask, claude, gpt, in_ledger, recorded

QUESTION = {"role": "user", "content": "What is the weather?"}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}


def weather(city):
    return {"Oslo": "snow"}.get(city, "sun")


def by_chat(url, stream):
    def call(**request):
        if not stream:
            return api.create(**request).choices[0].message
        with api.stream(**request) as events:
            return events.get_final_completion().choices[0].message

    api, history = gpt(url).chat.completions, [QUESTION]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
    while (said := call(model=GPT, messages=history, tools=tools)).tool_calls:
        id, tool = said.tool_calls[0].id, said.tool_calls[0].function
        function = {"name": tool.name, "arguments": tool.arguments}
        used = [{"id": id, "type": "function", "function": function}]
        history.append({"role": "assistant", "tool_calls": used})
        result = weather(**json.loads(tool.arguments))
        history.append({"role": "tool", "tool_call_id": id, "content": result})
    return said.content


def by_responses(url, stream):
    def call(**request):
        if not stream:
            return api.create(**request)
        with api.stream(**request) as events:
            return events.get_final_response()

    api, history = gpt(url).responses, [QUESTION]
    tools = [{"type": "function", "name": "weather", "parameters": CITY}]
    while not (said := call(model=GPT, input=history, tools=tools, instructions="Hi.")).output_text:
        used = said.output[0].model_dump(include={"type", "id", "call_id", "name", "arguments"})
        result = weather(**json.loads(used["arguments"]))
        history += [used, {"type": "function_call_output", "call_id": used["call_id"]}]
        history[-1]["output"] = result
    return said.output_text


def by_messages(url, stream):
    def call(**request):
        if not stream:
            return api.create(**request).content[0]
        with api.stream(**request) as events:
            return events.get_final_message().content[0]

    api, history = claude(url).messages, [QUESTION]
    options = {"model": CLAUDE, "max_tokens": 99, "system": "Hi."}
    options["tools"] = [{"name": "weather", "input_schema": CITY}]
    while (said := call(messages=history, **options)).type == "tool_use":
        used = said.model_dump(include={"type", "id", "name", "input"})
        result = {"type": "tool_result", "tool_use_id": said.id, "content": weather(**said.input)}
        history += [{"role": "assistant", "content": [used]}, {"role": "user", "content": [result]}]
    return said.text


every_protocol = pytest.mark.parametrize("talk", [by_chat, by_responses, by_messages])
plain_and_streamed = pytest.mark.parametrize("stream", [False, True])


@every_protocol
@plain_and_streamed
def test_a_run_is_billed_as_its_ledger_says_and_replays_with_no_server(model, talk, stream):
    agent = recorded(lambda url: talk(url, stream), model)
    assert agent.log[-1].payload.returned == "It is snowing in Oslo."
    assert in_ledger(agent.log) == model.billed()
    assert agent.status.spent.usd > 0
    first, second = fl.calls(agent.log).rows(named=True)
    assert json.loads(first["reply"])["tool_calls"][0]["name"] == "weather"
    assert agent.log[second["wake"]].caused_by == first["event"]
    assert agent.log[-1].caused_by == second["event"]
    for streams_now in (False, True):
        again = fl.Agent(fl.create(), lambda url, s=streams_now: talk(url, s), reuse=[agent.log])
        status = again.run()
        assert (status.returned, status.spent.calls) == ("It is snowing in Oslo.", 0)
    assert len(model.requests) == 2
    assert {key for _, key, _ in model.requests} == {KEY}
    assert KEY not in fl.export(agent.log)


@every_protocol
@plain_and_streamed
def test_an_edited_reply_is_text_or_tool_calls(model, talk, stream):
    agent = recorded(lambda url: talk(url, stream), model)
    first = fl.calls(agent.log)["event"][0]
    assert agent.intervene(first, reply="Go north.").run().returned == "Go north."
    assert len(model.requests) == 2
    rome = {"tool_calls": [{"name": "weather", "arguments": {"city": "Rome"}}]}
    fork = agent.intervene(first, reply=rome)
    assert fork.run().returned == "It is snowing in Oslo."
    assert "sun" in json.dumps(model.requests[2][2])
    assert fl.calls(fork.log)["intervened"].to_list() == [True, False, False]


@every_protocol
def test_a_fresh_draw_that_differs_only_in_its_ids_pays_for_nothing_after_it(model, talk):
    agent = recorded(lambda url: talk(url, True), model)
    fork = agent.intervene(fl.calls(agent.log)["event"][0])
    assert (fork.run().spent.calls, len(model.requests)) == (1, 3)
    assert fl.compare(agent.log, fork.log).same


def test_a_chunk_is_passed_on_as_it_comes_and_usage_only_if_asked_for(model):
    def program(url):
        chunks = []
        for chunk in gpt(url).chat.completions.create(model=GPT, messages=[QUESTION], stream=True):
            arrived.set()
            chunks.append(chunk)
        return [bool(chunk.choices) for chunk in chunks]

    arrived, waits = threading.Event(), []
    model.after_first_chunk = lambda: waits.append(arrived.wait(20))
    agent = recorded(program, model)
    assert (waits, agent.status.returned) == ([True], [True] * 3)
    assert in_ledger(agent.log) == model.billed()


def test_a_stream_that_the_program_leaves_early_is_still_costed(model):
    def program(url):
        with gpt(url).chat.completions.create(model=GPT, messages=[QUESTION], stream=True) as it:
            next(it)
        left.set()

    left = threading.Event()
    model.after_first_chunk = lambda: left.wait(20)
    assert in_ledger(recorded(program, model).log) == model.billed()


@every_protocol
def test_a_stream_that_breaks_is_a_failure_that_the_program_sees(model, talk):
    model.faults.append("break")
    seen = []

    def program(url):
        with pytest.raises(Exception, match=r"(?i)connection") as error:
            talk(url, True)
        seen.append(error)

    agent = recorded(program, model)
    assert (agent.status.state, agent.status.spent.unpriced, len(seen)) == ("failed", 1, 1)
    assert fl.calls(agent.log)["failed"].to_list() == [True]


def test_a_failure_is_recorded_and_never_replayed_and_filmlog_retries_nothing(model):
    model.faults.extend([429, 500])
    agent = recorded(lambda url: ask(gpt(url), "Hello."), model)
    assert fl.calls(agent.log)["failed"].to_list() == [True, True, False]
    assert KEY not in fl.export(agent.log)
    again = fl.Agent(
        fl.create(), lambda url: ask(gpt(url, max_retries=0), "Hello."), reuse=agent.log
    )
    assert again.run().returned == "You said: Hello."
    model.faults.append(500)
    alone = recorded(lambda url: ask(gpt(url, max_retries=0), "Hello."), model)
    assert (len(model.requests), alone.status.state) == (4, "failed")


def test_a_count_of_tokens_is_no_call_and_an_embedding_is_one(model):
    def program(url):
        counted = claude(url).messages.count_tokens(model=CLAUDE, messages=[QUESTION])
        embedded = gpt(url).embeddings.create(model="text-embedding-3-small", input=["Oslo"])
        return [counted.input_tokens, embedded.data[0].embedding]

    agent = recorded(program, model)
    assert (in_ledger(agent.log), agent.status.spent.unpriced) == (model.billed(), 0)
    assert fl.Agent(fl.create(), program, reuse=agent.log).run().returned == [7, [0.5, 0.25]]


def test_a_chain_that_the_provider_keeps_cannot_go_on_from_an_edited_reply(model):
    def program(url):
        first = gpt(url).responses.create(model=GPT, input="One.")
        return gpt(url).responses.create(model=GPT, input="Two.", previous_response_id=first.id).id

    agent = recorded(program, model)
    assert fl.Agent(fl.create(), program, reuse=agent.log).run().returned == agent.status.returned
    with pytest.raises(fl.FilmlogError, match="send the whole history"):
        agent.intervene(fl.calls(agent.log)["event"][0], reply="Edited.").run()
    assert len(model.requests) == 2


def test_only_the_secret_path_and_the_known_apis_are_served(model):
    def program(url):
        assert url.startswith("http://127.0.0.1:")
        with pytest.raises(openai.NotFoundError):
            ask(gpt(url.rsplit("/", 2)[0] + "/v1"), "Hello.")
        with pytest.raises(openai.NotFoundError, match="doesn't record files"):
            gpt(url).files.list()
        return "refused"

    with pytest.warns(fl.FilmlogWarning, match="doesn't record"):
        assert (recorded(program, model).status.returned, model.requests) == ("refused", [])


def test_a_request_past_the_limit_is_refused(model):
    with pytest.raises(fl.FilmlogError, match="16 MiB at most"):
        recorded(lambda url: ask(gpt(url), "a" * 2**24), model)
    assert model.requests == []
