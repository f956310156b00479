"""What the council's tests share."""

import json
import random
from collections import Counter

import filmlog as fl
from filmlog.calls.players.player import Outcome, Player, cost
from filmlog.calls.players.read_reply import read_reply
from filmlog.calls.players.rehearsal import script
from filmlog.council.follow import default_answer
from filmlog.log.events import is_bookkeeping
from filmlog.projections.checks import NO_RULES
from tests.servers import picture, reply_to

BRIEF = script()["brief"]
DOWN = Outcome(error="The server is down.")


class Puppet(Player):
    """A crew with nothing to argue about, but for what `say` gives it. A call costs one dollar."""

    is_instant = True

    def __init__(self, name="puppet"):
        self.name, self.lines, self.calls = name, [], 0

    def say(self, who, task, target, *replies, always=False):
        """A reply is the keys to change, an Outcome, or a function of the wake that gives one."""
        self.lines += [((who, task, target), reply, always) for reply in replies]
        return self

    def play(self, wake, log):
        self.calls += 1
        key = (wake.actor.department, wake.payload.task.partition(" ")[0], wake.target)
        line = next((line for line in self.lines if line[0] == key), (key, {}, True))
        if not line[2]:
            self.lines.remove(line)
        said = line[1](wake) if callable(line[1]) else line[1]
        if isinstance(said, Outcome):
            return said
        schema = json.loads(wake.payload.given("reply_schema"))
        reply = reply_to(schema, random.Random(json.dumps(wake.payload.plain()["bundle"])))
        paid = cost(self.name, 100, 10) | {"usd": 1.0}
        return read_reply(json.dumps(reply | (said or {})), wake, paid)


def swatch(shot):
    """A quick renderer, whose picture differs for each shot and take."""
    return picture(tuple(random.Random(json.dumps(shot)).randbytes(3)), (4, 4))


def unchecked(crew=None):
    """A crew with no checks, for tests of the rounds: a puppet's random shots would fail them."""
    return fl.crew(crew).model_copy(update={"checks": NO_RULES})


def start(model=None, log=None, brief=BRIEF, seconds=None, checked=False, **options):
    options = {"renderer": swatch, "progress": False} | options
    if not checked and model != "rehearsal":
        options["crew"] = unchecked(options.get("crew"))
    council = fl.Council(fl.create() if log is None else log, model or Puppet(), **options)
    council.open(brief, seconds)
    return council


def finish(council):
    """Run on, taking the default at every ask."""
    while (status := council.run()).state == "waiting":
        council.answer(status.event, default_answer(council.log[status.event]))
    return status


def film(model=None, **options):
    """A council whose film has wrapped."""
    council = start(model, **options)
    assert finish(council).state == "wrapped"
    return council


def step_until(council, reached):
    while not reached(council.log):
        status = council.step()
        assert status.state in ("ready", "waiting"), status
        if status.state == "waiting" and not reached(council.log):
            council.answer(status.event, default_answer(council.log[status.event]))
    return council


def written(artifact):
    return lambda log: artifact in fl.project(log).artifacts


def of_type(events, type):
    return [event for event in events if event.type == type]


def wakes(events):
    return [(e.actor.department, e.payload.task, e.target) for e in of_type(events, "dept.woke")]


def reaction(council):
    """The events that the council adds when it is run to the wrap. They must replay."""
    before = len(council.log)
    assert finish(council).state == "wrapped"
    assert fl.replay(council.log) is None
    return council.log.since(before)


def parts(log, artifact):
    return {part.id: part.plain() for part in fl.project(log).artifacts[artifact].payload.parts}


def closings(log):
    return [(e.gate, e.round, e.payload.reason) for e in of_type(log, "gate.closed")]


def rewrite(action="She bites the thread.", part="beat-2"):
    """A critic that would replace a whole beat. Only on edition 3 can it give the words."""

    def reply(wake):
        if "wrong_words" not in wake.payload.given("reply_schema"):
            return flag(part)
        lines = dict(line.split(": ", 1) for line in wake.payload.given("script").splitlines())
        return correction(lines[part], action, part)

    return reply


def correction(wrong, right, part="beat-2"):
    words = {"wrong_words": wrong, "right_words": right}
    return {"flags": [words | {"part": part, "reason": "It drags."}]}


def flag(part, severity="revise"):
    said = {"part": part, "reason": "It drags.", "suggested": "Trim it.", "severity": severity}
    return {"flags": [said]}


def ruling(decision="uphold", flags=(1,), instruction="Cut it short.", keep=""):
    said = {"flags": list(flags), "defence": "It is fine.", "reason": "So it must be."}
    return said | {"decision": decision, "instruction": instruction, "keep": keep}


def request(tool, text, detail="", **where):
    return {"requests": [{"tool": tool, "text": text, "detail": detail, **where}]}


def new_beat(action, id="beat-1"):
    return {"parts": [{"id": id, "action": action}]}


def story(log):
    """What happened in a film: no ids, times, costs or settings, and no failed attempts."""
    numbers, told, seen = {}, [], Counter()
    for event in log:
        retried = event.type == "dept.woke" and log[event.caused_by].type == "activity.failed"
        if retried:
            numbers[event.id] = numbers[log[event.caused_by].caused_by]
        elif not is_bookkeeping(event) and event.type != "activity.failed":
            seen[event.type] += 1
            numbers[event.id] = f"{event.type} {seen[event.type]}"
            fields = event.model_dump(mode="json", exclude={"id", "at", "cost"})
            told.append(_renamed(fields, numbers))
    return told


def _renamed(value, numbers):
    if isinstance(value, dict):
        return {k: _renamed(v, numbers) for k, v in value.items() if k != "reused"}
    if isinstance(value, list):
        return [_renamed(item, numbers) for item in value]
    return numbers.get(value, value)
