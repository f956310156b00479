"""Two requests are the same only if the server would see no difference. Keys stay out of it."""

import gzip
import json
import runpy

import openai
import pytest

import filmlog as fl
from filmlog.shipped import DATA
from tests.agents.support import (
    CLAUDE,
    GPT,
    HTTP,
    KEY,
    Model,
    Raw,
    ask,
    claude,
    gpt,
    post,
    recorded,
    replay,
)
from tests.agents.test_replies import chat_stream, delta

SECRET, OTHER = "made-up-4f9a8b7c", "made-up-0d1e2f3a"


def sending(path="chat/completions", **fields):
    return lambda url: post(url, path, **fields).status_code


def schema(*names):
    shape = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": shape}}


def mcp(**fields):
    return [{"type": "mcp", "server_url": "https://tools.example/mcp"} | fields]


def is_replayed(model, recording, asking):
    log = recorded(recording, model).log
    assert SECRET not in fl.export(log)
    try:
        return replay(asking, log).status.returned == 200
    except fl.FilmlogError:
        return False


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"prompt": {"variables": {"key": "C"}}}, {"prompt": {"variables": {"key": "D"}}}),
        (
            {"response_format": schema("why", "answer")},
            {"response_format": schema("answer", "why")},
        ),
        ({"path": "chat/completions?api-version=1"}, {"path": "chat/completions?api-version=2"}),
        ({"template": {"eos_token": "a"}}, {"template": {"eos_token": "b"}}),
        ({"tools": mcp(headers={"Team": "red"})}, {"tools": mcp(headers={"Team": "blue"})}),
    ],
)
def test_a_difference_that_the_server_would_see_is_a_miss(model, one, other):
    assert is_replayed(model, sending(**one), sending(**one))
    assert not is_replayed(model, sending(**one), sending(**other))


@pytest.mark.parametrize(
    "with_key",
    [
        lambda key: {"path": f"chat/completions?v=1&key={key}"},
        lambda key: {"tools": mcp(authorization=key)},
        lambda key: {"tools": mcp(headers={"X-Gate": f"Bearer {key}"})},
        lambda key: {"tools": mcp(server_url=f"https://tools.example/mcp?api_key={key}")},
        lambda key: {"mcp_servers": [{"authorization_token": key}]},
        lambda key: {"data_sources": [{"parameters": {"authentication": {"key": key}}}]},
    ],
)
def test_a_key_is_sent_but_neither_logged_nor_matched_even_if_the_reply_echoes_it(with_key):
    with Model(lambda request: Raw({"echo": [request, model.urls]})) as model:
        assert is_replayed(model, sending(**with_key(SECRET)), sending(**with_key(OTHER)))
    assert SECRET in json.dumps([model.urls, model.requests])


def test_the_order_of_keys_outside_a_schema_does_not_count(model):
    assert is_replayed(model, sending(seed=1, top_p=1), sending(top_p=1, seed=1))


def test_each_page_of_a_list_has_its_own_answer(model):
    def program(url):
        return [HTTP.get(f"{url}/models{query}").json() for query in ("", "?page_token=2")]

    model.faults.extend([Raw({"page": 1}), Raw({"page": 2})])
    log = recorded(program, model).log
    assert replay(program, log).status.returned == [{"page": 1}, {"page": 2}]


def test_the_value_of_an_ordinary_variable_replays_unchanged(model, monkeypatch):
    def program(url):
        return ask(gpt(url), "orders-2026-eu-west")

    monkeypatch.setenv("PARTITION_KEY", "orders-2026-eu-west")
    said = replay(program, recorded(program, model).log).status.returned
    assert said == "You said: orders-2026-eu-west"


def test_a_key_that_a_stream_quotes_in_pieces_is_not_logged(model):
    def program(url):
        chunks = gpt(url).chat.completions.create(model=GPT, messages=[], stream=True)
        heard.append("".join(chunk.choices[0].delta.content or "" for chunk in chunks))

    heard, text = [], f"It is {KEY}, I think."
    pieces = [text[n : n + 4] for n in range(0, len(text), 4)]
    chunks = [delta(content=piece) for piece in pieces]
    for chunk, piece in zip(chunks, pieces, strict=True):
        chunk["choices"][0]["logprobs"] = {"content": [{"token": piece}]}
    model.faults.append(chat_stream(*chunks))
    log = recorded(program, model).log
    replay(program, log)
    assert heard == [text, "It is [key], I think."]
    stored = log[fl.calls(log)["event"].item()].payload["response"]
    assert [piece for piece in pieces[2:-3] if piece in stored] == []


@pytest.mark.parametrize("is_its_own", [True, False])
def test_a_key_goes_only_to_its_own_server(model, monkeypatch, recwarn, is_its_own):
    def program(url):
        claude(url).messages.create(model=CLAUDE, max_tokens=9, messages=[{"content": "Hi."}])

    with Model() as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", (model if is_its_own else other).url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        model.faults.append(None if is_its_own else 404)
        status = recorded(program, model).status
    assert [key for _, key, _ in model.requests] == [KEY if is_its_own else ""]
    assert status.state == ("wrapped" if is_its_own else "failed")
    assert ("is for ANTHROPIC_BASE_URL" in status.reason) is not is_its_own


