"""Tokens, calls and dollars are right, or else filmlog warns that they may not be."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

import filmlog as fl
from tests.traces.test_otel import (
    OP,
    agent,
    chat,
    event,
    findings,
    load,
    of_type,
    request,
    said,
    span,
    tokens,
    tool,
    totals,
)

pytestmark = pytest.mark.filterwarnings("error::filmlog.FilmlogWarning")

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
RECENT = {"start_time": "2026-12-11T12:00:00Z", "end_time": "2026-12-11T12:00:05Z"}


def usage(**counts):
    return {f"gen_ai.usage.{name}": n for name, n in counts.items()}


def cost_of(attributes, **more):
    return load(span(1, None, attributes, **RECENT, **more))[-1].cost


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_from_a_bug_report_has_its_right_totals(name):
    total = fl.ledger(fl.load(CASES / name)).row(0, named=True)
    right = {key: value for key, value in EXPECTED[name].items() if key != "why"}
    assert {key: total[key] for key in right} == pytest.approx(right)


@pytest.mark.parametrize(
    ("counts", "right"),
    [
        (usage(reasoning_tokens=30), (100, 50)),
        (usage(reasoning_tokens=30, total_tokens=150), (100, 50)),
        (usage(reasoning_tokens=30, total_tokens=180), (100, 80)),
        (usage(thoughts_token_count=70), (100, 120)),
        ({"llm.token_count.completion_details.reasoning": 70}, (100, 120)),
        (usage(cached_tokens=60, total_tokens=150), (100, 50)),
        (usage(cached_tokens=60, total_tokens=210), (160, 50)),
        (usage(cached_tokens=600, total_tokens=150), (700, 50)),
        (usage(cached_tokens=60, cache_write_tokens=9, total_tokens=219), (169, 50)),
        (usage(cached_tokens=60, cache_write_tokens=9, total_tokens=159), (109, 50)),
        (usage(cached_tokens=60, reasoning_tokens=30, total_tokens=240), (160, 80)),
        (usage(output_tokens=None, total_tokens=130), (100, 30)),
        (usage(input_tokens=None, total_tokens=130), (80, 50)),
        (usage(input_tokens=None, output_tokens=None, total_tokens=9) | {OP: "embeddings"}, (9, 0)),
    ],
)
def test_cache_and_reasoning_are_counted_exactly_once(counts, right):
    cost = cost_of(chat(100, 50) | counts)
    assert (cost.input_tokens, cost.output_tokens) == right


@pytest.mark.parametrize(
    ("model", "total", "right"),
    [
        ("gpt-4o", 999, (100, 50)),
        ("gemini-2.5-pro", 120, (100, 50)),
        ("gemini-2.5-pro", 850, (100, 750)),
        ("claude-haiku-4-5", 850, (800, 50)),
    ],
)
def test_a_total_that_does_not_add_up_is_a_finding(model, total, right):
    with pytest.warns(fl.FilmlogWarning, match=f"total of tokens.*has {abs(total - 150)} "):
        cost = cost_of(chat(100, 50, model) | usage(total_tokens=total))
    assert (cost.input_tokens, cost.output_tokens) == right


@pytest.mark.parametrize("knows", [1, 2])
def test_reasoning_counts_if_only_one_of_two_nested_spans_knows_of_it(knows):
    spans = [span(1, None, chat(100, 20)), span(2, 1, chat(100, 20))]
    spans[knows - 1]["attributes"] |= usage(reasoning_tokens=700)
    assert totals(load(*spans)) == (1, 100, 720)


def test_usage_is_read_from_an_event_and_several_are_a_finding():
    first, second = (event("usage", **tokens(n, 2)) for n in (10, 30))
    assert cost_of(chat(None, None), events=[first]).input_tokens == 10
    with pytest.warns(fl.FilmlogWarning, match="several usages"):
        cost_of(chat(None, None), events=[first, second])


def inference(input=10, output=2):
    counts = {"llm.token_count.prompt": input, "llm.token_count.completion": output}
    return {"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o-2024-08-06", **counts}


def asked(text):
    return {"gen_ai.input.messages": [said("user", text)]}


@pytest.mark.parametrize("outer", [(10, 2), (None, None)])
@pytest.mark.parametrize("inner", [(10, 2), (None, None)])
def test_two_libraries_that_record_two_parallel_calls_give_two_calls(outer, inner):
    framework = [span(n, 1, inference(*outer)) for n in (2, 3)]
    client = [span(n, None, chat(*inner) | asked("Hi")) for n in (4, 5)]
    with nullcontext() if outer[0] or inner[0] else pytest.warns(fl.FilmlogWarning):
        log = load(span(1, None, agent("a")), *framework, *client)
    wakes = of_type(log, "dept.woke")
    assert [(wake.actor.department, wake.payload.bundle[0].text) for wake in wakes] == [
        ("a", "Hi"),
        ("a", "Hi"),
    ]
    assert totals(log)[1] == (20 if outer[0] or inner[0] else 0)
    assert "repeat another's model call, which counts once (2)" in findings(log)


def test_libraries_are_told_apart_by_their_scopes_even_in_separate_traces():
    batches = [request(span(n, None, chat(), trace_id=f"{n:032x}")) for n in (1, 2)]
    assert totals(load(*batches))[0] == 2
    for batch, name in zip(batches, "ab", strict=True):
        batch["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": name}
    assert totals(load(*batches))[0] == 1


@pytest.mark.parametrize("total", [(10, 2), (20, 4)])
def test_a_total_may_count_a_repeated_call_once_or_twice(total):
    top = span(1, None, agent("a") | tokens(*total))
    assert totals(load(top, span(2, 1, inference()), span(3, 1, chat()))) == (1, 10, 2)


FIRST = span(2, 1, chat() | asked("Hi") | {"gen_ai.response.id": "r"}, end=50)
SEPARATE = {
    "one library": [span(3, 1, chat())],
    "later": [span(3, 1, inference(), start=60)],
    "other tokens": [span(3, 1, inference(10, 3))],
    "another model": [span(3, 1, inference() | {"llm.model_name": "gpt-4o-mini"})],
    "another response": [span(3, 1, inference() | {"gen_ai.response.id": "s"})],
    "another question": [span(3, 1, chat() | asked("Bye"), name="critic")],
    "another agent": [span(3, 1, agent("b")), span(4, 3, chat(), name="critic")],
    "inside its tool": [span(3, 2, tool("ask")), span(4, 3, inference())],
    "a reused id": [span(3, 1, chat(11) | {"gen_ai.response.id": "r"})],
}


@pytest.mark.parametrize("others", SEPARATE.values(), ids=SEPARATE)
def test_calls_that_only_look_alike_each_count(others):
    assert totals(load(span(1, None, agent("a")), FIRST, *others))[0] == 2


@pytest.mark.parametrize("length", [1, 20], ids=["in a row", "overlapping"])
def test_snapshots_of_a_stream_count_once_at_their_fullest(length):
    def snapshot(n, text):
        attributes = chat(100, len(text)) | {"gen_ai.response.id": "r", "gen_ai.output": text}
        return span(n, 1, attributes, end=n + length)

    log = load(span(1), snapshot(4, "Hello"), snapshot(2, "H"), snapshot(3, "Hel"))
    (call,) = of_type(log, "activity.completed")
    assert (totals(log), call.payload.reply) == ((1, 100, 5), "Hello")
    assert call.cost.seconds == 2 + length


def test_equal_calls_in_a_row_are_one_if_their_id_is_long_and_in_doubt_if_it_is_short():
    def twice(id):
        same = chat() | {"gen_ai.response.id": id}
        return load(span(1, None, same, end=2), span(3, None, same))

    assert totals(twice("msg_01XFDUDYJgAACzvnptvVoYEL"))[0] == 1
    with pytest.warns(fl.FilmlogWarning, match="share a response id"):
        assert totals(twice("chatcmpl-1"))[0] == 2


@pytest.mark.parametrize(
    ("requested", "answered", "provider", "entry"),
    [
        ("gpt-4-1106-preview", "gpt-4", "openai", "openai:gpt-4-turbo"),
        ("gpt-35-turbo-16k", "gpt-35-turbo", None, "openai:gpt-3.5-turbo-16k"),
        ("gpt-4o-mini", "gpt-4o", None, "openai:gpt-4o"),
        ("our-gpt-4o-in-paris", "gpt-4o", "azure.ai.openai", "azure:gpt-4o"),
        ("gpt-4o", "o3-mini", None, "openai:o3-mini"),
        ("gpt-4o", "our-own-model", None, None),
        ("azure/gpt-41-mini", None, None, "azure:gpt-4.1-mini"),
        ("text-embedding-3-small", None, None, "openai:text-embedding-3-small"),
        ("bedrock/converse/us.amazon.nova-pro-v1:0", None, None, "aws:amazon.nova-pro-v1:0"),
        ("arn:aws:bedrock:::model/amazon.nova-pro-v1:0", None, None, "aws:amazon.nova-pro-v1:0"),
        ("meta.llama3-1-8b-instruct-v1:0", None, "meta", "aws:meta.llama3-1-8b-instruct-v1:0"),
        ("deepseek-r1:8b", None, "ollama", None),
    ],
)
def test_a_model_is_priced_by_its_most_exact_name(requested, answered, provider, entry):
    names = {"gen_ai.response.model": answered, "gen_ai.provider.name": provider}
    assert cost_of(chat(model=requested) | names).priced_as == entry


@pytest.mark.parametrize(
    ("tier", "share"),
    [
        ({"gen_ai.openai.response.service_tier": "flex"}, 0.5),
        ({"gen_ai.request.service_tier": "batch"}, 0.5),
        ({"llm.invocation_parameters": '{"service_tier": "flex"}'}, 0.5),
        ({"openai.request.service_tier": "flex", "openai.response.service_tier": "default"}, 1),
    ],
)
def test_a_call_is_priced_on_the_tier_that_served_it(tier, share):
    call = chat(model="gpt-5-nano")
    assert cost_of(call | tier).usd == pytest.approx(cost_of(call).usd * share)


def test_a_tier_with_no_listed_price_is_a_finding():
    with pytest.warns(fl.FilmlogWarning, match="standard rate.*on gold"):
        cost = cost_of(chat() | {"openai.response.service_tier": "gold"})
    assert cost.usd == cost_of(chat()).usd


def test_spans_with_no_model_call_do_not_pass_as_a_free_run():
    with pytest.warns(fl.FilmlogWarning, match="No model call was recognised") as caught:
        log = load(span(1), span(2, 1, tool("look")))
    assert log[0].payload["findings"][0].startswith("No model call was recognised")
    assert [Path(warning.filename).name for warning in caught] == ["test_otel.py"]


def test_tokens_under_an_unknown_name_are_a_finding():
    with pytest.warns(fl.FilmlogWarning, match="`acme.inputTokens`"):
        load(span(1, None, chat()), span(2, None, {"acme.inputTokens": 9}))


@pytest.mark.parametrize("count", [None, 0])
def test_a_call_with_no_tokens_warns_and_keeps_its_duration(count):
    with pytest.warns(fl.FilmlogWarning, match="totals may be wrong"):
        log = load(span(1, None, chat(count, count), end=4))
    assert fl.events(log)["seconds"][-1] == 3


def test_a_stated_cost_is_marked_and_a_stated_zero_for_a_hosted_model_is_a_finding():
    assert cost_of(chat() | usage(cost=0.5)).get("stated")
    assert not cost_of(chat()).get("stated")
    assert cost_of(chat(model="home-made") | usage(cost=0)).usd == 0
    with pytest.warns(fl.FilmlogWarning, match="stated cost is zero"):
        assert cost_of(chat() | usage(cost=0)).usd == 0


def test_anthropics_fast_mode_has_its_own_price():
    call = chat(1000, 100, "claude-opus-4-8")
    normal, fast = (cost_of(call | {"speed": speed}) for speed in ("normal", "fast"))
    assert (fast["tier"], fast.usd > 1.5 * normal.usd) == ("fast", True)


def test_a_span_that_sums_calls_warns_if_it_gets_the_long_context_rate():
    assert cost_of(chat(100_000, 10, "gpt-5.4") | agent("a")).usd
    assert cost_of(chat(500_000, 10, "gpt-5.4")).usd
    with pytest.warns(fl.FilmlogWarning, match="long-context rate"):
        cost_of(chat(500_000, 10, "gpt-5.4") | agent("a"))


@pytest.mark.parametrize(
    "counts",
    [
        {"acme.usage": '{"input": 30, "output": 4}'},
        {"acme.tokens.prompt": 30},
        {"acme.metrics": '{"promptTokenCount": 30}'},
        {"acme.total_tokens": 34},
    ],
)
def test_an_unknown_dialect_beside_a_known_one_is_a_finding(counts):
    load(span(1, None, chat()), span(2, None, {"acme.max_output_tokens": 30, "disk.usage": 7}))
    with pytest.warns(fl.FilmlogWarning, match="a name that filmlog doesn't know"):
        load(span(1, None, chat()), span(2, None, counts))


def test_agentops_calls_that_add_up_as_they_are_are_not_taken_for_running_totals():
    call = {"agentops.span.kind": "llm", "gen_ai.system": "crewai"}
    calls = [span(n, 1, call | tokens(100 * n, n), end=n + 0.5) for n in (2, 3)]
    whole = span(1, None, {"agentops.span.kind": "workflow"} | tokens(500, 5))
    assert totals(load(whole, *calls)) == (2, 500, 5)


@pytest.mark.parametrize("number", [int, float, str])
def test_the_javascript_sdks_times_are_read_however_their_numbers_are_written(number):
    start, end = ([number(1_797_000_000), number(n)] for n in (0, 250_000_000))
    assert load(span(1, None, chat(), start_time=start, end_time=end))[-1].cost.seconds == 0.25
