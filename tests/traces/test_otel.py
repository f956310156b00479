import json
from base64 import b64encode
from datetime import UTC, datetime

import pytest

import filmlog as fl
from filmlog.prices import price

pytestmark = pytest.mark.filterwarnings("ignore::filmlog.FilmlogWarning")

T0 = 1_760_000_000 * 10**9
WHEN = datetime.fromtimestamp(1_760_000_000, UTC)
OP = "gen_ai.operation.name"
TRACE = "ab" * 16


def span(n, parent=None, attributes=None, *, start=None, end=None, **more):
    """A flat span that starts at second n, and ends after those with higher numbers."""
    return {
        "trace_id": TRACE,
        "span_id": f"{n:016x}",
        "parent_span_id": parent and f"{parent:016x}",
        "name": f"span-{n}",
        "start_time": T0 + (n if start is None else start) * 10**9,
        "end_time": T0 + (100 - n if end is None else end) * 10**9,
        "attributes": attributes or {},
        **more,
    }


def tokens(input, output):
    return {"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output}


def chat(input=10, output=2, model="gpt-4o"):
    return {OP: "chat", "gen_ai.request.model": model, **tokens(input, output)}


def agent(name):
    return {OP: "invoke_agent", "gen_ai.agent.name": name}


def tool(name):
    return {OP: "execute_tool", "gen_ai.tool.name": name}


def load(*values):
    return fl.loads(json.dumps(values))


def totals(log):
    return fl.ledger(log).select("calls", "input_tokens", "output_tokens").row(0)


def findings(log):
    return " ".join(log[0].payload["findings"])


def of_type(log, type):
    return [event for event in log if event.type == type]


def request(*spans, batches="resourceSpans", scopes="scopeSpans", id=str):
    def value(v):
        return {"intValue": str(v)} if isinstance(v, int) else {"stringValue": v}

    spans = [
        {
            "traceId": id(s["trace_id"]),
            "spanId": id(s["span_id"]),
            "parentSpanId": id(s["parent_span_id"] or ""),
            "name": s["name"],
            "startTimeUnixNano": str(s["start_time"]),
            "endTimeUnixNano": s["end_time"],
            "attributes": [{"key": k, "value": value(v)} for k, v in s["attributes"].items()],
        }
        for s in spans
    ]
    resource = {"attributes": [{"key": "service.name", "value": value("shop")}]}
    return {batches: [{"resource": resource, scopes: [{"spans": spans}]}]}


RUN = [span(3, 1, tool("look")), span(2, 1, chat(56, 7), end=3), span(1, None, agent("scout"))]
ENVELOPES = {
    "one request": json.dumps(request(*RUN), indent=2),
    "an array": json.dumps([request(s) for s in RUN]),
    "a request a line": "\n".join(json.dumps(request(s)) for s in RUN),
    "beside other signals": json.dumps(request(*RUN)) + '\n{"resourceLogs": []}\n{}',
    "tempo": json.dumps(request(*RUN, batches="batches", scopes="instrumentationLibrarySpans")),
    "tempo v2": json.dumps({"trace": request(*RUN)}),
    "snake case": json.dumps(request(*RUN, batches="resource_spans", scopes="scope_spans")),
    "a span a line": "\n".join(map(json.dumps, RUN)),
    "under a key": json.dumps({"spans": RUN}),
    "parents first": json.dumps(RUN[::-1]),
}


@pytest.mark.parametrize("text", ENVELOPES.values(), ids=ENVELOPES)
def test_every_envelope_gives_the_same_log(text):
    assert [event.id for event in fl.loads(text)] == [event.id for event in load(*RUN)]


def test_a_run_becomes_a_note_a_wake_and_activities_in_time_order():
    log = load(*RUN)
    note, began, woke, replied, looked, ended = log
    assert (note.actor.department, note.payload.kind, note.at) == ("you", "import", began.at)
    assert "“ran inside”, not “was caused by”" in note.payload.text
    assert [e.caused_by for e in log] == [None, None, began.id, woke.id, began.id, began.id]
    assert {(e.actor.department, e.gate, e.round) for e in log.since(1)} == {("scout", None, 0)}
    assert (woke.actor, woke.payload["span_id"]) == (replied.actor, "0000000000000002")
    assert (replied.cost.usd, replied.cost.seconds) == (price("gpt-4o", 56, 7, at=WHEN).usd, 1)
    assert (looked.payload.kind, looked.payload["name"], looked.cost) == ("tool", "look", None)
    assert (looked.payload["seconds"], ended.payload["seconds"]) == (94, 98)


def test_ids_depend_on_neither_the_files_name_nor_its_folder(tmp_path):
    paths = [tmp_path / "a.json", tmp_path / "other" / "b.txt"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(RUN))
    a, b = map(fl.load, paths)
    assert (a.name, b.name) == ("a", "b")
    assert list(a) == list(b) == list(fl.load(a.save(tmp_path / "a.jsonl")))


@pytest.mark.parametrize(
    "spell",
    [str.upper, lambda id: id and "0x" + id, lambda id: b64encode(bytes.fromhex(id)).decode()],
)
def test_a_parent_is_found_however_its_id_is_spelled(spell):
    log = load(request(span(10)), request(span(11, 10), id=spell))
    assert log[2].caused_by == log[1].id
    assert log[2].payload["span_id"] == spell("000000000000000b")


def test_a_numeric_id_is_kept_as_text():
    id = 9_007_199_254_740_993_001
    log = load({"context": {"span_id": id}}, {"span_id": 2, "parent": {"span_id": id}})
    assert (log[1].payload["span_id"], log[2].caused_by) == (str(id), log[1].id)


@pytest.mark.parametrize(
    "start", [T0, str(T0), T0 // 10**3, T0 // 10**6, T0 / 10**9, "2025-10-09T10:53:20+02:00"]
)
def test_a_flat_spans_time_is_read_in_any_unit(start):
    assert load(span(1) | {"start_time": start})[1].at == WHEN


def test_departments_are_the_nearest_agent_or_else_the_service():
    spans = [span(1, None, agent("you")), span(2, 1, chat()), span(3, 1, agent("b"))]
    log = load(request(*spans, span(4, 3), span(5, 4, chat()), span(6, None, chat())))
    assert [e.actor.department for e in of_type(log, "dept.woke")] == ["you (agent)", "b", "shop"]


def test_placeholders_are_not_taken_for_names():
    resource = {"attributes": {"service.name": "unknown_service:python"}}
    log = load(span(1, None, {"logfire.msg": "Ask gpt-4o"}, name="Ask {model}", resource=resource))
    assert (log[1].actor.department, log[1].payload["name"]) == ("agent", "Ask gpt-4o")


OLD = {"gen_ai.usage.prompt_tokens": 100, "gen_ai.usage.completion_tokens": 5}
DIALECTS = {
    "new": tokens(100, 5) | {"gen_ai.usage.cache_read.input_tokens": 60},
    "old and new": OLD | tokens("100", 5.0) | {"gen_ai.usage.cache_read_input_tokens": 60},
    "old": OLD | {"gen_ai.usage.cache_read_input_tokens": 60},
    "input too small for its cache": tokens(40, 5) | {"gen_ai.usage.cache_read_input_tokens": 60},
    "openinference": {
        "llm.token_count.prompt": 100,
        "llm.token_count.completion": 5,
        "llm.token_count.prompt_details.cache_read": 60,
    },
    "vercel": {
        "ai.usage.promptTokens": 100,
        "ai.usage.outputTokens": 5,
        "ai.usage.cachedInputTokens": 60,
    },
    "claude code": {
        "input_tokens": 30,
        "output_tokens": 5,
        "cache_read_tokens": 60,
        "cache_creation_tokens": 10,
    },
}


@pytest.mark.parametrize("attributes", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_input_that_includes_its_cache(attributes):
    cost = load(span(1, None, attributes))[-1].cost
    assert (cost.input_tokens, cost.output_tokens, cost.cached_tokens) == (100, 5, 60)


def test_a_parents_total_is_not_added_to_its_calls():
    top = span(1, None, agent("a") | tokens(113, 4))
    log = load(top, span(2, 1), span(3, 2, chat(56)), span(4, 1, chat(57)))
    assert totals(log) == (2, 113, 4)
    assert "disagree" not in findings(log)


@pytest.mark.parametrize(
    "key", ["gen_ai.usage.input_tokens", "gen_ai.aggregated_usage.input_tokens"]
)
def test_a_total_that_disagrees_is_reported_and_not_counted(key):
    log = load(span(1, None, agent("a") | {key: 500}), span(2, 1, chat(56)))
    assert totals(log) == (1, 56, 2)
    assert "500 input tokens against 56" in findings(log)


def test_a_call_told_three_times_counts_once_with_all_that_each_span_knows():
    body = {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}
    outer = {"gen_ai.request.model": "m", "gcp.vertex.agent.llm_request": json.dumps(body)}
    log = load(
        span(1, None, outer | tokens(10, 2)),
        span(2, 1, chat() | {"operation.cost": 0.25}),
        span(3, 2, tokens(10, 2) | {"gen_ai.usage.cache_read_input_tokens": 4}),
    )
    (call,) = of_type(log, "activity.completed")
    assert (call.cost.usd, call.cost.cached_tokens, call.actor.model) == (0.25, 4, "gpt-4o")
    assert fl.bundle(log, call.id).rows() == [("user", "Hello")]
    assert "disagree" not in findings(log)


def test_a_call_whose_tool_makes_another_call_counts_as_well():
    log = load(span(1, None, chat()), span(2, 1, tool("ask")), span(3, 2, chat()))
    assert totals(log) == (2, 20, 4)


def test_an_unlabelled_span_that_sums_its_agents_is_no_call():
    top = span(1, None, {"gen_ai.request.model": "m", **tokens(10, 2)})
    assert totals(load(top, span(2, 1, agent("a")), span(3, 2, chat()))) == (1, 10, 2)


@pytest.mark.parametrize(("second_starts", "calls"), [(2, 1), (6, 2)])
def test_one_response_recorded_twice_at_one_time_counts_once(second_starts, calls):
    same = chat() | {"gen_ai.response.id": "r"}
    log = load(span(1), span(2, 1, same, end=5), span(3, 1, same, start=second_starts))
    assert len(of_type(log, "dept.woke")) == totals(log)[0] == calls


@pytest.mark.parametrize(("outer", "inner"), [(chat(), {OP: "chat"}), ({OP: "chat"}, chat())])
def test_a_span_without_usage_around_or_inside_a_call_is_that_call(outer, inner):
    log = load(span(1, None, outer), span(2, 1, inner))
    assert (len(of_type(log, "dept.woke")), totals(log)) == (1, (1, 10, 2))


def test_logfires_pending_copy_of_a_span_is_left_out():
    log = load(
        span(2, 1, tool("t") | {"logfire.span_type": "pending_span"}), span(1, None, tool("t"))
    )
    assert [event.type for event in log.since(1)] == ["activity.completed"]


@pytest.mark.parametrize(
    ("attributes", "usd"),
    [
        (chat() | {"llm.cost.total": 0.5}, 0.5),
        (chat() | {"operation.cost": 0}, 0),
        (chat(model="openai/gpt-4o"), price("gpt-4o", 10, 2, at=WHEN).usd),
        (chat() | {"gen_ai.system": "a-proxy"}, price("gpt-4o", 10, 2, at=WHEN).usd),
        (chat(model="my-own-model"), None),
    ],
)
def test_a_cost_is_kept_or_priced_or_unpriced(attributes, usd):
    assert load(span(1, None, attributes))[-1].cost.usd == usd


def test_a_call_is_priced_as_of_its_own_time():
    old = datetime(2025, 5, 1, tzinfo=UTC)
    then = load(span(1, None, chat(model="o3"), start_time=old.isoformat()))[-1].cost.usd
    assert then == price("o3", 10, 2, at=old).usd > price("o3", 10, 2, at=WHEN).usd


def test_a_call_without_usage_is_a_wake_and_a_finding():
    log = load(span(1, None, chat(float("nan"), None)))
    assert (log[1].type, log[2].cost) == ("dept.woke", None)
    assert "no tokens and no cost" in findings(log)


def event(name, **attributes):
    return {"name": name, "attributes": attributes}


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


CONTENT = {
    "gen_ai": {
        "gen_ai.system_instructions": '[{"type": "text", "content": "Be brief"}]',
        "gen_ai.input.messages": json.dumps([said("user", "Hi")]),
        "gen_ai.output.messages": [said("assistant", "Hello")],
    },
    "openllmetry": {
        "gen_ai.prompt.10.role": "user",
        "gen_ai.prompt.10.content": "Hi",
        "gen_ai.prompt.2.role": "system",
        "gen_ai.prompt.2.content": "Be brief",
        "gen_ai.completion.0.content": "Hello",
    },
    "openinference": {
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": "Be brief",
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.contents.0.message_content.text": "Hi",
        "llm.output_messages.0.message.content": "Hello",
    },
    "phoenix, nested": {
        "llm": {
            "input_messages": [
                {"message": {"role": "system", "content": "Be brief"}},
                {"message": {"role": "user", "content": "Hi"}},
            ],
            "output_messages": [{"message": {"content": "Hello"}}],
        }
    },
    "vercel": {
        "ai.prompt.messages": '[{"role": "system", "content": "Be brief"},'
        '{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]',
        "ai.response.text": "Hello",
    },
    "older logfire": {
        "events": json.dumps(
            [
                {"event.name": "gen_ai.system.message", "content": "Be brief"},
                {"event.name": "gen_ai.user.message", "content": "Hi"},
                {"event.name": "gen_ai.choice", "message": {"content": "Hello"}},
            ]
        )
    },
    "strands": [
        event("gen_ai.system.message", content="Be brief"),
        event("gen_ai.user.message", content='[{"text": "Hi"}]'),
        event("gen_ai.choice", message='[{"text": "Hello"}]'),
    ],
    "one event": [
        event(
            "gen_ai.client.inference.operation.details",
            **{
                "gen_ai.input.messages": [said("system", "Be brief"), said("user", "Hi")],
                "gen_ai.output.messages": [said("assistant", "Hello")],
            },
        )
    ],
}


@pytest.mark.parametrize("content", CONTENT.values(), ids=CONTENT)
def test_messages_become_the_bundle_wherever_they_were_kept(content):
    attributes, events = ({}, content) if isinstance(content, list) else (content, [])
    log = load(span(1, None, chat() | attributes, events=events))
    assert fl.bundle(log, log[-1].id).rows() == [("system", "Be brief"), ("user", "Hi")]
    assert log[-1].payload.reply == "Hello"


@pytest.mark.parametrize(
    "text", ['[{"role": "user", "cont', '{"content": "x", "n": 1}', "नम\u2028🎬"]
)
def test_text_that_is_no_list_of_messages_is_kept_as_it_is(text):
    log = load(span(1, None, chat() | {"gen_ai.input.messages": text, "ai.response.text": text}))
    assert fl.bundle(log, log[-1].id).rows() == [("prompt", text)]
    assert log[-1].payload.reply == text


def test_a_lone_surrogate_is_recorded_safely():
    log = load(span(1, None, chat(model="m\ud800") | {"output.value": "a\ud800"}, name="\udc00"))
    assert log[-1].payload.reply == "a?"


def test_a_phoenix_dataframe_loads():
    row = {
        "context.span_id": "a",
        "context.trace_id": "t",
        "parent_id": float("nan"),
        "start_time": T0 // 10**6,
        "attributes.llm.token_count.prompt": 12.0,
        "attributes.llm.token_count.completion": 3.0,
    }
    inner = {"context.span_id": "b", "parent_id": "a", "span_kind": "LLM", "status_code": "ERROR"}
    log = load(row | {"name": "Planner", "span_kind": "AGENT"}, row | inner)
    assert totals(log) == (1, 12, 3)
    assert (log[-2].type, log[-2].actor.department, log[1].at) == (
        "activity.failed",
        "Planner",
        WHEN,
    )


@pytest.mark.parametrize("code", [2, "STATUS_CODE_ERROR", "ERROR"])
def test_a_failed_call_keeps_its_cost(code):
    log = load(span(1, None, chat(), status={"code": code, "message": "Too long"}))
    assert (fl.failures(log)["error"].to_list(), totals(log)) == (["Too long"], (1, 10, 2))


def test_a_failure_is_listed_though_spans_ran_inside_it():
    raised = [event("exception", **{"exception.message": "No such place"})]
    log = load(span(1, None, tool("book"), status={"code": 2}, events=raised), span(2, 1, chat()))
    assert fl.failures(log)["error"].to_list() == ["No such place"]
    assert fl.why(log, log[3].id)["summary"][-1] == "Began book"


def test_missing_parents_and_times_are_reported_and_left_null():
    log = load(span(1, 9, chat(), start_time=None, end_time=0), span(2, parent_span_id="0" * 16))
    assert [(e.caused_by, e.at) for e in of_type(log, "dept.woke")] == [(None, None)]
    assert "parent is missing from the file (1): span-1" in findings(log)
    assert "time is missing (1): span-1" in findings(log)


def test_a_skewed_clock_never_puts_a_span_before_its_parent():
    log = load(span(1, start=50), span(2, 1, chat(), start=9, end=4))
    assert [e.caused_by for e in log.since(2)] == [log[1].id, log[2].id, log[1].id]
    assert log[-2].cost.seconds is None
    assert "end before they start" in findings(log)


def test_a_span_is_read_once_in_its_trace():
    call = span(1, None, chat())
    log = load(call, call, call | {"trace_id": "cd" * 16}, span(2), span(2, None, chat(1, 1)))
    assert totals(log) == (3, 21, 5)
    assert "repeats, read once (1)" in findings(log)
    assert "differ but share an id" in findings(log)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([span(3, 1), span(1, 2), span(2, 1)], "span span-1 .*lead back to itself"),
        ([span(1, 1)], "lead back to itself"),
        ([span(1, None, chat(-1))], "span-1 .*`gen_ai.usage.input_tokens`.*-1"),
        ([span(1, None, chat(True))], "should be a number"),
        ([span(1, None, {"operation.cost": float("inf")})], "`operation.cost`.*inf"),
        ([span(1), span(2, start_time="noon")], "entry 2, field `start_time`"),
        ([span(1), 7], "entry 2: .*but it is 7"),
        ([request(span(1) | {"span_id": ""})], r"scopeSpans\.0\.spans\.0\.spanId`: it is missing"),
        ([request()], "holds no spans"),
    ],
)
def test_a_fault_names_its_place(values, message):
    with pytest.raises(fl.FilmlogError, match=message):
        load(*values)


def test_a_chain_of_spans_far_deeper_than_pythons_stack_loads():
    spans = [{"span_id": n, "parent_id": n - 1 or None} for n in range(5_000, 0, -1)]
    spans[0]["attributes"] = spans[-1]["attributes"] = chat()
    log = load(*spans)
    assert totals(log) == (1, 10, 2)
    assert fl.why(log, of_type(log, "activity.completed")[0].id).height == 5_001
