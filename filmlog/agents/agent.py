"""Someone's own program, run against an endpoint that records its calls or replays them."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from filmlog import __version__
from filmlog.agents.command import run_command, variables_for
from filmlog.agents.ending import note, record_ending, record_stop
from filmlog.agents.endpoint import Endpoint
from filmlog.agents.program import (
    Program,
    Result,
    check_program,
    on_ctrl_c,
    run_function,
    settings_taken,
)
from filmlog.agents.protocols import PROTOCOLS, api_of
from filmlog.agents.recorder import Recorder
from filmlog.agents.replies import checked_reply
from filmlog.agents.session import Session
from filmlog.agents.setup import (
    Ignore,
    Setup,
    as_recorded,
    checked_departments,
    checked_ignore,
    setup_of,
)
from filmlog.agents.status import AgentStatus
from filmlog.agents.upstream import Upstream
from filmlog.calls.budget import OtherRuns, budget_in_force, checked_budget, note_budget
from filmlog.calls.path import CallPath
from filmlog.calls.players.identity import Identity, addresses
from filmlog.calls.players.keys import public_url
from filmlog.calls.reuse import checked_logs, first_wake
from filmlog.calls.run_lock import run_of
from filmlog.errors import FilmlogError, checked_amount, warn
from filmlog.log import USER, Log, StrPath, create, events as ev
from filmlog.log.fork import fork
from filmlog.prices import listed
from filmlog.projections.index import inherited_count
from filmlog.projections.results import is_an_agents, result_of

_TOOLS_RUN = (
    "A fork runs the program again from its start. Only the model's replies are replayed: "
    "its tools run again for real."
)


class Agent:
    """Any program that talks to a model, with each of its calls recorded in a log.

    The program runs for real every time, tools and all. Only the model's replies are replayed.

    Args:
        log: An empty log, or one of this program's to go on with.
        program: A function that takes the address of a model API, which ends in `/v1`. Or a
            command as a list, which finds the address in the SDKs' usual variables.
        base_url: The server to pass calls on to. Without one, the run is a replay.
        budget_usd: No call starts once this much is spent, counted from the log's last fork.
            It holds until `math.inf` lifts it. Under it, a call with no price stops the run.
        reuse: Other logs, whose replies are served at no cost wherever the request is the same.
        price_as: A listed model whose prices to use, for a model that has none; or "free".
        same_as: As for `fl.Model`.
        settings: Keywords for a function, or variables for a command. They are recorded.
        ignore: What may differ between two requests that are the same: "uuid", "date", "time",
            or a regular expression. By default, what `log` or `reuse` ignored.
        departments: Names for the program's agents, each with a phrase from its instructions.
            Any other is named by its instructions' first words.
        timeout: The seconds for which the server may say nothing, before a call is given up.

    >>> agent = fl.Agent(fl.create(), print, base_url="http://127.0.0.1:11434/v1")
    >>> agent.status.state
    'ready'
    """

    def __init__(
        self,
        log: Log,
        program: Program,
        *,
        base_url: str | None = None,
        budget_usd: float | None = None,
        reuse: Log | Iterable[Log] = (),
        price_as: str | None = None,
        same_as: str | Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
        ignore: Ignore | None = None,
        departments: Mapping[str, str] | None = None,
        timeout: float = 600,
    ) -> None:
        if not isinstance(log, Log) or not (is_an_agents(log) or all(map(ev.is_bookkeeping, log))):
            raise FilmlogError("An agent needs a log of its own. Give it fl.create('run.jsonl').")
        self._reuse = checked_logs(reuse)
        if base_url is not None:
            public_url(base_url)  # Raises if it isn't a web address.
        elif not self._reuse and not result_of(log):
            raise FilmlogError(
                "Give `base_url`, the server to record from, as 'https://api.openai.com/v1'; "
                "or `reuse`, a log to replay."
            )
        recorded = setup_of(log, *self._reuse)
        self._settings = (
            settings_taken(program, recorded.settings) if settings is None else settings
        )
        check_program(program, self._settings)
        self.log, self.program = log, program
        self.setup = Setup(
            as_recorded(self._settings),
            recorded.ignore if ignore is None else checked_ignore(ignore),
            recorded.departments if departments is None else checked_departments(departments),
        )
        is_resumed = is_an_agents(log) and not result_of(log) and not inherited_count(log)
        if is_resumed and self.setup.settings != recorded.settings:
            raise FilmlogError(
                f"This run began with settings={recorded.settings}. Give the same to resume it, "
                "or start a new log."
            )
        self._upstream = Upstream(
            base_url,
            price_as and listed(price_as),
            addresses(same_as),
            checked_amount("timeout", timeout),
        )
        self.progress = True  # Whether a command's output is shown.
        self._budget = budget_in_force(log, budget_usd)
        self.other_runs = OtherRuns()
        self._warned: set[str] = set()

    @property
    def budget_usd(self) -> float | None:
        """The budget in force. Set it to None to lift it."""
        return self._budget

    @budget_usd.setter
    def budget_usd(self, usd: float | None) -> None:
        self._budget = checked_budget(usd)
        if is_an_agents(self.log) and not result_of(self.log) and not self.log.read_only:
            note_budget(self.log, self._budget)  # At once, so that a restart keeps it.

    @property
    def status(self) -> AgentStatus:
        return AgentStatus.of(self.log, self.budget_usd)

    @property
    def base_url(self) -> str | None:
        """None in a replay."""
        return self._upstream.base_url

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that would make this agent again, less its budget and `reuse`."""
        server = ("base_url", "price_as", "same_as", "timeout")
        given = {name: getattr(self._upstream, name) for name in server}
        return given | self.setup._asdict() | {"settings": dict(self._settings)}

    @property
    def identities(self) -> list[Identity]:
        """Whom it would call: any model that the program names, at its server."""
        return [self._upstream.identity._replace(name=None)]

    def run(self, watch: Callable[[], None] | None = None) -> AgentStatus:
        """Run the program from its start, unless the log holds its result.

        A call that the log already holds is served from it. `watch` is called before each call,
        and ten times a second, from another thread.
        """
        if result_of(self.log):
            return self.status
        self.log.check_writable()
        path = CallPath(self.log, self._reuse, self.budget_usd, self.other_runs, self._warned)
        with path.run.alone() as started_before:
            path.fail_calls_cut_off(started_before)
            if not is_an_agents(self.log) or setup_of(self.log) != self.setup:
                setup = {name: value for name, value in self.setup._asdict().items() if value}
                note(
                    self.log, USER, kind="agent", text="Ran an agent.", filmlog=__version__, **setup
                )
            note_budget(self.log, self.budget_usd)
            session = Session(Recorder(path, self._upstream, self.setup), watch)
            try:
                with on_ctrl_c(session.stop), Endpoint(session) as url:
                    result = self._run_program(url, session)
            except KeyboardInterrupt:
                record_stop(self.log)
                raise
            record_ending(session, result, url)
        return self.status

    def stop(self, now: bool = False) -> None:
        """From another thread: start no more calls, and end a command. The run can be resumed.

        The calls in flight are waited for, so that their cost is kept, unless it is to stop `now`.
        """
        run_of(self.log).stop(now)

    def intervene(self, event: str, reply: Any = None, path: StrPath | None = None) -> "Agent":
        """An agent on a fork in which one call goes another way. Run it to see what follows.

        Every other request that is unchanged gets its recorded reply.

        Args:
            event: The id of the call, as `fl.calls` gives it.
            reply: Text to use in place of the model's; or tool calls, in the form that `fl.calls`
                shows. With none, the call is made afresh.
            path: A new file for the fork. Without one, the fork is in memory.
        """
        wake = first_wake(self.log, event)
        change = self._intervention(wake, reply)
        log = fork(self.log, wake.id)
        log.append("note.recorded", actor=USER, payload=change)
        if _TOOLS_RUN not in self._warned:
            self._warned.add(_TOOLS_RUN)
            warn(_TOOLS_RUN)
        return self.resumed(log if path is None else log.saved_as(path))

    def resumed(self, fork: Log) -> "Agent":
        """This agent on an existing `fork` of its log. It reuses this log's replies."""
        other = copy(self)
        other.log, other._reuse, other.other_runs = fork, [self.log, *self._reuse], OtherRuns()
        return other

    def without_server(self) -> "Agent":
        """This agent, unable to make a new call."""
        other = copy(self)
        other._upstream = replace(self._upstream, base_url=None)
        return other

    def replayed(self) -> Log:
        """A replay of this run, in memory and at no cost. Raises if it doesn't replay."""
        other = self.resumed(create()).without_server()
        other._reuse, other.progress = [self.log], False
        if (status := other.run()).state != "wrapped":
            raise FilmlogError(status.reason)
        return other.log

    def __repr__(self) -> str:
        return f"<Agent on {self._upstream.server or 'recorded replies'}>\n{self.status}"

    def _intervention(self, wake: ev.DeptWoke, reply: Any) -> dict[str, Any]:
        asked = wake.payload
        change = {
            "kind": "intervention",
            "call": wake.id,
            "digest": asked.digest,
            "repeat": asked.repeat,
        }
        if reply is None and not self._upstream.base_url:
            raise FilmlogError("A fresh draw needs a server. Give the agent its `base_url`.")
        if reply is None:
            return change | {"text": "Drew a call afresh."}
        if api_of(str((asked.request or {}).get("path"))) not in PROTOCOLS:
            raise FilmlogError(
                "An embedding or a compaction has no reply to edit. Choose another call."
            )
        return change | {"text": "Replaced a call's reply.", "reply": checked_reply(reply)}

    def _run_program(self, url: str, session: Session) -> Result:
        if callable(self.program):
            return run_function(partial(self.program, url, **self._settings), session.must_end)
        variables = variables_for(url, self._settings)
        return run_command(self.program, variables, session.must_end, echo=self.progress)
