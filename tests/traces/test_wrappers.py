"""One run, in the shapes that different tools write, reads the same from each."""

import json

import pytest

import filmlog as fl
from tests.traces.test_otel import T0, WHEN, agent, chat, event, of_type, span, tool, totals

pytestmark = pytest.mark.filterwarnings("error::filmlog.FilmlogWarning")

MESSAGES = [{"role": "user", "content": "Hi"}]
COUNTS = {"prompt_tokens": 56, "completion_tokens": 7, "total_tokens": 63}


def run(top, call, use, names=("scout", "chat", "look")):
    """An agent that runs for 9 seconds, with a model call of 2 and then a tool call of 3."""
    return [
        span(1, None, top, start=0, end=9, name=names[0]),
        span(2, 1, call, start=1, end=3, name=names[1]),
        span(3, 1, use, start=4, end=7, name=names[2]),
    ]


GEN_AI = run(
    agent("scout"),
    chat(56, 7) | {"gen_ai.input.messages": json.dumps(MESSAGES), "gen_ai.output": "Hello"},
    tool("look") | {"gen_ai.tool.args": "north", "gen_ai.output": "A cove"},
)


def any_agent():
    spans = json.loads(json.dumps(GEN_AI).replace('e": "chat", "gen', 'e": "call_llm", "gen'))
    for row in spans:
        row["context"] = {"trace_id": 2**100, "span_id": int(row.pop("span_id"))}
        row["parent"] = {"span_id": 1 if row.pop("parent_span_id") else None}
    return {"spans": spans, "final_output": "Hello"}


def jaeger():
    def convert(row):
        parent = {"refType": "CHILD_OF", "traceID": "ab", "spanID": row["parent_span_id"]}
        return {
            "traceID": "ab",
            "spanID": row["span_id"],
            "operationName": row["name"],
            "references": [parent] if row["parent_span_id"] else [],
            "startTime": row["start_time"] // 1000,
            "duration": (row["end_time"] - row["start_time"]) // 1000,
            "tags": [{"key": key, "value": value} for key, value in row["attributes"].items()],
            "logs": [],
            "processID": "p1",
        }

    spans, processes = list(map(convert, GEN_AI)), {"p1": {"serviceName": "shop", "tags": []}}
    return {"data": [{"traceID": "ab", "spans": spans, "processes": processes}], "errors": None}


def nested():
    top, *children = (
        {
            "span_id": row["span_id"],
            "span_name": row["name"],
            "timestamp": f"2025-10-09T08:53:{20 + (row['start_time'] - T0) // 10**9}Z",
            "duration": f"PT{(row['end_time'] - row['start_time']) / 10**9}S",
            "span_attributes": {key: str(value) for key, value in row["attributes"].items()},
            "child_spans": [],
        }
        for row in GEN_AI
    )
    return {"trace_id": "ab", "spans": [top | {"child_spans": children}]}


def mlflow(version):
    def encoded(**attributes):
        return {f"mlflow.{key}": json.dumps(value) for key, value in attributes.items()}

    response = {"choices": [{"message": {"role": "assistant", "content": "Hello"}}]}
    call = {"spanType": "CHAT_MODEL", "spanInputs": {"model": "gpt-4o", "messages": MESSAGES}}
    if version == 2:
        response["usage"] = COUNTS
    else:
        call["chat.tokenUsage"] = {"input_tokens": 56, "output_tokens": 7, "total_tokens": 63}
    spans = run(
        encoded(spanType="AGENT"),
        encoded(**call, spanOutputs=response),
        encoded(spanType="TOOL", spanInputs="north", spanOutputs="A cove"),
    )
    for row in spans:
        if version == 2:
            row["context"] = {"span_id": "0x" + row.pop("span_id"), "trace_id": row.pop("trace_id")}
            row["parent_id"] = row.pop("parent_span_id")
        else:
            row["start_time_unix_nano"] = row.pop("start_time")
            row["end_time_unix_nano"] = row.pop("end_time")
    return {"info": {"request_id": "tr-1"}, "data": {"spans": spans}}


