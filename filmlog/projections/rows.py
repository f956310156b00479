"""The log as a dataframe, a row for each event: built once, and extended as the log grows."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import polars as pl

from filmlog.log import Event, Log, moment
from filmlog.log.bulk import in_bulk
from filmlog.log.payloads import Cost
from filmlog.projections.summary import summary

Schema = Mapping[str, pl.DataType | type[pl.DataType]]
Row = tuple[Any, ...]

TEXT, INT, FLOAT, BOOL = pl.String, pl.Int64, pl.Float64, pl.Boolean
_BLOCK = 4096  # Rows held as Python objects at once: those weigh far more than the table.

ENVELOPE: Schema = {
    "n": INT,
    "id": TEXT,
    "at": pl.Datetime("us", "UTC"),
    "gate": TEXT,
    "round": INT,
    **dict.fromkeys(("department", "role", "model", "skill"), TEXT),
    **dict.fromkeys(("caused_by", "type", "target", "against"), TEXT),
}
WORDS: Schema = {"summary": TEXT, "payload": TEXT}
COST: Schema = {
    **dict.fromkeys(("input_tokens", "output_tokens", "cached_tokens"), INT),
    "usd": FLOAT,
    "seconds": FLOAT,
    "priced_as": TEXT,
    "scripted": BOOL,
}
# What a reused reply cost when it was first made, and whether the event starts a fork.
MARKS: Schema = {
    **{f"reused_{name}": COST[name] for name in COST if name not in ("seconds", "priced_as")},
    "forks": BOOL,
}


def table(schema: Schema, rows: Iterable[Row]) -> pl.DataFrame:
    """Types are declared, never inferred, so an empty table has the same ones as a full one."""
    return pl.DataFrame(list(rows), schema=dict(schema), orient="row")


def reused(event: Event) -> Cost | None:
    """What a reply cost when it was first made, if this event repeats one."""
    return event.payload["reused"] if event.type == "activity.completed" else None


def _facts(n: int, e: Event) -> Row:
    who, c = e.actor, e.cost
    r = reused(e)
    return (
        *(n, e.id, e.at, e.gate, e.round, who.department, who.role, who.model, who.skill),
        *(e.caused_by, e.type, e.target, e.against),
        *(
            (c.input_tokens, c.output_tokens, c.cached_tokens, c.usd, c.seconds, c.priced_as)
            if c
            else (None,) * 6
        ),
        c and c.scripted,
        *(
            (r.input_tokens, r.output_tokens, r.cached_tokens, r.usd, r.scripted)
            if r
            else (None,) * 5
        ),
        e.type == "note.recorded" and e.payload["kind"] == "fork",
    )


def _words(_: int, event: Event) -> Row:
    return summary(event), event.payload.model_dump_json(exclude_unset=True)


class _Rows:
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def upto(self, n: int) -> "_Rows":
        return _Rows(self.frame.head(n))


def _rows(log: Log, schema: Schema, row: Callable[[int, Event], Row]) -> pl.DataFrame:
    with log.history.lock:
        memo = log.memo(row, lambda: _Rows(table(schema, [])))
        if (have := memo.frame.height) < len(log):
            new = (row(n, e) for n, e in enumerate(log.since(have), have + 1))
            with in_bulk():
                blocks = [table(schema, islice(new, _BLOCK)) for _ in range(have, len(log), _BLOCK)]
            grown = pl.concat([memo.frame, *blocks])
            memo.frame = grown.rechunk() if not have or grown.n_chunks() > 32 else grown
        return memo.frame.head(len(log))


def facts(log: Log, words: bool = False) -> pl.DataFrame:
    """Every column that sums and charts need, marks included. The wordy ones are slow to make."""
    rows = _rows(log := moment(log), {**ENVELOPE, **COST, **MARKS}, _facts)
    return rows.hstack(_rows(log, WORDS, _words)) if words else rows


def events(log: Log) -> pl.DataFrame:
    """A row for each event. `log[:n]` ends with the row numbered `n`."""
    return facts(log, words=True)[[*ENVELOPE, *WORDS, *COST]]
