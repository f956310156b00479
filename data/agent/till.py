"""A small agent with two tools. It knows nothing of filmlog."""

import ast
import json
import operator

from openai import OpenAI

PRICES = {"lamp": 18, "rug": 27}
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
SYSTEM = """You run a shop's till. Take one step at a time, as JSON on one line.
{"tool": "price", "input": "vase"} gives an item's price. Never guess a price.
{"tool": "calculate", "input": "50 - (2 * 9 + 4)"} does a sum.
{"tool": "answer", "input": "28"} ends the job."""
TASK = "I buy 3 lamps and 1 rug, and pay with 100. What is my change?"
STEP = {
    "type": "object",
    "properties": {"tool": {"enum": ["price", "calculate", "answer"]}, "input": {"type": "string"}},
    "required": ["tool", "input"],
}


def price(item):
    known = [f"{name}: {each} each" for name, each in PRICES.items() if name in item]
    return known[0] if known else "No such item."


def calculate(text):
    def value(node):
        if isinstance(node, ast.BinOp):
            return OPERATORS[type(node.op)](value(node.left), value(node.right))
        return node.value + 0

    try:
        return str(value(ast.parse(text.strip(), mode="eval").body))
    except (AttributeError, KeyError, SyntaxError, TypeError):
        return "Use only numbers, + - * and brackets."


def till(url):
    client = OpenAI(base_url=url, api_key="none", timeout=3600)
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": TASK}]
    for _ in range(6):
        reply = client.chat.completions.create(
            model="smollm3",
            messages=messages,
            temperature=0.8,
            max_tokens=60,
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "step", "schema": STEP},
            },
        )
        text = reply.choices[0].message.content
        step = json.loads(text)
        if step["tool"] == "answer":
            return step["input"]
        result = {"price": price, "calculate": calculate}[step["tool"]](step["input"])
        messages += [{"role": "assistant", "content": text}, {"role": "user", "content": result}]
    return "No answer."