def monocle():
    def entity(span_type, n, type, name):
        return {"span.type": span_type, f"entity.{n}.type": type, f"entity.{n}.name": name}

    top, call, use = run(
        entity("agentic.invocation", 1, "agent.langgraph", "scout"),
        entity("inference.framework", 2, "model.llm.gpt-4o", "gpt-4o"),
        entity("agentic.tool.invocation", 1, "tool.langgraph", "look"),
        names=("Graph.invoke", "ChatModel.invoke", "Tool.run"),
    )
    call["events"] = [
        event("data.input", input=['{"user": "Hi"}']),
        event("data.output", response='{"ai": "Hello"}'),
        event("metadata", **COUNTS),
    ]
    use["events"] = [event("data.input", input="north"), event("data.output", response="A cove")]
    return [top | {"parent_span_id": "None"}, call, use]


FILES = {
    "any-agent": any_agent(),
    "jaeger": jaeger(),
    "child_spans": nested(),
    "mlflow 2": mlflow(2),
    "mlflow 3": mlflow(3),
    "monocle": monocle(),
}


@pytest.mark.parametrize("document", FILES.values(), ids=FILES)
def test_the_same_run_is_read_from_each_tools_file(document):
    log = fl.loads(json.dumps(document))
    note, began, woke, replied, looked, ended = log
    assert (totals(log), replied.cost.priced_as) == ((1, 56, 7), "openai:gpt-4o")
    assert (fl.bundle(log, woke.id).rows(), replied.payload.reply) == ([("user", "Hi")], "Hello")
    assert [looked.payload[key] for key in ("name", "arguments", "reply")] == [
        "look",
        "north",
        "A cove",
    ]
    assert fl.events(log)["seconds"][3:5].to_list() == [2, 3]
    assert ended.payload["seconds"] == 9
    assert {event.actor.department for event in log.since(1)} == {"scout"}
    assert (woke.caused_by, began.at, note.payload["findings"]) == (began.id, WHEN, [])


def test_jaeger_gives_a_service_and_an_error_in_its_own_way():
    document = jaeger()
    top, call, _ = document["data"][0]["spans"]
    top["tags"] = []
    call["tags"].append({"key": "error", "type": "bool", "value": True})
    call["logs"] = [{"fields": [{"key": "exception.message", "value": "Too long"}]}]
    (failed,) = of_type(fl.loads(json.dumps(document)), "activity.failed")
    assert (failed.actor.department, failed.payload.error) == ("shop", "Too long")


@pytest.mark.parametrize("write", [float, str])
def test_jaegers_times_are_read_however_a_number_is_written(write):
    document = jaeger()
    call = document["data"][0]["spans"][1]
    call |= {key: write(call[key]) for key in ("startTime", "duration")}
    assert fl.loads(json.dumps(document))[3].cost.seconds == 2


def test_the_input_in_anthropics_own_response_leaves_out_its_cache():
    counts = {"input_tokens": 500, "output_tokens": 7, "cache_read_input_tokens": 100}
    call = {"mlflow.spanType": '"LLM"', "mlflow.spanOutputs": json.dumps({"usage": counts})}
    assert totals(fl.loads(json.dumps(span(1, None, call)))) == (1, 600, 7)


def test_dollars_that_are_given_for_input_and_output_are_summed():
    dollars = {"gen_ai.usage.input_cost": 0.5, "gen_ai.usage.output_cost": 0.25}
    assert fl.loads(json.dumps(span(1, None, chat() | dollars)))[-1].cost.usd == 0.75


def test_the_id_of_a_requested_tool_call_is_no_difference():
    def run_with(id):
        call = "llm.output_messages.0.message.tool_calls.0.tool_call"
        asks = {"llm.output_messages.0.message.role": "assistant", f"{call}.id": id}
        return fl.loads(json.dumps(span(1, None, chat() | asks | {f"{call}.function.name": "ls"})))

    assert "ls" in run_with("call_a")[-1].payload.reply
    assert fl.compare(run_with("call_a"), run_with("call_b")).same
