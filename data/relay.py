"""What the recordings from a large model behind a relay share."""

import json
from pathlib import Path
from typing import Any

from openai import OpenAI

import filmlog as fl
from filmlog.council.config.edition import part_line
from filmlog.log import USER

CAVEAT = (
    "A large model behind a relay: replies are model-written and unedited, tokens and so dollars "
    "are estimates, and times mean nothing."
)
PRICE_AS = "anthropic:claude-sonnet-4-5"  # As for the rehearsal.
JUDGE = """Two crews have each planned a very short film for this brief: “{brief}”.

# Plan A
{A}

# Plan B
{B}

Imagine each film made exactly as planned, and watched once by a stranger. Which is the better film?
Weigh how clearly it tells its story, how much it makes one feel, whether it fits its seconds
without clutter, and whether it can be shot. A longer plan is no better for being longer.
Reply with one JSON object:
{{"reason": "two or three sentences, in English", "better": "A" or "B"}}"""


def behind_a_relay(url: str) -> dict[str, Any]:
    """A council's settings, with the makers, the critics and the director answered apart."""
    return {
        "model": "relay-maker",
        "models": {"critic": "relay-critic", "director": "relay-director"},
        "base_url": url,
        "price_as": PRICE_AS,
        "timeout": 3600,
        "concurrency": 6,
        "progress": False,
    }


def note_the_relay(log: fl.Log) -> None:
    """Every screen and chart of a log shows a caveat that is noted in it."""
    note = {"kind": "settings", "text": CAVEAT, "caveat": True}
    log.append("note.recorded", actor=USER, payload=note)


def plan(film: fl.Log) -> str:
    """The finished work, with no word of how it was made."""
    artifacts = fl.project(film).artifacts
    lines = []
    for name in ("script", "look", "shot_list", "sound_plan", "cut"):
        if commit := artifacts.get(name):
            parts = commit.payload.parts
            lines += [f"## {name}", *(f"{part.id}: {part_line(part)}" for part in parts)]
    return "\n".join(lines)


def judge(argued: fl.Log, other: fl.Log, place: str, url: str, folder: Path, name: str) -> None:
    """Keep a blind verdict on two plans. `place` shows the argued one first, or second."""
    letters = "AB" if place == "first" else "BA"
    plans = dict(zip(letters, map(plan, (argued, other)), strict=True))
    request = JUDGE.format(brief=argued[0].payload.brief, **plans)
    reply = OpenAI(base_url=url, api_key="none", timeout=3600).chat.completions.create(
        model="relay-judge", messages=[{"role": "user", "content": request}]
    )
    verdict = {"film": name, "argued_is": letters[0]} | json.loads(reply.choices[0].message.content)
    folder.mkdir(exist_ok=True)
    text = json.dumps(verdict, ensure_ascii=False) + "\n"
    (folder / f"{name}-{place}.json").write_text(text, "utf-8")
