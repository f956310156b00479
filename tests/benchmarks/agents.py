"""What recording adds to an agent's call, against the direct call in the same run."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import filmlog as fl
from tests.agents.support import GPT, Model, gpt

CALLS = 200


def timed(client, n, stream):
    """The milliseconds to a whole reply, or to a stream's first chunk."""
    messages = [{"role": "user", "content": f"Call {n}. " + "Some words. " * 100}]
    started = time.perf_counter()
    reply = client.chat.completions.create(model=GPT, messages=messages, stream=stream)
    if stream:
        next(reply)
    taken = time.perf_counter() - started
    if stream:
        list(reply)
    return taken * 1000


def measure(log, stream, calls=CALLS):
    """The medians of the direct call and the recorded one, which take turns."""

    def program(url):
        clients = gpt(model.url), gpt(url)
        turns = [[timed(client, n, stream) for client in clients] for n in range(calls)]
        return [median(times) for times in zip(*turns, strict=True)]

    with Model() as model:
        return fl.Agent(log, program, base_url=model.url).run().returned


if __name__ == "__main__":
    print("| To | Log | Direct | Recorded | Added | Ratio |\n|---|---|---|---|---|---|")
    for what, stream in (("A whole reply", False), ("A stream's first chunk", True)):
        with TemporaryDirectory() as folder:
            for where, path in (("In memory", None), ("In a file", Path(folder) / "run.jsonl")):
                direct, recorded = measure(fl.create(path), stream)
                times = " | ".join(f"{it:.1f} ms" for it in (direct, recorded, recorded - direct))
                print(f"| {what} | {where} | {times} | {recorded / direct:.1f} × |")
