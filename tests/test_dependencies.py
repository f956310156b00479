"""The tests run beside development tools, which a user who installs filmlog doesn't have."""

import ast
import sys
import tomllib
from importlib.metadata import distribution, requires

import nbformat
from packaging.requirements import Requirement

from tests.log.support import ROOT


def modules_installed_with(*extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    excluded = project["tool"]["uv"]["exclude-dependencies"]
    seen, waiting = set(), [("filmlog", extra) for extra in ("", *extras)]
    while waiting:
        seen.add(wanted := waiting.pop())
        name, extra = wanted
        for need in map(Requirement, requires(name) or ()):
            is_wanted = need.marker is None or need.marker.evaluate({"extra": extra})
            if is_wanted and need.name not in excluded:
                waiting += {(need.name, its) for its in ("", *need.extras)} - seen
    files = [file for name in dict(seen) for file in distribution(name).files]
    paths = {file.as_posix().partition(".")[0].removesuffix("/__init__") for file in files}
    return {path.replace("/", ".") for path in paths}


def imported_by(sources):
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    own = {"filmlog", *sys.stdlib_module_names}
    return {name for name in names if name.partition(".")[0] not in own}


def test_the_notebooks_import_only_what_a_plain_install_has():
    notebooks = [nbformat.read(path, 4) for path in ROOT.glob("notebooks/*.ipynb")]
    cells = [cell for notebook in notebooks for cell in notebook.cells if cell.cell_type == "code"]
    scripts = {path.stem: path.read_bytes() for path in ROOT.glob("data/**/*.py")}
    imported = imported_by(cell.source for cell in cells)
    while more := imported_by(scripts[name] for name in imported & scripts.keys()) - imported:
        imported |= more
    assert {"polars", "scipy.stats", "altair"} <= imported  # Only a script imports altair.
    assert imported - scripts.keys() - modules_installed_with() == set()


def test_the_package_imports_only_what_its_extras_bring():
    imported = imported_by(path.read_bytes() for path in ROOT.glob("filmlog/**/*.py"))
    assert "polars" in imported
    assert imported - modules_installed_with("video", "dask") == set()
