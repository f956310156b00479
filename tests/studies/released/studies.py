"""The studies that each release left here. To add one, run this with that release's filmlog:

python studies.py BASE_URL FOLDER
"""

import inspect
import sys
from pathlib import Path

import filmlog as fl

_USUAL = fl.crew()
_ALONE = {name: own.model_copy(update={"reviews": {}}) for name, own in _USUAL.departments.items()}
CREW = _USUAL.model_copy(update={"gates": _USUAL.gates[:1], "departments": _ALONE})


def run_studies(folder, **served):
    """A sweep of forks, a sweep of briefs and an attribution, as far as the release has them."""
    parent = fl.load(folder / "parent.jsonl")
    yield fl.sweep(parent, 1, {"answer": ["B"]}, repeats=2, folder=folder / "forks", **served)
    if (folder / "briefs").exists():
        vary = {"brief": ["a 10-second film of a fire"], "crew": {"alone": CREW}}
        yield fl.sweep(fl.create(), 0, vary, folder=folder / "briefs", **served)
        last = fl.calls(parent)["event"][-1:]
        yield fl.attribute(fl.Council(parent, **served), len, 1, last, folder / "draws")


if __name__ == "__main__":
    served, folder = {"model": "gpt-4o-mini", "base_url": sys.argv[1]}, Path(sys.argv[2])
    folder.mkdir()
    if "reuse" in inspect.signature(fl.sweep).parameters:
        (folder / "briefs").mkdir()
    council = fl.Council(fl.create(folder / "parent.jsonl"), crew=CREW, **served)
    council.open("a 10-second film of a door")
    council.answer(council.run().event, "A")
    council.run()
    print(*run_studies(folder, **served))
