"""Record the desk's study: `python data/agent/record_study.py BASE_URL FOLDER`.

Run it again to resume.
"""

import sys

from desk import SYSTEM, desk_and_greeter

import filmlog as fl

DAYS = ["today", "tomorrow", "the day after tomorrow", "on Friday", "on Saturday", "on Sunday"]
RULE = '\nWEEKDAY is a day\'s name, such as "Monday". Never give "today" or "tomorrow".'

if __name__ == "__main__":
    runs = fl.sweep(
        desk_and_greeter,
        vary={
            "task": {day: f"When do you open {day}?" for day in DAYS},
            "prompt": {"usual": SYSTEM, "with a rule": SYSTEM + RULE},
        },
        base_url=sys.argv[1],
        folder=sys.argv[2],
        price_as="free",
        departments={"desk": "You work at", "greeter": "You write to"},
        workers=1,
    )
    print(runs.select("task", "prompt", "outcome", "returned"))
