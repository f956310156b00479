"""The calls that were cut off by a cancel or a kill. Their providers may have billed them."""

from filmlog.calls.history import CallHistory
from filmlog.calls.run_lock import run_of
from filmlog.log import Log
from filmlog.projections.index import inherited_count, latest
from filmlog.words import count


def cut_off_note(log: Log) -> str:
    """A sentence that counts this run's calls that were cut off. Empty if none was.

    It includes those of a process that was killed, which the log holds only after the next run.
    """
    inherited = inherited_count(log)
    failures = latest(log, ("type", "activity.failed")).items
    recorded = sum(
        bool(failure.payload.interrupted) and log.position(failure.id) >= inherited
        for failure in failures
    )
    left = CallHistory.of(log).unanswered.keys() & run_of(log).left_started()
    if not (n := recorded + len(left)):
        return ""
    return f"{count(n, 'call')} {'was' if n == 1 else 'were'} cut off, and may have been billed."
