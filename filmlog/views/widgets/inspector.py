"""`fl.inspector`, which picks the widget for a log or for a study."""

from typing import TYPE_CHECKING, Any

from filmlog.errors import FilmlogError
from filmlog.projections.comparison import Comparison
from filmlog.views.sources import one_log
from filmlog.views.widgets.log_inspector import Inspector
from filmlog.views.widgets.side_by_side import SideBySide

if TYPE_CHECKING:
    from filmlog.studies.views.widget import StudyInspector


def inspector(
    log: Any, at: int | str | None = None, screen: str = "board", follow: bool = False
) -> "Inspector | SideBySide | StudyInspector":
    """A widget that replays a log, or opens a study's runs. Click any line to see why it is there.

    Args:
        log: A log, its path, an agent, a council or a comparison. Or a study: a folder, a list of
            logs, or the rows of `sweep`, `runs`, `score`, `attribute` or `reask`.
        at: Where a log's slider starts: a count of events, or an id. An id's event is included,
            so that you can see it, whereas `fl.fork(log, id)` leaves it out.
        screen: `board`, `margins`, `call_sheet`, `render_sheet`, `dailies`, `waterfall`, `ledger`
            or `inspector`. A log with no film in it has only the last three.
        follow: Whether to keep up with a log file that another process is writing.

    >>> fl.inspector(fl.example(), at=118).moment[-1].target
    'shot_list'
    >>> fl.inspector("data/critics")
    <Inspector on a study: 8 runs>
    """
    if (single := one_log(log)) is not None:
        return Inspector(single, at, screen, follow)
    if at is not None or follow:
        raise FilmlogError("`at` and `follow` are for one log. Leave them out for a study.")
    if isinstance(log, Comparison):
        return SideBySide(log)
    from filmlog.studies.views.widget import StudyInspector

    return StudyInspector(log, screen)
