"""Any recorded call can be asked again, alone, and is paid for once."""

import json
import math
import threading

import polars as pl
import pytest

import filmlog as fl
from filmlog.shipped import DATA
from tests.agents.support import CLAUDE, GPT, Model, ask, gpt, recorded
from tests.agents.test_protocols import by_chat, by_messages, by_responses

FILM = DATA / "smollm3.jsonl"


@pytest.fixture
def rulings():
    return fl.calls(fl.load(FILM)).filter(step="rule")["event"]


def reask(server, runs, events=None, **options):
    url = getattr(server, "base_url", None) or server.url
    return fl.reask(runs, events, **{"model": GPT, "base_url": url, "progress": False} | options)


def test_a_films_call_is_sent_with_its_shape_and_new_part_and_is_mended(server, rulings, tmp_path):
    film = fl.example("smollm3")
    before = film.lines()
    server.write = lambda _, reply: reply | {"decision": "Uphold."}
    rows = reask(server, film, rulings[:2], bundle={"task": "Be fair."}, repeats=2, folder=tmp_path)
    assert rows.select("event", "repeat").rows() == [(it, n) for it in rulings[:2] for n in (1, 2)]
    assert {json.loads(it)["decision"] for it in rows["was"]} == {"overrule"}
    assert {json.loads(it)["decision"] for it in rows["reply"]} == {"uphold"}
    sent = server.requests[0].body
    assert "## task\nBe fair." in sent["messages"][-1]["content"]
    assert (sent["temperature"], sent["response_format"]["type"]) == (0.6, "json_schema")
    assert rows["input_tokens"].sum() == server.billed()["input_tokens"]
    assert rows["usd"].sum() == pytest.approx(
        fl.ledger(fl.load(tmp_path / "reask.filmlog"))["usd"][0]
    )
    assert (film.lines(), fl.load(rows["path"][0]).lines()) == (before, before)


def test_the_same_folder_pays_for_nothing_twice(server, rulings, tmp_path):
    server.fail("invalid", "invalid", "invalid", "rate_limit")
    first = reask(server, FILM, rulings[:2], folder=tmp_path)
    assert (first["failed"].to_list(), len(server.requests)) == ([True, False], 5)
    again = reask(server, FILM, rulings[:3], folder=tmp_path)
    assert (again["new_calls"].to_list(), len(server.requests)) == ([0, 0, 1], 6)
    assert again[:2].select("reply", "usd").equals(first.select("reply", "usd"))
    reask(server, FILM, rulings[1], folder=tmp_path, bundle={"task": "Another."})
    reask(server, FILM, rulings[1], folder=tmp_path, model="gpt-4o")
    assert len(server.requests) == 8


def test_a_failure_that_cost_nothing_is_asked_again(server, rulings, tmp_path):
    server.fail("bad_key")
    assert "401" in reask(server, FILM, rulings[0], folder=tmp_path)["reason"].item()
    assert not reask(server, FILM, rulings[0], folder=tmp_path)["failed"].item()


def test_a_budget_stops_it_with_the_rows_so_far_and_holds(server, rulings, tmp_path):
    for budget in (1e-9, None):
        with pytest.warns(fl.FilmlogWarning, match="8 of 9 calls weren't asked.*is spent"):
            rows = reask(server, FILM, rulings, folder=tmp_path, budget_usd=budget)
        assert (rows.height, len(server.requests)) == (1, 1)
    assert reask(server, FILM, rulings, folder=tmp_path, budget_usd=math.inf).height == 9


def test_a_dry_run_calls_nothing_and_estimates_what_is_left(server, rulings, tmp_path):
    reask(server, FILM, rulings[0], folder=tmp_path)
    rows = reask(server, FILM, rulings[:2], folder=tmp_path, dry_run=True)
    assert (rows["new_calls"].to_list(), len(server.requests)) == ([0, 1], 1)
    assert rows["new_usd"][1] == pytest.approx((628 * 0.15 + 35 * 0.6) / 1e6)
    assert rows["estimated"].all()


def test_a_hosted_model_is_asked_side_by_side(server, rulings, monkeypatch):
    for name, value in server.environ.items():
        monkeypatch.setenv(name, value)
    together = threading.Barrier(4)
    server.before_reply = lambda _: together.wait(20)
    fl.reask(FILM, rulings[:4], model=f"openai-chat:{GPT}", progress=False)
    assert server.most_in_flight == 4


