"""The screens and chains as plain text. Control characters from a log are removed."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from filmlog.log import Log
from filmlog.log.payloads import SECTIONS
from filmlog.projections import tables
from filmlog.projections.causes import bundle as bundle_of
from filmlog.projections.chains import chain
from filmlog.projections.checks import checks
from filmlog.projections.comparison import Comparison
from filmlog.projections.event_table import events
from filmlog.projections.index import import_note
from filmlog.projections.ledger import ledger
from filmlog.projections.state import RENDER_SHEET, project
from filmlog.projections.summary import step_text
from filmlog.views.reprs import findings, status_line
from filmlog.views.run_status import caveats, cost_so_far
from filmlog.views.screens.scene import screen_named, waivers
from filmlog.words import clip, count, money, printable, spaced

_STEPS = 200
_REMARKS = r"^(flag|ruling|guess|offer|ask|tool)\."
_CALL_COLUMNS = ("n", "department", "summary", "seconds", "input_tokens", "output_tokens", "usd")


def table(rows: pl.DataFrame, width: int = 72) -> Iterator[str]:
    def cell(name: str, value: Any) -> str:
        if "usd" in name and value is not None:
            return money(value)
        text = f"{value:.1f}" if isinstance(value, float) else "–" if value is None else str(value)
        return clip(", ".join(value) if isinstance(value, list) else text, width)

    cells = [rows.columns, *([cell(*pair) for pair in row.items()] for row in rows.to_dicts())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [">" if kind.is_numeric() else "<" for kind in rows.dtypes]
    for line in cells:
        yield "  ".join(f"{c:{s}{w}}" for c, s, w in zip(line, sides, widths, strict=True)).rstrip()


def in_brief(sums: pl.DataFrame) -> pl.DataFrame:
    """A ledger without the columns that have nothing to tell, so that it fits a terminal."""
    rare = ("cached_tokens", "unpriced", "scripted_calls", "reused_calls", "reused_unpriced")
    idle = [name for name in rare if not sums[name].sum()]
    if "reused_calls" in idle:
        idle.append("reused_usd")
    return sums.drop(idle)


def _sections(width: int = 72, /, **sections: pl.DataFrame) -> Iterator[str]:
    for heading, rows in sections.items():
        if rows.height:
            yield f"\n{spaced(heading).upper()}"
            yield from table(rows, width)


def _board(log: Log) -> Iterator[str]:
    yield from _sections(gates=tables.gates(log))
    yield from _sections(120, locks=tables.locks(log).drop("event"))
    for name, e in project(log).artifacts.items():
        yield "\n" + clip(f"{spaced(name).upper()} v{e.payload.version} · {e.payload.summary}")
        if name != RENDER_SHEET:  # It only repeats the shot list.
            parts = tables.blame(log, name).select("part", "version", "text")
            for id, version, text in parts.rows():
                yield "  " + clip(f"{id} (v{version}) {text}", 400)
    for need, waiver in waivers(log).items():
        yield "\n" + clip(f"{spaced(need).upper()} waived · {waiver.payload.reason}")
    yield from _sections(
        unwritten=tables.unwritten(log),
        open_asks=tables.open_asks(log).drop("options"),
        open_flags=tables.open_flags(log).select(
            "event", "department", "target", "ruling", "reason"
        ),
        failures=tables.failures(log),
    )


def _dailies(log: Log) -> Iterator[str]:
    for e in project(log).dailies:
        yield f"\n{clip(str(e.gate)).upper()} DAILIES\n{clip(e.payload.lead or '', 800)}"
        for name, lines in e.payload.sections().items():
            if lines:
                yield f"\n{SECTIONS[name]}"
                yield from (f"  - {clip(line.text, 400)}" for line in lines)


def _screen(log: Log, key: str) -> Iterator[str]:
    match key:
        case "board":
            yield from _board(log)
        case "margins":
            remarks = events(log).filter(pl.col("type").str.contains(_REMARKS))
            yield from _sections(120, margins=remarks.select("n", "department", "summary"))
        case "call_sheet":
            yield from _sections(checks=checks(log).sort("passed", maintain_order=True))
            yield from _sections(last_seen=tables.last_seen(log))
            yield from _sections(convergence=tables.convergence(log))
        case "render_sheet":
            yield from _sections(render_sheet=tables.render_sheet(log))
        case "waterfall":
            calls = events(log).filter(pl.col("type").str.starts_with("activity."))
            yield from _sections(calls=calls.select(_CALL_COLUMNS))
        case "dailies":
            yield from _dailies(log)
        case "ledger":
            yield from _sections(ledger=in_brief(ledger(log, ["department", "role"])))
        case "inspector":
            yield from _sections(events=events(log).select("n", "id", "department", "summary"))


def screen(log: Log, name: str) -> Iterator[str]:
    """One of the screens, under a line on where the film stands."""
    key = screen_named(name, log)
    yield f"{clip(log.name, 60)}: {status_line(log)}"
    yield from (f"- {clip(finding, 600)}" for finding in findings(log) + caveats(log))
    yield from list(_screen(log, key)) or [
        f"\nThe {spaced(key)} has nothing to show at this point."
    ]


def why(log: Log, id: str, part: str | None = None, bundle: bool = False) -> Iterator[str]:
    if note := import_note(log):
        yield clip(note.payload.text, 600) + "\n"
    steps = list(islice(chain(log, id, part), _STEPS + 1))
    for i, step in enumerate(steps[:_STEPS]):
        e = step.event
        paid = f" · {step.paid}" if step.paid.calls else ""
        because = "because " if i and not note else ""
        yield clip(f"{because}{e.actor.department} · event {step.n} · {e.id}{paid}")
        yield f"    {step_text(e)}"
        if step.left_alone:
            yield "    " + clip(f"This version left {step.part} as it was.")
        yield from (f"      - {step_text(flag)}" for flag in step.flags)
        yield from (f"      - {e.actor.department}: {step_text(e)}" for e in step.quoted)
    if len(steps) > _STEPS:
        yield f"…and further back. Ask again about {clip(steps[-1].event.id)}."
    given = bundle_of(log, id, part).rows() if bundle else []
    for name, text in given:
        yield f"\n── {clip(name)}"
        yield from map(printable, text.expandtabs().splitlines())
    if bundle and not given:
        yield "\nNo model decided this, so it has no bundle."


def comparison(films: Comparison, most_rows: int | None = None) -> Iterator[str]:
    yield repr(films)
    for side, log in films.sides.items():
        yield f"{side}: {count(len(log), 'event')}, {cost_so_far(log)}"
    no_events = pl.exclude("^(.*_)?event$")
    sections = {
        "calls": films.calls.select(no_events),
        "settings": films.settings.select(no_events),
        "answers": films.answers.select(no_events),
        "locks": films.locks.select(no_events),
        "artifacts": films.artifacts.select("artifact", "part", "^(.*_)?diff$"),
        "flags": films.flags.select(no_events),
        "rulings": films.rulings.drop("event", "flag"),
        "cost": films.cost,
    }
    for name, rows in sections.items():
        shown = rows.head(most_rows) if most_rows else rows
        yield from _sections(400 if name == "artifacts" else 60, **{name: shown})
        if shown.height < rows.height:
            yield f"…and {count(rows.height - shown.height, 'more row')}."
