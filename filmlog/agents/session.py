"""What one run's requests share: the recorder, the keys seen so far, and whether to go on."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from filmlog.agents.credentials import keys_for_other_servers
from filmlog.agents.recorder import Recorder
from filmlog.errors import FilmlogError

STOPPED = "The run was stopped. Go on with run()."


class Stopped(FilmlogError):
    pass


@dataclass
class Session:
    recorder: Recorder
    watch: Callable[[], None] | None
    requests: int = 0
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)  # The requests being served.
    error: Exception | None = None  # The first thing that kept a request from its reply.
    unsupported: str | None = None  # Why a request for an API that isn't recorded was refused.
    may_ask_for_usage: bool = True  # Until the server refuses a request that does.
    has_ended: bool = False

    def __post_init__(self) -> None:
        upstream = self.recorder.upstream
        self.run = self.recorder.path.run
        self.keys = set(upstream.keys)  # And those that the program sends.
        self.foreign_keys = keys_for_other_servers([upstream.server, *upstream.same_as])

    def look(self) -> None:
        """Let whoever is watching stop the run."""
        try:
            if self.watch:
                self.watch()
        except Exception as error:
            self.give_up(error)

    def check_running(self) -> None:
        """Once a request has been refused, the run is no longer the program's own, so all are."""
        self.look()
        self.must_end()
        if self.error:
            raise self.error
        if self.has_ended:
            raise Stopped("The program has ended.")

    def stop(self) -> None:
        self.run.stop()
        self.must_end()

    def must_end(self) -> bool:
        """Whether the user has stopped the run. Whoever is told so ends the program."""
        if is_stopped := self.run.stopping.is_set():
            self.give_up(Stopped(STOPPED))
        return is_stopped

    def give_up(self, error: Exception) -> None:
        if not (self.has_ended and isinstance(error, Stopped)):
            self.error = self.error or error
