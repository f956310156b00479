"""Moved to `filmlog.projections.endings`."""

from filmlog.projections.endings import (
    FINISHED as FINISHED,
    Ending as Ending,
    ending as ending,
    finished_runs as finished_runs,
)
