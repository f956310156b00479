"""What the server sent is the record, whether or not filmlog can read it."""

import json
import threading

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import filmlog as fl
from tests.agents.support import CLAUDE, GPT, HTTP, Model, Raw, post, recorded, replay

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
USD = pytest.approx(0.00021)
EVENTS = "text/event-stream"
DONE = b"data: [DONE]\n\n"


def delta(**fields):
    return {"model": GPT, "choices": [{"delta": fields}]}


def chat_stream(*chunks, type=EVENTS):
    end = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    return Raw([*chunks, end, {"choices": [], "usage": USAGE}, DONE], type=type)


def tool(name, arguments, **fields):
    return {"function": {"name": name, "arguments": arguments}} | fields


def calling(*calls):
    return {"text": "", "tool_calls": [{"name": n, "arguments": given} for n, given in calls]}


def getting(path="chat/completions", **fields):
    def program(url):
        response = post(url, path, **fields)
        return [response.status_code, response.headers["content-type"], response.content.hex()]

    return program


SAID = {"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}
SHELL = {"type": "shell_call", "call_id": "c", "status": "completed", "action": {"run": ["ls"]}}
IN_RESPONSES = {"usage": {"input_tokens": 1000, "output_tokens": 100}}
ODD_STREAMS = {
    "a tool call with no index": (
        chat_stream(delta(tool_calls=[tool("a", '{"x"')]), delta(tool_calls=[tool(None, ": 1}")])),
        calling(("a", '{"x": 1}')),
    ),
    "two with no index and no id": (
        chat_stream(delta(tool_calls=[tool("a", "{}", id=""), tool("a", "{}", id="")])),
        calling(("a", "{}"), ("a", "{}")),
    ),
    "two at index 0": (
        chat_stream(*(delta(tool_calls=[tool(n, "{}", index=0, id=n)]) for n in "ab")),
        calling(("a", "{}"), ("b", "{}")),
    ),
    "a choice with no delta": (
        chat_stream(delta(content="Hi."), {"choices": [{"content_filter_results": {}}]}),
        "Hi.",
    ),
    "sent as plain text": (chat_stream(delta(content="Hi."), type="text/plain"), "Hi."),
    "two choices": (
        chat_stream(
            *(
                {"choices": [{"index": n % 2, "delta": {"content": c}}]}
                for n, c in enumerate("abcd")
            )
        ),
        "ac\n\nbd",
    ),
    "words that can't be read": (chat_stream(delta(tool_calls=[{"id": "nameless"}])), None),
}
ODD_RESPONSES = {
    "completed with no output": (
        Raw(
            [
                {"type": "response.output_item.done", "item": SAID},
                {"type": "response.completed", "response": IN_RESPONSES},
            ]
        ),
        "Hi.",
    ),
    "a shell call": (
        Raw({"output": [SHELL]} | IN_RESPONSES),
        calling(("shell", '{"action": {"run": ["ls"]}}')),
    ),
}


@pytest.mark.parametrize("case", ODD_STREAMS | ODD_RESPONSES)
def test_an_odd_reply_is_recorded_priced_shown_whole_and_replayed(model, case):
    raw, shown = (ODD_STREAMS | ODD_RESPONSES)[case]
    model.faults.append(raw)
    path = "chat/completions" if case in ODD_STREAMS else "responses"
    program = getting(path, stream=isinstance(raw.content, list))
    agent = recorded(program, model)
    assert agent.log[fl.calls(agent.log)["event"].item()].payload.reply == shown
    assert agent.status.spent.usd == USD
    assert replay(program, agent.log).status.returned == agent.status.returned


WORDS = "choices delta message content tool_calls function name index usage type output response"
MORE_WORDS = "prompt_tokens input_tokens iterations model item content_block finish_reason"
TYPES = "message_start message_delta response.output_item.done text tool_use shell_call"
any_json = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.sampled_from(TYPES.split()),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(f"{WORDS} {MORE_WORDS}".split()), inner, max_size=3)
    ),
    max_leaves=8,
).map(lambda value: json.dumps(value).encode())
ENDS = DONE + b"event: message_stop\ndata: {}\n\nevent: response.completed\ndata: {}\n\n"
any_stream = st.lists(any_json | st.binary(), max_size=4).map(
    lambda events: b"".join(b": ok\r\ndata: %s\r\n\r\n" % event for event in events) + ENDS
)
any_exchange = st.tuples(
    st.sampled_from(["chat/completions", "responses", "messages", "embeddings"]),
    st.booleans(),
    st.binary() | any_json | any_stream,
)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(st.lists(any_exchange, min_size=8, max_size=8))
def test_any_bytes_sent_with_a_200_come_back_the_same_in_a_replay(model, exchanges):
    def program(url):
        options = {"stream_options": {"include_usage": True}}
        replies = (post(url, path, stream=stream, **options) for path, stream, _ in exchanges)
        return [reply.content.hex() for reply in replies]

    model.faults.extend(Raw(content) for _, _, content in exchanges)
    agent = recorded(program, model)
    stored = fl.loads(fl.export(agent.log))
    sent = [content.hex() for _, _, content in exchanges]
    assert agent.status.returned == replay(program, stored).status.returned == sent


