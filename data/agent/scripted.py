"""A scripted stand-in for a model, on loopback, for the study in the notebook on your agent.

Nothing here is a measurement. The script looks the day up first one time in three, and always
if its instructions hold `RULE`. Its token counts are a quarter of the characters.
"""

import json
import random
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

RULE = "Always call `today` first."
DAYS = {"after tomorrow": "Sunday", "two days": "Sunday", "tomorrow": "Saturday", "": "Friday"}


def reply_to(messages, chance):
    system, question, last = (messages[n]["content"] for n in (0, 1, -1))
    if system.startswith("You write"):
        return f"Thank you for asking. The desk says: {last.split()[-1]}."
    if last.startswith("Today is"):
        tool, given = "opens", next(day for words, day in DAYS.items() if words in question)
    elif len(messages) > 2:
        tool, given = "answer", last
    elif chance.random() < 1 / 3 or RULE in system:
        tool, given = "today", ""
    else:
        tool, given = "opens", "tomorrow"
    return json.dumps({"tool": tool, "input": given})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = reply_to(request["messages"], self.server.chance)
        read = sum(len(message["content"]) for message in request["messages"])
        message = {"role": "assistant", "content": text}
        reply = {
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": read // 4, "completion_tokens": len(text) // 4},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """Gives its address, and serves until the block ends."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.chance = random.Random(0)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
