import json
from datetime import UTC, datetime

import pytest

import filmlog as fl
from filmlog.prices import UNDATED, price
from filmlog.projections.chains import chain
from filmlog.projections.endings import ending
from filmlog.projections.results import final_answer, final_event, result_of

pytestmark = pytest.mark.filterwarnings("ignore::filmlog.FilmlogWarning")


def step(message="", input=None, source="agent", **more):
    metrics = input and {"prompt_tokens": input, "completion_tokens": 2}
    return {"source": source, "message": message, "metrics": metrics, **more}


def trajectory(*steps, name="coder", **more):
    return {
        "schema_version": "ATIF-v1.7",
        "agent": {"name": name, "version": "1", "model_name": "openai/gpt-4o"},
        "steps": [{"step_id": n, **s} for n, s in enumerate(steps, 1)],
        **more,
    }


def delegates(*refs):
    return {"results": [{"subagent_trajectory_ref": list(refs)}]}


def load(document):
    return fl.loads(json.dumps(document))


def reported(log):
    return "\n".join(log[0].payload["findings"])


def test_steps_become_notes_wakes_and_activities():
    call = {"tool_call_id": "c1", "function_name": "ls", "arguments": {"path": "."}}
    results = [{"source_call_id": "c1", "content": "a.txt"}, {"content": "The disk is slow"}]
    log = load(
        trajectory(
            step([{"type": "text", "text": "List it"}], source="user"),
            step("Looking", 10, tool_calls=[call], observation={"results": results}),
            step("One file", 20, timestamp="2026-01-02T03:04:05.123456789+01:00"),
            session_id=1234567890123456789,
        )
    )
    note, asked, _, first, listed, loose, woke, second = log
    assert (note.payload["format"], note.at) == ("atif", datetime(2026, 1, 2, 2, 4, 5, 123456, UTC))
    assert "“came after”, not “was caused by”" in note.payload.text
    assert (asked.payload.text, asked.at, asked.caused_by) == ("List it", None, None)
    assert (listed.payload["name"], listed.payload.reply, listed.cost) == ("ls", "a.txt", None)
    assert listed.caused_by == loose.caused_by == woke.caused_by == first.id
    assert (second.payload["step_id"], second.payload["session_id"]) == ("3", "1234567890123456789")
    assert fl.bundle(log, listed.id).rows() == [("user, step 1", "List it")]
    assert fl.bundle(log, second.id)["text"].to_list() == [
        'Looking\nls({"path": "."})',
        "a.txt",
        "The disk is slow",
    ]
    assert "time is missing (2)" in reported(log)


def test_a_cost_is_kept_or_priced_or_unpriced():
    cached = {"prompt_tokens": 100, "completion_tokens": 2, "cached_tokens": 60}
    steps = (
        step(metrics=cached | {"cost_usd": 0.5}),
        step(metrics=cached),
        step("", 5, model_name="?"),
    )
    costs = [event.cost for event in load(trajectory(*steps)) if event.cost]
    assert [c.usd for c in costs] == [0.5, price("gpt-4o", 100, 2, 60, at=UNDATED).usd, None]
    assert [c.input_tokens for c in costs] == [100, 100, 5]


def test_copied_and_deterministic_steps_are_no_calls():
    copied = step("Before", 99, is_copied_context=True, tool_calls=[{"function_name": "old"}])
    log = load(trajectory(copied, step("Now", 10), step("Dispatch", llm_call_count=0)))
    assert fl.ledger(log).select("calls", "input_tokens").row(0) == (1, 10)
    assert [e.payload["kind"] for e in log if e.type.startswith("activity")] == ["model"]
    assert fl.bundle(log, log[-1].id).is_empty()


def test_steps_that_hide_their_usage_are_reported():
    log = load(
        trajectory(step(), step("", 9, llm_call_count=3), step(metrics={"prompt_tokens": 1}))
    )
    assert "the ledger leaves out (1): step 1 of coder" in reported(log)
    assert "each counted as one call (1): step 2 of coder" in reported(log)
    assert "the ledger sums as 0 (1): step 3 of coder" in reported(log)


@pytest.mark.parametrize("total", [30, 37])
def test_an_embedded_subagent_runs_once_inside_the_step_that_starts_it(total):
    start = step("Go", 10, observation=delegates({"trajectory_id": "s"}, {"trajectory_id": "s"}))
    helper = trajectory(step("Found", 7), name="you", trajectory_id="s")
    final = {"total_prompt_tokens": total}
    log = load(trajectory(start, step("", 20), subagent_trajectories=[helper], final_metrics=final))
    by_department = fl.ledger(log, by="department").select("department", "input_tokens")
    assert by_department.rows() == [("coder", 30), ("you (agent)", 7)]
    assert log[3].caused_by == log[5].caused_by == log[2].id
    assert "disagree" not in reported(log) and "missing from" not in reported(log)


def test_subagents_that_nothing_starts_or_that_start_each_other_count_once():
    def linked(id, to):
        return trajectory(
            step("", 1, observation=delegates({"trajectory_id": to})), trajectory_id=id
        )

    ring = [linked(f"t{n}", f"t{(n + 1) % 1200}") for n in range(1200)]
    assert fl.ledger(load(trajectory(subagent_trajectories=ring)))["calls"][0] == 1200


