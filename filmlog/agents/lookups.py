"""Requests that are no calls, such as a count of tokens. A note keeps each one's answer."""

from dataclasses import dataclass

from filmlog.agents.protocols.base import Body
from filmlog.agents.recorder import AGENT, Recorder
from filmlog.agents.recordings import CallId
from filmlog.agents.replies import Reply
from filmlog.agents.request import Request
from filmlog.errors import FilmlogError
from filmlog.projections.ignored import KINDS, Ignored
from filmlog.projections.index import notes


@dataclass
class Lookup:
    recorder: Recorder
    request: Request

    def __post_init__(self) -> None:
        self._digest = self.request.canonical(self.recorder.ignored).digest
        # The request isn't stored, so this is for a replay that ignores more than its recording.
        self._loose_digest = self.request.canonical(Ignored(KINDS)).digest

    def recorded(self, sent: Body, keys: set[str]) -> Reply | None:
        """Raises if there is no answer, and no server to ask."""
        recorder, path = self.recorder, self.request.path
        as_before = Request.read_as_before(path, sent, keys).canonical(Ignored())
        old_digest = as_before._replace(rest="").digest
        loose = self._loose_digest if recorder.ignored.kinds else ""
        for log in (recorder.log, *recorder.path.reuse):
            for note in (event.payload for event in notes(log, "lookup")):
                wanted = self._digest if "http" in note else old_digest
                if note.get("digest") == wanted or note.get("loose_digest") == loose:
                    reply = Reply.of(path, note)
                    if log is not recorder.log:
                        self.end(reply)
                    return reply
        if not recorder.upstream.base_url:
            raise FilmlogError(f"This request to {path} wasn't recorded. Give `base_url`.")
        return None

    def end(self, reply: Reply) -> None:
        if reply.error is not None and not reply.is_refusal:
            self.fail(str(reply.outcome().error))
            return
        note = {
            "kind": "lookup",
            "text": f"Asked for {self.request.path}.",
            "digest": self._digest,
            "loose_digest": self._loose_digest,
        }
        self.recorder.log.refresh_and_append(
            "note.recorded", actor=AGENT, payload=note | reply.stored
        )
        self.recorder.unanswered.pop(CallId(self._digest, None), None)

    def fail(self, why: str) -> None:
        self.recorder.unanswered[CallId(self._digest, None)] = why
