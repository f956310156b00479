"""The chart of a comparison."""

import altair as alt
import polars as pl

from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.projections.comparison import Comparison
from filmlog.projections.costs import department_costs
from filmlog.projections.frames import FLOAT, INT, TEXT
from filmlog.projections.ledger import PriceAs
from filmlog.projections.spend import Spend
from filmlog.views.charts import base
from filmlog.views.charts.base import WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, GREEN, GREY
from filmlog.views.run_status import kind_of, unfinished
from filmlog.words import clip, spend

_COLOURS = {"inherited": GREY, "reused": GREEN, "paid by this run": BLUE}


def compare(
    a: Log | Comparison, b: Log | None = None, *others: Log, price_as: PriceAs | None = None
) -> Chart:
    """Each film's whole cost by department: what it inherited, reused, and paid for itself.

    Args:
        a: A log, or what `fl.compare` returned.
        b: The second log.
        others: More logs.
        price_as: As in `fl.ledger`.

    >>> fl.charts.compare(fl.example("the-fitting"), fl.example("the-runway")).title.text
    'What each film cost'
    """
    if isinstance(a, Comparison):
        comparison = a
    elif b is None:
        raise FilmlogError("Give two logs, or what fl.compare returned.")
    else:
        comparison = Comparison(a, b, *others)
    costs = [department_costs(log, price_as) for log in comparison.logs]
    whole = Spend.total(row.whole for own in costs for row in own)
    unit = "usd" if whole.priced_usd else "tokens"
    bars = []
    for i, (log, own) in enumerate(zip(comparison.logs, costs, strict=True)):
        total, new = Spend.total(row.whole for row in own), Spend.total(row.new for row in own)
        extent = f"so far ({state})" if (state := unfinished(log)) else "in all"
        run = (  # The facet's heading. Each `|` starts a new line.
            f"{i + 1}. {clip(log.name, 36).replace('|', ' ')}"
            f"|{spend(total.usd, total.unpriced)} {extent}"
            f"|{spend(new.usd, new.unpriced)} in this run"
        )
        for row in own[:30]:
            for part, sums in zip(_COLOURS, (row.inherited, row.reused, row.new), strict=True):
                bars.append((run, row.department, part, getattr(sums, unit), sums.unpriced))
    schema = {"run": TEXT, "department": TEXT, "part": TEXT, unit: FLOAT, "unpriced": INT}
    rows = pl.DataFrame(bars, schema, orient="row").with_row_index("order")
    x = base.money_axis(unit, unit == "usd")
    y = alt.Y("department:N", title=None, sort=base.lanes(rows["department"]))
    colours = base.series("part", _COLOURS)
    tooltip = tips("department", "part", unit, "unpriced")
    chart = plot(rows).mark_bar().encode(x, y, colours, order="order:Q", tooltip=tooltip)
    header = alt.Header(labelFontSize=12, labelAnchor="start", labelExpr="split(datum.label, '|')")
    facets = chart.properties(width=WIDTH // 2 - 20, height=alt.Step(22)).facet(
        alt.Facet("run:N", title=None, header=header), columns=3
    )
    notes = base.caveats(pl.DataFrame([whole])) + base.priced_as(price_as)
    notes += base.own_caveats(*comparison.logs)
    empty = None if rows.height else "No run has a call with a cost."
    return styled(facets, f"What each {kind_of(comparison.a)} cost", notes, empty)
