"""Record the argued films, their forks with no critics, and a judge's verdicts on each pair.

    python data/argued/record.py argued|no-critics|first|second BASE_URL FOLDER

`first` and `second` say where a judge sees the argued film. Run a step again to resume it.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openai import OpenAI

import filmlog as fl
from filmlog.council.config.edition import part_line
from filmlog.council.follow import default_answer

sys.path.append(str(Path(__file__).parents[1]))
from relay import behind_a_relay, note_the_relay

BRIEFS = {  # No prompt was tried on these.
    "last-customer": "a 15-second film about the last customer of a shoe repair stall",
    "le-phare": "un film de 30 secondes sur une fillette qui apporte son dîner au gardien du phare",
    "night-shift": "a 45-second film about a zookeeper's first night shift",
}
JUDGE = """Two crews have each planned a very short film for this brief: “{brief}”.

# Plan A
{A}

# Plan B
{B}

Imagine each film made exactly as planned, and watched once by a stranger. Which is the better film?
Weigh how clearly it tells its story, how much it makes one feel, whether it fits its seconds
without clutter, and whether it can be shot. A longer plan is no better for being longer.
Reply with one JSON object:
{{"reason": "two or three sentences, in English", "better": "A" or "B"}}"""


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
    path = folder / f"{name}-no-critics.jsonl"
    if not path.exists():
        parent = fl.load(folder / f"{name}.jsonl")
        review = next(event for event in parent if event.actor.role == "critic")
        fl.fork(parent, parent.position(review.id), path)
    crew = fl.crew().without_critics()
    finish(fl.Council(fl.load(path, append=True), crew=crew, **behind_a_relay(url)))


def plan(path: Path) -> str:
    """The finished work, with no word of how it was made."""
    artifacts = fl.project(fl.load(path)).artifacts
    lines = []
    for name in ("script", "look", "shot_list", "sound_plan", "cut"):
        parts = artifacts[name].payload.parts
        lines += [f"## {name}", *(f"{part.id}: {part_line(part)}" for part in parts)]
    return "\n".join(lines)


def judge(name: str, url: str, folder: Path, place: str) -> None:
    letters = "AB" if place == "first" else "BA"
    plans = plan(folder / f"{name}.jsonl"), plan(folder / f"{name}-no-critics.jsonl")
    request = JUDGE.format(brief=BRIEFS[name], **dict(zip(letters, plans, strict=True)))
    reply = OpenAI(base_url=url, api_key="none", timeout=3600).chat.completions.create(
        model="relay-judge", messages=[{"role": "user", "content": request}]
    )
    verdict = {
        "film": name,
        "argued_is": letters[0],
        **json.loads(reply.choices[0].message.content),
    }
    (folder / "verdicts").mkdir(exist_ok=True)
    text = json.dumps(verdict, ensure_ascii=False) + "\n"
    (folder / "verdicts" / f"{name}-{place}.json").write_text(text, "utf-8")


if __name__ == "__main__":
    step, url, folder = sys.argv[1:]

    def one_film(name: str) -> None:
        if step in ("first", "second"):
            judge(name, url, Path(folder), step)
        else:
            {"argued": argued, "no-critics": no_critics}[step](name, url, Path(folder))

    with ThreadPoolExecutor(len(BRIEFS)) as pool:
        list(pool.map(one_film, BRIEFS))
