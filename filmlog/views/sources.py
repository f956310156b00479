"""What the inspector and the report can be given."""

import os
from pathlib import Path
from typing import Any

from filmlog.loading import load
from filmlog.log import Log


def one_log(source: Any) -> Log | None:
    """The log of a file, an agent or a council; or a log itself. None for anything else."""
    if isinstance(source, str | os.PathLike):
        return load(source) if Path(source).expanduser().is_file() else None
    log = getattr(source, "log", source)
    return log if isinstance(log, Log) else None
