"""The events that a reply leads to."""

from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

from filmlog.council import dailies
from filmlog.council.prompts import shortened, spaced
from filmlog.council.steps import Draft
from filmlog.log import events as ev
from filmlog.players.reading import fault_in

if TYPE_CHECKING:
    from filmlog.council.minutes import Minutes, Work

_LEAD = 400  # Characters. A model may run past the schema's limit, but the dailies stay short.


def consequences(m: "Minutes", work: "Work", activity: ev.ActivityCompleted) -> list[Draft]:
    """Never empty: a wake that changes nothing leaves an idle note."""
    reply = _Reply(m, work, activity)
    if fault := fault_in(activity.payload.reply, work.wake):
        return [reply.idle(f"The recorded reply can't be used: {fault}")]
    if work.kind in ("propose", "write", "revise") and reply.name not in m.crew.artifacts:
        return [reply.idle(f"The crew no longer makes the {spaced(reply.name)}.")]
    return [*getattr(reply, work.kind)(), *reply.requests()]


def numbered(m: "Minutes", draft: Draft) -> Draft:
    """Versions are given out as a draft is written, since you may have made one in between."""
    if draft.type == "artifact.committed":
        name = str(draft.target)
        version = m.versions((name,), ()).get(name, 0) + 1
        return replace(draft, payload={"version": version, **draft.payload})
    if draft.type == "lock.changed":
        locks = [
            {
                "name": name,
                "version": m.versions((), (name,)).get("@" + name, 0) + 1,
                "value": value,
            }
            for name, value in draft.payload.items()
        ]
        return replace(draft, payload={"locks": locks})
    return draft


def _parts(commit: ev.ArtifactCommitted | None) -> dict[str, dict[str, Any]]:
    return {part.id: part.plain() for part in commit.payload.parts} if commit else {}


