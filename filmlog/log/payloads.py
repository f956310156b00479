"""What each type of event says. `docs/format.md` lists the fields.

An `OptionalKey` is one of filmlog's own. A log from elsewhere may use its name for something else,
so a value of another type is kept, and reads as absent.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from filmlog.log.record import Amount, Count, FrozenDict, Json, OptionalKey, Record, Shared

Versions = Annotated[dict[str, Count], AfterValidator(FrozenDict)]
ActivityKind = Literal["model", "tool", "render"]
JobKind = Literal[
    "time",
    "propose",
    "lock",
    "relock",
    "write",
    "revise",
    "copy",
    "review",
    "rule",
    "render",
    "record",
]


class Cost(Record):
    input_tokens: Count
    output_tokens: Count
    cached_tokens: Count = 0
    usd: Amount | None = None
    seconds: Amount | None = None
    priced_as: str | None = None
    scripted: bool = False
    # What else the price depended on.
    cache_write_tokens = OptionalKey(int)  # The input that was written to the cache,
    hour_write_tokens = OptionalKey(int)  # and the part of that which is kept for an hour.
    audio_input_tokens = OptionalKey(int)
    cached_audio_tokens = OptionalKey(int)
    audio_output_tokens = OptionalKey(int)
    image_input_tokens = OptionalKey(int)
    image_output_tokens = OptionalKey(int)
    searches = OptionalKey(int)  # The web searches that the provider ran.
    tier = OptionalKey(str)  # Such as `flex` or `fast`, if it wasn't the standard one.
    stated = OptionalKey(bool)  # True if `usd` is the server's or the trace's own figure.


class Opening(Record):
    brief: str | None = None
    needs: tuple[str, ...]
    round_cap: Count
    # A film's first opening records how the film is run.
    filmlog = OptionalKey(str)  # The version that opened it.
    seconds = OptionalKey[float](int, float)  # The running time.
    settings = OptionalKey[dict[str, Any]](dict)  # The models and their settings.
    crew = OptionalKey[dict[str, Any]](dict)  # With its skills' texts.
    prompts = OptionalKey[dict[str, Any]](
        dict
    )  # With `schedule`, the film's edition. Absent, it is 1.
    schedule = OptionalKey[dict[str, Any]](dict)


class Closing(Record):
    reason: Literal["converged", "round_cap", "you"]


class BundlePart(Record):
    name: str
    text: str


class Wake(Record):
    task: str
    bundle: tuple[Shared[BundlePart], ...]
    locks: Versions
    inputs: Versions | None = None
    item = OptionalKey(str)  # What a renderer is to draw.
    flags = OptionalKey[list[Any]](list)  # The flags that the director is to rule on together.
    sampling = OptionalKey[dict[str, Any]](dict)  # The model settings.
    max_tokens = OptionalKey(int)  # The bound on the reply.
    scale = OptionalKey(int)  # The best grade, in a judge's wake. Its `head` names the run.
    intervened = OptionalKey(bool)  # True if the user changed this call, or had it drawn afresh.
    repeat = OptionalKey(int)  # Which draw this is, from 2 up, of a request that is asked alone.
    request = OptionalKey[dict[str, Any]](dict)  # What an agent's request held beside the bundle.
    digest = OptionalKey(str)  # A hash of that whole request.
    continues = OptionalKey(str)  # An earlier wake, whose whole bundle this one's begins with,
    kept = OptionalKey(int)  # and how many of that one's parts it keeps,
    edits = OptionalKey[list[Any]](list)  # each [part, start, end, text] changing one of those.
    quotes = OptionalKey[list[Any]](list)  # The replies that an agent's request quotes.
    partial = OptionalKey(str)  # Why a trace's bundle isn't the whole request, if it isn't.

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
    should_read = OptionalKey[dict[str, Any]](dict)  # The fields that its critic would change.
    check = OptionalKey(str)  # If a failed check raised the flag: which check,
    checked = OptionalKey(str)  # and the part that it tested.


class Resolution(Record):
    flag: str
    how: Literal["revised", "overruled", "withdrawn"]


class Ruling(Record):
    flag: str
    decision: Literal["uphold", "overrule"]
    reason: str
    calls = OptionalKey[list[Any]](list)  # The replies behind it, if its cause isn't the only one.
    instruction = OptionalKey(str)  # What the owner is to change, in the director's words,
    keep = OptionalKey(str)  # and what must not be lost.


class Request(Record):
    flags: tuple[str, ...]
    instruction: str


class Option(Record):
    key: str
    label: str


class Remark(Record):
    """Something that a department says beside its work. It may be about one part."""

    part = OptionalKey(str)


class Ask(Remark):
    question: str
    options: tuple[Option, ...]
    kind = OptionalKey(str)  # "choice" or "cap". A department's own question has none.
    suggested = OptionalKey(str)  # The department's own answer.


class Answer(Record):
    ask: str
    answer: str
    label = OptionalKey(str)  # The chosen option's.


class Guess(Remark):
    question: str
    guess: str
    reason: str | None = None
    seconds = OptionalKey[float](int, float)  # If it is a guess at the running time.


class Verdict(Record):
    guess: str
    verdict: Literal["keep", "change"]
    answer: str | None = None
    seconds = OptionalKey[float](int, float)


class Offer(Remark):
    idea: str


class OfferDecision(Record):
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


class Activity(Record):
    """What a call that completed and one that failed have in common."""

    kind: ActivityKind
    seconds = OptionalKey[float](int, float)  # How long it took, if the event has no cost.
    dropped = OptionalKey[list[Any]](list)  # The sampling settings that the provider didn't get.
    address = OptionalKey(str)  # The server that was asked.
    settings = OptionalKey[dict[str, Any]](dict)  # The model's own, beside the wake's `sampling`.
    fallback = OptionalKey(str)  # How the reply was asked for, if the server refused a schema.
    max_tokens = OptionalKey[int | str](int, str)  # The limit sent, if it refused the wake's.
    prompt_cut = OptionalKey(int)  # The tokens that it read of a longer prompt.
    # In an imported run.
    name = OptionalKey(str)
    span_id = OptionalKey(str)
    tool_call_id = OptionalKey(str)
    arguments = OptionalKey(str)


class Completion(Activity):
    reply: Json = None
    reused: Cost | None = None
    text = OptionalKey(str)  # The model's own text, if its reply was mended,
    mended = OptionalKey[list[Any]](list)  # and a sentence for each change.
    intervened = OptionalKey(bool)  # True if the user wrote the reply. It is never reused.


class Failure(Activity):
    error: str
    retryable: bool
    item: str | None = None
    reply = OptionalKey[Any](object)  # What the model wrote, if that is why the call failed.
    retry_after = OptionalKey[float](int, float)  # The seconds to wait before another attempt.
    interrupted = OptionalKey(bool)  # True if the call was cancelled, or cut off by a crash.


class Denial(Remark):
    tool: str
    reason: str
    budget = OptionalKey[float](int, float)  # The budget that refused a call.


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

    def sections(self) -> dict[str, tuple[Line, ...]]:
        return {name: self[name] for name in SECTIONS}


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
