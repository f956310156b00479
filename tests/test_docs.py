import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import filmlog as fl
from filmlog.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("data/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def beside_the_data(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        code = compile(block, page.name, "exec")
        if not block.startswith("# needs a model"):
            exec(code, names)


def test_the_commands_run():
    for line in blocks(ROOT / "docs/command.md", "sh")[0].splitlines():
        assert CliRunner().invoke(app, shlex.split(line)[1:]).exit_code == 0, line


def test_the_tables_have_the_columns_that_the_manual_lists():
    page = (ROOT / "docs/tables.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)[^|]*\|[^|]*\| (`.*`) \|$", page, re.M)
    assert len(rows) == 18
    for name, listed in rows:
        columns = re.findall(r"\w+", listed)
        assert getattr(fl, name)(fl.create()).columns[: len(columns)] == columns


def test_every_module_that_the_architecture_names_exists():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    for name in re.findall(r"`([\w/]+(?:\.py|\.js|\.toml|/))`", page):
        assert (ROOT / name).exists() or any(ROOT.glob(f"filmlog/**/{name.rstrip('/')}")), name


def test_every_link_leads_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page.name, link)
