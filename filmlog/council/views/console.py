"""The console of a council."""

from filmlog.calls.players import rehearsal
from filmlog.calls.views.console import Console
from filmlog.council.council import Council
from filmlog.council.views.console_acts import act_on
from filmlog.log import YOU, Event, events as ev
from filmlog.projections.causes import wake_of
from filmlog.projections.versions import latest_version
from filmlog.views.widgets.base import BrowserMessage


class CouncilConsole(Console[Council]):
    """`council` and `film` are the ones on show. `councils` has the first one, and each fork."""

    package = "council"
    modes = ("step", "round", "run")
    unblocking_acts = ("answer", "retry", "skip", "budget")
    after_forking = "round"

    @property
    def council(self) -> Council:
        return self.driver

    @property
    def councils(self) -> list[Council]:
        return self.drivers

    def suggested_brief(self) -> str:
        return str(rehearsal.script()["brief"]) if self.council.scripted else ""

    def writer_of(self, commit: Event, part: str | None) -> ev.DeptWoke | None:
        """For a version that arithmetic made, the last call that wrote the part or the artifact."""
        log = self.film
        while isinstance(commit, ev.ArtifactCommitted) and commit.actor.department != YOU:
            if wake := wake_of(log, commit.id):
                return wake
            if not (before := latest_version(log[: log.position(commit.id)], commit.target)):
                break
            commit = before.changed_in.get(part or "", before.commit)
        return None

    def _act(self, act: str, message: BrowserMessage) -> None:
        if act != "fork":
            super()._act(act, message)
        elif self.position < self.slider.max:  # Otherwise it is a second click, on the new fork.
            self._show(self.council.fork(self.position, self._fork_path()))

    def _change_log(self, act: str, message: BrowserMessage) -> None:
        if act == "budget":
            super()._change_log(act, message)
        else:
            act_on(self.council, act, message)

    def _drive(self, driver: Council, mode: str) -> None:
        shows_progress, driver.progress = driver.progress, False  # The desk shows it instead.
        try:
            super()._drive(driver, mode)
        finally:
            driver.progress = shows_progress
