"""Explaining why a replay has no reply for a request."""

from collections.abc import Sequence
from os.path import commonprefix

from filmlog.agents.request import Request
from filmlog.log import Log, events as ev
from filmlog.projections.causes import outcome_of
from filmlog.projections.index import latest
from filmlog.words import count

_CONTEXT = 60  # The characters that are shown on each side of a difference.
_REMEDY = "To ask a model for it, give `base_url`."


def why_missed(request: Request, repeat: int, logs: Sequence[Log]) -> str:
    """`repeat` is how often this run has made the request."""
    answered = [
        (log, wake)
        for log in logs
        for wake in latest(log, ("type", "dept.woke")).items
        if wake.payload.digest and isinstance(outcome_of(log, wake), ev.ActivityCompleted)
    ]
    if same := [
        it.payload.repeat or 1 for _, it in answered if it.payload.digest == request.digest
    ]:
        return f"This request was recorded {count(max(same), 'time')}, asked {repeat}. {_REMEDY}"
    if not answered:
        return f"This request wasn't recorded, and nor was any other. {_REMEDY}"
    now = request.canonical
    texts = (Request.of(log, wake).canonical for log, wake in answered)
    was = max(texts, key=lambda text: _shared(text, now) + _shared(text[::-1], now[::-1]))
    place = slice(max(0, _shared(was, now) - _CONTEXT), _shared(was, now) + _CONTEXT)
    return (
        "This request wasn't recorded. It first differs from the nearest one here:\n"
        f"  recorded: …{was[place]}…\n"
        f"  asked:    …{now[place]}…\n"
        f"A time or a random id in a prompt must be the same in each run. {_REMEDY}"
    )


def _shared(a: str, b: str) -> int:
    return len(commonprefix([a, b]))  # noqa: RUF071
