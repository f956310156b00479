"""JupyterLab in Chromium, started as a user starts it, with every request off loopback refused."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = int(os.environ.get("PATIENCE", 120_000))
expect.set_options(timeout=PATIENCE)

_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false"},
}


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


def guarded_page(browser, allowed, width=1280, height=1000, **options):
    """A page whose `strays` lists each request that it tried to make outside `allowed`."""
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.set_default_timeout(PATIENCE)
    page.strays = []

    def refuse(route):
        page.strays.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith((allowed, "blob:", "data:")), refuse)
    return page


class Lab:
    def __init__(self, browser, folder, url, token):
        self.browser, self.folder, self.url, self.token = browser, folder, url, token

    def write(self, *cells, name=None):
        name = name or f"{secrets.token_hex(4)}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)
        return name

    def run(self, notebook, **size):
        """Open a notebook in a page of its own, and run all its cells."""
        page = guarded_page(self.browser, self.url, **size)
        workspace = secrets.token_hex(4)
        page.goto(f"{self.url}/lab/workspaces/{workspace}/tree/{notebook}?token={self.token}")
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status == 'idle'")
        page.evaluate("jupyterapp.shell.collapseLeft()")
        run_all(page)
        return page


def run_all(page):
    command(page, "notebook:run-all-cells")
    cells = page.evaluate("jupyterapp.shell.currentWidget.content.model.toJSON().cells")
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    errors = [output["evalue"] for output in outputs if output["output_type"] == "error"]
    assert not errors, errors


def command(page, name, **arguments):
    page.evaluate("([n, a]) => jupyterapp.commands.execute(n, a).then(() => {})", [name, arguments])


def is_at(shell, n):
    expect(shell.locator(".fl")).to_have_attribute("data-n", n)


def wait_until(page, is_so):
    for _ in range(PATIENCE // 100):
        if is_so():
            return
        page.wait_for_timeout(100)
    raise TimeoutError


def press(shell, name):
    shell.get_by_role("button", name=name, exact=True).first.click()


def drag(page, slider, fraction):
    slider.scroll_into_view_if_needed()
    slider.locator(".noUi-handle").hover()
    box = slider.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * fraction, box["y"] + box["height"] / 2, steps=12)
    page.mouse.up()


@contextmanager
def jupyter(browser, folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    token, home = secrets.token_hex(16), folder / ".home"
    for name, settings in _SETTINGS.items():
        file = home / "lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = ["--no-browser", f"--port={port}", "--LabApp.expose_app_in_browser=True"]
    with (home / "server.log").open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "filmlog", "lab", folder, *options],
            env=os.environ | dict.fromkeys(homes, str(home)) | {"JUPYTER_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        while not _listening(port):
            assert server.poll() is None, (home / "server.log").read_text()
            time.sleep(0.2)
        yield Lab(browser, folder, f"http://127.0.0.1:{port}", token)
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):  # It can hang on a kernel that is starting.
            server.wait(10)
        server.kill()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
