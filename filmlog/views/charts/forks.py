"""Charts of forks."""

from collections.abc import Iterator

import altair as alt
import polars as pl

from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.projections.comparison import Comparison
from filmlog.projections.costs import department_costs
from filmlog.projections.endings import finished_runs
from filmlog.projections.frames import FLOAT, INT, TEXT
from filmlog.projections.ledger import PriceAs
from filmlog.projections.spend import Spend
from filmlog.studies.tables.files import Runs
from filmlog.studies.tables.runs import runs
from filmlog.views.charts import base
from filmlog.views.charts.base import QUIET, WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, GREEN, GREY, ORANGE
from filmlog.views.standing import unfinished
from filmlog.words import clip, spaced, spend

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
        total, new = Spend.total(it.whole for it in own), Spend.total(it.new for it in own)
        extent = f"so far ({state})" if (state := unfinished(log)) else "in all"
        run = (  # The facet's heading. Each `|` starts a new line.
            f"{i + 1}. {clip(log.name, 36).replace('|', ' ')}"
            f"|{spend(total.usd, total.unpriced)} {extent}"
            f"|{spend(new.usd, new.unpriced)} in this run"
        )
        for it in own[:30]:
            for part, sums in zip(_COLOURS, (it.inherited, it.reused, it.new), strict=True):
                bars.append((run, it.department, part, getattr(sums, unit), sums.unpriced))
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
    empty = None if rows.height else "No run has a call with a cost."
    return styled(facets, "What each film cost", notes, empty)


def fork_tree(paths: Runs) -> Chart:
    """The runs in `paths` as a tree. Each is a line from the event where it left its parent.

    >>> fl.charts.fork_tree("data/the-*.jsonl").title.text
    'Where the runs part'
    """
    found = runs(paths)
    rows, left_out = base.first_rows(found[list(_depth_first(found))], 60, "run")
    said = [
        f"{spaced(outcome) or 'ended'}, {spend(usd, unpriced)}{'' if has_ended else ' so far'}"
        for outcome, usd, unpriced, has_ended in rows.select(
            "outcome", "new_usd", "new_unpriced", has_ended=finished_runs(rows)
        ).rows()
    ]
    rows = rows.with_columns(start=pl.col("forked_at").fill_null(0), said=pl.Series(said))
    shown = ("run", "parent", "start", "events", "usd", "new_usd")
    rows = rows.select(*shown, "said")
    y = alt.Y(
        "run:N",
        title=None,
        scale=alt.Scale(domain=[base.safe_text(run) for run in rows["run"]]),
        axis=alt.Axis(ticks=False, domain=False, labelPadding=12),
    )
    x = alt.X("start:Q", title="Event", axis=alt.Axis(grid=False))
    lines = plot(rows).encode(x, y, tooltip=tips(*shown))
    children = rows.filter(pl.col("parent").is_in(rows["run"].to_list()))
    joins = plot(children).encode(x, y, y2="parent:N")
    chart = alt.layer(
        joins.mark_rule(color=GREY, strokeWidth=1.5),
        lines.mark_rule(color=BLUE, strokeWidth=5, strokeCap="round").encode(x2="events:Q"),
        lines.mark_circle(color=ORANGE, size=90, opacity=1),
        lines.mark_text(align="left", dx=9, color=QUIET).encode(x="events:Q", text="said:N"),
    ).properties(width=WIDTH - 80, height=alt.Step(26))
    notes = ["At each run's end is what it paid itself."]
    notes += base.caveats(found, say_unpriced=False) + left_out
    return styled(chart, "Where the runs part", notes)


def _depth_first(runs: pl.DataFrame) -> Iterator[int]:
    """Each row after its parent's, the latest fork first, so that no two lines cross."""
    rows = runs.with_row_index().sort("forked_at", "index", descending=[False, True]).to_dicts()
    names = set(runs["run"])
    stack = [row for row in rows if row["parent"] not in names or row["parent"] == row["run"]]
    while stack:
        row = stack.pop()
        yield row["index"]
        stack += [child for child in rows if child["parent"] == row["run"] != child["run"]]
