"""What the inspector, the console and the comparison share."""

from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.display import DisplayHandle, display

from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.views.screens.html import render, static
from filmlog.views.screens.scene import decorations
from filmlog.words import clip

BrowserMessage = dict[str, Any]

_NO_KERNEL = "To make it live, choose Run All Cells from the Run menu."


def still_output(body: str) -> dict[str, str]:
    """What is displayed after a widget, to stand in for it where there is no kernel."""
    return {"text/html": render("still", body=body, advice=_NO_KERNEL), "text/plain": _NO_KERNEL}


class Screens(anywidget.AnyWidget):
    """Shows the markup in `view`. It is one trait, so that a drag's changes are sent as one."""

    _esm = static("screens.js") + static("widget.js")
    _css = static("frame.css") + static("screens.css")
    shell = traitlets.Unicode().tag(sync=True)
    strip = traitlets.Unicode().tag(sync=True)
    is_console = traitlets.Bool().tag(sync=True)
    view = traitlets.Dict().tag(sync=True)


def slider(log: Log, label: str, at: int | None = None, **options: Any) -> ipywidgets.IntSlider:
    value = len(log) if at is None else at
    return ipywidgets.IntSlider(value=value, max=len(log), description=label, **options)


class SliderWidget(ipywidgets.VBox):  # type: ignore[misc]
    """Sliders above some screens.

    A saved notebook can't hold a live widget, so a still view is displayed after it. The widget's
    own CSS hides that for as long as the widget is there.
    """

    def __init__(self, children: list[Any], screens: Screens) -> None:
        super().__init__([*children, screens], _dom_classes=["fl-shell"])
        self.screens, self._stills = screens, list[DisplayHandle]()
        self._message = ""
        # The last act's error, with the form or the button that the page shows it beside.
        self._refused: dict[str, Any] | None = None
        self._answered = 0  # The number of the browser's last message.
        screens.on_msg(lambda _, message, __: self.receive(message))

    def receive(self, message: BrowserMessage) -> None:
        """Answer a click or a key. An error in a widget shows nowhere unless it is drawn."""
        self._message = ""
        number = message.pop("number", self._answered)
        if sender := message.pop("sender", None):
            self._refused = None
        try:
            self._handle(message)
        except FilmlogError as error:
            if sender:
                self._refused = sender | {"text": clip(str(error), 700)}
            else:
                self._message = str(error)
        self._answered = number
        self._draw()

    def _set_view(self, view: dict[str, Any], *logs: Log) -> None:
        """Show a view of these logs."""
        replies = {"refused": self._refused, "answered": self._answered}
        self.screens.view = view | decorations(view["screen"], *logs) | replies

    def _handle(self, message: BrowserMessage) -> None:
        raise NotImplementedError

    def _draw(self) -> None:
        raise NotImplementedError

    def still(self) -> str:
        """The markup that stands in for the widget in a saved notebook."""
        raise NotImplementedError

    def update_stills(self) -> None:
        for handle in self._stills:
            handle.update(still_output(self.still()), raw=True)

    def close(self) -> None:
        for child in self.children:
            child.close()
        super().close()

    def _ipython_display_(self) -> None:
        display(self._repr_mimebundle_(), raw=True)
        if handle := display(still_output(self.still()), raw=True, display_id=True):
            self._stills.append(handle)
