"""What every chart shares: its look, its renderer, and notes on what it leaves out."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from textwrap import wrap
from typing import Any

import altair as alt
import polars as pl

from filmlog.log import Log
from filmlog.projections.frames import INT, TEXT, table
from filmlog.projections.index import latest
from filmlog.projections.totals import whole_cost
from filmlog.views.palette import GREY, colours, in_order
from filmlog.views.run_status import caveats as caveats_of, kind_of
from filmlog.words import count

Chart = alt.Chart | alt.LayerChart | alt.FacetChart | alt.HConcatChart

WIDTH, INK, QUIET = 560, "#24292f", "#59636e"
DOLLARS = alt.Axis(format="$,.3~r", tickCount=6)
USD = "Estimated spend (USD)"
EVENT_NUMBER = alt.X("n:Q", title="Event", axis=alt.Axis(grid=False, tickMinStep=1))
_MOST_DOTS = 2000
_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def as_png(spec: dict[str, Any]) -> str:
    """A chart as a picture, in base 64."""
    from vl_convert import vegalite_to_png

    return b64encode(vegalite_to_png(spec, scale=1.25)).decode()


def _offline(spec: dict[str, Any], **_: Any) -> dict[str, Any]:
    """JupyterLab draws Vega-Lite 5 by itself, where Altair's own renderers need a network."""
    schema = {"$schema": "https://vega.github.io/schema/vega-lite/v5.json"}
    return {
        "application/vnd.vegalite.v5+json": spec | schema,
        "image/png": as_png(spec),
        "text/plain": "<chart>",
    }


alt.renderers.register("filmlog", _offline)
if alt.renderers.active == "default":
    alt.renderers.enable("filmlog")


def safe_text(text: str) -> str:
    """Change text so that it can't end the script in Altair's HTML, or break drawing a PNG."""
    return _NOT_XML.sub("", text).replace("<", "<\u2060")


def plot(rows: pl.DataFrame) -> alt.Chart:
    """Every chart starts here, so that no text from a log reaches it unchecked."""
    texts = (rows[name] for name, kind in rows.schema.items() if kind == pl.String)
    safe = (
        pl.Series(column.name, [text and safe_text(text) for text in column], pl.String)
        for column in texts
    )
    return alt.Chart(rows.with_columns(safe))


def lanes(departments: Iterable[str]) -> list[str]:
    return [safe_text(name) for name in in_order(list(departments))]


def by_department(departments: Iterable[str], legend: bool = False) -> alt.Color:
    names = in_order(list(departments))
    scale = alt.Scale(domain=lanes(names), range=list(map(colours(names).__getitem__, names)))
    return alt.Color(
        "department:N", scale=scale, title=None, legend=alt.Legend() if legend else None
    )


def series(name: str, colours: dict[str, str]) -> alt.Color:
    scale = alt.Scale(domain=[safe_text(key) for key in colours], range=list(colours.values()))
    return alt.Color(f"{name}:N", scale=scale, title=None, legend=alt.Legend(orient="top"))


def tips(*names: str) -> list[alt.Tooltip]:
    return [
        alt.Tooltip(f"{name}:Q", title=name.replace("_", " "), format="$.4f")
        if "usd" in name
        else alt.Tooltip(f"{name}:N", title=name.replace("_", " "))
        for name in names
    ]


def clickable() -> alt.Parameter:
    """What `inspector.link` listens to."""
    return alt.selection_point("event", fields=["id"], toggle=False)


def gate_lines(log: Log) -> list[Any]:
    """Layers that mark where each gate opened, for a chart whose x is `EVENT_NUMBER`."""
    rows = table(
        latest(log, ("type", "gate.opened"), 12).items,
        n=(INT, lambda e: log.position(e.id) + 1),
        gate=(TEXT, lambda e: e.gate),
    )
    gates = plot(rows).encode(EVENT_NUMBER)
    names = gates.mark_text(align="left", dx=4, y=-6, color=QUIET).encode(text="gate:N")
    return [gates.mark_rule(strokeDash=[3, 3], color=GREY), names]


def priced_as(price_as: object) -> list[str]:
    return [f"Priced as {price_as}."] if price_as else []


