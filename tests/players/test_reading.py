"""A reply is taken as the model meant it, and what was mended is recorded."""

import json
import random
import re

import pytest

import filmlog as fl
from filmlog.calls.players.mend_reply import mended
from filmlog.calls.players.read_reply import read_reply
from tests.council.support import correction, film, of_type, start
from tests.servers import reply_to

FLAG = {"part": "beat-1", "reason": "It {drags}.", "suggested": "Trim it.", "severity": "revise"}
REVIEW = {"flags": [FLAG], "requests": []}
TEXT = json.dumps(REVIEW)
DRAFT = json.dumps({"flags": [FLAG | {"reason": "A first and much longer thought."}] * 2})
GRADE = {"reason": {"type": "string"}, "grade": {"type": "number", "enum": [1, 2, 3, 4, 5]}}


@pytest.fixture(scope="module", params=["edition 2", "stored"])
def wakes(request):
    log = film(edition=2).log if request.param == "edition 2" else fl.example("the-fitting")
    return {(e.payload.task, e.target): e for e in reversed(of_type(log, "dept.woke"))}


def review(wakes, said, **options):
    text = said if isinstance(said, str) else json.dumps(said)
    return read_reply(text, wakes["review", "script"], {}, **options)


@pytest.mark.parametrize("reason", ["Mara [thinking] waits.", "<think>Hm.</think> She waits."])
def test_a_tag_within_the_jsons_own_text_is_no_thought(wakes, reason):
    said = {"flags": [FLAG | {"reason": reason}], "requests": []}
    assert review(wakes, f"<think>Hm.</think>```json\n{json.dumps(said)}\n```").reply == said


def test_a_reply_that_fits_is_not_touched(wakes):
    said = {"flags": [FLAG | {"reason": "Cut the </think> and ```."}], "requests": []}
    outcome = review(wakes, said)
    assert (outcome.reply, outcome.text, outcome.mended) == (said, None, ())


@pytest.mark.parametrize(
    "said",
    [
        f"```json\n{TEXT}\n```",
        f"Here is my {{review}}: {TEXT} Tell me if you want more.",
        f"Draft: {DRAFT}\nOn reflection, the final one:\n{TEXT}\nAsk if you want more.",
        f"<thinking>{DRAFT}</thinking>{TEXT}",
        f"[THINK]{DRAFT}[/THINK]{TEXT}",
        f"{TEXT}<thinking>{DRAFT}</thinking>",
        repr(REVIEW | {"sure": True, "requests": None}),
        re.sub('"(.*?)"', r"“\1”", TEXT),
        f"{{{TEXT}}}",
        TEXT.replace("{", "{{").replace("}", "}}").replace("{{drags}}", "{drags}"),
        TEXT + "}",
        TEXT.replace(', "requests"', ', // That is all.\n"requests"'),
        {"response": TEXT},
        [REVIEW],
        f"```\n[{TEXT}]\n```",
        f'<tool_call>{{"name": "reply", "arguments": {TEXT}}}</tool_call>',
        {"type": "function", "function": {"name": "reply", "arguments": TEXT}},
        FLAG,
        FLAG | {"requests": []},
        FLAG | {"flags": [], "requests": []},
        {"flags": [{"fix" if key == "suggested" else key: said for key, said in FLAG.items()}]},
        f'I could say {{"flags": [], "requests": []}}.</think>\n{TEXT}',
        f"<think>Hm.</think>{TEXT}",
        TEXT.replace('"revise"}]', '"revise",},]'),
        repr(REVIEW),
        {"flags": [FLAG]},
        {"flags": [FLAG], "requests": None},
        REVIEW | {"confidence": 0.9},
        {"flags": [FLAG | {"severity": " Revise", "part": "Beat 1", "line": 3}], "requests": []},
        {"Flags": FLAG, "requests": "none"},
        {"flags": json.dumps([FLAG]), "requests": []},
        {"reply": REVIEW},
        REVIEW | {"requests": [{"tool": "guess", "part": "", "text": " ", "detail": ""}, {}]},
        REVIEW | {"requests": [{"tool": "guess", "text": "Who?"}, {"tool": "note", "text": "N/A"}]},
    ],
)
def test_what_the_model_meant_is_taken_and_its_own_text_is_kept(wakes, said):
    outcome = review(wakes, said)
    assert (outcome.error, outcome.reply) == (None, REVIEW)
    assert outcome.text == (said if isinstance(said, str) else json.dumps(said))
    assert outcome.mended


