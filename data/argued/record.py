"""Record the argued films, their forks with no critics, and a judge's verdicts on each pair.

    python data/argued/record.py argued|no-critics|first|second BASE_URL FOLDER

`first` and `second` say where a judge sees the argued film. Run a step again to resume it.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filmlog as fl
from filmlog.council.follow import default_answer

sys.path.append(str(Path(__file__).parents[1]))
from relay import behind_a_relay, judge, note_the_relay

BRIEFS = {  # No prompt was tried on these.
    "last-customer": "a 15-second film about the last customer of a shoe repair stall",
    "le-phare": "un film de 30 secondes sur une fillette qui apporte son dîner au gardien du phare",
    "night-shift": "a 45-second film about a zookeeper's first night shift",
}


def finish(council: fl.Council) -> None:
    """Each ask gets its first option, or the department's own suggestion."""
    while (status := council.run()).state == "waiting":
        council.answer(status.event, default_answer(council.log[status.event]))
    print(council.log.name, status)


def argued(name: str, url: str, folder: Path) -> None:
    path = folder / f"{name}.jsonl"
    log = fl.load(path, append=True) if path.exists() else fl.create(path)
    council = fl.Council(log, **behind_a_relay(url))
    if not log:
        council.open(BRIEFS[name])
        note_the_relay(log)
    finish(council)


def no_critics(name: str, url: str, folder: Path) -> None:
    """It forks at the script's first draft, so the treatment, locks and that draft are shared."""
    path = folder / "no-critics" / f"{name}-no-critics.jsonl"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        parent = fl.load(folder / f"{name}.jsonl")
        review = next(event for event in parent if event.actor.role == "critic")
        fl.fork(parent, parent.position(review.id), path)
    crew = fl.crew().without_critics()
    finish(fl.Council(fl.load(path, append=True), crew=crew, **behind_a_relay(url)))


def judged(name: str, url: str, folder: Path, place: str) -> None:
    plain = folder / "no-critics" / f"{name}-no-critics.jsonl"
    judge(fl.load(folder / f"{name}.jsonl"), fl.load(plain), place, url, folder / "verdicts", name)


if __name__ == "__main__":
    step, url, folder = sys.argv[1:]

    def one_film(name: str) -> None:
        if step in ("first", "second"):
            judged(name, url, Path(folder), step)
        else:
            {"argued": argued, "no-critics": no_critics}[step](name, url, Path(folder))

    with ThreadPoolExecutor(len(BRIEFS)) as pool:
        list(pool.map(one_film, BRIEFS))
