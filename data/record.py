"""Record a film from a real model: `python data/record.py MODEL BASE_URL FILE`.

Models don't repeat themselves, so each recording is a new film. Run it again to resume.
"""

import sys
from pathlib import Path

import filmlog as fl
from filmlog.council.understudy import default_answer

BRIEF = "a 10-second clip of high fashion in the slums of India"


def record(model: str, base_url: str, path: Path) -> None:
    log = fl.load(path, append=True) if path.exists() else fl.create(path)
    council = fl.Council(
        log, model, base_url=base_url, round_cap=2, sampling={"temperature": 0.6}, timeout=3600
    )
    if not log:
        council.open(BRIEF)
    while (status := council.run()).state == "waiting":
        council.answer(status.event, default_answer(log[status.event]))
    print(status)


if __name__ == "__main__":
    record(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