def caveats(rows: pl.DataFrame, say_unpriced: bool = True) -> list[str]:
    """Notes for a chart of these rows, if any of their calls were unpriced or scripted."""
    said = []
    if "estimated" in rows and rows["estimated"].any():
        said.append("A dry run: nothing ran, and every figure is an estimate.")
    if say_unpriced and "unpriced" in rows and (unpriced := int(rows["unpriced"].sum())):
        said.append(f"{count(unpriced, 'call')} unpriced, and in no dollar figure.")
    if "scripted_calls" in rows and rows["scripted_calls"].sum():
        said.append("Scripted: tokens and prices are estimates.")
    if "caveat" in rows:
        said += rows["caveat"].drop_nulls().unique(maintain_order=True).to_list()
    return said


def log_notes(log: Log) -> list[str]:
    """Notes for a chart of this log, if it was scripted or has an intervention."""
    said = ["Scripted: the replies were prepared."] if whole_cost(log).scripted else []
    if latest(log, ("note", "intervention"), 0).total:
        said.append(f"This {kind_of(log)} has an intervention.")
    return said + own_caveats(log)


def own_caveats(*sources: object) -> list[str]:
    """What these logs say of their own figures. A scan says nothing."""
    logs = (source for source in sources if isinstance(source, Log))
    return list(dict.fromkeys(caveat for log in logs for caveat in caveats_of(log)))


def showing(shown: int, total: int, noun: str) -> list[str]:
    return [f"Showing {shown:,} of {count(total, noun)}."] if shown < total else []


def first_rows(rows: pl.DataFrame, most: int, noun: str) -> tuple[pl.DataFrame, list[str]]:
    """The first rows, and a note if any are left out."""
    return rows.head(most), showing(most, rows.height, noun)


def sampled(rows: pl.DataFrame, arm: str, noun: str) -> tuple[pl.DataFrame, list[str]]:
    """As many rows as a chart can hold, evenly spread in each `arm`, and a note if that isn't all.

    Each arm keeps its first row, and a small arm keeps them all.
    """
    if rows.height <= _MOST_DOTS:
        return rows, []
    each = max(1, _MOST_DOTS // rows[arm].n_unique())
    step = (pl.len() / each).ceil().cast(INT)
    shown = rows.filter((pl.int_range(pl.len()) % step == 0).over(arm))
    sample = (
        f"The dots are an even sample of each arm: {shown.height:,} of {count(rows.height, noun)}."
    )
    return shown, [f"{sample} The means use them all."]


def money_axis(field: str, is_priced: bool) -> alt.X:
    """Dollars; or tokens, if nothing has a price."""
    if is_priced:
        return alt.X(f"{field}:Q", title=USD, axis=DOLLARS)
    return alt.X(f"{field}:Q", title="Tokens (no call has a price)", axis=alt.Axis(tickCount=6))


def styled(chart: Any, title: str, notes: Sequence[str] = (), empty: str | None = None) -> Chart:
    """Give a chart its title and look. `empty` is said in place of a chart with nothing in it."""
    if empty:
        chart = plot(pl.DataFrame({"text": [empty]})).mark_text(color=QUIET, size=13)
        chart = chart.encode(text="text:N").properties(width=WIDTH, height=60)
    heading = alt.Title(
        safe_text(title), subtitle=wrap(safe_text(" ".join(notes)), 110) or alt.Undefined
    )
    # Every colour is given, or JupyterLab's dark theme would put white labels on this white.
    result: Chart = (
        chart.properties(title=heading)
        .configure(font="sans-serif", background="white", padding=14)
        .configure_title(anchor="start", fontSize=15, color=INK, subtitleColor=QUIET, offset=12)
        .configure_view(stroke=None)
        .configure_legend(labelFontSize=12, labelLimit=280, labelColor=INK, titleColor=QUIET)
        .configure_header(labelColor=INK, titleColor=QUIET)
        .configure_axis(
            gridColor="#eceef1",
            domainColor="#c9ced4",
            tickColor="#c9ced4",
            labelColor=INK,
            labelFontSize=11,
            labelLimit=380,
            titleColor=QUIET,
            titleFontWeight="normal",
        )
    )
    return result
