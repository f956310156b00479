"""Writing how a run ended. It has a result only if the program ended on its own account."""

import json
from typing import Any

from filmlog.agents.command import LONGEST_OUTPUT, killed_by
from filmlog.agents.misses import went_unused
from filmlog.agents.program import Result
from filmlog.agents.recorder import AGENT, OverBudget, Recorder
from filmlog.agents.recordings import CallId
from filmlog.agents.session import STOPPED, Session, Stopped
from filmlog.calls.players.keys import reply_without_keys, without_keys
from filmlog.errors import FilmlogError, warn
from filmlog.log import USER, Log, events as ev
from filmlog.projections.index import inherited_count
from filmlog.projections.results import result_of
from filmlog.words import clip, count

_NO_CALL = (
    "The program ended, and no call reached filmlog. It may have gone straight to its provider, "
    "unrecorded. Check that it uses the address that it is given, and none of its own."
)
_NO_CHANGE = (
    "The program never made the call that was to change, so nothing was changed. "
    "If its requests hold a date or a random id, give `ignore`."
)


def record_ending(session: Session, result: Result, url: str) -> None:
    """Raises if filmlog itself refused a request, or if a replay left calls unused."""
    recorder, error = session.recorder, session.error
    recorder.path.finish_arrivals()
    if isinstance(error, OverBudget):
        return
    if isinstance(error, Stopped):
        record_stop(recorder.log)
        return
    reason = None if error else _why_unfinished(session, result)
    if not (error or reason):
        error = _unused_calls(recorder, result)
    if error or reason:
        text = without_keys(reason or str(error), session.keys)
        note(recorder.log, USER, kind="crash", text=text)
    else:
        _record_result(session, result, url)
    if error:
        raise error


def record_stop(log: Log) -> None:
    note(log, USER, kind="crash", text=STOPPED, stopped=True)


def note(log: Log, actor: dict[str, Any], cause: str | None = None, **payload: Any) -> None:
    log.refresh_and_append("note.recorded", actor=actor, payload=payload, caused_by=cause)


def _why_unfinished(session: Session, result: Result) -> str | None:
    recorder = session.recorder
    if signal := killed_by(result):
        return f"The program was killed by {signal}. Go on with run()."
    if reasons := list(recorder.unanswered.values()):
        return f"{count(len(reasons), 'request')} got no answer. {reasons[0]} Go on with run()."
    if session.unsupported and "raised" in result:
        return session.unsupported
    return _NO_CHANGE if _own_changes(recorder.log) - recorder.taken else None


def _unused_calls(recorder: Recorder, result: Result) -> FilmlogError | None:
    """A replay must use all of one log. A fork that changes a call is expected not to."""
    if recorder.upstream.base_url or _own_changes(recorder.log):
        return None
    each = []
    for log in recorder.path.reuse:
        ended = result_of(log)
        stale = (ended and ended.get("unused")) or ()
        if any(attempt.log is log for attempt in recorder.recordings.attempts):
            each.append([left for left in recorder.unused_in(log) if left.wake.id not in stale])
    if not (unused := min(each, key=len, default=None)):
        return None
    raised = f"\nThe program raised {clip(result['raised'], 300)}" if "raised" in result else ""
    return FilmlogError(went_unused(unused) + raised)


def _own_changes(log: Log) -> set[CallId]:
    """The calls that this run is to edit or draw again, less those of the runs it forked from."""
    own = log.since(inherited_count(log))
    changes = (event.payload for event in own if ev.is_note(event, "intervention"))
    return {CallId(change.get("digest"), change.get("repeat")) for change in changes}


def _record_result(session: Session, result: Result, url: str) -> None:
    recorder = session.recorder
    if not session.requests:
        warn(_NO_CALL)
    text = json.dumps(result, ensure_ascii=False).replace(url, "[endpoint]")
    kept = json.loads(reply_without_keys(text, session.keys))
    if "raised" in kept:
        kept["raised"] = without_keys(kept["raised"], session.keys)
    if "exit_status" in kept:
        kept["returned"] = kept["returned"][-LONGEST_OUTPUT:]
    said = f"Raised {kept['raised']}" if "raised" in kept else f"Returned {kept['returned']!r}"
    quotes = recorder.lineage.quoted_in(kept)
    if len(quotes) > 1:
        kept["quotes"] = quotes
    # An earlier, unfinished run may have made calls that this one didn't. No replay needs them.
    if unused := recorder.unused_in(recorder.log):
        kept["unused"] = [attempt.wake.id for attempt in unused]
    cause = quotes[-1] if quotes else recorder.last_reply
    note(recorder.log, AGENT, cause, kind="result", text=clip(said, 300), **kept)
