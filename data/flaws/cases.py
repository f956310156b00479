"""The cases of the study of planted flaws, and how what came of each is measured, with no model."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import filmlog as fl

FILMS = tomllib.loads((Path(__file__).parent / "cases.toml").read_text("utf-8"))["films"]
CAMERA = {"size": "medium", "angle": "eye level", "movement": "static", "lens": "35mm"}
FLAWED = {"missing beat": "shot_list", "wrong order": "cut"}  # Any other flaw is in the script.


class Case(NamedTuple):
    film: str
    arm: str  # "flawed", "clean" or "false flag".
    number: int  # Of its flaw or its false flag, from 1.

    @property
    def name(self) -> str:
        return f"{self.film}-{self.arm.replace(' ', '-')}-{self.number}"

    @property
    def flaw(self) -> dict[str, Any]:
        """The flaw that is planted, or that a false flag's fix would plant."""
        film = FILMS[self.film]
        if self.arm == "clean":
            return {"kind": None}
        if self.arm == "false flag":
            return film["flaws"][film["false_flags"][self.number - 1]["flaw"] - 1]
        return film["flaws"][self.number - 1]

    @property
    def artifact(self) -> str:
        return FLAWED.get(self.flaw["kind"], "script")


def cases(half: str) -> Iterator[Case]:
    for name, film in FILMS.items():
        if film["half"] == half:
            yield Case(name, "clean", 1)
            yield from (Case(name, "false flag", n + 1) for n in range(len(film["false_flags"])))
            yield from (Case(name, "flawed", n + 1) for n in range(len(film["flaws"])))


def spoiled(case: Case) -> str:
    """The flaw's beat, with the flaw in it."""
    flaw = case.flaw
    return FILMS[case.film]["beats"][flaw["beat"] - 1].replace(flaw["good"], flaw["bad"])


def artifacts(case: Case) -> dict[str, dict[str, Any]]:
    """The work as the council is given it, as far as the artifact under test."""
    film, flaw = FILMS[case.film], case.flaw
    script = {f"beat-{n}": {"action": text} for n, text in enumerate(film["beats"], 1)}
    work = {"treatment": {"idea-1": {"logline": film["logline"]}}, "script": script}
    if case.artifact == "script":
        if case.arm == "flawed":
            script[f"beat-{flaw['beat']}"] = {"action": spoiled(case)}
        return work
    shots = list(enumerate(film["shots"], 1))
    if flaw["kind"] == "missing beat":
        del shots[flaw["beat"] - 1]
    work["shot_list"] = {
        f"shot-{n}": {
            "beat": f"beat-{beat}",
            **CAMERA,
            "seconds": 12 // len(shots),
            "description": it,
        }
        for n, (beat, it) in enumerate(shots, 1)
    }
    if flaw["kind"] == "wrong order":
        order = sorted((1, 2, 3), key=lambda shot: shot != flaw["beat"])
        work["cut"] = {
            f"clip-{n}": {"shot": f"shot-{shot}", "seconds": 4, "out": film["outs"][shot - 1]}
            for n, shot in enumerate(order, 1)
        }
    return work


def has_flaw(case: Case, parts: list[dict[str, Any]]) -> bool:
    """Whether the flaw is in these parts of the case's artifact."""
    flaw = case.flaw
    if flaw["kind"] == "missing beat":
        return all(part["beat"] != f"beat-{flaw['beat']}" for part in parts)
    if flaw["kind"] == "wrong order":
        shots = [part["shot"] for part in parts]
        return shots != sorted(shots)
    return any(re.search(flaw["sign"], part["action"], re.IGNORECASE) for part in parts)


def outcome(case: Case, log: fl.Log) -> dict[str, Any]:
    """Each step of the funnel counts only if the one before it does."""
    before = [{"id": id} | part for id, part in artifacts(case)[case.artifact].items()]
    after = [part.plain() for part in fl.project(log).artifacts[case.artifact].payload.parts]
    flags = [it for it in log if it.type == "flag.raised"]
    rulings = [it.payload for it in log if it.type == "ruling.issued"]
    upheld = {it.flag for it in rulings if it.decision == "uphold"}
    upheld |= {it.id for it in flags if it.payload.check and it.payload.severity != "note"}
    if case.arm == "clean":
        return {"flagged": bool(flags), "upheld": bool(upheld), "changed": after != before}
    if case.arm == "false flag":
        return {"upheld": bool(upheld), "changed": after != before, "worse": has_flaw(case, after)}

    # A flag counts if it is on the flawed part, whatever its reason.
    place = "clip-1" if case.flaw["kind"] == "wrong order" else f"beat-{case.flaw['beat']}"
    on_the_flaw = {
        it.id
        for it in flags
        if place in (it.payload.part, it.payload.checked) or it.payload.check == "order"
    }
    is_mended = bool(on_the_flaw & upheld) and not has_flaw(case, after)
    others = [part for part in before if part["id"] != place]
    is_sound = _words(others) <= _words(after) and fl.checks(log)["passed"].all()
    return {
        "flagged": bool(on_the_flaw),
        "upheld": bool(on_the_flaw & upheld),
        "mended": is_mended,
        "undamaged": is_mended and is_sound,
        "changed": after != before,
    }


def _words(parts: list[dict[str, Any]]) -> set[tuple[Any, ...]]:
    """What the parts say. Mending one may rightly move the others, or retime them."""
    return {tuple(v for k, v in part.items() if k not in ("id", "seconds")) for part in parts}


def outcomes(folder: str | Path, half: str = "held-out") -> pl.DataFrame:
    """A row for each case that is recorded in the folder, on each edition."""
    by_name = {case.name: case for case in cases(half)}
    rows = []
    for path in sorted(Path(folder).glob("edition-*/*.jsonl")):
        if case := by_name.get(path.stem):
            about = {"run": case.name, "edition": path.parent.name.replace("-", " ")}
            about |= {"arm": case.arm, "kind": case.flaw["kind"], "repeat": 1, "path": str(path)}
            rows.append(about | outcome(case, fl.load(path)))
    return pl.DataFrame(rows)
