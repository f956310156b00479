import json
from uuid import uuid4

from pytest import approx

import filmlog as fl
from filmlog.log import USER
from tests.agents.support import Model, ask, gpt


def test_another_answer_is_the_first_difference():
    a, b = fl.example("the-fitting"), fl.example("the-delivery")
    both = fl.compare(a, b)
    assert both.shared == 8
    assert [e.payload.answer for e in both.first_difference] == ["B", "C"]
    assert both.answers.select("a", "b").row(0) == ("B: The fitting", "C: The delivery")
    assert both.locks["lock"].to_list() == ["vision", "spine"]
    assert both.flags["side"].to_list() == both.rulings["side"].to_list() == ["a"] * 9 + ["b"] * 2
    cost = both.cost.filter(side="b")
    assert cost["inherited_usd"].sum() == approx(fl.ledger(a[:8])["usd"][0])
    assert cost["inherited_usd"].sum() + cost["new_usd"].sum() == approx(fl.ledger(b)["usd"][0])


def test_a_faithful_rerun_has_no_differences():
    film = fl.example()
    again = fl.fork(film, 30)
    fl.Council(again, reuse=[film], follow=film, budget_usd=9).run()
    both = fl.compare(film, again)
    assert (both.shared, both.first_difference) == (30, None)
    assert not any(
        t.height for t in (both.answers, both.locks, both.artifacts, both.flags, both.rulings)
    )
    assert both.cost.filter(side="b")["reused_usd"].sum() == approx(
        fl.ledger(again)["reused_usd"][0]
    )
    assert both.settings.select("setting", "b").rows() == [("budget_usd", "9.0")]


def test_parts_differ_word_by_word():
    film = fl.example("the-runway")
    council = fl.Council(fl.fork(film, len(film)))
    council.edit("cut", {"clip-2": {"out": "On his right foot."}})
    both = fl.compare(film, council.log)
    diff = "shot-2 · 3s · On his [-left-] {+right+} foot."
    assert both.artifacts.select("artifact", "part", "diff").rows() == [("cut", "clip-2", diff)]
    assert both.first_difference == (None, council.log[-1])


def test_unrelated_and_empty_logs_compare(sample):
    assert fl.compare(sample, fl.example()).shared == 0
    assert fl.compare(fl.create(), fl.create()).same
    assert fl.compare(fl.create(), sample).flags["side"].to_list() == ["b"] * 3
    assert fl.compare(sample, sample).cost.filter(department="sound")["unpriced"].to_list() == [
        1,
        1,
    ]


def test_unsealed_ids_alone_are_not_a_shared_past(sample):
    other = fl.loads(sample.path.read_text().replace('"answer": "B"', '"answer": "A"'))
    assert fl.compare(sample, other).shared == 6


def test_moved_parts_differ_and_reordered_keys_do_not(sample):
    moved = fl.fork(sample, len(sample))
    script = sample[30].payload.plain()
    payload = {"version": 3, "summary": "", "parts": script["parts"][::-1]}
    moved.append("artifact.committed", actor=USER, target="script", payload=payload)
    assert fl.compare(sample, moved).artifacts["part"].to_list() == ["(order)"]
    film = fl.example()
    tidied = fl.loads(json.dumps(json.loads(fl.export(film)), sort_keys=True))
    assert fl.compare(film, tidied).artifacts.is_empty()


def test_reuse_survives_a_second_fork_and_an_unpriced_one_is_not_nil():
    log, reused = fl.create(), {"input_tokens": 5, "output_tokens": 1}
    log.append("activity.completed", actor=USER, payload={"kind": "model", "reused": reused})
    assert fl.ledger(log).select("reused_usd", "reused_unpriced").row(0) == (None, 1)
    assert fl.compare(log, log).cost.select("reused_usd", "unpriced").row(0) == (None, 1)
    payload = {"kind": "model", "reused": reused | {"usd": 2}}
    log.append("activity.completed", actor=USER, payload=payload)
    assert fl.compare(log, fl.fork(log, 2)).cost["reused_usd"].to_list() == [2, 2]


def agents_run(id, weather, replies):
    """A tool's result is followed by another message, so that it isn't the last."""
    log, actor = fl.create(), {"department": "agent", "role": "agent"}
    log.append("note.recorded", actor=actor, payload={"kind": "agent", "text": "Ran an agent."})
    result = json.dumps({"role": "tool", "tool_call_id": id, "content": weather})
    asking = json.dumps({"role": "assistant", "tool_calls": [{"type": "function", "id": id}]})
    bundle = [
        {"name": "system", "text": "Be brief."},
        {"name": "assistant", "text": asking, "json": True},
        {"name": "tool", "text": result, "json": True},
    ]
    for n, reply in enumerate(replies):
        bundle = [*bundle, {"name": "user", "text": "Go on."}]
        asked = {"task": "call", "bundle": bundle, "locks": {}, "digest": f"{weather} {n}"}
        wake = log.append("dept.woke", actor=actor, payload=asked)
        done = {"kind": "model", "reply": reply}
        log.append("activity.completed", actor=actor, payload=done, caused_by=wake.id)
    return log


def test_agents_calls_show_each_message_that_differs_once_and_no_providers_id():
    rainy = agents_run("call_1", "Rain", ["Stay in.", "Bye."])
    both = fl.compare(rainy, agents_run("call_2", "Sun", ["Go out.", "Bye."]))
    assert both.calls.select("a", "b").rows() == [
        ("tool: Rain\nReply: Stay in.", "tool: Sun\nReply: Go out."),
        ("(1 message as above)\nReply: Bye.", "(1 message as above)\nReply: Bye."),
    ]
    redrawn = fl.compare(rainy, agents_run("call_2", "Rain", ["Stay in.", "Farewell."]))
    assert redrawn.calls["b"].to_list() == ["user: Go on.\nReply: Farewell."]
    assert fl.compare(rainy, agents_run("call_2", "Rain", ["Stay in.", "Bye."])).same


def test_what_a_replay_was_told_to_ignore_is_no_difference():
    def program(url, task):
        ticket = uuid4()
        return f"{ticket}: " + ask(gpt(url), f"Ticket {ticket}: {task}")

    def run(task, **options):
        agent = fl.Agent(fl.create(), program, settings={"task": task}, **options)
        agent.run()
        return agent.log

    with Model() as model:
        first, second = (run("Add up.", base_url=model.url) for _ in range(2))
        other = run("Take away.", base_url=model.url, ignore="uuid")
    replayed = fl.compare(first, run("Add up.", reuse=[first], ignore="uuid"))
    assert replayed.same and replayed.calls.is_empty()
    assert not fl.compare(first, second).same
    assert "user: Ticket ‹1›: Take away." in fl.compare(first, other).calls["b"][-1]
