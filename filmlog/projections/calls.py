"""Tables of calls and of critics, for one log or for a scan of many."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from os.path import commonprefix
from typing import NamedTuple

import polars as pl

from filmlog.errors import FilmlogError
from filmlog.loading import load
from filmlog.log import Log, create, events as ev, snapshot
from filmlog.log.payloads import BundlePart
from filmlog.log.record import as_text
from filmlog.prices import price
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.event_table import seconds_taken
from filmlog.projections.flag_costs import critics_table
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, Column, table
from filmlog.projections.ledger import PriceAs, Source
from filmlog.projections.spend import Spend, paid_for, reused


class _Attempt(NamedTuple):
    event: ev.CallEnded
    wake: ev.DeptWoke | None  # A tool's call has none.

    @property
    def spend(self) -> Spend | None:
        """What this run paid for it: nothing if it was reused, and None if that isn't known."""
        return paid_for(self.event) if self.event.cost or reused(self.event) else None

    @property
    def step(self) -> str:
        """The kind of task, in a word."""
        if not self.wake:
            return self.event.payload.kind
        if self.wake.payload.scale:
            return "grade"
        is_a_films = self.wake.payload.item or self.wake.payload.given("reply_schema")
        return self.wake.job if is_a_films else "chat"


def reply_text(outcome: ev.CallEnded) -> str | None:
    reply = outcome.payload.reply
    return None if reply is None else as_text(reply)


class _SentPart(NamedTuple):
    attempt: _Attempt
    part: BundlePart
    share: float
    sent_before: bool
    shared_opening: int


_CALL: dict[str, Column[_Attempt]] = {
    "event": (TEXT, lambda call: call.event.id),
    "wake": (TEXT, lambda call: call.wake and call.wake.id),
    "kind": (TEXT, lambda call: call.event.payload.kind),
    "department": (TEXT, lambda call: call.event.actor.department),
    "role": (TEXT, lambda call: call.event.actor.role),
    "task": (TEXT, lambda call: call.wake.payload.task if call.wake else call.event.payload.name),
    "target": (TEXT, lambda call: call.event.target),
    "model": (TEXT, lambda call: call.event.actor.model),
}


def calls(log: Source, parts: bool = False) -> pl.DataFrame:
    """A row for each attempt at a call, including tools, takes and failures.

    Tokens and `usd` are what this run paid, so they are 0 for a reused reply. `step` is the
    kind of task: `write`, `review`, `rule`, `revise`, `render` and so on, or `chat` or `tool`.

    Args:
        log: A log, or a `scan`. A scan adds `run`, and a call that runs share appears once.
        parts: Whether to give a row for each part of each call's bundle instead. Its share of the
            input, and of the input's price, is estimated from its length. `sent_before` says
            whether an earlier call in the run was sent the same text. `shared_opening` counts its
            characters that lie in an opening that the same model was sent before, which is all
            that a server's cache can save.

    >>> fl.calls(fl.example()).filter("failed").select("department", "task").row(0)
    ('sound', 'review')
    """
    rows_of = _parts if parts else _attempts
    if not isinstance(log, pl.LazyFrame | pl.DataFrame):
        return rows_of(snapshot(log))
    each = [rows_of(source).with_columns(run=pl.lit(run)) for run, source in _logs_in_scan(log)]
    rows = pl.concat(each) if each else rows_of(create()).with_columns(run=pl.lit(""))
    # A call that runs share is listed under the one that made it, if the scan holds that run.
    new_first = log.lazy().sort("origin", descending=True, maintain_order=True)
    makers = new_first.unique(["id", "at"], keep="first").select("run", event="id")
    rows = rows.join(makers.collect(), on=["run", "event"], how="semi", maintain_order="left")
    return rows.select("run", pl.exclude("run"))


def _logs_in_scan(scan: pl.LazyFrame | pl.DataFrame) -> Iterator[tuple[str, Log]]:
    """A scan has no payloads, so the logs behind it are opened."""
    if not {"run", "path", "id"} <= set(scan.lazy().collect_schema()):
        raise FilmlogError("This takes a log, or a scan with all its columns. Give fl.scan(paths).")
    runs = scan.lazy().group_by("run", "path", maintain_order=True).agg(pl.last("id"))
    for run, path, last_id in runs.collect().rows():
        log = load(path)
        if log.find(last_id) is None:
            raise FilmlogError(f"{path} has been replaced since it was scanned. Scan it again.")
        yield run, log


def _each_attempt(log: Log) -> Iterator[_Attempt]:
    for event in log:
        if isinstance(event, ev.CallEnded):
            cause = log[event.caused_by] if event.caused_by else None
            is_tool = event.payload.kind == "tool"
            yield _Attempt(event, cause if isinstance(cause, ev.DeptWoke) and not is_tool else None)