@pytest.mark.parametrize(
    "raw",
    [
        Raw({"choices": [{"error": {"message": "Down."}, "message": {"content": ""}}]}),
        Raw([delta(content="Hi"), {"error": {"message": "Down."}}, DONE]),
        Raw([delta(content="Hi") | {"usage": USAGE}]),
    ],
)
def test_a_200_that_holds_an_error_or_stops_short_is_a_failure_of_unknown_cost(model, raw):
    model.faults.append(raw)
    agent = recorded(getting(stream=isinstance(raw.content, list)), model)
    assert (agent.status.state, agent.status.spent.unpriced) == ("failed", 1)
    with pytest.raises(fl.FilmlogError, match="got no answer when it was recorded"):
        replay(getting(), agent.log)


def test_a_role_that_a_stream_repeats_is_served_once_to_a_plain_request(model):
    model.faults.append(chat_stream(*(delta(role="assistant", content=text) for text in "Hi.")))
    log = recorded(getting(stream=True), model).log
    said = replay(lambda url: post(url).json()["choices"][0]["message"], log).status.returned
    assert said == {"role": "assistant", "content": "Hi."}


def test_a_comment_that_keeps_a_stream_alive_is_passed_on_as_it_comes(model):
    def program(url):
        body = {"model": GPT, "messages": [], "stream": True}
        with HTTP.stream("POST", f"{url}/chat/completions", json=body) as response:
            return [heard.set() or line for line in response.iter_lines()]

    heard, waits = threading.Event(), []
    model.faults.append(chat_stream(b": thinking\n", lambda: waits.append(heard.wait(20))))
    assert (recorded(program, model).status.returned[0], waits) == (": thinking", [True])


def test_a_server_that_refuses_the_usage_that_filmlog_asks_for_is_asked_as_the_program_did():
    def strict(request):
        return Raw({"error": "Extra inputs."}, 422) if "stream_options" in request else "Hi."

    with Model(strict) as model:
        status = recorded(lambda url: [post(url, stream=True).text for _ in "ab"], model).status
    assert (status.state, status.spent.unpriced) == ("wrapped", 2)
    assert ["stream_options" in request for *_, request in model.requests] == [True, False, False]


def opening(model, **usage):
    return {"type": "message_start", "message": {"model": model, "content": [], "usage": usage}}


def closing(**usage):
    return [{"type": "message_delta", "delta": {}, "usage": usage}, {"type": "message_stop"}]


SONNET, FEW = "claude-sonnet-4-5", {"input_tokens": 1000, "output_tokens": 100}
COMPACTION = {"type": "compaction", "input_tokens": 150_000, "output_tokens": 3000}
COMPACTED = FEW | {"iterations": [COMPACTION, FEW | {"type": "message"}]}
FALLBACK = {"index": 0, "content_block": {"type": "fallback", "to": {"model": SONNET}}}
BOTH = [FEW | {"type": "message", "model": CLAUDE}, FEW | {"model": SONNET}]


@pytest.mark.parametrize(
    ("path", "content", "usd"),
    [
        ("messages", {"model": SONNET, "content": [], "usage": FEW}, 0.0045),
        ("messages", {"model": SONNET, "content": [], "usage": COMPACTED}, 0.4995),
        ("messages", [opening(SONNET), *closing(**COMPACTED)], 0.4995),
        ("messages", [opening(CLAUDE), FALLBACK, *closing(**FEW)], 0.0045),
        ("messages", [opening(CLAUDE), FALLBACK, *closing(**FEW, iterations=BOTH)], 0.006),
        ("messages", [opening(CLAUDE), *closing(**FEW, cost=0.25)], 0.25),
        ("chat/completions", [delta(), {"model": "gpt-4o", "usage": USAGE}, DONE], 0.0035),
        ("chat/completions", {"usage": USAGE | {"cost_in_usd_ticks": 5e9}}, 0.5),
        ("responses", {"output": [{"type": "file_search_call"}], "usage": FEW}, None),
        ("responses/compact", {"output": [{"type": "compaction"}], "usage": FEW}, 0.00021),
    ],
)
def test_a_cost_is_right_or_unknown_and_never_too_low(model, path, content, usd):
    model.faults.append(Raw(content))
    spent = recorded(getting(path, stream=isinstance(content, list)), model).status.spent
    assert (spent.calls, spent.usd) == (1, usd and pytest.approx(usd))
