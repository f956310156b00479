"""A call's wake says whether its bundle is the whole request, and a run's answer is marked."""

import json

import pytest

import filmlog as fl
from tests.traces.test_otel import agent, chat, load, of_type, said, span
from tests.traces.test_totals import CASES

HELLO = said("user", "Hello")
PICTURE = {"type": "uri", "modality": "image", "uri": "https://example.com/pier.png"}


def asking(*messages):
    return {"gen_ai.input.messages": list(messages)}


def partial(attributes, **more):
    (wake,) = of_type(load(span(1, None, chat() | attributes, **more)), "dept.woke")
    return wake.payload.get("partial")


def test_roles_and_plain_text_are_the_whole_request():
    talk = asking(HELLO, said("assistant", "Yes?"), said("user", "Is it truncated? Say."))
    assert partial(talk | {"gen_ai.system_instructions": "Be brief."}) is None


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({}, "no prompt"),
        ({"gen_ai.system_instructions": "Be brief."}, "no prompt"),
        (asking(HELLO) | {"gen_ai.tool.definitions": [{"name": "tides"}]}, "tools on offer"),
        (asking(HELLO, {"role": "assistant", "tool_calls": [{"name": "tides"}]}), "tool calls"),
        (asking(HELLO, {"role": "user", "parts": [{"type": "tool_call_response"}]}), "tool calls"),
        (asking(HELLO, said("tool", "At six.")), "tool calls"),
        (asking({"role": "user", "parts": [PICTURE]}), "a picture"),
        ({"gen_ai.input.messages": json.dumps([HELLO])[:-9]}, "as messages with roles"),
        (asking(said("user", "Once upon... [truncated]")), "cut some text short"),
        (asking(said("user", "__REDACTED__")), "cut some text short"),
        (asking(HELLO) | {"gen_ai.usage.input_tokens": 5000}, "read more tokens"),
    ],
)
def test_a_bundle_that_is_not_the_whole_request_says_why(attributes, reason):
    assert reason in partial(attributes)


def test_a_span_that_lost_attributes_may_have_lost_messages():
    assert partial(asking(HELLO), droppedAttributesCount=0) is None
    assert "cut some text short" in partial(asking(HELLO), droppedAttributesCount=3)


def test_a_trajectorys_bundle_is_never_the_whole_request():
    (wake,) = of_type(fl.load(CASES / "web-search.json"), "dept.woke")
    assert "only what was said since" in wake.payload["partial"]


def answers(log):
    marked = (event.payload for event in log if event.payload.get("final"))
    return [payload.get("reply") or payload.get("output") for payload in marked]


def test_an_agents_own_output_messages_are_kept_and_are_the_final_answer():
    def replying(text):
        return {"gen_ai.output.messages": [said("assistant", text)]}

    call = span(2, 1, chat() | replying("six"), end=3)
    assert answers(load(span(1, None, agent("a") | replying("At six."), end=9), call)) == [
        "At six."
    ]
    assert answers(load(span(1, None, agent("a"), end=9), call)) == ["six"]


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("langsmith-chain.json", "Name the scene.", "Harbour, dawn."),
        ("langfuse-usage.json", "Question 3 on casting", "Answer 3"),
        ("semantic-kernel.json", "Draft a call sheet.", "Crew at six."),
        ("agentops-export.json", "Plan the day", "Start at six."),
        ("vercel-span-objects.json", "Do we have a lantern?", "Yes, on shelf two."),
        ("mlflow-plain-usage.json", "Is the quay free on Monday?", "Until noon."),
        ("web-search.json", None, "Found it."),
    ],
)
def test_each_producers_last_question_and_answer_are_plain_text(name, question, answer):
    log = fl.load(CASES / name)
    asked = [part.text for part in of_type(log, "dept.woke")[-1].payload.bundle]
    assert (asked, answers(log)) == ([question] if question else [], [answer])
