"""Run the notebooks in JupyterLab and keep their outputs, with a still picture for each widget.

It also takes the README's picture. `make notebooks` does all; `python -m tests.browser.stills 03`
does one notebook, and `README` that picture.
"""

import re
import sys
from base64 import b64decode, b64encode
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from PIL import Image

from filmlog.shipped import NOTEBOOKS
from tests.browser.lab import chromium, command, drag, jupyter

WIDGET = "application/vnd.jupyter.widget-view+json"


def small(png):
    out = BytesIO()
    Image.open(BytesIO(png)).convert("RGB").quantize(
        256, Image.Quantize.MAXCOVERAGE, kmeans=1
    ).save(out, "PNG", optimize=True)
    return out.getvalue()


def is_progress_bar(output):
    return "%|" in output.get("data", {}).get("text/plain", "")


def refresh(lab, path):
    page = lab.run(f"notebooks/{path.name}", height=2400)  # A study with a run open is tall.
    command(page, "docmanager:save")
    notebook = nbformat.read(lab.folder / "notebooks" / path.name, 4)
    for i, cell in enumerate(notebook.cells):
        cell.metadata = {key: it for key, it in cell.metadata.items() if key == "tags"}
        if bars := [it for it in cell.get("outputs", ()) if is_progress_bar(it)]:
            cell.outputs = [it for it in cell.outputs if it not in bars]
            cell.metadata = {"tags": ["nbval-ignore-output"]}
        for output in cell.get("outputs", ()):
            if "fl-still" in (html := output.get("data", {}).get("text/html", "")):
                # The picture stands in for the still view's text.
                output.data["text/html"] = re.sub(
                    "<pre.*</pre>|<table>.*</table>", "", html, flags=re.S
                )
            elif output.get("data", {}).pop(WIDGET, None):
                shell = page.locator(".jp-Cell").nth(i).locator(".fl-shell").first
                for screen in shell.locator(".screen").all():
                    screen.locator("[data-event], [data-row]").first.wait_for()
                output.data["image/png"] = b64encode(small(shell.screenshot())).decode()
            elif png := output.get("data", {}).get("image/png"):
                output.data["image/png"] = b64encode(small(b64decode(png))).decode()
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": {"name": "python"},
    }
    nbformat.write(notebook, path)
    page.close()


def picture(lab, name, film, fraction, part):
    """Drag the slider, click a beat in the margins, and wait for its story to reach a ruling."""
    cell = f'import filmlog as fl\n\nfl.inspector(fl.example("{film}"))'
    page = lab.run(lab.write(cell, name=f"{film}.ipynb"), height=1020, device_scale_factor=1.25)
    drag(page, page.locator(".noUi-target"), fraction)
    page.wait_for_timeout(2000)
    page.get_by_role("tab", name="Margins").click()
    page.locator("[data-artifact=script]").click()
    page.locator(f".text [data-part={part}]").click()
    page.locator(".story", has_text="Upheld").wait_for()
    page.locator(".screen").evaluate("screen => screen.scrollTo(0, 160)")
    page.mouse.move(0, 0)
    (NOTEBOOKS.parent / "docs" / name).write_bytes(small(page.screenshot()))
    page.close()


if __name__ == "__main__":
    with (
        TemporaryDirectory(prefix=".bench-", dir=NOTEBOOKS.parent) as folder,
        chromium() as browser,
        jupyter(browser, Path(folder)) as lab,
    ):
        wanted = tuple(sys.argv[1:]) or ""
        if "README".startswith(wanted):
            picture(lab, "inspector.png", "night-shift", 1.01, "beat-2")
        for path in sorted(NOTEBOOKS.glob("*.ipynb")):
            if path.name.startswith(wanted):
                refresh(lab, path)
                print(path.name, f"{path.stat().st_size // 1000} KB")
