"""Measure one subject in this process, and print the result as JSON.

subject NAME N FOLDER [COPIES]
"""

import json
import sys
from importlib import import_module
from pathlib import Path

from tests.benchmarks import startup, theirs

MODULES = {"floors": "floors", "filmlog": "ours", "growth": "growth"}


def measure(name, n, folder, *copies):
    if name == "startup":
        return startup.measure()
    if name in theirs.PEERS:
        return theirs.measure(name, n, folder)
    return import_module(f"tests.benchmarks.{MODULES[name]}").measure(n, folder, *copies)


if __name__ == "__main__":
    name, n, folder, *copies = sys.argv[1:]
    print(json.dumps(measure(name, int(n), Path(folder), *map(int, copies))))
