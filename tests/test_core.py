"""The core stands alone: a researcher who only reads logs loads nothing above it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

# Each step's modules are noted in one new process, since starting one is slow.
STEPS = """
import json, sys
import filmlog as fl

loaded = {}

def note(step):
    modules = sys.modules.copy()
    loaded[step] = {name: getattr(modules[name], "__file__", None) for name in modules}

film, fork = fl.example(), fl.example("the-delivery")
fl.loads(fl.export(film[:9]))
note("open")
fl.events(film), fl.open_flags(film[:95]), fl.why(film, film[117].id)
fl.ledger(film), fl.calls(film)
fl.charts.ledger(film).to_dict()
note("chart")
repr(film), film._repr_html_(), repr(fl.compare(film, fork)), fl.inspector(film)
fl.label(film, film[8].id, "good"), fl.labels(film)
note("screens")
fl.load("data/traces/location-scout.jsonl")
note("trace")
print(json.dumps(loaded))
"""
ABOVE_THE_CORE = {"calls", "council", "agents", "traces", "studies", "consoles", "cli"}


@pytest.fixture(scope="module")
def loaded():
    root = Path(__file__).parents[1]
    return json.loads(subprocess.check_output([sys.executable, "-c", STEPS], cwd=root))


def own(modules):
    """`filmlog.calls` is left out: it is an empty package, imported so that `fl.calls` works."""
    names = (name for name in modules if name.startswith("filmlog.") and name != "filmlog.calls")
    return {name: Path(modules[name]) for name in names}


def rooms(modules):
    return {name.split(".")[1] for name in own(modules)}


def test_opening_a_film_loads_no_heavy_library(loaded):
    assert not {"ipywidgets", "altair", "pydantic_ai", "polars"} & set(loaded["open"])


def test_a_film_its_tables_charts_and_screens_load_nothing_above_the_core(loaded):
    assert rooms(loaded["screens"]) & ABOVE_THE_CORE == set()
    assert "pydantic_ai" not in loaded["screens"]


def test_a_film_its_tables_and_a_chart_take_under_8000_lines(loaded):
    files = own(loaded["chart"]).values()
    lines = sum(len(path.read_bytes().splitlines()) for path in files)
    print(f"{lines:,} lines in {len(files)} modules")
    assert lines < 8000


def test_a_trace_loads_the_trace_readers_and_no_more(loaded):
    assert rooms(loaded["trace"]) & ABOVE_THE_CORE == {"traces"}
