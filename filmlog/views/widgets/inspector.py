"""`fl.inspector`, which picks the widget for a log or for a study."""

import os
from pathlib import Path

from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import Log
from filmlog.studies.tables.files import Runs
from filmlog.studies.views.screens import study_of
from filmlog.studies.views.widget import StudyInspector
from filmlog.views.widgets.replay import Inspector


def inspector(
    log: Runs, at: int | str | None = None, screen: str = "board", follow: bool = False
) -> Inspector | StudyInspector:
    """A widget that replays a log, or opens a study's runs. Click any line to see why it is there.

    Args:
        log: A log, or its path. Or a study: a folder, a list of logs, or the rows of `sweep`,
            `runs`, `score`, `attribute` or `reask`.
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
    if isinstance(log, str | os.PathLike) and Path(log).expanduser().is_file():
        log = load(log)
    if isinstance(log, Log):
        return Inspector(log, at, screen, follow)
    if at is not None or follow:
        raise FilmlogError("`at` and `follow` are for one log. Leave them out for a study.")
    return StudyInspector(study_of(log), screen)
