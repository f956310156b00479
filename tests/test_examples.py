"""`fl.why?` is how a notebook user reads the manual, so each public name has a tested example."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shutil

import polars as pl
import pytest

import filmlog as fl
from filmlog.shipped import DATA
from filmlog.words import clip

PUBLIC = [getattr(home, name) for home in (fl, fl.charts) for name in home.__all__]
PUBLIC = [it for it in PUBLIC if not inspect.ismodule(it)]
METHODS = [it for name, it in inspect.getmembers(fl.Council, inspect.isfunction) if name[0] != "_"]
NAMES = [it.name for it in pkgutil.walk_packages(fl.__path__, "filmlog.") if "__" not in it.name]
EXAMPLES = [
    test
    for name in NAMES
    for test in doctest.DocTestFinder().find(
        importlib.import_module(name), extraglobs={"fl": fl, "pl": pl}
    )
    if test.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_gives_what_it_shows(example, tmp_path, monkeypatch):
    if "data" in example.docstring.partition(">>>")[2]:
        shutil.copytree(DATA, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    said = []
    assert not doctest.DocTestRunner().run(example, out=said.append).failed, "".join(said)


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__qualname__)
def test_a_public_name_has_an_example(thing):
    assert ">>> " in thing.__doc__


@pytest.mark.parametrize(
    "thing",
    [*filter(inspect.isfunction, PUBLIC), fl.Council, fl.Model, fl.ImageModel, *METHODS],
    ids=lambda thing: thing.__qualname__,
)
def test_each_parameter_is_documented(thing):
    described = thing.__doc__.partition(">>>")[0]
    for name in inspect.signature(thing).parameters.keys() - {"self"}:
        assert re.search(rf"`{name}`|\b{name}: ", described), name


def test_clipping_keeps_what_comes_after_a_long_gap():
    assert clip("a" + " " * 700 + "b") == "a b"
