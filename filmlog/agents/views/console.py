"""The console of an agent."""

from filmlog.agents.agent import Agent
from filmlog.calls.views.console import Console


class AgentConsole(Console[Agent]):
    """`agent` and `film` are the ones on show. `agents` has the first one, and each fork."""

    package = "agents"
    _kind = "run"

    @property
    def agent(self) -> Agent:
        return self.driver

    @property
    def agents(self) -> list[Agent]:
        return self.drivers