def _attempts(log: Log) -> pl.DataFrame:
    return table(
        _each_attempt(log),
        **_CALL,
        input_tokens=(INT, lambda call: call.spend and call.spend.input_tokens),
        output_tokens=(INT, lambda call: call.spend and call.spend.output_tokens),
        cached_tokens=(INT, lambda call: call.spend and call.spend.cached_tokens),
        usd=(FLOAT, lambda call: call.spend and call.spend.usd_or_zero),
        seconds=(FLOAT, lambda call: seconds_taken(call.event)),
        failed=(BOOL, lambda call: isinstance(call.event, ev.ActivityFailed)),
        reused=(BOOL, lambda call: reused(call.event) is not None),
        intervened=(BOOL, lambda call: bool(call.wake and call.wake.payload.intervened)),
        scripted=(BOOL, lambda call: bool(call.spend and call.spend.scripted)),
        reply=(TEXT, lambda call: reply_text(call.event)),
        step=(TEXT, lambda call: call.step),
    )


class _Openings:
    """The bundles that a model has been sent, as a tree in which shared parts are held once."""

    def __init__(self) -> None:
        self._texts: list[str] = []  # Those that have come next from here, sorted.
        self._after: dict[str, _Openings] = {}

    def add(self, bundle: list[BundlePart]) -> list[int]:
        """For each part, how many of its characters continue the opening of an earlier bundle."""
        node, shared = self, []
        for part in bundle:
            place = bisect_left(node._texts, part.text)
            neighbours = node._texts[max(0, place - 1) : place + 1]
            openings = (commonprefix([earlier, part.text]) for earlier in neighbours)  # noqa: RUF071
            shared.append(max(map(len, openings), default=0))
            if part.text not in node._after:
                node._texts.insert(place, part.text)
                node._after[part.text] = _Openings()
            node = node._after[part.text]
        return shared


def _input_usd(attempt: _Attempt) -> float | None:
    """The part of what was paid for a call that its input accounts for."""
    cost, at = attempt.event.cost, attempt.event.at
    if not cost:
        return 0 if attempt.spend else None
    if not cost.usd or not cost.priced_as:
        return None if cost.usd else cost.usd
    output = price(cost.priced_as, cost.input_tokens, cost.output_tokens, at=at).usd or 0
    output -= price(cost.priced_as, cost.input_tokens, 0, at=at).usd or 0
    return max(cost.usd - output, 0)


def _parts(log: Log) -> pl.DataFrame:
    rows, sent, openings = [], set[str](), defaultdict[str | None, _Openings](_Openings)
    as_sent = sorted(
        _each_attempt(log), key=lambda call: log.position((call.wake or call.event).id)
    )
    for attempt in as_sent:
        bundle = whole_bundle(log, attempt.wake) if attempt.wake else []
        length = sum(len(part.text) for part in bundle) or 1
        shared = openings[attempt.event.actor.model].add(bundle)
        for part, characters in zip(bundle, shared, strict=True):
            share = len(part.text) / length
            rows.append(_SentPart(attempt, part, share, part.text in sent, characters))
        sent.update(part.text for part in bundle)

    def tokens(sent: _SentPart) -> float | None:
        return sent.attempt.spend.input_tokens * sent.share if sent.attempt.spend else None

    def usd(sent: _SentPart) -> float | None:
        whole = input_usd(sent.attempt)
        return None if whole is None else whole * sent.share

    input_usd = cache(_input_usd)
    return table([row.attempt for row in rows], **_CALL).hstack(
        table(
            rows,
            part=(TEXT, lambda sent: sent.part.name),
            characters=(INT, lambda sent: len(sent.part.text)),
            estimated_share=(FLOAT, lambda sent: sent.share),
            estimated_input_tokens=(FLOAT, tokens),
            sent_before=(BOOL, lambda sent: sent.sent_before),
            shared_opening=(INT, lambda sent: sent.shared_opening),
            estimated_usd=(FLOAT, usd),
        )
    )


def critics(log: Source, price_as: PriceAs | None = None) -> pl.DataFrame:
    """A row for each department that reviewed or flagged: what it cost against what it caught.

    Args:
        log: A film, or a `scan` of many. An event that runs share counts once.
        price_as: As in `fl.ledger`.

    >>> fl.critics(fl.example()).filter(department="sound").select("flags", "fixed").row(0)
    (1, 0)
    """
    if isinstance(log, pl.LazyFrame | pl.DataFrame):
        return critics_table([film for _, film in _logs_in_scan(log)], price_as)
    return critics_table([snapshot(log)], price_as)
