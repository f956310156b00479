"""A small agent with two tools, at the desk of an invented museum. It knows nothing of filmlog."""

import json

from openai import OpenAI

OPENS = {"Friday": "9:00", "Saturday": "10:00", "Sunday": "12:00"}
TOOLS = {
    "today": lambda _: "Today is Friday. Next comes Saturday.",
    "opens": lambda day: OPENS.get(day.capitalize(), "closed"),
}
SYSTEM = """You work at a museum's desk. Take these steps, one per reply, as JSON on one line.
1. {"tool": "today", "input": ""} tells you what day it is.
2. {"tool": "opens", "input": WEEKDAY} tells you when the museum opens on that day.
3. {"tool": "answer", "input": TIME} answers the visitor."""
QUESTION = "When do you open tomorrow?"
STEP = {
    "type": "object",
    "properties": {"tool": {"enum": [*TOOLS, "answer"]}, "input": {"type": "string"}},
    "required": ["tool", "input"],
}
SHAPE = {"type": "json_schema", "json_schema": {"name": "step", "schema": STEP}}
GREETER = "You write to a museum's visitor. Reply in one short sentence, and copy the time exactly."


def desk(url, question=QUESTION, system=SYSTEM, model="smollm3"):
    client = OpenAI(base_url=url, api_key="none", timeout=3600)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    for _ in range(5):
        reply = client.chat.completions.create(
            model=model, messages=messages, response_format=SHAPE, temperature=1, max_tokens=50
        )
        text = reply.choices[0].message.content
        step = json.loads(text)
        if step["tool"] == "answer":
            return step["input"]
        result = TOOLS[step["tool"]](step["input"])
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": result}]
    return "No answer."


def desk_and_greeter(url, task, prompt, model):
    """The desk finds the time, and a second agent puts it into words."""
    found = f"Question: {task}\nThe desk says: {desk(url, task, prompt, model)}"
    messages = [{"role": "system", "content": GREETER}, {"role": "user", "content": found}]
    client = OpenAI(base_url=url, api_key="none", timeout=3600)
    reply = client.chat.completions.create(model=model, messages=messages)
    return reply.choices[0].message.content
