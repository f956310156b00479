"""Record the desk's agent: `python data/agent/record.py BASE_URL FOLDER`.

It runs until it first gives a wrong answer. That run is then edited, and attributed.
Run it again to resume.
"""

import sys
from itertools import count
from pathlib import Path

from desk import desk

import filmlog as fl

SATURDAY = '{"tool": "opens", "input": "Saturday"}'


def is_right(log):
    return "10:00" in str(log[-1].payload.returned)


if __name__ == "__main__":
    url, folder = sys.argv[1], Path(sys.argv[2])
    for n in count(1):
        path = folder / f"run-{n}.jsonl"
        log = fl.load(path, append=True) if path.exists() else fl.create(path)
        agent = fl.Agent(log, desk, base_url=url, price_as="free")
        print(agent.run())
        if not is_right(log):
            break
    if not (folder / "edited.jsonl").exists():
        agent.intervene(fl.calls(log)["event"][0], SATURDAY, folder / "edited.jsonl")
    print(agent.resumed(fl.load(folder / "edited.jsonl", append=True)).run())
    print(fl.attribute(agent, is_right, repeats=12, folder=folder / "draws"))
