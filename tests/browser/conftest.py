"""Starting Chromium, JupyterLab and a kernel is slow, so the tests share them where they can."""

import pytest

from tests.browser.lab import CHROMIUM, chromium, command, jupyter, run_all

_SET_CELLS = """codes => {
    const notebook = jupyterapp.shell.currentWidget.content.model.sharedModel;
    const old = notebook.cells.length;
    notebook.insertCells(old, codes.map(source => ({ cell_type: "code", source })));
    notebook.deleteCellRange(0, old);
}"""


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("The browser tests need Chromium: install it so that `chromium` is on PATH.")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    with jupyter(browser, tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def run(lab):
    """Runs cells in a page and a kernel of their own, for a test that ends one or the other."""
    pages = []

    def run(*cells, notebook=None):
        pages.append(page := lab.run(notebook or lab.write("import filmlog as fl", *cells)))
        return page, page.locator(".fl-shell").first

    yield run
    for page in pages:
        command(page, "kernelmenu:shutdown")
        page.close()
        assert page.strays == []


@pytest.fixture(scope="package")
def shared_page(lab):
    page = lab.run(lab.write("import filmlog as fl"))
    yield page
    page.close()


@pytest.fixture
def cell(shared_page):
    """Runs some cells in the notebook that the tests share. Returns the first widget."""

    def cell(*codes):
        shared_page.evaluate(_SET_CELLS, codes)
        run_all(shared_page)
        return shared_page.locator(".fl-shell").first

    yield cell
    assert shared_page.strays == []