def test_a_critics_correction_is_mended_like_a_flag():
    log = film(edition=3).log
    wakes = {(e.payload.task, e.target): e for e in reversed(of_type(log, "dept.woke"))}
    (flag,) = correction("stops", "sighs")["flags"]
    for said in (
        flag,
        {"flags": [flag | {"part": "Beat 2"}]},
        {"flags": [flag, flag | {"part": "beat-1"}]},
    ):
        assert review(wakes, said).reply == {"flags": [flag], "requests": []}
    assert review(wakes, {"flags": [{"part": "beat-2", "reason": "It drags."}]}).error


@pytest.mark.parametrize(
    ("said", "meant"), [("20", 20), ("20 seconds", 20), ("2.5", "2.5"), ("2 min", "2 min")]
)
def test_a_whole_number_may_come_as_text(said, meant):
    assert mended(said, '{"type": "integer"}')[0] == meant


def test_flags_past_the_limit_are_left_out(wakes):
    outcome = review(wakes, {"flags": [FLAG] * 3, "requests": []})
    assert outcome.reply["flags"] == [FLAG] * 2
    assert outcome.mended == ("reply.flags: kept the first 2 of 3.",)


def test_the_most_severe_flags_are_kept(wakes):
    flags = [FLAG | {"severity": it} for it in ("note", "note", "Block")]
    kept = review(wakes, {"flags": flags}).reply["flags"]
    assert [flag["severity"] for flag in kept] == ["note", "block"]


def test_a_list_of_parts_never_loses_its_end(wakes):
    wake = wakes["write", "script"]
    schema = json.loads(wake.payload.given("reply_schema"))
    reply = reply_to(schema, random.Random(0))
    assert read_reply(json.dumps(reply), wake, {}).error is None
    assert read_reply(json.dumps(reply | {"parts": reply["parts"] * 20}), wake, {}).error


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ({"tool": "ask", "question": "Who?"}, ("Who?", "")),
        ({"tool": "ask", "text": "", "question": "Who?", "detail": "Ann"}, ("Who?", "Ann")),
        ({"tool": "guess", "text": "Any music?", "detail": "None."}, ("Any music?", "None.")),
        ({"tool": "guess", "question": "Who?", "answer": "Ann"}, ("Who?", "Ann")),
    ],
)
def test_a_request_that_says_something_is_kept(wakes, said, meant):
    (request,) = review(wakes, {"flags": [], "requests": [said]}).reply["requests"]
    assert (request["text"], request["detail"]) == meant


@pytest.mark.parametrize(
    ("said", "choice"),
    [("8.5mm", "85mm"), (".5mm", "5mm"), ("3-5mm", "35mm"), ("<35mm", "35mm"), ("B+", "B")],
)
def test_a_choice_is_not_matched_by_dropping_a_mark_that_means_something(said, choice):
    assert mended(said, json.dumps({"enum": [choice]})) == (said, [])


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ({"grade": 4}, {"grade": 4, "reason": ""}),
        ({"reasoning": "Good.", "score": 4}, {"grade": 4, "reason": "Good."}),
        ({"reason": "Good.", "grade": "4/5"}, {"grade": 4, "reason": "Good."}),
        ("4/5", {"grade": 4, "reason": ""}),
        ({"reason": "Poor.", "grade": "4/10"}, {"grade": "4/10", "reason": "Poor."}),
    ],
)
def test_a_grade_is_taken_if_it_is_on_the_judges_scale(said, meant):
    assert mended(said, json.dumps({"type": "object", "properties": GRADE}))[0] == meant


