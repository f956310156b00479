"""Explaining why a replay failed: a request had no reply, or recorded calls went unused."""

from bisect import bisect_left
from collections.abc import Sequence

from filmlog.agents.recordings import Attempt
from filmlog.agents.request import Request, text_of
from filmlog.projections.ignored import KINDS, Ignored
from filmlog.words import clip, count

_CONTEXT = 60  # The characters that are shown on each side of a difference.
_SEARCHED = 2_000_000  # About how many characters of recorded requests are read closely.
_LISTED = 20
_REMEDY = "To ask a model for it, give `base_url`."


def why_missed(request: Request, answered: Sequence[Attempt], ignored: Ignored) -> str:
    """Where a request differs from the nearest of these. The first wins a tie."""
    if not answered:
        return f"This request wasn't recorded, and nor was any other. {_REMEDY}"
    now, alike = request.canonical(ignored).text, _most_alike(request, answered)
    kinds, cured = _cure(request, alike, ignored)
    texts = (other.canonical(ignored).text for other in ([cured] if cured else alike))
    was = max(texts, key=lambda text: _shared(text, now) + _shared(text[::-1], now[::-1]))
    place = slice(max(0, _shared(was, now) - _CONTEXT), _shared(was, now) + _CONTEXT)
    advice = (
        f"It would match with ignore={[*ignored.kinds, *kinds]}."
        if kinds
        else "If that changes from run to run, give `ignore` a regular expression for it."
    )
    return (
        "This request wasn't recorded. It first differs from the nearest one here:\n"
        f"  recorded: …{was[place]}…\n"
        f"  asked:    …{now[place]}…\n"
        f"{advice} {_REMEDY}"
    )


def asked_too_often(recorded: int) -> str:
    return f"This request was recorded {count(recorded, 'time')}, asked {recorded + 1}. {_REMEDY}"


def went_unused(unused: Sequence[Attempt]) -> str:
    lines = [
        f"  event {attempt.log.position(attempt.wake.id) + 1}, {attempt.wake.actor.department}: "
        f"{clip(' '.join(''.join(map(text_of, attempt.request.messages[-1:])).split()), 80)}"
        for attempt in unused[:_LISTED]
    ]
    more = [f"  and {len(unused) - _LISTED:,} more"] if len(unused) > _LISTED else []
    opening = f"The replay left {count(len(unused), 'call')} of {unused[0].log.name} unused:"
    return "\n".join([opening, *lines, *more, "If the program has changed, record it again."])


def _most_alike(request: Request, answered: Sequence[Attempt]) -> list[Request]:
    """Those with the fewest parts that differ, and only as many as can be read quickly."""
    texts = {part["text"] for part in request.split()[0]}
    found, size = [], 0
    for attempt in sorted(answered, key=lambda other: len(texts ^ {p.text for p in other.parts})):
        found.append(attempt.request)
        size += sum(len(part.text) for part in attempt.parts)
        if size > _SEARCHED:
            break
    return found


def _cure(
    request: Request, others: list[Request], ignored: Ignored
) -> tuple[list[str], Request | None]:
    """The fewest named kinds to ignore that would make the request match another, and that one."""

    def match(kinds: list[str], among: list[Request]) -> Request | None:
        wider = Ignored([*ignored.kinds, *kinds])
        text = request.canonical(wider).text
        return next((other for other in among if other.canonical(wider).text == text), None)

    kinds = [kind for kind in KINDS if kind not in ignored.kinds]
    if not (found := match(kinds, others)):
        return [], None
    for kind in list(kinds):
        if match(fewer := [other for other in kinds if other != kind], [found]):
            kinds = fewer
    return kinds, found


def _shared(a: str, b: str) -> int:
    """The length of what two texts begin with."""
    return bisect_left(range(1, min(len(a), len(b)) + 1), True, key=lambda n: a[:n] != b[:n])
