"""The chart of how far planted cases got, for each model."""

import altair as alt
import polars as pl

from filmlog.studies.scoring.intervals import share
from filmlog.views.charts.base import INK, WIDTH, Chart, series, styled
from filmlog.views.palette import BLUE, ORANGE

COLOURS = {"large, edition 4": BLUE, "small, edition 3": ORANGE}
NOTES = [
    "One draw of each case, and each model has cases of its own. Lines are 95% intervals.",
    "Large: a model behind a relay, with model-written, unedited replies. Small: SmolLM3-3B.",
]


def funnel(cases: pl.DataFrame, measures: dict[str, tuple[str, str]], title: str) -> Chart:
    """`measures` gives each bar's name, with its arm and its column in `cases`."""
    rows = []
    for measure, (arm, column) in measures.items():
        for (model,), own in cases.filter(arm=arm).group_by("model", maintain_order=True):
            rate, low, high = share(own[column].to_list())
            bar = {"measure": measure, "model": model, "rate": rate, "low": low, "high": high}
            rows.append(bar | {"label": f"{own[column].sum()} of {own.height}"})
    across = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format="%", tickCount=5)}
    base = alt.Chart(pl.DataFrame(rows))
    base = base.encode(y=alt.Y("measure:N", sort=None, title=None), yOffset="model:N")
    bars = base.mark_bar().encode(
        alt.X("rate:Q", title="Share of cases", **across), series("model", COLOURS)
    )
    intervals = base.mark_rule(color=INK).encode(x="low:Q", x2="high:Q")
    counts = base.mark_text(align="left", color=INK).encode(x=alt.value(WIDTH + 10), text="label:N")
    layers = (bars + intervals + counts).properties(width=WIDTH, height=alt.Step(22))
    return styled(layers, title, NOTES)
