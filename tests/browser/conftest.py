import pytest

from tests.browser.lab import CHROMIUM, chromium, command, jupyter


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
