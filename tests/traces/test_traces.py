"""Whole files: public ones, ones that the SDK records, and damaged ones."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
from google.protobuf.json_format import MessageToJson
from hypothesis import given, settings, strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, InstrumentationSettings

import filmlog as fl
from filmlog.projections.results import final_answer, final_event
from tests.traces import test_atif as atif, test_otel as otel, test_wrappers as wrappers

pytestmark = pytest.mark.filterwarnings("ignore::filmlog.FilmlogWarning")

ROOT = Path(__file__).parents[2]
PUBLIC = ROOT.parent / "shared" / "traces"
RECORDED = ROOT / "data" / "traces" / "location-scout.jsonl"


def public_answers():
    if not PUBLIC.is_dir():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="no public traces here"))]
    answers = json.loads((PUBLIC / "expected.json").read_text())
    return [pytest.param(k, v, id=k) for k, v in answers.items() if not k.startswith("_")]


@pytest.mark.parametrize(("name", "right"), public_answers())
def test_a_public_file_gives_its_right_answers(name, right):
    log = fl.load(PUBLIC / name)
    total, findings = fl.ledger(log).row(0, named=True), otel.findings(log)
    assert otel.totals(log) == (right["model_calls"], right["input_tokens"], right["output_tokens"])
    assert (total["cached_tokens"], total["unpriced"]) == (right["cache_read_tokens"] or 0, 0)
    assert list(log) == list(fl.load(PUBLIC / name))

    def cases(finding):
        return sum(map(int, re.findall(finding + r" \((\d+)\)", findings)))

    if "spans" in right:
        chains = (
            {log[id].payload["span_id"] for id in fl.why(log, e.id)["id"]} for e in log.since(1)
        )
        assert max(map(len, chains)) == right["deepest_chain"]
        assert len({event.payload["span_id"] for event in log.since(1)}) == right["spans"]
        assert cases("parent is missing from the file") == right["spans_with_missing_parent"]
        assert "disagree" not in findings
    else:
        declared = right["declared_final_metrics"]["total_prompt_tokens"]
        assert total["usd"] == pytest.approx(right["cost_usd"])
        assert len({event.payload["step_id"] for event in log.since(1)}) == right["steps"]
        replies = fl.calls(log).filter(pl.col("reply") != "", kind="model")["reply"]
        assert final_answer(log) == final_event(log).payload.reply == replies[-1]
        steps = json.loads((PUBLIC / name).read_text())["steps"]
        speakers = [event.actor.department for event in log]
        assert speakers.count("user") == sum(step["source"] == "user" for step in steps)
        assert cases("time is missing") == right["steps_without_timestamp"]
        assert findings.count("the subagent") == right["unresolved_subagent_refs"]
        assert (f"declares {declared:,}" in findings) == (declared != right["input_tokens"])


def test_the_sdks_own_encodings_agree_with_the_agents_own_count():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agent = Agent("test", name="scout")
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    agent.tool_plain(name="sunset")(lambda: "19:40")
    used = agent.run_sync("When is sunset?").usage
    spans = exporter.get_finished_spans()
    for text in (MessageToJson(encode_spans(spans)), "\n".join(span.to_json() for span in spans)):
        log = fl.loads(text)
        assert otel.totals(log) == (used.requests, used.input_tokens, used.output_tokens)
        assert fl.bundle(log, log[2].id).rows()[-1] == ("user", "When is sunset?")
        assert (log[4].payload["name"], log[4].payload.reply) == ("sunset", "19:40")
        assert not log[0].payload["findings"]


def recorded_run(sunset):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agent = Agent("test", name="scout")
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    agent.tool_plain(name="sunset")(lambda: sunset)
    agent.run_sync("When is sunset?")
    return fl.loads("\n".join(span.to_json() for span in exporter.get_finished_spans()))


def test_two_runs_are_the_same_until_a_tools_result_differs():
    first = recorded_run("19:40")
    assert fl.compare(first, recorded_run("19:40")).same
    a, b = fl.compare(first, recorded_run("20:15")).first_difference
    assert (a.payload.kind, a.payload.reply, b.payload.reply) == ("tool", "19:40", "20:15")


@pytest.mark.filterwarnings("error")
def test_the_past_does_not_hold_the_future():
    log = fl.load(RECORDED)
    began, ended = log[1], log[-1]
    assert (ended.payload.kind, ended.caused_by) == ("span_end", began.id)
    assert ended.payload["seconds"] == (ended.at - began.at).total_seconds()
    answer = json.dumps(ended.payload["output"], ensure_ascii=False).encode()
    first_to_say_it = next(n for n, line in enumerate(log.lines()) if answer in line)
    assert log[first_to_say_it].type == "activity.completed"
    notes = otel.of_type(log, "note.recorded")
    openings = [note for note in notes if note.payload.kind == "span"]
    endings = [note.caused_by for note in notes if note.payload.kind == "span_end"]
    assert sorted(endings) == sorted(note.id for note in openings)
    assert not any("output" in note.payload or "seconds" in note.payload for note in openings)
    assert [event.at for event in log] == sorted(event.at for event in log)


@pytest.mark.parametrize("text", ['{"hello": 1}', "[1, 2]", "3", '{"data": [{"id": 1}]}'])
def test_another_format_is_told_which_ones_load(text):
    with pytest.raises(fl.FilmlogError, match=r"logs and exports.*OpenTelemetry.*ATIF"):
        fl.loads(text)


HELPER = atif.trajectory(atif.step("Found", 7), trajectory_id="s")
SEEDS = [
    [json.loads(line) for line in RECORDED.read_text().splitlines()],
    otel.request(*otel.RUN),
    *wrappers.FILES.values(),
    [
        otel.span(n, n - 1, otel.chat(), events=content)
        if isinstance(content, list)
        else otel.span(n, None, otel.chat() | content)
        for n, content in enumerate(otel.CONTENT.values(), 1)
    ],
    atif.trajectory(
        atif.step(
            [{"type": "text", "text": "Go"}], source="user", timestamp="2026-01-02T03:04:05Z"
        ),
        atif.step(
            "Going",
            10,
            tool_calls=[{"tool_call_id": "c", "function_name": "ask", "arguments": {}}],
            observation=atif.delegates({"trajectory_id": "s"}),
        ),
        subagent_trajectories=[HELPER],
        final_metrics={"total_prompt_tokens": 17, "total_cost_usd": 0.1},
    ),
]
ODD_NUMBERS = [None, True, -1, 0, 0.5, 10**11, 10**30, float("nan"), float("inf")]
ODD_TEXTS = ["", "you", "[", "\ud800", ":", "/", "0000000000000002", "P9999999D", "-PT1S"]
ODD_TIMES = ["0001-01-01T00:00:00+05:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]
ODD_SHAPES = ['[{"role": 1, "parts": [null]}]', "{}", "[]", [], {}, [[]], [{}], {"a": {"b": 1}}]
ODD = st.sampled_from(ODD_NUMBERS + ODD_TEXTS + ODD_TIMES + ODD_SHAPES)


def slots(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


@settings(max_examples=300)
@given(st.sampled_from(SEEDS), st.data())
def test_a_damaged_trace_gives_a_sound_log_or_an_error_that_names_it(seed, data):
    document = json.loads(json.dumps(seed))
    for holder, key in data.draw(st.lists(st.sampled_from(list(slots(document))), max_size=4)):
        holder[key] = data.draw(ODD)
    try:
        log = fl.loads(json.dumps(document))
    except fl.FilmlogError as error:
        assert str(error).startswith("The text")
    else:
        assert list(fl.loads(fl.export(log))) == list(log)
        assert fl.events(log)["department"].to_list().count("you") == 1
        assert otel.totals(log)[0] <= len(otel.of_type(log, "dept.woke"))
