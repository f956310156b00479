"""The chart of which run was forked from which."""

from collections.abc import Iterator

import altair as alt
import polars as pl

from filmlog.projections.endings import finished_runs
from filmlog.studies.tables.files import Runs
from filmlog.studies.tables.runs import runs
from filmlog.views.charts import base
from filmlog.views.charts.base import QUIET, WIDTH, Chart, plot, styled, tips
from filmlog.views.palette import BLUE, GREY, ORANGE
from filmlog.words import spaced, spend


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
