"""Ask the 14 stored rulings again: `python data/reask/record.py MODEL BASE_URL FOLDER`.

Each is asked as it was, for a control, and with a reworded task. Run it again to resume.
"""

import sys
from pathlib import Path

import filmlog as fl

DATA = Path(__file__).parents[1]
RUNS = [DATA / "smollm3.jsonl", DATA / "critics"]
TASK = (
    "Is the critic right? Say why in one sentence. If the critic is right, decide `uphold`. "
    "If the critic is wrong, decide `overrule`. Leave `requests` empty."
)

if __name__ == "__main__":
    name, url, folder = sys.argv[1:]
    model = fl.Model(name, url, price_as="free", timeout=3600)
    for event in fl.calls(fl.scan(RUNS)).filter(step="rule")["event"]:
        for bundle in ({"task": TASK}, None):  # One after the other, since they share an opening.
            print(fl.reask(RUNS, event, model=model, bundle=bundle, folder=folder)["reply"].item())