def test_quotes_that_are_not_escaped_are_repaired_exactly_or_else_the_call_fails(wakes):
    chance, repaired = random.Random(0), 0
    words = ("she", "says", '"go"', '"not yet,"', '"no",', "it's", '6"', "and:", "[beat]", "é.")
    for _ in range(300):
        reason = " ".join(chance.choices(words, k=chance.randint(1, 6)))
        outcome = review(wakes, TEXT.replace("It {drags}.", reason))
        repaired += not outcome.error
        assert outcome.error or outcome.reply["flags"] == [FLAG | {"reason": reason}]
    assert repaired > 150


def test_a_choice_may_come_in_another_case_and_a_number_as_text(wakes):
    shot = {"beat": "beat-1", "size": "wide", "movement": "push_in", "lens": "35 mm"}
    shots = [
        shot | {"angle": "Eye Level", "seconds": s, "description": 7} for s in ("2", "1.5s", 3)
    ]
    text = json.dumps({"parts": shots * 2, "summary": "Shots."})
    parts = read_reply(text, wakes["write", "shot_list"], {}).reply["parts"]
    assert [part["seconds"] for part in parts[:3]] == [2, 1.5, 3]
    meant = {"angle": "eye level", "movement": "push in", "lens": "35mm", "description": "7"}
    assert meant.items() <= parts[0].items()


@pytest.mark.parametrize(
    "said",
    [
        "No faults.",
        f"<think>Perhaps {TEXT}",
        {"error": "I can't."},
        {"issues": [FLAG], "requests": []},
        {"flags": [FLAG | {"severity": "fatal"}]},
        {"flags": [FLAG | {"part": "beat-11"}]},
        {"flags": [{"part": "beat-1", "severity": "note"}]},
        '{"flags": [], "confidence": NaN}',
        "[" * 5000,
        f'{TEXT} With no fault I\'d say {{"flags": []}}.',
        f"{DRAFT} Final: {TEXT.replace('revise', 'fatal')}",
        f"{DRAFT} Final: {TEXT[:-9]}",
        f'{json.dumps({"flags": [FLAG]})} {{"requests": []}}',
        f"{json.dumps(FLAG)} {json.dumps(FLAG | {'part': 'beat-2'})}",
        f"[THINK]{TEXT}",
        TEXT[:-1] + ', "flags": []}',
        '{"flags": []}, "requests": [{"tool": "ask", "text": "Who?"}]}',
        '{"flags": [...], "requests": []}',
        {"flags": [], "issues": [FLAG], "requests": []},
        {"verdict": "The first beat drags.", "requests": []},
        {"flags": [], "requests": [{"tool": "ask", "query": "Who?"}]},
        {"flags": [FLAG | {"reason": "", "suggested": "", "problem": "It drags."}]},
    ],
    ids=lambda said: str(said)[:40],
)
def test_what_it_meant_is_never_guessed(wakes, said):
    outcome = review(wakes, said)
    assert (bool(outcome.error), outcome.retryable) == (True, True)


@pytest.mark.parametrize("cut", [True, False])
def test_a_cut_off_reply_stays_a_failure_whether_or_not_the_server_says_so(wakes, cut):
    for wrapping in ("", "```json\n"):
        assert all(review(wakes, wrapping + TEXT[:n], cut=cut).error for n in range(len(TEXT)))


def test_the_log_holds_what_was_mended_beside_the_models_text_and_a_fork_reuses_both(server):
    def fenced(body):
        message = body["choices"][0]["message"]
        message["content"] = f"```json\n{message['content']}\n```"
        return body

    server.fail(fenced)
    council = start("home-made", base_url=server.base_url)
    council.run()
    (fork := council.fork(1)).run()
    for log in (council.log, fork.log):
        (done,) = of_type(log, "activity.completed")
        assert done.payload["text"] == f"```json\n{json.dumps(done.payload.reply)}\n```"
        assert list(done.payload["mended"]) == ["Took the JSON from the text around it."]
    assert len(server.requests) == 1


def test_a_flag_that_says_nothing_is_left_out(wakes):
    outcome = review(wakes, {"flags": [FLAG | {"reason": "", "suggested": ""}, FLAG]})
    assert outcome.reply == REVIEW
