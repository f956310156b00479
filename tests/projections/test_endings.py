"""There is one answer to whether a run has ended, and the council agrees with it."""

import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.projections.endings import ending, is_under_way

AGENT = {"department": "agent", "role": "agent"}


def test_the_quick_answer_is_the_full_one_at_every_moment_of_a_film():
    film = fl.example()
    moments = [film[:n] for n in (*range(1, len(film), 9), *range(len(film) - 6, len(film) + 1))]
    assert [is_under_way(then) for then in moments] == [len(then) < len(film) for then in moments]
    assert [ending(then).is_finished for then in moments] == [
        len(then) == len(film) for then in moments
    ]


@pytest.mark.parametrize("n", [8, 20, 199])
def test_a_film_stands_as_its_council_says(n):
    fork = fl.fork(fl.example(), n)
    status = fl.Council(fork).status
    assert ending(fork) == (status.state, status.reason)


def test_no_step_of_a_slider_runs_the_schedule(monkeypatch):
    council = fl.Council(fl.example())
    council.raise_flag("script", "Too slow.")
    council.run()
    monkeypatch.delattr("filmlog.projections.endings._from_the_schedule")
    assert [is_under_way(council.log[:n]) for n in (198, 199, 200)] == [True, False, True]


def test_an_act_after_the_wrap_makes_a_film_unfinished_again():
    council = fl.Council(fl.example())
    council.raise_flag("script", "Too slow.")
    assert is_under_way(council.log)
    assert ending(council.log).caveat == "unfinished: ready"


@pytest.mark.parametrize(
    ("note", "outcome", "is_finished"),
    [
        ({"kind": "result", "text": "Returned 4", "returned": 4}, "wrapped", True),
        ({"kind": "result", "text": "Raised KeyError", "raised": "KeyError"}, "raised", True),
        ({"kind": "crash", "text": "The program was killed."}, "failed", False),
    ],
)
def test_an_agents_run_is_finished_only_if_its_program_ended_by_itself(note, outcome, is_finished):
    log = fl.create()
    log.append("note.recorded", actor=USER, payload={"kind": "agent", "text": "Ran an agent."})
    assert ending(log).outcome == "ready"
    log.append("note.recorded", actor=AGENT, payload=note)
    assert ending(log) == (outcome, note["text"])
    assert ending(log).is_finished == is_finished != is_under_way(log)


def test_a_log_that_filmlog_didnt_run_has_no_outcome():
    log = fl.load("tests/samples/every-event.jsonl")
    assert ending(log) == (None, None)
    assert not is_under_way(log)
