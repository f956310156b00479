"""A chart as a widget, in which a click on a mark opens its event in an inspector."""

from collections.abc import Callable
from typing import Any

import altair as alt
from IPython.display import display

from filmlog.views.charts.base import as_png
from filmlog.views.widgets.base import still_output


class LinkedChart(alt.JupyterChart):
    def __init__(self, chart: Any, select: Callable[[str], None]) -> None:
        def picked(change: Any) -> None:
            if marks := change.new.value:
                select(marks[0]["id"])

        self.enable_offline()
        super().__init__(chart, _dom_classes=["fl-linked"])
        self.selections.observe(picked, "event")

    def _ipython_display_(self) -> None:
        picture = f'<img alt="The chart" src="data:image/png;base64,{as_png(self.spec)}">'
        display(*self._repr_mimebundle_()[:1], raw=True)  # type: ignore[index]
        display(still_output(picture), raw=True)
