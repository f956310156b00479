"""What each department owes at any moment, for the call sheet."""

from filmlog.council.jobs import Job, owed
from filmlog.council.minutes import Minutes
from filmlog.errors import FilmlogError
from filmlog.log import Log


class _Owing:
    def __init__(self) -> None:
        self.minutes = Minutes()
        self.after: list[tuple[Job, ...]] = [()]


def owing(log: Log) -> tuple[Job, ...] | None:
    """The jobs that the schedule has yet to finish; None if no council made the log."""
    with log.history.lock:
        memo = log.memo(_Owing, _Owing)
        try:
            for event in log.since(len(memo.after) - 1):
                memo.minutes.take(event)
                gate = memo.minutes.state.gate
                memo.after.append(tuple(owed(memo.minutes)) if gate and not gate.closed else ())
        except FilmlogError:
            del log.history.memos[_Owing]
            return None
        return memo.after[len(log)]