def test_everything_referred_to_but_absent_is_named():
    refs = [{"trajectory_path": f"sub-{n}.json"} for n in range(8)]
    picture = [{"type": "image", "source": {"media_type": "image/png", "path": "images/a.png"}}]
    first = step(picture, source="user", observation=delegates(*refs, {"trajectory_id": "lost"}))
    said = reported(load(trajectory(first, continued_trajectory_ref="next.json")))
    for name in ("sub-0.json", "sub-7.json", "lost", "images/a.png", "next.json"):
        assert name in said


def test_final_metrics_that_disagree_are_shown_and_not_added():
    final = {"total_prompt_tokens": 7802, "total_completion_tokens": 2, "total_steps": 4}
    log = load(trajectory(step("", 10), final_metrics=final))
    assert fl.ledger(log)["input_tokens"][0] == 10
    assert "coder declares 7,802 input tokens against 10, 4 steps against 1." in reported(log)


def test_a_step_id_written_with_a_point_is_the_same_id():
    assert load(trajectory(step(step_id=4.0)))[1].payload["step_id"] == "4"


def test_a_file_may_hold_a_trajectory_a_line():
    lines = (json.dumps(trajectory(step("", 5), name=name)) for name in "ab")
    log = fl.loads("\n".join(lines))
    assert fl.ledger(log, by="department")["department"].to_list() == ["a", "b"]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (trajectory(step(), step(source="robot")), r"`steps\.1\.source`.*'robot'"),
        (trajectory(step("", -4)), r"`steps\.0\.metrics\.prompt_tokens`"),
        (trajectory(schema_version="ATIF-v2.0"), r"reads ATIF-v1\.x"),
        ({"schema_version": "ATIF-v1.7", "agent": {}}, "`steps`: it is missing"),
    ],
)
def test_a_fault_names_its_place(document, message):
    with pytest.raises(fl.FilmlogError, match=message):
        load(document)


def test_reasoning_outside_the_output_and_hour_long_cache_writes_are_paid_for():
    extra = {
        "thoughts_tokens": 700,
        "cache_creation_input_tokens": 600,
        "cache_creation": {"ephemeral_1h_input_tokens": 600},
    }
    metrics = {"prompt_tokens": 1000, "completion_tokens": 20, "extra": extra}
    cost = load(trajectory(step(metrics=metrics, model_name="claude-haiku-4-5")))[-1].cost
    assert cost.output_tokens == 720
    assert cost.usd == pytest.approx((400 * 1 + 600 * 2 + 720 * 5) / 1e6)


def test_a_trajectory_with_no_call_warns():
    with pytest.warns(fl.FilmlogWarning, match="No model call was recognised"):
        load(trajectory(step("Hello", source="user")))


def test_two_runs_part_at_the_result_that_differs_though_one_is_longer():
    def run(id, result, *more):
        call = {"tool_call_id": id, "function_name": "ls"}
        seen = {"results": [{"source_call_id": id, "content": result}]}
        first = step("Looking", 10, tool_calls=[call], observation=seen)
        return load(trajectory(first, step("Done", 20), *more, session_id=id))

    assert fl.compare(run("call-1", "a.txt"), run("call-2", "a.txt")).same
    parted = fl.compare(run("call-1", "a.txt"), run("call-2", "b.txt", step("More", 5)))
    assert [event.payload.reply for event in parted.first_difference] == ["a.txt", "b.txt"]


def test_the_result_is_the_final_reply_at_the_end_and_never_a_tools_output():
    output = {"results": [{"content": "a.txt"}]}
    log = load(trajectory(step("Look", 9, observation=output), step("Done", 9, observation=output)))
    assert final_answer(log) == final_event(log).payload.reply == "Done"
    assert not any(result_of(log[:n]) or final_event(log[:n]) for n in range(len(log)))
    assert ending(log).outcome is None


def test_a_trace_that_an_earlier_release_imported_has_no_tools_output_for_a_result():
    log = load(trajectory(step("Done", 9)))
    log.append("note.recorded", actor=log[-1].actor, payload={"kind": "result", "text": "a.txt"})
    assert (result_of(log), final_answer(log)) == (None, "Done")


def test_each_step_is_its_speakers_and_a_cost_stays_on_its_call():
    log = load(
        trajectory(
            step("Earlier", source="user", is_copied_context=True),
            step("Rules", source="system"),
            step("Hello", 1000, observation={"results": [{"content": "a.txt"}]}),
            step("Thanks", source="user"),
            step("Bye", 1000),
            step("Dispatching", llm_call_count=0),
        )
    )
    said = {event.payload.get("text"): event.actor.department for event in log}
    assert [said[text] for text in ("Earlier", "Rules", "Thanks", "Dispatching")] == [
        *("user", "system", "user", "coder")
    ]
    for event in log:
        assert all(bool(link.paid.calls) == bool(link.event.cost) for link in chain(log, event.id))
