"""The kinds of note that have keys of their own. A note's payload is read as its kind's type.

The other kinds are:

observation, idle: something that a department noticed; a wake that changed nothing.
skip: the user went on without a call that failed.
agent: an agent's log begins. It has the version of `filmlog`, and any `settings`, `ignore` and
    `departments`.
lookup: an agent's request that is no call, such as a count of tokens, with its `digest` and the
    `response`. Its `loose_digest` ignores UUIDs, dates and times.
crash: why a run is unfinished. It has `stopped` if the user stopped it.
message, context, tool_result, span_end: parts of another system's run.
score: a `name`, a `value`, and the run's `head`; and its `identity` if that is no seal.
label: the keys of `filmlog.labelling.Label`.
"""

from typing import Annotated, Any

from pydantic import AfterValidator

from filmlog.log.payloads import Remark
from filmlog.log.record import Count, OptionalKey


class Note(Remark):
    text: str
    kind: str | None = None
    round_cap: Count | None = None


class SettingsNote(Note):
    """A change of settings from here on, or which run of a study this is.

    A study's run has a note with `run_key`, an object that says which run it is. The latest counts.
    """

    settings = OptionalKey[dict[str, Any]](dict)
    crew = OptionalKey[dict[str, Any]](dict)
    sweep = OptionalKey[dict[str, Any]](dict)  # The run's labels, repeat and settings.
    sources = OptionalKey[dict[str, Any]](dict)  # The names of the logs to `reuse` and `follow`.
    stopped = OptionalKey(bool)  # Old logs set this in place of a `crash` note.


class InterventionNote(Note):
    """A call is to go another way. With neither `reply` nor `bundle`, it is drawn afresh."""

    call = OptionalKey(str)  # The id of its wake.
    reply = OptionalKey[dict[str, Any]](dict)
    bundle = OptionalKey[dict[str, Any]](dict)
    # In an agent's log: which request it is, as its wake says.
    digest = OptionalKey(str)
    repeat = OptionalKey(int)


class RetryNote(Note):
    model = OptionalKey(str)  # If it is to be tried on another.


class ForkNote(Note):
    parent = OptionalKey(str)


class ImportNote(Note):
    findings = OptionalKey[list[Any]](list)


class SpanNote(Note):
    name = OptionalKey(str)
    span_id = OptionalKey(str)


class ResultNote(Note):
    """What an agent's program returned or raised. A command returns its output.

    `unused` lists the wakes of an earlier, unfinished run that this one didn't repeat.
    """

    returned = OptionalKey[Any](object)
    raised = OptionalKey(str)
    exit_status = OptionalKey(int)
    quotes = OptionalKey[list[Any]](list)  # The replies that it quotes.


_KINDS: dict[str | None, type[Note]] = {
    "settings": SettingsNote,
    "intervention": InterventionNote,
    "retry": RetryNote,
    "fork": ForkNote,
    "import": ImportNote,
    "span": SpanNote,
    "result": ResultNote,
}


def _as_its_kind(note: Note) -> Note:
    kind = _KINDS.get(note.kind)
    return kind.model_validate(note.plain()) if kind else note


AnyNote = Annotated[Note, AfterValidator(_as_its_kind)]
