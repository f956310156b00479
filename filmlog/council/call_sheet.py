"""What each department owes at any moment, for the call sheet."""

from filmlog.council.schedule.batch import BatchTracker
from filmlog.council.schedule.jobs import Job, owed
from filmlog.errors import FilmlogError
from filmlog.log import Event, Log, events as ev


class _Owed(BatchTracker):
    """Remembers the jobs that are owed, after each event that can change them."""

    def apply(self, event: Event) -> None:
        calls_under_way = len(self.batch)
        super().apply(event)
        is_part_of_a_call = isinstance(event, ev.DeptWoke | ev.CallEnded | ev.NoteRecorded)
        if not is_part_of_a_call or ev.is_bookkeeping(event) or len(self.batch) < calls_under_way:
            gate = self.state.film.gate
            self.remember("jobs", tuple(owed(self.state)) if gate and not gate.closed else ())


def jobs_owed(log: Log) -> list[Job]:
    """The jobs that the schedule has yet to finish. There are none if no council made the log."""
    try:
        return list(_Owed.of(log).at(len(log), "jobs", ()))
    except FilmlogError:
        return []
