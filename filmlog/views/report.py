"""One HTML file with the screens, for someone without Python. It needs no network."""

from pathlib import Path
from typing import Any

from filmlog.errors import disk_errors
from filmlog.log import StrPath, snapshot
from filmlog.log.disk import checked_path, refuse_existing, write_whole
from filmlog.projections.comparison import Comparison
from filmlog.views.reports.page import ReportPage, check_size
from filmlog.views.reports.without_prompts import WithoutPrompts
from filmlog.views.sources import one_log


def report(log: Any, path: StrPath, *, prompts: bool = True) -> Path:
    """Write what the inspector shows as one HTML file. It holds at most 100 runs.

    Args:
        log: As for `fl.inspector`: a log, a comparison, a folder, or a study's rows.
        path: A new file.
        prompts: If False, no bundle, skill or task text is in the file. A film's brief still is.

    >>> fl.report(fl.example()[:20], "film.html").name
    'film.html'
    """
    with disk_errors("write", path):  # Check now, as a study's page can take a minute.
        refuse_existing(checked_path(path))
    if (single := one_log(log)) is not None:
        logs = [snapshot(single)]
    elif isinstance(log, Comparison):
        logs = log.logs
    else:
        from filmlog.studies.views.report import study_page

        return write_whole(path, [study_page(log, prompts).encode()])
    check_size(len(logs))
    if not prompts:
        hider = WithoutPrompts()
        logs = [hider.of(each).log for each in logs]
    page = ReportPage(logs, prompts)
    if len(logs) > 1:
        page.compare("", range(len(logs)))
    return write_whole(path, [page.markup(", ".join(each.name for each in logs)).encode()])
