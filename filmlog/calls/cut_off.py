"""The calls of a run that was killed. Its log says nothing of them until it is run again."""

from filmlog.calls.history import CallHistory
from filmlog.calls.run_lock import run_of
from filmlog.log import Log
from filmlog.words import count


def cut_off_note(log: Log) -> str:
    """A sentence that counts those calls. Empty if there are none."""
    if not (n := len(CallHistory.of(log).unanswered.keys() & run_of(log).left_started())):
        return ""
    return f"{count(n, 'call')} {'was' if n == 1 else 'were'} cut off, and may have been billed."