def test_one_providers_key_never_goes_to_the_other(monkeypatch):
    from filmlog.agents.credentials import keys_for_other_servers

    for sdk, key in {"OPENAI": SECRET, "ANTHROPIC": OTHER}.items():
        monkeypatch.setenv(f"{sdk}_API_KEY", key)
        monkeypatch.delenv(f"{sdk}_BASE_URL", raising=False)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    assert [*keys_for_other_servers(["https://api.openai.com/v1"])] == [OTHER]
    assert [*keys_for_other_servers(["https://gateway.example/v1"])] == []


@pytest.mark.parametrize("status", [400, 404, 401, 429, 503])
def test_a_refusal_that_the_program_handles_replays_and_an_outage_does_not(model, status):
    def program(url):
        try:
            return ask(gpt(url, max_retries=0), "A long question.")
        except openai.APIStatusError as error:
            return [error.status_code, ask(gpt(url), "A short one.")]

    model.faults.append(status)
    agent = recorded(program, model)
    assert KEY not in fl.export(agent.log)
    if status in (400, 404):
        again = replay(program, agent.log)
        assert again.status.returned == agent.status.returned == [status, "You said: A short one."]
        assert fl.compare(agent.log, again.log).same
    else:
        assert (agent.status.state, f"answered {status}" in agent.status.reason) == ("failed", True)
        assert agent.run().returned == "You said: A long question."
        assert agent.replayed()[-1].payload.returned == "You said: A long question."


def test_a_protocol_is_known_by_how_its_path_ends_and_a_body_may_be_in_gzip(model):
    def program(url):
        azure = openai.AzureOpenAI(
            azure_endpoint=url, api_key=KEY, api_version="1", http_client=HTTP
        )
        body = gzip.compress(json.dumps({"model": GPT, "input": "Zip."}).encode())
        zipped = HTTP.post(f"{url}/responses", content=body, headers={"Content-Encoding": "gzip"})
        bare = post(url.removesuffix("/v1"), "messages", model=CLAUDE)
        return [ask(azure, "Hello."), zipped.status_code, bare.status_code]

    agent = fl.Agent(fl.create(), program, base_url=model.url.removesuffix("/v1"))
    status = agent.run()
    assert (status.returned, status.spent.unpriced) == (["You said: Hello.", 200, 200], 0)
    azure = f"/openai/deployments/{GPT}/chat/completions?api-version=1"
    assert model.urls == ["/v1/responses", "/v1/messages", azure]
    assert agent.replayed()[-1].payload.returned == status.returned


def test_a_websocket_and_ollamas_own_api_are_refused_by_name(model):
    def program(url):
        probe = HTTP.get(f"{url}/responses", headers={"Upgrade": "websocket"})
        assert (probe.status_code, "use HTTP" in probe.text) == (426, True)
        post(url.removesuffix("/v1"), "api/chat").raise_for_status()

    with pytest.warns(fl.FilmlogWarning, match="doesn't record"):
        agent = recorded(program, model)
    assert (agent.status.state, "Ollama's own API" in agent.status.reason) == ("failed", True)
    assert (model.requests, fl.calls(agent.log).height) == ([], 0)


@pytest.mark.parametrize("name", ["run-1", "edited", "draws/event-2-r3-79d1043d"])
def test_a_recording_from_an_earlier_release_replays(name):
    log = fl.load(DATA / "agent" / f"{name}.jsonl")
    program = runpy.run_path(str(DATA / "agent" / "desk.py"))["desk"]
    assert fl.compare(log, replay(program, log).log).same


def test_an_earlier_recording_replays_though_it_kept_no_query_and_blanked_more():
    """Its events are as that release wrote them."""
    log, actor = fl.create(), {"department": "agent", "role": "agent", "model": GPT}
    fields = {"model": GPT, "prompt": {"variables": {"key": "[key]"}}}
    asked = {"task": "call", "bundle": [{"name": "user", "text": "Hello."}], "locks": {}}
    asked |= {"request": {"path": "chat/completions", "fields": fields}, "digest": "0" * 32}
    wake = log.append("dept.woke", actor=actor, payload=asked)
    chunks = [["message", json.dumps(delta(content="Hi."))], ["message", "[DONE]"]]
    reply = {"kind": "model", "reply": "Hi.", "response": chunks}
    log.append("activity.completed", actor=actor, payload=reply, caused_by=wake.id)

    def program(url):
        response = post(url, "chat/completions?api-version=1", prompt={"variables": {"key": "C"}})
        return response.json()["choices"][0]["message"]["content"]

    assert replay(program, log).status.returned == "Hi."
