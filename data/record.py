"""Record from a real model: `python data/record.py film|films|study MODEL BASE_URL FOLDER`.

Models don't repeat themselves, so each recording is a new one. Run it again to resume.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filmlog as fl
from filmlog.council.follow import default_answer

BRIEF = "a 10-second clip of high fashion in the slums of India"
BRIEFS = [
    "a 20-second film about a lighthouse keeper's last night",
    "a 30-second advert for a bicycle repair shop",
    "a 15-second comedy about a dog and a doorbell",
    "a 20-second film in which two rival bakers share an oven",
]
FILMS = {  # No prompt was tried on these.
    "snowman": "a 15-second film about a snowman on the first day of spring",
    "laundrette": "a 12-second advert for an all-night laundrette",
    "postman": "a 10-second comedy about a postman and a very small letterbox",
}
RUBRIC = (
    "A good script is about its brief, and tells one clear story with a turn in it. Every beat is "
    "something particular that a camera can see, and no beat repeats another."
)


def council_on(path: Path, brief: str, **settings) -> fl.Council:
    log = fl.load(path, append=True) if path.exists() else fl.create(path)
    council = fl.Council(log, round_cap=2, sampling={"temperature": 0.6}, **settings)
    if not log:
        council.open(brief)
    return council


def film(folder: Path, **model) -> None:
    """A whole film. You are asked what the council asks."""
    council = council_on(folder / "smollm3.jsonl", BRIEF, **model)
    while (status := council.run()).state == "waiting":
        council.answer(status.event, input(f"{status}\nYour answer: "))
    print(status)


def films(folder: Path, **model) -> None:
    """Three whole films. Each ask gets its first option, and a failed call is skipped."""
    folder.mkdir(parents=True, exist_ok=True)

    def one_film(name: str) -> None:
        council = council_on(folder / f"{name}.jsonl", FILMS[name], progress=False, **model)
        while (status := council.run()).state != "wrapped":
            if status.state == "failed":
                council.skip(status.event)
            else:
                council.answer(status.event, default_answer(council.log[status.event]))
        print(name, status)

    with ThreadPoolExecutor(len(FILMS)) as pool:
        list(pool.map(one_film, FILMS))


def study(folder: Path, **model) -> None:
    """For each brief: one first draft of the script, then ideation with critics and without."""
    crew = fl.crew()
    crew = crew.model_copy(update={"gates": crew.gates[:1], "ask_limit": 0, "name": "ideation"})
    arms = {"crew": {"none": crew.without_critics(), "all": crew}}

    def one_brief(n: int) -> None:
        path = folder / "drafts" / f"draft-{n + 1}.jsonl"
        council = council_on(path, BRIEFS[n], crew=crew, progress=False, **model)
        while "script" not in fl.project(council.log).artifacts:
            if (status := council.step()).state == "waiting":
                council.answer(status.event, "A")
            assert status.state != "failed", status
        log = council.log
        fl.sweep(log, len(log), arms, folder=folder / "critics", progress=False, **model)

    with ThreadPoolExecutor(len(BRIEFS)) as pool:
        list(pool.map(one_brief, range(len(BRIEFS))))
    judge = fl.judge(RUBRIC, scale=10, sampling={"temperature": 0}, **model)
    print(fl.score(folder / "critics", {"grade": judge}).select("run", "checks", "grade"))


if __name__ == "__main__":
    what, name, url, folder = sys.argv[1:]
    recipes = {"film": film, "films": films, "study": study}
    recipes[what](Path(folder), model=name, base_url=url, timeout=3600)
