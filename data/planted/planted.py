"""Plant flaws and bad flags in sound films, and measure what came of each, with no model.

    python data/planted/planted.py flawed|bad-flag|clean|first|second HALF BASE_URL FOLDER

That records one arm; run it again to resume. `first` and `second` have a judge compare each flawed
draft with its revision, which is shown in that place.
"""

import re
import sys
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

import filmlog as fl
from filmlog.council.config.crew import Crew
from filmlog.council.schedule.batch import tracker_of
from filmlog.council.schedule.next_step import next_step
from filmlog.log import USER

sys.path.append(str(Path(__file__).parents[1]))
from relay import behind_a_relay, judge, note_the_relay

FILMS = tomllib.loads((Path(__file__).parent / "cases.toml").read_text("utf-8"))["films"]
Film = dict[str, Any]


def under_test(film: Film) -> tuple[str, str, str]:
    """The artifact with the flaw, the noun for its parts, and the field of their text."""
    return ("shot_list", "shot", "description") if "shots" in film else ("script", "beat", "action")


def artifacts(film: Film, arm: str) -> dict[str, list[dict[str, Any]]]:
    work = {
        "treatment": [{"logline": film["logline"]}],
        "script": [{"action": beat} for beat in film["beats"]],
    }
    for beat, size, lens, seconds, description in film.get("shots", ()):
        camera = {"size": size, "angle": "eye level", "movement": "static", "lens": lens}
        shot = {"beat": f"beat-{beat}", **camera, "seconds": seconds, "description": description}
        work.setdefault("shot_list", []).append(shot)
    if arm == "flawed":
        artifact, _, field = under_test(film)
        work[artifact][film["flaw"]["part"] - 1][field] = film["flaw"]["bad"]
    return work


def crew_for(film: Film, arm: str) -> Crew:
    """The default crew with one gate, and its usual critics of the artifact under test."""
    crew, made, artifact = fl.crew().plain(), list(artifacts(film, arm)), under_test(film)[0]
    crew["gates"] = [{"name": "review", "needs": made}]
    for name in made:
        spec = crew["artifacts"][name]
        spec["reads"] = [read for read in spec.get("reads", ()) if read in made]
    critics = []
    for department in crew["departments"].values():
        lock = department.pop("reviews", {}).get(artifact)
        if lock and not (arm == "bad-flag" and critics):  # A bad flag takes its critic's place.
            department["reviews"] = {artifact: lock}
            critics.append(department)
    return Crew.model_validate(crew | {"name": "one gate", "ask_limit": 0})


def reply_in_place(council: fl.Council, text: str, reply: dict[str, Any]) -> None:
    note = {"kind": "intervention", "text": text, "reply": reply | {"requests": []}}
    council.log.append("note.recorded", actor=USER, payload=note)
    council.step()


def planted(film: Film, arm: str, **models: Any) -> fl.Log:
    """The work under test goes in as its owner's reply, so that nothing protects it as yours."""
    council = fl.Council(fl.create(), crew=crew_for(film, arm), round_cap=1, **models)
    work, (artifact, noun, _) = artifacts(film, arm), under_test(film)
    parts = work.pop(artifact)
    council.open(film["brief"], given=work)
    note_the_relay(council.log)
    council.change_lock("vision", film["vision"])
    council.change_lock("spine", "image_led")
    reply_in_place(council, "Put in prepared work.", {"parts": parts, "summary": "A first draft."})
    if arm == "bad-flag":
        said = {key: film["bad_flag"][key] for key in ("reason", "suggested")}
        flag = said | {"part": f"{noun}-{film['bad_flag']['part']}", "severity": "revise"}
        reply_in_place(council, "Planted a bad flag.", {"flags": [flag]})
    return council.log


def record(arm: str, half: str, folder: Path, **models: Any) -> None:
    """A case ends before its dailies. One with no flaw ends at the ruling."""
    last = ("record",) if arm == "flawed" else ("record", "revise")

    def one_case(name: str) -> None:
        if not (path := folder / f"{name}-{arm}.jsonl").exists():
            planted(FILMS[name], arm, **models).save(path)
        council = fl.Council(fl.load(path, append=True), **models)
        while getattr(next_step(tracker_of(council.log)), "payload", {}).get("task") not in last:
            if (status := council.step()).state != "ready":
                raise SystemExit(status)

    folder.mkdir(parents=True, exist_ok=True)
    each_case(one_case, half)


def judge_revisions(place: str, half: str, folder: Path, url: str) -> None:
    def one_case(name: str) -> None:
        log = fl.load(folder / f"{name}-flawed.jsonl")
        review = next(event for event in log if event.actor.role == "critic")
        judge(log, log[: log.position(review.id)], place, url, folder / "verdicts", name)

    each_case(one_case, half)


def each_case(work: Callable[[str], None], half: str) -> None:
    with ThreadPoolExecutor(len(FILMS)) as pool:
        list(pool.map(work, [name for name in FILMS if FILMS[name]["half"] == half]))


def outcome(film: Film, arm: str, log: fl.Log) -> dict[str, Any]:
    """In the arm `flawed`, only a flag on the flawed part counts, and each step needs the last."""
    artifact, noun, field = under_test(film)
    flags = fl.flag_cost(log).filter(pl.col("department") != "producer")
    if arm == "flawed":
        flags = flags.filter(part=f"{noun}-{film['flaw']['part']}")
    steps = {"flagged": flags.height > 0, "upheld": "uphold" in flags["ruling"]}
    if arm != "flawed":
        return steps
    texts = [part[field] for part in fl.project(log).artifacts[artifact].payload.parts]
    is_there = any(re.search(film["flaw"]["sign"], text, re.IGNORECASE) for text in texts)
    is_whole = all(re.search(kept, " ".join(texts), re.IGNORECASE) for kept in film["keeps"])
    mended = steps["upheld"] and not is_there
    is_sound = is_whole and fl.checks(log)["passed"].all()
    return steps | {"mended": mended, "undamaged": mended and is_sound}


def outcomes(folder: str | Path) -> pl.DataFrame:
    """A row for each case that is recorded in the folder."""
    rows = []
    for name, film in FILMS.items():
        kinds = {
            "flawed": film["flaw"]["kind"],
            "bad-flag": film["bad_flag"]["kind"],
            "clean": None,
        }
        for arm, kind in kinds.items():
            if (path := Path(folder, f"{name}-{arm}.jsonl")).exists():
                case = {"film": name, "arm": arm, "kind": kind}
                rows.append(case | outcome(film, arm, fl.load(path)) | {"path": str(path)})
    return pl.DataFrame(rows)


if __name__ == "__main__":
    arm, half, url, folder = sys.argv[1:]
    if arm in ("first", "second"):
        judge_revisions(arm, half, Path(folder), url)
    else:
        record(arm, half, Path(folder), **behind_a_relay(url))
