"""One run of a sweep. Runs share only a folder, so they go on threads or a cluster alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filmlog.council.council import Council
from filmlog.council.understudy import answer_in, default_answer
from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import USER, Log, events as ev
from filmlog.log.disk import write_whole
from filmlog.players.remote import without_keys
from filmlog.projections.index import new_spend
from filmlog.projections.state import project
from filmlog.studies.runs import swept


@dataclass(frozen=True)
class Desk:
    """What a sweep's runs tell each other, in a hidden folder beside them."""

    folder: Path

    @property
    def stop(self) -> Path:
        return self.folder / "stop"

    def report(self, run: Path, log: Log) -> None:
        spent = repr(new_spend(log).usd or 0.0).encode()
        write_whole(self.folder / f"{run.stem}.usd", [spent], replace=True)

    def recount(self, runs: Path) -> None:
        """The logs are the truth: a crash may have come between a call and its report."""
        for stale in self.folder.glob("*.usd"):
            stale.unlink()
        for run in runs.glob("*.jsonl"):
            if swept(log := load(run)):
                self.report(run, log)

    def spent(self) -> float:
        return sum(float(file.read_bytes()) for file in self.folder.glob("*.usd"))


@dataclass(frozen=True)
class Trial:
    path: Path
    parent: Path
    kept: int
    desk: Desk
    settings: dict[str, Any]
    budget_usd: float | None
    reuse: bool
    follow: bool
    retry: bool

    def run(self) -> None:
        log, parent = load(self.path, append=True), load(self.parent)
        settings: dict[str, Any] = self.settings | {
            "progress": False,
            "reuse": [parent] if self.reuse else [],
        }
        answer = settings.pop("answer", None)
        council = Council(log, **settings)
        for failure in list(project(log).failures) if self.retry else ():
            council.retry(failure)
        if answer is not None and not any(e.type == "ask.answered" for e in log.since(self.kept)):
            if not (ask := self._until_asked(council)):
                if council.status.state == "wrapped":
                    raise FilmlogError("No ask came after the fork to take `answer`. Fork earlier.")
                return
            council.answer(ask.id, answer)
        if self.follow:
            council = Council(log, **settings, follow=parent)
        while ask := self._until_asked(council):
            council.answer(ask.id, answer_in(parent, ask) or default_answer(ask))

    def record(self, error: Exception) -> None:
        """Leave the reason in the log of a run that couldn't go on."""
        log, text = load(self.path, append=True), without_keys(str(error) or repr(error))
        if log[-1].payload.get("text") != text:
            note = {"kind": "settings", "text": text, "stopped": True}
            log.append("note.recorded", actor=USER, payload=note)

    def _until_asked(self, council: Council) -> ev.AskOpened | None:
        """A call at a time, so that each is held to the budget that all the runs share."""
        while not self.desk.stop.exists():
            if self.budget_usd is not None and self.desk.spent() >= self.budget_usd:
                council.budget_usd = 0
            status = council.step()
            if self.budget_usd is not None:
                self.desk.report(self.path, council.log)
            if status.state != "ready":
                return project(council.log).asks.get(status.event or "")
        return None
