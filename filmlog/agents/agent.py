"""Someone's own program, run against an endpoint that records its calls or replays them."""

import json
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

from filmlog import __version__
from filmlog.agents.endpoint import Endpoint, Stopped
from filmlog.agents.program import Program, check_program, run_program
from filmlog.agents.protocols import PROTOCOLS
from filmlog.agents.recorder import AGENT, OverBudget, Recorder
from filmlog.agents.replies import checked_reply
from filmlog.agents.status import AgentStatus, status_of
from filmlog.agents.upstream import Upstream
from filmlog.calls.budget import OtherRuns, budget_in_force, checked_budget, note_budget
from filmlog.calls.path import CallPath
from filmlog.calls.players.identity import Identity, addresses
from filmlog.calls.players.keys import public_url, reply_without_keys, without_keys
from filmlog.calls.reuse import checked_logs, first_wake
from filmlog.calls.run_lock import run_of
from filmlog.errors import FilmlogError, warn
from filmlog.log import USER, Log, StrPath, events as ev
from filmlog.log.fork import fork
from filmlog.prices import listed
from filmlog.projections.results import is_an_agents, result_of
from filmlog.words import clip

_TOOLS_RUN = (
    "A fork runs the program again from its start. Only the model's replies are replayed: "
    "its tools run again for real."
)
_NO_CALL = (
    "The program ended, and no call reached filmlog. It may have gone straight to its provider, "
    "unrecorded. Check that it uses the address that it is given, and none of its own."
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
        check_program(program)
        self.log, self.program = log, program
        self._upstream = Upstream(base_url, price_as and listed(price_as), addresses(same_as))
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

    @property
    def status(self) -> AgentStatus:
        return status_of(self.log[:], self.budget_usd)

    @property
    def identities(self) -> list[Identity]:
        """Whom it would call: any model that the program names, at its server."""
        return [self._upstream.identity._replace(name=None)]

    def run(self, watch: Callable[[], None] | None = None) -> AgentStatus:
        """Run the program from its start, unless the log holds its result.

        A call that the log already holds is served from it. `watch` is called before each call.
        """
        if result_of(self.log):
            return self.status
        self.log.check_writable()
        path = CallPath(self.log, self._reuse, self.budget_usd, self.other_runs, self._warned)
        with path.run.alone() as started_before:
            path.fail_calls_cut_off(started_before)
            if not is_an_agents(self.log):
                self._note(USER, kind="agent", text="Ran an agent.", filmlog=__version__)
            note_budget(self.log, self.budget_usd)
            endpoint = Endpoint(Recorder(path, self._upstream), watch)
            with endpoint as url:
                result = run_program(self.program, url)
            self._end(endpoint, result)
        return self.status

    def stop(self) -> None:
        """From another thread: refuse the program's next call. The run can be resumed."""
        run_of(self.log).stopping.set()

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
        note = self._intervention(wake, reply)
        log = fork(self.log, wake.id)
        log.append("note.recorded", actor=USER, payload=note)
        if _TOOLS_RUN not in self._warned:
            self._warned.add(_TOOLS_RUN)
            warn(_TOOLS_RUN)
        return self.resumed(log if path is None else log.saved_as(path))

    def resumed(self, fork: Log) -> "Agent":
        """This agent on an existing `fork` of its log. It reuses this log's replies."""
        other = copy(self)
        other.log, other._reuse, other.other_runs = fork, [self.log, *self._reuse], OtherRuns()
        return other

    def __repr__(self) -> str:
        return f"<Agent on {self._upstream.server or 'recorded replies'}>\n{self.status}"

    def _intervention(self, wake: ev.DeptWoke, reply: Any) -> dict[str, Any]:
        asked = wake.payload
        note = {
            "kind": "intervention",
            "call": wake.id,
            "digest": asked.digest,
            "repeat": asked.repeat,
        }
        if reply is None and not self._upstream.base_url:
            raise FilmlogError("A fresh draw needs a server. Give the agent its `base_url`.")
        if reply is None:
            return note | {"text": "Drew a call afresh."}
        if (asked.request or {}).get("path") not in PROTOCOLS:
            raise FilmlogError("An embedding has no reply to edit. Choose another call.")
        return note | {"text": "Replaced a call's reply.", "reply": checked_reply(reply)}

    def _end(self, endpoint: Endpoint, result: dict[str, Any]) -> None:
        """Record the result. If filmlog refused a request, the result isn't the program's own."""
        if isinstance(endpoint.error, OverBudget | Stopped):
            return
        if isinstance(endpoint.error, FilmlogError):
            self._note(USER, kind="crash", text=without_keys(str(endpoint.error), endpoint.keys))
        if endpoint.error:
            raise endpoint.error
        if not endpoint.requests:
            warn(_NO_CALL)
        elif endpoint.recorder.changes_not_made:
            warn("The program never made the call that was to change, so nothing was changed.")
        text = json.dumps(result, ensure_ascii=False).replace(endpoint.url, "[endpoint]")
        kept = json.loads(reply_without_keys(text, endpoint.keys))
        if "raised" in kept:
            kept["raised"] = without_keys(kept["raised"], endpoint.keys)
        said = f"Raised {kept['raised']}" if "raised" in kept else f"Returned {kept['returned']!r}"
        cause = endpoint.recorder.lineage.quoted_in([kept]) or endpoint.recorder.last_reply
        self._note(AGENT, cause, kind="result", text=clip(said, 300), **kept)

    def _note(self, actor: dict[str, Any], cause: str | None = None, **payload: Any) -> None:
        self.log.refresh_and_append("note.recorded", actor=actor, payload=payload, caused_by=cause)
