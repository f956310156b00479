"""The log as a dataframe, with a row for each event."""

from collections.abc import Callable
from typing import Any

import polars as pl

from filmlog.log import Event, Log, events as ev, snapshot
from filmlog.log.payloads import Cost
from filmlog.projections.frames import BOOL, FLOAT, INT, TEXT, Column, DataType, table
from filmlog.projections.repricing import count_in
from filmlog.projections.spend import reused
from filmlog.projections.summary import summary
from filmlog.projections.timeline import Timeline

Columns = dict[str, Column[Event]]


def seconds_taken(event: Event) -> float | None:
    """How long a call took. A call with no cost, such as a tool's, has it in its payload."""
    if event.cost:
        return event.cost.seconds
    seconds = event.payload.seconds if isinstance(event, ev.CallEnded) else None
    return float(seconds) if seconds is not None and 0 <= seconds < 1e18 else None


def _reused(field: str) -> Callable[[Event], Any]:
    return lambda e: getattr(reused(e), field, None)


def _count(cost: Cost | None, name: str) -> int | None:
    return count_in(cost, name) if cost else None


ENVELOPE: Columns = {
    "id": (TEXT, lambda e: e.id),
    "at": (pl.Datetime("us", "UTC"), lambda e: e.at),
    "gate": (TEXT, lambda e: e.gate),
    "round": (INT, lambda e: e.round),
    "department": (TEXT, lambda e: e.actor.department),
    "role": (TEXT, lambda e: e.actor.role),
    "model": (TEXT, lambda e: e.actor.model),
    "skill": (TEXT, lambda e: e.actor.skill),
    "caused_by": (TEXT, lambda e: e.caused_by),
    "type": (TEXT, lambda e: e.type),
    "target": (TEXT, lambda e: e.target),
    "against": (TEXT, lambda e: e.against),
}
# These are slow to make, so they are made only when they are asked for.
WORDS: Columns = {
    "summary": (TEXT, summary),
    "payload": (TEXT, lambda e: e.payload.model_dump_json(exclude_unset=True)),
}
COST: Columns = {
    "input_tokens": (INT, lambda e: e.cost and e.cost.input_tokens),
    "output_tokens": (INT, lambda e: e.cost and e.cost.output_tokens),
    "cached_tokens": (INT, lambda e: e.cost and e.cost.cached_tokens),
    "usd": (FLOAT, lambda e: e.cost and e.cost.usd),
    "seconds": (FLOAT, seconds_taken),
    "priced_as": (TEXT, lambda e: e.cost and e.cost.priced_as),
    "scripted": (BOOL, lambda e: e.cost and e.cost.scripted),
    "cache_write_tokens": (INT, lambda e: _count(e.cost, "cache_write_tokens")),
    "hour_write_tokens": (INT, lambda e: _count(e.cost, "hour_write_tokens")),
}
# What a reused reply cost when it was first made.
REUSED: Columns = {
    "reused_input_tokens": (INT, _reused("input_tokens")),
    "reused_output_tokens": (INT, _reused("output_tokens")),
    "reused_cached_tokens": (INT, _reused("cached_tokens")),
    "reused_usd": (FLOAT, _reused("usd")),
    "reused_scripted": (BOOL, _reused("scripted")),
    "reused_priced_as": (TEXT, _reused("priced_as")),
    "reused_cache_write_tokens": (INT, lambda e: _count(reused(e), "cache_write_tokens")),
    "reused_hour_write_tokens": (INT, lambda e: _count(reused(e), "hour_write_tokens")),
}
FIRST_COST_COLUMNS = {name.removeprefix("reused_"): name for name in REUSED}  # By a cost's key.
WAS_REUSED = pl.col("reused_input_tokens").is_not_null()
# `events` has all of those in one column, as JSON.
_FIRST_COST = pl.struct(pl.col(name).alias(key) for key, name in FIRST_COST_COLUMNS.items())
REUSED_AS_TEXT = pl.when(WAS_REUSED).then(_FIRST_COST.struct.json_encode()).alias("reused")


def types_of(columns: Columns) -> dict[str, DataType]:
    return {name: type for name, (type, _) in columns.items()}


class _Rows(Timeline):
    """One frame with a row for each event. A slice of the log takes its first n rows."""

    def __init__(self) -> None:
        super().__init__()
        self.frame = self._rows([])

    def extend(self, events: list[Event]) -> None:
        self.frame = pl.concat([self.frame, self._rows(events)], rechunk=True)
        self.n += len(events)

    def _rows(self, events: list[Event]) -> pl.DataFrame:
        is_fork_note = (BOOL, lambda e: ev.is_note(e, "fork"))
        rows = table(events, **ENVELOPE, **COST, **REUSED, is_fork_note=is_fork_note)
        return rows.with_columns(REUSED_AS_TEXT)


class _WordRows(_Rows):
    def _rows(self, events: list[Event]) -> pl.DataFrame:
        return table(events, **WORDS)


def event_rows(log: Log, words: bool = False) -> pl.DataFrame:
    """The table behind `events`. It also has `REUSED`, and `is_fork_note`.

    It has the `WORDS` columns only if `words` is true.
    """
    log = snapshot(log)
    numbers = pl.int_range(1, len(log) + 1, eager=True).alias("n")
    rows = _Rows.of(log).frame.head(len(log)).insert_column(0, numbers)
    return rows.hstack(_WordRows.of(log).frame.head(len(log))) if words else rows


def events(log: Log) -> pl.DataFrame:
    """A row for each event. `log[:n]` ends with the row numbered `n`.

    Args:
        log: A log, or a slice of one.

    >>> fl.events(fl.example()).select("n", "department", "summary").row(8)
    (9, 'you', 'Answered B: The fitting')
    """
    return event_rows(log, words=True)[["n", *ENVELOPE, *WORDS, *COST, "reused"]]
