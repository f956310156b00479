"""Turning a reply into events."""

from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from filmlog.calls.players.read_reply import fault_in
from filmlog.council.config.edition import spaced
from filmlog.council.schedule import dailies, rewrites, rulings
from filmlog.council.schedule.corrections import flag_for
from filmlog.council.schedule.records import OpenJob
from filmlog.council.schedule.reply_schema import held_fields
from filmlog.council.schedule.revisions import as_part, revised
from filmlog.council.schedule.said import is_a_repeat
from filmlog.council.schedule.state import CouncilState
from filmlog.council.schedule.steps import Draft
from filmlog.log import YOU, events as ev

CAME_LATE = "This reply came after you had moved on, and wasn't used."


def consequences(state: CouncilState, work: OpenJob, activity: ev.ActivityCompleted) -> list[Draft]:
    """The events that a reply leads to. If it changes nothing, a note says so."""
    reply = _Reply(state, work, activity)
    job = work.wake.job
    if fault := fault_in(activity.payload.reply, work.wake):
        return [reply.idle(f"The recorded reply can't be used: {fault}")]
    needs_fields = job == "review" and state.edition.schedule.compares
    is_making = job in ("propose", "write", "revise")
    if (is_making or needs_fields) and reply.name not in state.crew.artifacts:
        return [reply.idle(f"The crew no longer makes the {spaced(reply.name)}.")]
    is_waived = reply.name in state.given_up and job in ("propose", "write")
    keeps_late_replies = state.edition.schedule.keeps_late_replies
    if is_waived and (keeps_late_replies or ev.stands(state.given_up[reply.name])):
        return [reply.idle(f"Left the {spaced(reply.name)} unwritten, as you waived it meanwhile.")]
    if _is_overtaken(state, work):
        return [reply.unused(CAME_LATE)]
    match job:
        case "time":
            drafts = reply.time()
        case "propose":
            drafts = reply.propose()
        case "write":
            drafts = reply.write()
        case "revise":
            drafts = reply.revise()
        case "review":
            drafts = reply.review()
        case "rule":
            drafts = reply.rule()
        case "record":
            drafts = reply.record()
        case "render":
            drafts = reply.render()
        case _:
            drafts = reply.lock()
    kept: list[Draft] = []
    for draft in [*drafts, *reply.requests()]:
        if not (state.edition.schedule.drops_repeats and is_a_repeat(state, draft, kept)):
            kept.append(draft)
    return kept or [reply.idle("Had nothing to say that hadn't been said.")]


def _is_overtaken(state: CouncilState, work: OpenJob) -> bool:
    """Whether an act of the user's, since the wake, has left the reply with nothing to do."""
    if item := state.film.items.get(work.wake.payload.item or ""):
        return ev.stands(item.skipped)
    if work.wake.job == "propose":
        return work.wake.target in state.yours.given
    if flags := work.wake.payload.flags:
        return not state.film.flags.keys() & set(flags)
    return state.is_overtaken(work)


