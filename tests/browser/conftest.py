import pytest

from tests.browser.lab import CHROMIUM, chromium, command, jupyter, run_all


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("The browser tests need Chromium: install it so that `chromium` is on PATH.")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with jupyter(browser, tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def run(lab):
    pages = []

    def run(*cells, notebook=None):
        pages.append(page := lab.run(notebook or lab.write("import filmlog as fl", *cells)))
        return page, page.locator(".fl-shell").first

    yield run
    for page in pages:
        command(page, "kernelmenu:shutdown")
        page.close()
        assert page.strays == []


@pytest.fixture(scope="module")
def shared_page(lab):
    page = lab.run(lab.write("import filmlog as fl"))
    yield page
    page.close()


@pytest.fixture
def cell(shared_page):
    """Runs code in the one cell of a notebook that a module's tests share, which is quick."""

    def cell(code):
        first = "jupyterapp.shell.currentWidget.content.widgets[0].model.sharedModel"
        shared_page.evaluate(f"code => {first}.setSource(code)", code)
        run_all(shared_page)
        return shared_page.locator(".fl-shell").first

    yield cell
    assert shared_page.strays == []
