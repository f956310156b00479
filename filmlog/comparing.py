"""`fl.compare`, for logs or their files."""

import os

from filmlog.loading import load
from filmlog.log import Log, StrPath
from filmlog.projections.comparison import Comparison


def compare(a: Log | StrPath, b: Log | StrPath, *others: Log | StrPath) -> Comparison:
    """Compare logs, whether forks of one film or unrelated. A notebook shows them side by side.

    Args:
        a: The first log, or its path.
        b: The second. The result's tables hold what differs between these two.
        others: More logs. Each gets a column, and counts for `same`, `shared` and `partings`.

    >>> both = fl.compare("data/the-fitting.jsonl", fl.example("the-delivery"))
    >>> both.shared, both.answers["b"][0]
    (8, 'C: The delivery')
    """
    logs = (load(run) if isinstance(run, str | os.PathLike) else run for run in (a, b, *others))
    return Comparison(*logs)
