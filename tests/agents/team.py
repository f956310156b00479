"""A LangGraph system as people write them: a planner, workers side by side, and a reviewer.

Today's date is in the planner's instructions, and a tool's result holds a fresh UUID, which the
model must quote back to another tool. `Crew` is the scripted model that plays them all.

    with Model(Crew(is_faulty=True)) as model:
        agent = recorded(team, model, ignore=IGNORE, departments=DEPARTMENTS)
        is_right(agent.log)  # 0, since the first draw of one worker's call is wrong.
"""

import json
import operator
import re
from datetime import date, timedelta
from itertools import count
from typing import Annotated, TypedDict
from uuid import uuid4

from tests.agents.support import GPT, KEY

IGNORE = ["uuid", "date"]
DEPARTMENTS = {"planner": "You plan", "worker": "You look up", "reviewer": "You review"}
PRICES = {"apples": 3, "pears": 5, "plums": 9}
TASK = "apples and pears"
CALLS = 8  # For `TASK`: the planner's, three for each worker, and the reviewer's.
WRONG = "The pears cost 50."

_days = count()


class State(TypedDict):
    items: list[str]
    findings: Annotated[list[str], operator.add]
    answer: str


def team(url, task=TASK):
    """Returns the total price of the items in `task`. Each run is on another day."""
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send

    today, tickets = date(2026, 1, 1) + timedelta(next(_days)), {}
    model = ChatOpenAI(model=GPT, base_url=url, api_key=KEY, max_retries=0)

    @tool
    def open_ticket(item: str) -> str:
        """Ask the shop about an item."""
        tickets[id := str(uuid4())] = item
        return f"Opened ticket {id}"

    @tool
    def read_ticket(id: str) -> str:
        """Read the shop's answer."""
        return f"{tickets[id]}: {PRICES[tickets[id]]}"

    tools = {"open_ticket": open_ticket, "read_ticket": read_ticket}

    def plan(_):
        asked = [("system", f"You plan the work. Today is {today}."), ("user", task)]
        return {"items": model.invoke(asked).content.splitlines()}

    def work(item):
        history = [("system", "You look up one price."), ("user", item)]
        while (reply := model.bind_tools(list(tools.values())).invoke(history)).tool_calls:
            history += [reply, *(tools[call["name"]].invoke(call) for call in reply.tool_calls)]
        return {"findings": [reply.content]}

    def review(state):
        asked = [("system", "You review the findings."), ("user", "\n".join(state["findings"]))]
        return {"answer": model.invoke(asked).content}

    graph = StateGraph(State).add_node(plan).add_node(work).add_node(review)
    graph.add_edge(START, "plan").add_edge("work", "review")
    graph.add_conditional_edges("plan", lambda state: [Send("work", i) for i in state["items"]])
    return graph.compile().invoke({"findings": []})["answer"]


class Crew:
    """If it `is_faulty`, its first report on the pears is `WRONG`. Any later one is right."""

    def __init__(self, is_faulty=False):
        self.is_faulty = is_faulty

    def __call__(self, request):
        instructions, last = (request["messages"][n]["content"] for n in (0, -1))
        if instructions.startswith("You plan"):
            return "\n".join(last.split(" and "))
        if instructions.startswith("You review"):
            return f"The total is {sum(map(int, re.findall(r'[0-9]+', last)))}."
        if last in PRICES:
            return {"name": "open_ticket", "arguments": json.dumps({"item": last})}
        if last.startswith("Opened"):
            return {"name": "read_ticket", "arguments": json.dumps({"id": last.split()[-1]})}
        if self.is_faulty and last.startswith("pears"):
            self.is_faulty = False
            return WRONG
        return "The {} cost {}.".format(*last.split(": "))


def is_right(log, task=TASK):
    total = sum(PRICES[item] for item in task.split(" and "))
    return int(log[-1].payload.returned == f"The total is {total}.")