class _Reply:
    """A reply that fits its schema. Each kind of job has a method that gives its events."""

    def __init__(self, state: CouncilState, work: OpenJob, activity: ev.ActivityCompleted) -> None:
        self.state, self.work, self.activity = state, work, activity
        self.said: dict[str, Any] = activity.payload.reply
        self.target = work.wake.target
        self.name = str(self.target)
        self.actor = activity.actor.plain()
        if activity.actor.department == YOU:  # The user replied in the department's place.
            self.actor = work.wake.actor.plain() | {"model": None}

    def draft(self, type: str, /, **payload: Any) -> Draft:
        return Draft(type, self.actor, self.activity.id, payload, self.target)

    def idle(self, text: str) -> Draft:
        """A note that the reply changed nothing."""
        return self.draft("note.recorded", kind="idle", text=text)

    def unused(self, text: str) -> Draft:
        """A note that an act of the user's stands in place of the reply, or of some of it."""
        return self.draft("note.recorded", kind="idle", text=text, unused=True)

    def time(self) -> Iterator[Draft]:
        say, seconds = self.state.prompts.say, self.said["seconds"]
        guess = say("this_long", seconds=f"{seconds:g}")
        yield self.draft("guess.taken", question=say("how_long"), guess=guess, seconds=seconds)

    def propose(self) -> Iterator[Draft]:
        choices = []
        for key, option in zip(ascii_uppercase, self.said["options"], strict=False):
            parts = [self._part(f"{self.state.crew.artifacts[self.name].part}-1", option)]
            choices.append({"key": key, "label": option["title"]})
            yield self.draft("artifact.proposed", option=key, summary=option["title"], parts=parts)
        question = f"Which {spaced(self.target)} shall we make?"
        ask = self.draft("ask.opened", question=question, options=choices, kind="choice")
        yield replace(ask, actor=self.state.actor("producer"))

    def write(self) -> Iterator[Draft]:
        if self.name in self.state.film.artifacts:
            yield self.idle(f"Left the {spaced(self.target)} as you have written it meanwhile.")
            return
        noun = self.state.crew.artifacts[self.name].part
        parts = [self._part(f"{noun}-{i}", part) for i, part in enumerate(self.said["parts"], 1)]
        yield self.draft("artifact.committed", summary=self.said["summary"], parts=parts)

    def revise(self) -> Iterator[Draft]:
        parts, held_back = revised(self.state, self.work, self.said)
        if held_back:
            yield self.unused(f"Left {', '.join(held_back)} as you had it, and not as revised.")
        if parts == self.state.film.artifacts[self.name].payload.plain()["parts"]:
            if not held_back:
                yield self.idle(f"Left the {spaced(self.target)} as it was. {self.said['summary']}")
            return
        asked = (flag for request in self.work.requests for flag in request.payload.flags)
        # A check's flag is closed by the check passing, not by a revision that claims to mend it.
        flags = (flag for flag in asked if not self.state.is_from_a_check(flag))
        yield self.draft(
            "artifact.committed",
            summary=self.said["summary"],
            parts=parts,
            resolves=[flag for flag in flags if flag in self.state.film.flags],
        )

    def review(self) -> Iterator[Draft]:
        locks = dict(self.work.wake.payload.locks)
        critic = self.state.crew.departments.get(self.actor["department"])
        if critic and (own := critic.reviews.get(self.name)) in locks:
            locks = {own: locks[own]}
        against = next((f"{name}@v{version}" for name, version in locks.items()), None)
        flags = self.said["flags"]
        if self.state.edition.schedule.compares and (read := self.work.target_at_wake):
            fields = held_fields(self.state, self.name)
            flags = [flag for said in flags if (flag := flag_for(said, read.payload.parts, fields))]
        for flag in flags:
            yield replace(self.draft("flag.raised", **flag), against=against)
        if self.said["flags"] and not flags:
            words = self.said["flags"][0]
            yield self.idle(self.state.prompts.say("no_correction", **words))
        elif not flags:
            yield self.idle(f"Found nothing to flag in the {spaced(self.target)}.")

    def rule(self) -> Iterator[Draft]:
        if flags := self.work.wake.payload.flags:
            drafts = rulings.from_one_call(self.state, flags, self.activity, self.actor)
            yield from drafts or [self.unused(CAME_LATE)]
            return
        flag = self.state.event(self.work.first.caused_by, ev.FlagRaised)
        if flag.payload.should_read:
            choice = rewrites.after_a_choice(self.state, flag, self.activity)
            yield replace(choice, actor=self.actor)
            return
        ruling = {"flag": flag.id, "decision": self.said["decision"], "reason": self.said["reason"]}
        yield replace(self.draft("ruling.issued", **ruling), against=flag.against)

    def lock(self) -> Iterator[Draft]:
        """A lock that the user has changed since the wake stays as they set it."""
        said = self.said["locks"]
        read = self.work.wake.payload.locks
        yours = {k for k, (lock, _) in self.state.film.locks.items() if lock.version != read.get(k)}
        yours |= self.state.yours.locks
        names = (name for name in self.state.crew.locks if name in said and name not in yours)
        yield self._lock({name: said[name] for name in names})

    def record(self) -> Iterator[Draft]:
        lead = dailies.short_lead(self.state, self.said["lead"])
        yield self.draft("dailies.recorded", lead=lead, **dailies.sections(self.state))

    def render(self) -> Iterator[Draft]:
        item = str(self.work.wake.payload.item)
        yield self.draft("asset.rendered", item=item, take=self.state.takes[item] + 1, **self.said)

    def requests(self) -> Iterator[Draft]:
        """The reply's guesses, offers, asks and notes. A tool that the role lacks is denied."""
        who, crew = self.work.wake.actor, self.state.crew
        role = next(
            (role for d, r, role in crew.roles() if (d, r) == (who.department, who.role)), None
        )
        questions = self.state.questions[self.activity.gate]
        for request in self.said.get("requests", ()):
            tool = request["tool"]
            text = request["text"].strip()
            detail = request["detail"].strip()
            part = request.get("part", "")
            where = {} if part in ("", self.state.prompts.no_part) else {"part": part}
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
            elif tool == "ask" and questions < crew.ask_limit:
                questions += 1
                yield self.draft("ask.opened", question=text, options=[], suggested=detail, **where)
            else:
                why = {"reason": "The gate's asks are used up."} if tool == "ask" else {}
                guess = detail or self.state.prompts.say("no_guess")
                yield self.draft("guess.taken", question=text, guess=guess, **why, **where)

    def _part(self, id: str, said: dict[str, Any]) -> dict[str, Any]:
        return as_part(self.state.crew.artifacts[self.name], id, said)

    def _lock(self, values: dict[str, Any]) -> Draft:
        held = {name: lock.value for name, (lock, _) in self.state.film.locks.items()}
        if changed := {k: str(value) for k, value in values.items() if held.get(k) != str(value)}:
            return replace(self.draft("lock.changed", **changed), target=None)
        return self.idle("Left the locks as they were.")

    def _lock_on_request(self, request: dict[str, Any]) -> Draft:
        name = request["text"].strip()
        value = request["detail"].strip()
        slot = self.state.crew.locks.get(name)
        if not slot:
            return self._denied(request, "There is no such lock.")
        if name in self.state.yours.locks:
            return self._denied(request, "You set that lock yourself, so it stands.")
        if not value or (slot.one_of and value not in map(str, slot.one_of)):
            return self._denied(request, "That lock can't take that value.")
        return self._lock({name: value})

    def _denied(self, request: dict[str, Any], reason: str) -> Draft:
        wanted = f"{request['text']} {request['detail']}".strip()
        return self.draft("tool.denied", tool=request["tool"], reason=reason, wanted=wanted)
