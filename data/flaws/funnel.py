"""The study's rates, with their intervals, and its chart."""

import altair as alt
import polars as pl

from filmlog.studies.scoring.intervals import share
from filmlog.views.charts.base import INK, WIDTH, Chart, series, styled
from filmlog.views.palette import BLUE, ORANGE

# Each measure's name, its arm, and its column in `outcomes`.
FUNNEL = {
    "flagged": ("flawed", "flagged"),
    "upheld": ("flawed", "upheld"),
    "mended": ("flawed", "mended"),
    "and nothing else damaged": ("flawed", "undamaged"),
}
CONTROLS = {
    "clean work flagged": ("clean", "flagged"),
    "clean work changed": ("clean", "changed"),
    "false flag upheld": ("false flag", "upheld"),
    "false flag left it worse": ("false flag", "worse"),
}
COLOURS = {"edition 2": ORANGE, "edition 3": BLUE}


def rates(outcomes: pl.DataFrame, measures: dict[str, tuple[str, str]]) -> pl.DataFrame:
    """For each measure and edition: how many cases, of how many, with Wilson's 95% interval."""
    rows = []
    for measure, (arm, column) in measures.items():
        for (edition,), cases in outcomes.filter(arm=arm).group_by("edition", maintain_order=True):
            rate, low, high = share(cases[column].to_list())
            counts = {"cases": cases[column].sum(), "of": cases.height}
            estimate = {"rate": rate, "low": low, "high": high}
            rows.append({"measure": measure, "edition": edition} | counts | estimate)
    return pl.DataFrame(rows)


def chart(rates: pl.DataFrame, title: str) -> Chart:
    rows = rates.with_columns(label=pl.format("{} of {}", "cases", "of"))
    colours = {name: it for name, it in COLOURS.items() if name in rows["edition"]}
    across = {"scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format="%", tickCount=5)}
    base = alt.Chart(rows).encode(y=alt.Y("measure:N", sort=None, title=None), yOffset="edition:N")
    bars = base.mark_bar().encode(
        alt.X("rate:Q", title="Share of cases", **across), series("edition", colours)
    )
    intervals = base.mark_rule(color=INK).encode(x="low:Q", x2="high:Q")
    counts = base.mark_text(align="left", color=INK).encode(x=alt.value(WIDTH + 10), text="label:N")
    layers = (bars + intervals + counts).properties(width=WIDTH, height=alt.Step(22))
    return styled(layers, title, ["SmolLM3-3B, one draw of each case. Lines are 95% intervals."])
