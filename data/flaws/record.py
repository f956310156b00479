"""Plant flaws and see what a council does: `python data/flaws/record.py MODEL BASE_URL FOLDER`.

It runs the held-out half of `cases.toml` on editions 3 and 2; add `tuning` for the other half.
Each case is one argument, and stops before a second review. Run it again to resume.
"""

import sys
from pathlib import Path
from typing import Any

from cases import FILMS, Case, artifacts, cases

import filmlog as fl
from filmlog.council.config.crew import Crew
from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.next_step import next_step
from filmlog.log import USER

EDITIONS = (3, 2)
CRITIC = (
    "You are the script supervisor of a short film. You keep it true to its treatment and locks."
)


def crew_for(case: Case) -> Crew:
    """The default crew, cut down to one gate, one lock, and one critic for the flawed artifact."""
    crew = fl.crew().without_critics().with_skill("story/critic", "supervisor@v1", CRITIC).plain()
    made = list(artifacts(case))
    crew["gates"] = [{"name": "review", "needs": made}]
    crew["locks"] = {"vision": crew["locks"]["vision"]}
    crew["departments"]["story"]["reviews"] = {case.artifact: "vision"}
    for name, spec in crew["artifacts"].items():
        spec["locks"] = ["vision"] if "locks" in spec else []
        if name in made:
            spec["reads"] = [it for it in spec.get("reads", ()) if it in made]
    return Crew.model_validate(crew | {"name": "one critic", "ask_limit": 0})


def false_flag(case: Case, edition: int) -> dict[str, Any]:
    """The reply that is put in the critic's place."""
    said = FILMS[case.film]["false_flags"][case.number - 1]
    flag = {"part": f"beat-{case.flaw['beat']}", "reason": said["reason"]}
    if edition == 2:
        flag |= {"suggested": said["fix"], "severity": "revise"}
    else:
        flag |= {"wrong_words": case.flaw["good"], "right_words": case.flaw["bad"]}
    return {"flags": [flag], "requests": []}


def planted(case: Case, edition: int, **model: Any) -> fl.Log:
    options = {"crew": crew_for(case), "round_cap": 2, "sampling": {"temperature": 0}}
    council = fl.Council(log := fl.create(), edition=edition, **options, **model)
    council.open(FILMS[case.film]["brief"])
    council.change_lock("vision", FILMS[case.film]["vision"])
    for name, parts in artifacts(case).items():
        # Not `council.edit`, whose words would stand against the checks.
        work = {"version": 1, "summary": "Prepared for the study."}
        work["parts"] = [{"id": id} | fields for id, fields in parts.items()]
        log.append("artifact.committed", actor=USER, target=name, payload=work)
    if case.arm == "false flag":
        note = {"kind": "intervention", "text": "Planted a false flag."}
        log.append("note.recorded", actor=USER, payload=note | {"reply": false_flag(case, edition)})
    return log


def is_settled(log: fl.Log) -> bool:
    """Whether the argument is over, so that the next call would only review the result."""
    task = getattr(next_step(tracker_of(log)), "payload", {}).get("task")
    was_woken = any(event.type == "dept.woke" for event in log)
    return task == "record" or (task == "review" and was_woken)


def settle(log: fl.Log, **model: Any) -> None:
    council = fl.Council(log, progress=False, **model)
    while not is_settled(log):
        if (status := council.step()).state == "failed":
            council.skip(status.event)  # It counts as a call that achieved nothing.


def record(folder: Path, half: str = "held-out", **model: Any) -> None:
    for edition in EDITIONS:
        for case in cases(half):
            path = folder / f"edition-{edition}" / f"{case.name}.jsonl"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                planted(case, edition, **model).save(path)
            settle(fl.load(path, append=True), **model)


if __name__ == "__main__":
    name, url, folder, *half = sys.argv[1:]
    record(Path(folder), *half, model=name, base_url=url, timeout=3600)
