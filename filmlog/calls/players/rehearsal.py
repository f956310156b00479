"""The rehearsal: model-written replies for one brief, played back and marked as scripted."""

import json
import math
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any

from filmlog.calls.players.mend_reply import mended
from filmlog.calls.players.player import Outcome, Player, cost, prompt
from filmlog.calls.players.read_reply import fault_in, read_reply
from filmlog.errors import FilmlogError
from filmlog.log import Log
from filmlog.log.events import DeptWoke, FlagRaised
from filmlog.projections.causes import first_attempt
from filmlog.projections.state import project
from filmlog.projections.versions import versions_of
from filmlog.shipped import DATA

# Where the script runs out, critics have no flags and makers change nothing.
_UNPREPARED: dict[str, dict[str, Any]] = {
    "review": {"flags": []},
    "revise": {"parts": [], "drop": [], "summary": "The rehearsal has no prepared revision."},
    "rule": {"decision": "uphold", "reason": "The rehearsal has no prepared ruling."},
    "record": {"lead": "The rehearsal has no prepared lead for these dailies."},
}


@cache
def script() -> dict[str, Any]:
    return tomllib.loads((DATA / "rehearsal.toml").read_text("utf-8"))


def knows(brief: str) -> bool:
    return bool(brief.strip(" \n.“”\"'").casefold() == script()["brief"].casefold())


def check_brief(brief: str) -> None:
    if not knows(brief):
        raise FilmlogError(
            f"The rehearsal is scripted, and knows one brief: {script()['brief']!r}. For any "
            "other, name a real model: fl.Council(log, model='anthropic:claude-sonnet-5-5'), or "
            "model='llama3.2', base_url='http://127.0.0.1:11434/v1' for a server of your own."
        )


class Rehearsal(Player):
    name, is_instant = "rehearsal", True

    def __init__(self, price_as: str | None = None) -> None:
        self._price_as = price_as or script()["price_as"]

    def check(self, wake: DeptWoke) -> None:
        check_brief(wake.payload.given("brief"))

    def usd_for(self, read: int, written: int) -> float | None:
        usd: float | None = cost(self._price_as, read, written)["usd"]
        return usd

    def play(self, wake: DeptWoke, log: Log) -> Outcome:
        for entry in _prepared(wake, log):
            reply, _ = mended(entry["says"], wake.payload.given("reply_schema"))
            if not fault_in(reply, wake):  # It may speak of a part that you have dropped.
                break
        else:
            return Outcome(error="The rehearsal has no reply for this. Retry on a real model.")
        text = json.dumps(reply, ensure_ascii=False)
        cut = entry.get("cut_short_once") and log[str(wake.caused_by)].type != "activity.failed"
        if cut:
            text = text[: len(text) * 2 // 3]
        read = "".join(prompt(wake)) + wake.payload.given("reply_schema")
        paid = cost(self._price_as, _tokens(read), _tokens(text)) | {"scripted": True}
        return read_reply(text, wake, paid, cut=bool(cut))


def _tokens(text: str) -> int:
    """An estimate: English runs to about four characters a token."""
    return math.ceil(len(text) / 4)


def _prepared(wake: DeptWoke, log: Log) -> Iterator[dict[str, Any]]:
    """The script's entries that match this wake, and last a reply to fall back on."""
    kind = wake.job
    state = project(log)
    chosen = next(
        (version.commit.payload.summary for version in versions_of(log, "treatment")), None
    )
    proposals = (e.payload for e in state.proposals.values())
    facts = {
        "treatment": next((p.option for p in proposals if p.summary == chosen), None),
        "department": wake.actor.department,
        "task": kind,
        "artifact": wake.target,
        "version": (wake.payload.inputs or {}).get(wake.target or ""),
        "gate": wake.gate,
        "edition": ((state.brief and state.brief.payload.prompts) or {}).get("edition"),
    }
    if wake.payload.given("versions"):
        yield {"says": _choice(wake, log, facts)}
        return
    if wake.payload.flags:
        yield {"says": {"rulings": list(_rulings(wake.payload.flags, log, facts))}}
        return
    yield from _entries(facts, "".join(map(wake.payload.given, ("notes", "flag", "digest"))))
    if kind == "relock":
        yield {"says": {"locks": {name: lock.value for name, (lock, _) in state.locks.items()}}}
    elif kind in _UNPREPARED:
        yield {"says": _UNPREPARED[kind]}


def _entries(facts: dict[str, Any], occasion: str) -> Iterator[dict[str, Any]]:
    for entry in script()["replies"]:
        fits = all(entry.get(k, fact) == fact for k, fact in facts.items())
        if fits and entry.get("when", "") in occasion:
            yield entry


def _rulings(flags: list[str], log: Log, facts: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The script's ruling on each flag. Unless it gives an instruction, the critic's fix stands."""
    for number, id in enumerate(flags, 1):
        fix = log.typed(id, FlagRaised).payload.suggested or ""
        ruling = next((entry["says"] for entry in _entries(facts, fix)), _UNPREPARED["rule"])
        yield {"flags": [number], "defence": "", "instruction": fix, "keep": ""} | ruling


def _choice(wake: DeptWoke, log: Log, facts: dict[str, Any]) -> dict[str, Any]:
    """The script's ruling on a flag, as a choice between two versions."""
    flag = log.typed(str(first_attempt(log, wake).caused_by), FlagRaised).payload
    scripted = (said for entry in script()["replies"] for said in entry["says"].get("flags", ()))
    suggested = next((said["suggested"] for said in scripted if said["reason"] == flag.reason), "")
    ruling = next((entry["says"] for entry in _entries(facts, suggested)), _UNPREPARED["rule"])
    is_new_first = f"\nA: {flag.suggested}\n" in wake.payload.given("versions")
    is_upheld = ruling["decision"] == "uphold"
    return {"difference": ruling["reason"], "better": "A" if is_new_first == is_upheld else "B"}
