"""The screen that shows films side by side, with a column for each."""

from filmlog.projections import differences
from filmlog.projections.checks import checks
from filmlog.projections.comparison import Comparison
from filmlog.projections.costs import DepartmentCost, department_costs
from filmlog.projections.scores import Recorded, recorded_scores
from filmlog.projections.spend import Spend
from filmlog.projections.state import RENDER_SHEET
from filmlog.views.run_status import unfinished
from filmlog.views.screens.html import render
from filmlog.views.screens.paging import ViewState
from filmlog.views.screens.scene import Scene


def comparison_html(comparison: Comparison, scene: Scene) -> str:
    """`scene` says which page of each long list is shown."""
    logs = comparison.logs
    sections = {
        "The result": differences.in_results(logs),
        "Calls that differ": differences.in_calls(logs),
        "Settings": differences.in_settings(logs),
        "Your answers": differences.in_answers(logs),
        "Locks": differences.in_locks(logs),
        **differences.in_artifacts(logs),
    }
    sections.pop(RENDER_SHEET, None)  # It only repeats the shot list.
    return render(
        "compare",
        c=comparison,
        s=scene,
        sides={side: Scene(log, ViewState()) for side, log in comparison.sides.items()},
        unfinished={side: unfinished(log) for side, log in comparison.sides.items()},
        sections=sections,
        checks=[checks(log) for log in logs],
        scores=_scores(comparison),
        costs=[_with_total(department_costs(log)) for log in logs],
    )


def _with_total(rows: list[DepartmentCost]) -> list[DepartmentCost]:
    total = DepartmentCost(
        department="Total",
        inherited=Spend.total(row.inherited for row in rows),
        reused=Spend.total(row.reused for row in rows),
        new=Spend.total(row.new for row in rows),
    )
    return [*rows, total]


def _scores(comparison: Comparison) -> dict[str, list[float | None]]:
    """What `fl.score` has recorded for these logs, as they stand."""
    found = [recorded_scores(log) for log in comparison.logs]
    names = dict.fromkeys(name for own in found for name in own)
    return {name: [own.get(name, Recorded()).value for own in found] for name in names}
