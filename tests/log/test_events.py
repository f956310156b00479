"""An event holds just what was given, and nothing can change it."""

import copy
import pickle
from datetime import UTC, datetime, timedelta, timezone

import pytest
from pydantic import ValidationError

import filmlog as fl
from tests.log.support import STORY, line, note


def reply(log, value):
    return log.append("activity.completed", actor=STORY, payload={"kind": "model", "reply": value})


def test_a_changed_copy_of_one_record_leaves_its_like_as_it_was(log):
    first, second = reply(log, 1), reply(log, 2)
    assert "mood" in first.payload.model_copy(update={"mood": "blue"})
    assert "mood" not in first.payload
    assert second.payload.plain() == {"kind": "model", "reply": 2}
    assert "mood" not in reply(log, 3).payload


def test_equal_actors_are_one_object_and_each_keeps_the_keys_it_was_given():
    plain = {"department": "story", "role": "maker"}
    actors = [plain, plain | {"model": None}, plain | {"seat": 1}, plain | {"seat": True}, plain]
    log = fl.loads("\n".join(line(id=f"e{i}", actor=actor) for i, actor in enumerate(actors)))
    assert [repr(event.actor.plain()) for event in log] == [repr(actor) for actor in actors]
    assert log[0].actor is log[-1].actor


@pytest.mark.parametrize("odd", ["soon", [1], {"a": None}])
def test_a_key_that_filmlog_reads_may_hold_anything_and_is_kept_whole(log, path, odd):
    payload = {"kind": "model", "error": "", "retryable": True, "retry_after": odd}
    log.append("activity.failed", actor=STORY, payload=payload)
    read = fl.load(path)[-1].payload
    assert (read.retry_after, read["retry_after"], read.plain()) == (None, odd, payload)


def test_changing_a_dict_after_appending_it_changes_nothing(log):
    given = {"beats": [{"text": "dawn"}]}
    reply(log, given)
    given["beats"][0]["text"] = "dusk"
    assert log[-1].payload.reply == {"beats": [{"text": "dawn"}]}


@pytest.mark.parametrize(
    "change",
    [
        lambda event: setattr(event, "target", "x"),
        lambda event: setattr(event.actor, "role", "x"),
        lambda event: setattr(event.payload, "unknown", "x"),
        lambda event: event.payload.reply.clear(),
        lambda event: event.payload.reply["beats"].append(1),
        lambda event: event.payload.reply["beats"][0].update(text="dusk"),
    ],
)
def test_a_loaded_event_cannot_be_changed_at_any_depth(log, path, change):
    reply(log, {"beats": [{"text": "dawn"}]})
    event = fl.load(path)[-1]
    for twin in (event, copy.deepcopy(event), pickle.loads(pickle.dumps(event))):
        with pytest.raises((TypeError, ValidationError)):
            change(twin)
        assert twin == log[-1]


def test_a_plain_copy_is_yours_to_change(log):
    event = reply(log, {"beats": []})
    event.plain()["payload"]["reply"]["beats"].append(1)
    assert event.plain()["payload"] == {"kind": "model", "reply": {"beats": []}}


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_events_and_logs_survive_pickling_and_deep_copying(film, twin):
    assert twin(list(film)) == list(film)
    log = fl.fork(film, 46)
    other = twin(log)
    assert fl.export(other) == fl.export(log)
    note(other)
    assert (len(log), fl.verify(other).sealed) == (47, 48)


@pytest.mark.parametrize(
    "text", ["a\u2028b\u2029c\x85", "🎬👩‍👩‍👧", "रेशम की साड़ी", "\0\r\n\x1a\ufeff"]
)
def test_any_text_in_a_reply_round_trips(log, path, text):
    reply(log, {text: text})
    for again in (log, fl.load(path), fl.loads(fl.export(log)), fl.loads(path.read_bytes())):
        assert again[-1].payload.reply == {text: text}
        assert fl.verify(again).sealed == 3


def test_a_lone_surrogate_is_recorded_as_a_question_mark_and_the_log_still_opens(log, path):
    reply(log, {"text": "cut \ud83c here 🎬"})
    reply(log, {"key \udc00": 1})
    again = fl.load(path)
    assert [e.payload.reply for e in again.since(2)] == [{"text": "cut ? here 🎬"}, {"key ?": 1}]
    assert fl.verify(again).sealed == 4


def test_unknown_keys_are_kept_in_the_envelope_and_the_payload(path):
    log = fl.loads(line(scene={"n": [1]}, payload={"text": "", "get": 2}))
    for again in (fl.load(log.save(path)), fl.loads(fl.export(log))):
        assert (again[0]["scene"], again[0].payload["get"]) == ({"n": [1]}, 2)


@pytest.mark.parametrize(
    "at",
    ["2026-03-02T05:30:00+05:30", "2026-03-02T00:00:00", "2026-03-02t00:00:00.000z", "20260302"],
)
def test_a_time_is_read_with_any_offset_and_as_utc_with_none(at):
    time = fl.loads(line(at=at))[0].at
    assert (time, time.utcoffset()) == (datetime(2026, 3, 2, tzinfo=UTC), timedelta(0))


def test_a_time_is_written_in_utc(log, path):
    note(log, at=datetime(2026, 3, 2, 5, 30, tzinfo=timezone(timedelta(hours=5.5))))
    assert '"at":"2026-03-02T00:00:00Z"' in path.read_text()


@pytest.mark.parametrize(("time", "hours"), [(datetime.min, 5), (datetime.max, -5)])
def test_a_time_that_utc_cannot_hold_is_refused_by_name(time, hours):
    log = fl.create()
    with pytest.raises(fl.FilmlogError, match=r"field `at`: .* years 1 to 9999"):
        note(log, at=time.replace(tzinfo=timezone(timedelta(hours=hours))))
    assert not log


def test_a_first_cost_at_event_5000_is_in_the_tables():
    cost = {"input_tokens": 7, "output_tokens": 3, "usd": 0.25}
    log = fl.loads("".join(line(str(i)) for i in range(4999)) + line("paid", cost=cost))
    assert fl.events(log)["usd"][-1] == 0.25
    assert fl.ledger(log)["calls", "input_tokens", "usd"].row(0) == (1, 7, 0.25)


def test_an_id_of_19_digits_is_the_same_text_in_polars_and_pandas():
    a, b = "9007199254740993123", "9007199254740993124"
    table = fl.events(fl.loads(line(a) + line(b, caused_by=a)))
    for frame in (table, table.to_pandas()):
        assert (list(frame["id"]), frame["caused_by"][1]) == ([a, b], a)


def test_a_text_that_calls_repeat_is_held_once_and_other_keys_are_kept(log):
    for more in ({}, {}, {"cached": True}):
        bundle = [{"name": "brief", "text": "A harbour at dusk.", **more}]
        log.append("dept.woke", actor=STORY, payload={"task": "x", "bundle": bundle, "locks": {}})
    first, second, third = (e.payload.bundle[0] for e in fl.loads(fl.export(log)).since(-3))
    assert first is second
    assert (third["cached"], "cached" in first) == (True, False)
