"""A LangGraph system of a planner, workers and a reviewer, and a scripted model to play them.

The date is in a prompt, a UUID is in a tool's result, and the workers go side by side.
"""

import json
import operator
from datetime import date, timedelta
from itertools import count
from typing import Annotated, TypedDict
from uuid import uuid4

from tests.agents.support import GPT, KEY

DEPARTMENTS = {"planner": "You plan", "worker": "You work", "reviewer": "You review"}
SHELVES = ("north shelf", "south shelf")
_DAYS = count()  # Each run is on another day.


class State(TypedDict):
    jobs: list[str]
    findings: Annotated[list[str], operator.add]
    verdict: str


def team(url, task="pens", prompt="Be brief."):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send

    model = ChatOpenAI(model=GPT, base_url=url, api_key=KEY, max_retries=0)
    today = date(2030, 1, 1) + timedelta(days=next(_DAYS))

    def plan(_):
        asked = [("system", f"You plan. Today is {today}. {prompt}"), ("user", f"Count {task}.")]
        return {"jobs": json.loads(model.invoke(asked).content)}

    def work(job):
        looked_up = f"Receipt {uuid4()}: there are some."
        said = model.invoke([("system", "You work."), ("user", job), ("user", looked_up)]).content
        return {"findings": [said]}

    def review(state):
        findings = "\n".join(sorted(state["findings"]))
        return {"verdict": model.invoke([("system", "You review."), ("user", findings)]).content}

    graph = StateGraph(State).add_node(plan).add_node(work).add_node(review)
    graph.add_edge(START, "plan").add_edge("work", "review")
    graph.add_conditional_edges("plan", lambda state: [Send("work", job) for job in state["jobs"]])
    return graph.compile().invoke({})["verdict"]


def scripted(has_fault=False):
    """No two replies are alike. The fault is in the first reply about the south shelf, only."""
    numbers, about_the_south = count(1000), count()

    def say(request):
        system, asked = (message["content"] for message in request["messages"][:2])
        n = next(numbers)
        if system.startswith("You plan"):
            return json.dumps([f"{asked} Look on the {shelf}, ticket {n}." for shelf in SHELVES])
        if system.startswith("You review"):
            return f"Review {n}: {'wrong' if 'FAULT' in asked else 'right'}."
        is_faulty = has_fault and "south" in asked and next(about_the_south) == 0
        return f"Finding {n}: {'FAULT' if is_faulty else 'all in order'}."

    return say