def test_by_default_every_model_call_is_asked_and_a_shared_one_once(server):
    film = fl.example()
    rows = reask(server, [film, fl.fork(film, 40)], dry_run=True)
    calls = fl.calls(film).filter(kind="model", failed=False)
    assert sorted(rows["event"]) == sorted(calls["event"])


def span(n, messages):
    values = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "old"}
    if messages:
        parts = [{"role": role, "parts": [part]} for role, part in messages]
        values["gen_ai.input.messages"] = json.dumps(parts)
    times = {
        "startTimeUnixNano": f"176700000{n}000000000",
        "endTimeUnixNano": "1767000009000000000",
    }
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
    return {
        "traceId": "a" * 32,
        "spanId": str(n) * 16,
        "name": "chat",
        "attributes": attributes,
    } | times


@pytest.mark.filterwarnings("ignore::filmlog.FilmlogWarning")
def test_a_traces_call_keeps_its_roles_or_says_why_it_was_not_sent():
    talk = [("system", "Be brief."), ("user", "Hi."), ("assistant", "Hello."), ("user", "Bye.")]
    plain = [(role, {"type": "text", "content": text}) for role, text in talk]
    picture = [("user", {"type": "uri", "modality": "image", "uri": "cat.png"})]
    spans = [span(1, plain), span(2, None), span(3, picture)]
    trace = fl.loads(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    with Model() as model:
        rows = reask(model, trace, bundle={"user": "Ciao."}).sort("failed", "reason")
    [(_, _, sent)] = model.requests
    assert [(it["role"], it["content"]) for it in sent["messages"]] == [
        *talk[:3],
        ("user", "Ciao."),
    ]
    assert rows.select("reply", "failed").rows() == [
        ("You said: Ciao.", False),
        *[(None, True)] * 2,
    ]
    assert rows["reason"].str.contains("no prompt was recorded").sum() == 1
    assert rows.filter("failed")["usd"].to_list() == [0, 0]


def test_a_tool_that_ended_inside_a_call_is_not_taken_for_its_reply():
    log, actor = fl.create(), {"department": "agent", "role": "agent", "model": GPT}
    asked = {"task": "chat", "bundle": [{"name": "user", "text": "Hi."}], "locks": {}}
    wake = log.append("dept.woke", actor=actor, payload=asked)
    for payload in ({"kind": "tool", "reply": "4"}, {"kind": "model", "reply": "Hello."}):
        log.append("activity.completed", actor=actor, payload=payload, caused_by=wake.id)
    with Model() as model:
        rows = reask(model, log, [wake.id])
    assert rows.select("was", "failed").rows() == [("Hello.", False)]


@pytest.mark.parametrize(
    ("talk", "name"), [(by_chat, "gpt-4o"), (by_responses, "gpt-4o"), (by_messages, "anthropic:x")]
)
def test_an_agents_call_is_sent_whole_with_its_tools(talk, name):
    with Model() as model:
        log = recorded(lambda url: talk(url, False), model).log
        rows = reask(model, log, model=name)
    assert rows["reply"].to_list() == rows["was"].to_list()
    first, again = (
        [body | {"model": ""} for *_, body in it] for it in (model.requests[:2], model.requests[2:])
    )
    assert again == first
    assert model.requests[-1][2]["model"] == name.removeprefix("anthropic:")


def test_only_an_agents_plain_messages_can_go_to_another_protocol():
    def program(url):
        return ask(gpt(url), "Hello.", temperature=0.3), by_chat(url, False)

    with Model() as model:
        rows = reask(model, recorded(program, model).log, model=f"anthropic:{CLAUDE}")
    assert rows["failed"].to_list() == [False, True, True]
    assert (len(model.requests), model.requests[-1][0]) == (4, "/v1/messages")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"events": "evt_nothing"}, "None of these runs has"),
        ({"events": [3]}, "takes the ids"),
        ({"bundle": {"tsak": "Be fair."}}, "Did you mean 'task'"),
        ({"bundle": "Be fair."}, "gives parts their new texts"),
        ({"repeats": 0}, "from 1 up"),
    ],
)
def test_a_wrong_argument_is_refused_before_any_call(server, options, said):
    with pytest.raises(fl.FilmlogError, match=said):
        reask(server, FILM, **options)
    assert server.requests == []


def test_a_take_is_not_asked_again(server):
    takes = fl.calls(fl.load(FILM)).filter(pl.col("step") == "render")
    assert reask(server, FILM, takes)["failed"].all()
    assert server.requests == []