class _Reply:
    """One method for each kind of task."""

    def __init__(self, m: "Minutes", work: "Work", activity: ev.ActivityCompleted) -> None:
        self.m, self.work, self.activity = m, work, activity
        self.said: dict[str, Any] = activity.payload.reply
        self.target = work.wake.target
        self.name = str(self.target)

    def draft(self, type: str, /, **payload: Any) -> Draft:
        return Draft(type, self.activity.actor.plain(), self.activity.id, payload, self.target)

    def idle(self, text: str) -> Draft:
        return self.draft("note.recorded", kind="idle", text=text)

    def propose(self) -> Iterator[Draft]:
        choices = []
        for key, option in zip(ascii_uppercase, self.said["options"], strict=False):
            parts = [self._part(f"{self.m.crew.artifacts[self.name].part}-1", option)]
            choices.append({"key": key, "label": option["title"]})
            yield self.draft("artifact.proposed", option=key, summary=option["title"], parts=parts)
        question = f"Which {spaced(self.target)} shall we make?"
        ask = self.draft("ask.opened", question=question, options=choices, kind="choice")
        yield replace(ask, actor=self.m.actor("producer"))

    def write(self) -> Iterator[Draft]:
        if self.name in self.m.state.artifacts:
            yield self.idle(f"Left the {spaced(self.target)} as you have written it meanwhile.")
            return
        noun = self.m.crew.artifacts[self.name].part
        parts = [self._part(f"{noun}-{i}", part) for i, part in enumerate(self.said["parts"], 1)]
        yield self.draft("artifact.committed", summary=self.said["summary"], parts=parts)

    def revise(self) -> Iterator[Draft]:
        """A part that you have edited since the wake stays as you left it."""
        before, read = _parts(self.m.state.artifacts[self.name]), _parts(self.work.read)
        yours = {id for id in before | read if before.get(id) != read.get(id)}
        said = (part for part in self.said["parts"] if part["id"] not in yours)
        changed = {part["id"]: self._part(part["id"], part) for part in said}
        parts, least = before | changed, self.m.crew.artifacts[self.name].parts[0]
        for id in self.said["drop"]:
            if id not in changed and id not in yours and len(parts) > least:
                parts.pop(id, None)
        if parts == before:
            yield self.idle(f"Left the {spaced(self.target)} as it was. {self.said['summary']}")
            return
        asked = (flag for request in self.work.requests for flag in request.payload.flags)
        # A check's flag is closed by the check passing, not by a revision that claims to mend it.
        flags = (flag for flag in asked if not self.m.is_from_a_check(flag))
        yield self.draft(
            "artifact.committed",
            summary=self.said["summary"],
            parts=list(parts.values()),
            resolves=[flag for flag in flags if flag in self.m.state.flags],
        )

    def review(self) -> Iterator[Draft]:
        against = next((f"{k}@v{v}" for k, v in self.work.wake.payload.locks.items()), None)
        for flag in self.said["flags"]:
            yield replace(self.draft("flag.raised", **flag), against=against)
        if not self.said["flags"]:
            yield self.idle(f"Found nothing to flag in the {spaced(self.target)}.")

    def rule(self) -> Iterator[Draft]:
        flag, decision = self.m.known[str(self.work.first.caused_by)], self.said["decision"]
        ruling = self.draft(
            "ruling.issued", flag=flag.id, decision=decision, reason=self.said["reason"]
        )
        yield replace(ruling, against=flag.against)

    def lock(self) -> Iterator[Draft]:
        """A lock that you have changed since the wake stays as you set it."""
        said, read = self.said["locks"], self.work.wake.payload.locks
        yours = {k for k, (lock, _) in self.m.state.locks.items() if lock.version != read.get(k)}
        yield self._lock({k: said[k] for k in self.m.crew.locks if k in said and k not in yours})

    relock = lock

    def record(self) -> Iterator[Draft]:
        lead = self.said["lead"]
        lead = shortened(lead, _LEAD) if len(lead) > _LEAD else lead
        yield self.draft("dailies.recorded", lead=lead, **dailies.sections(self.m))

    def render(self) -> Iterator[Draft]:
        item = self.work.wake.payload["item"]
        yield self.draft("asset.rendered", item=item, take=self.m.takes[item] + 1, **self.said)

    def requests(self) -> Iterator[Draft]:
        """Whatever else the reply asked for, as far as the role's tools go."""
        who, crew = self.activity.actor, self.m.crew
        roles = {(department, name): role for department, name, role in crew.roles()}
        role = roles.get((who.department, who.role))  # type: ignore[arg-type]
        questions = self.m.questions[self.activity.gate]
        for request in self.said.get("requests", ()):
            tool, text, detail = request["tool"], request["text"].strip(), request["detail"].strip()
            part = request.get("part", "")
            where = {} if part in ("", self.m.prompts.no_part) else {"part": part}
            if not role or tool not in role.tools:
                yield self._denied(request, f"The {who.department} {who.role} has no such tool.")
            elif not text:
                yield self._denied(request, "The request was empty.")
            elif tool == "change_lock":
                yield self._lock_on_request(request)
            elif tool == "note":
                yield self.draft("note.recorded", kind="observation", text=text, **where)
            elif tool == "offer":
                yield self.draft("offer.made", idea=text, **where)
            elif tool == "ask" and (questions := questions + 1) <= crew.ask_limit:
                yield self.draft("ask.opened", question=text, options=[], suggested=detail, **where)
            else:
                why = {"reason": "The gate's asks are used up."} if tool == "ask" else {}
                guess = detail or self.m.prompts.say("no_guess")
                yield self.draft("guess.taken", question=text, guess=guess, **why, **where)

    def _part(self, id: str, said: dict[str, Any]) -> dict[str, Any]:
        fields = self.m.crew.artifacts[self.name].fields
        return {"id": id, **{name: said.get(name, "") for name in fields}}

    def _lock(self, values: dict[str, Any]) -> Draft:
        held = {name: lock.value for name, (lock, _) in self.m.state.locks.items()}
        if changed := {k: str(value) for k, value in values.items() if held.get(k) != str(value)}:
            return replace(self.draft("lock.changed", **changed), target=None)
        return self.idle("Left the locks as they were.")

    def _lock_on_request(self, request: dict[str, Any]) -> Draft:
        name, value = request["text"].strip(), request["detail"].strip()
        slot = self.m.crew.locks.get(name)
        if not slot:
            return self._denied(request, "There is no such lock.")
        if not value or (slot.one_of and value not in map(str, slot.one_of)):
            return self._denied(request, "That lock can't take that value.")
        return self._lock({name: value})

    def _denied(self, request: dict[str, Any], reason: str) -> Draft:
        wanted = f"{request['text']} {request['detail']}".strip()
        return self.draft("tool.denied", tool=request["tool"], reason=reason, wanted=wanted)
