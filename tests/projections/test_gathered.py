"""An event has one cause, but several may go into it. `why` and `effects` show them all."""

import pytest
from pytest import approx

import filmlog as fl
from filmlog.projections.causes import wake_of
from filmlog.projections.chains import chain
from filmlog.projections.fingerprints import in_wake_order
from filmlog.projections.summary import summary
from filmlog.projections.totals import cost_text, new_spend

DIRECTOR = {"department": "director", "role": "director"}
AGENT = {"department": "agent", "role": "agent"}
COST = {"input_tokens": 100, "output_tokens": 10, "usd": 0.02}


def call(log, actor=AGENT, cause=None, reply="Done.", **more):
    payload = {"task": "call", "bundle": [], "locks": {}, **more}
    wake = log.append("dept.woke", actor=actor, payload=payload, caused_by=cause)
    done = {"kind": "model", "reply": reply}
    return log.append("activity.completed", actor=actor, payload=done, caused_by=wake.id, cost=COST)


def ids(rows):
    return rows["id"].to_list()


def test_a_second_flags_effects_reach_the_revision_that_it_led_to():
    film = fl.example()
    revision = fl.blame(film, "shot_list").filter(part="shot-4")["event"].item()
    chain_back = ids(fl.why(film, revision, part="shot-4"))
    assert film[89].id in chain_back
    assert all(revision in ids(fl.effects(film, cause)) for cause in chain_back[1:])
    overruled = next(e for e in film if e.payload.get("decision") == "overrule")
    assert revision not in ids(fl.effects(film, overruled.id))


def test_only_the_chosen_proposal_has_effects():
    film = fl.example()
    options = {e.payload.option: e.id for e in film[:9] if e.type == "artifact.proposed"}
    assert [key for key, id in options.items() if fl.effects(film, id).height] == ["B"]


def test_rulings_made_in_one_call_each_lead_back_through_it_to_their_own_flag():
    log = fl.create()
    critic = {"department": "edit", "role": "critic"}
    flag = {"severity": "revise", "reason": "Slow."}
    flags = [log.append("flag.raised", actor=critic, payload=flag).id for _ in range(2)]
    reply = call(log, DIRECTOR, flags[0], flags=flags)
    aside = log.append("note.recorded", actor=critic, payload={"text": "Meanwhile."})
    for id in flags:
        ruled = {"flag": id, "decision": "uphold", "reason": "So it is.", "calls": [reply.id]}
        ruled["instruction"] = "Cut it."
        ruling = log.append("ruling.issued", actor=DIRECTOR, payload=ruled, caused_by=id)
        assert ids(fl.why(log, ruling.id)) == [ruling.id, reply.id, reply.caused_by, id]
        assert wake_of(log, ruling.id).id == reply.caused_by
        assert next(chain(log, ruling.id)).paid.usd == approx(0.01)
        assert {reply.id, ruling.id} <= set(ids(fl.effects(log, id)))
        assert ruling.id in ids(fl.effects(log, reply.id))
    assert summary(ruling) == "Upheld: So it is. Cut it."
    assert in_wake_order(log)[-1] == aside


def test_a_call_that_quotes_several_replies_lists_them_all():
    log = fl.create()
    first, second, unquoted = call(log), call(log), call(log)
    review = call(log, cause=second.id, quotes=[first.id, second.id, "evt_gone", 7])
    replies = fl.why(log, review.id).filter(type="activity.completed")
    assert ids(replies) == [review.id, first.id, second.id]
    assert next(chain(log, review.id)).quoted == (first, second)
    reached = [review.id in ids(fl.effects(log, reply.id)) for reply in (first, second, unquoted)]
    assert reached == [True, True, False]


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("It is\n4.", "Replied: It is 4."),
        (
            {"text": "", "tool_calls": [{"name": "add", "arguments": "[2, 2]"}]},
            "Called add([2, 2])",
        ),
        (None, "Finished a model call"),
    ],
)
def test_a_calls_line_says_what_it_did(reply, line):
    assert summary(call(fl.create(), reply=reply)) == line


@pytest.mark.parametrize(
    ("cost", "said"),
    [
        (None, "cost unknown (1 call was cut off, and may have been billed)"),
        (COST | {"usd": None}, "1 call unpriced (1 call was cut off, and may have been billed)"),
        (COST, "$0.0200"),
    ],
)
def test_a_call_that_was_cut_off_is_never_nothing_spent(cost, said):
    log = fl.create()
    failure = {"kind": "model", "error": "Cut off.", "retryable": True, "interrupted": True}
    log.append("activity.failed", actor=AGENT, payload=failure, cost=cost)
    assert cost_text(log) == str(new_spend(log)) == said
    call(log)
    assert ("cut off" in cost_text(log)) == ("cut off" in said)
