"""`fl.console`, which picks the console for a council or for an agent."""

from typing import overload

from filmlog.agents.agent import Agent
from filmlog.agents.views.console import AgentConsole
from filmlog.council.council import Council
from filmlog.council.views.console import CouncilConsole
from filmlog.errors import FilmlogError


@overload
def console(council: Council) -> CouncilConsole: ...
@overload
def console(council: Agent) -> AgentConsole: ...
def console(council: Council | Agent) -> CouncilConsole | AgentConsole:
    """A widget that runs a film or an agent in the background, and forks it while you look around.

    Args:
        council: A council or an agent, on an empty log or on one to go on with.

    >>> desk = fl.console(fl.Council(fl.create()))
    >>> desk.busy
    False
    >>> desk.close()
    """
    if isinstance(council, Council):
        return CouncilConsole(council)
    if isinstance(council, Agent):
        return AgentConsole(council)
    raise FilmlogError(
        "A console runs a council or an agent. Give it fl.Council(log) for a film, or "
        "fl.Agent(log, program) for a program's run. To only look at a log, use fl.inspector(log)."
    )
