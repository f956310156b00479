"""What each type of event says. `docs/format.md` is the contract."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from filmlog.log.record import Amount, Count, FrozenDict, Json, Record

Versions = Annotated[dict[str, Count], AfterValidator(FrozenDict)]
ActivityKind = Literal["model", "tool", "render"]


class Cost(Record):
    input_tokens: Count
    output_tokens: Count
    cached_tokens: Count = 0
    usd: Amount | None = None
    seconds: Amount | None = None
    priced_as: str | None = None
    scripted: bool = False


class Opening(Record):
    brief: str | None = None
    needs: tuple[str, ...]
    round_cap: Count


class Closing(Record):
    reason: Literal["converged", "round_cap", "you"]


class BundlePart(Record):
    name: str
    text: str


class Wake(Record):
    task: str
    bundle: tuple[BundlePart, ...]
    locks: Versions
    inputs: Versions | None = None

    def given(self, name: str) -> str:
        """The text of one part of the bundle. Empty if it has no such part."""
        return next((part.text for part in self.bundle if part.name == name), "")


class Part(Record):
    """A beat, a shot, a cue: an id that lasts across versions, and whatever fields it has."""

    id: str


class Proposal(Record):
    option: str
    summary: str
    parts: tuple[Part, ...]


class Commit(Record):
    version: Count
    summary: str
    parts: tuple[Part, ...]
    resolves: tuple[str, ...] | None = None


class Lock(Record):
    name: str
    version: Count
    value: str


class Locks(Record):
    locks: tuple[Lock, ...]


class Flag(Record):
    severity: Literal["note", "revise", "block"]
    reason: str
    suggested: str | None = None
    part: str | None = None


class Resolution(Record):
    flag: str
    how: Literal["revised", "overruled", "withdrawn"]


class Ruling(Record):
    flag: str
    decision: Literal["uphold", "overrule"]
    reason: str


class Request(Record):
    flags: tuple[str, ...]
    instruction: str


class Option(Record):
    key: str
    label: str


class Ask(Record):
    question: str
    options: tuple[Option, ...]


class Answer(Record):
    ask: str
    answer: str


class Guess(Record):
    question: str
    guess: str
    reason: str | None = None


class Verdict(Record):
    guess: str
    verdict: Literal["keep", "change"]
    answer: str | None = None


class Offer(Record):
    idea: str


class OnOffer(Record):
    offer: str


class Take(Record):
    item: str
    take: Count
    sha256: str
    media_type: str


class Rejection(Record):
    asset: str
    reason: str


class Skip(Record):
    item: str
    reason: str


class Waiver(Record):
    parts: tuple[str, ...]
    reason: str


class Completion(Record):
    kind: ActivityKind
    reply: Json = None
    reused: Cost | None = None


class Failure(Record):
    kind: ActivityKind
    error: str
    retryable: bool
    item: str | None = None


class Denial(Record):
    tool: str
    reason: str


class Note(Record):
    text: str
    kind: str | None = None
    round_cap: Count | None = None


class Line(Record):
    text: str
    event: str | None = None


class Dailies(Record):
    lead: str | None = None
    changed: tuple[Line, ...]
    argued: tuple[Line, ...]
    ruled: tuple[Line, ...]
    guessed: tuple[Line, ...]
    offered: tuple[Line, ...]
    noticed: tuple[Line, ...]
    not_taken: tuple[Line, ...]


# The dailies' sections in order, each with its heading.
SECTIONS = {
    "changed": "What changed",
    "argued": "What was argued",
    "ruled": "What was ruled",
    "guessed": "Guessed on your behalf",
    "offered": "Offered, not yet tried",
    "noticed": "Noticed, though nobody asked",
    "not_taken": "Roads not taken",
}
