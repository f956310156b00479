"""A tool-using agent in each of three frameworks is recorded, replayed and forked."""

import asyncio

import pytest

import filmlog as fl
from tests.agents.support import CLAUDE, GPT, KEY, in_ledger, recorded

QUESTION = "What is the weather?"


def weather(city: str) -> str:
    """The weather in a city."""
    return {"Oslo": "snow"}.get(city, "sun")


async def in_pydantic_ai(url):
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(base_url=url.removesuffix("/v1"), api_key=KEY)
    agent = Agent(AnthropicModel(CLAUDE, provider=provider), tools=[weather])
    return (await agent.run(QUESTION)).output


def in_langgraph(url):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model=GPT, base_url=url, api_key=KEY, streaming=True).bind_tools([weather])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    return graph.compile().invoke({"messages": [("user", QUESTION)]})["messages"][-1].content


def in_the_agents_sdk(url):
    from agents import Agent, OpenAIResponsesModel, Runner, function_tool
    from openai import AsyncOpenAI

    model = OpenAIResponsesModel(GPT, AsyncOpenAI(base_url=url, api_key=KEY))
    agent = Agent(name="Forecaster", model=model, tools=[function_tool(weather)])
    return asyncio.run(Runner.run(agent, QUESTION)).final_output


@pytest.mark.parametrize("program", [in_pydantic_ai, in_langgraph, in_the_agents_sdk])
def test_a_frameworks_agent_is_recorded_replayed_and_forked(model, program):
    agent = recorded(program, model)
    assert (agent.status.raised, agent.status.returned) == (None, "It is snowing in Oslo.")
    assert in_ledger(agent.log) == model.billed()

    again = fl.Agent(fl.create(), program, reuse=[agent.log])
    assert again.run().returned == "It is snowing in Oslo."
    assert fl.compare(agent.log, again.log).same

    first, last = fl.calls(agent.log)["event"]
    assert agent.intervene(last, reply="Go north.").run().returned == "Go north."
    same_call = fl.calls(agent.log)["reply"][0]
    assert agent.intervene(first, reply=same_call).run().returned == "It is snowing in Oslo."
    assert agent.intervene(first).run().spent.calls == 1
    assert len(model.requests) == 3
