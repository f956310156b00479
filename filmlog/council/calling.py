"""What the council adds to the path of a call: who plays each role, and interventions."""

from dataclasses import dataclass

from filmlog.calls.caller import Caller
from filmlog.calls.players.identity import Identity
from filmlog.calls.players.player import Outcome, Player
from filmlog.calls.recording import record
from filmlog.council.cast import Cast
from filmlog.council.schedule.batch import tracker_of
from filmlog.log.events import DeptWoke


@dataclass
class CouncilCaller(Caller):
    cast: Cast

    def player(self, wake: DeptWoke) -> Player:
        return self.cast.player(wake, tracker_of(self.path.log).state.settings)

    def prepared(self, wake: DeptWoke, player: Player) -> DeptWoke:
        return super().prepared(self.cast.with_keys(wake), player)

    def answer_without_a_call(self, wake: DeptWoke) -> bool:
        """Record the reply that an intervention gives, or one that can be reused."""
        work = tracker_of(self.path.log).job_of(wake.id)
        note = work.intervention if work else None
        if note and note.reply is not None:
            record(self.path.log, wake, Identity(None), Outcome(note.reply, intervened=True))
            return True
        is_drawn_afresh = note is not None and not note.bundle
        return not is_drawn_afresh and bool(self.path.reused(wake, self.cast.identity(wake)))
