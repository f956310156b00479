"""The `filmlog` command. Each subcommand imports only what it needs, so the rest start quickly."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterable
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import filmlog as fl
from filmlog.errors import FilmlogError, disk_errors, pick, unknown
from filmlog.shipped import DATA, NOTEBOOKS, films
from filmlog.words import clip, count, spend

app = typer.Typer(
    help="Ask an agent system why, what it cost, and what if.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

LogName = Annotated[str, Argument(help="A log, an export, a trace, or a shipped film's name.")]
At = Annotated[int | None, Option(min=0, help="As it stood after this many events.")]
Out = Annotated[Path, Argument(help="Where to write. Nothing is overwritten.")]


def _path(source: str) -> Path:
    return Path(source) if Path(source).exists() else films().get(source, Path(source))


def _open(source: str, at: int | None = None) -> "fl.Log":
    return fl.load(_path(source))[:at]


def _say(lines: Iterable[object]) -> None:
    for line in lines:
        print(line)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context, folder: Annotated[Path, Argument()] = Path("filmlog-lab")) -> None:
    """Lay out the notebooks and data in FOLDER, and start JupyterLab. Other options go to it."""
    options = context.args
    if str(folder).startswith("-"):
        folder, options = Path("filmlog-lab"), [str(folder), *options]
    lay_out(folder)
    own = [
        f"--ServerApp.root_dir={folder.absolute()}",
        "--ip=127.0.0.1",
        "--LabApp.default_url=/lab/tree/notebooks/01-replay.ipynb",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        own.append("--allow-root")
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance([*own, *options])  # type: ignore[no-untyped-call]


def lay_out(folder: Path) -> None:
    for source in (NOTEBOOKS, DATA):
        for file in source.rglob("*"):
            copy = folder / file.relative_to(source.parent)
            if file.is_file() and "__pycache__" not in file.parts and not os.path.lexists(copy):
                with disk_errors("write", copy):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)


@app.command()
def run(
    path: Annotated[Path, Argument(help="The log to start, or to resume.")],
    brief: Annotated[str | None, Option(help="What film to make.")] = None,
    seconds: Annotated[float | None, Option(help="The running time, if not the brief's.")] = None,
    model: Annotated[str | None, Option(help="rehearsal, provider:name, or a served name.")] = None,
    base_url: Annotated[str | None, Option(help="An OpenAI-compatible server.")] = None,
    answer: Annotated[list[str] | None, Option(help="An answer for each ask, in turn.")] = None,
    yes: Annotated[
        bool, Option("--yes", help="Once --answer runs out, take each first option or suggestion.")
    ] = False,
    budget_usd: Annotated[float | None, Option("--budget-usd", "--budget")] = None,
    round_cap: int | None = None,
    crew: Path | None = None,
    price_as: str | None = None,
    concurrency: Annotated[int | None, Option(help="The most calls at once.")] = None,
    recover: Annotated[Literal["retry", "skip"] | None, Option(help="For an open failure.")] = None,
    reuse: Annotated[list[Path] | None, Option(help="A log whose replies to take.")] = None,
    follow: Annotated[Path | None, Option(help="A log whose acts to repeat.")] = None,
    edition: Annotated[int | None, Option(help="A new film's edition of the prompts.")] = None,
) -> None:
    """Drive a film. Exits with 0 if it wraps, and 3 if it stops short and can be resumed."""
    from filmlog.council.views.terminal import drive, prompt
    from filmlog.projections.running_time import running_time

    log = fl.load(path, append=True) if path.exists() else fl.create()
    settings: dict[str, Any] = {
        "base_url": base_url,
        "budget_usd": budget_usd,
        "round_cap": round_cap,
        "crew": crew,
        "price_as": price_as,
        "concurrency": concurrency,
        "progress": False,
        "reuse": reuse and [fl.load(other) for other in reuse],
        "follow": follow and fl.load(follow),
        "edition": edition,
    }
    council = fl.Council(log, model, **settings)
    if not (opening := fl.project(log).brief):
        council.open(brief or prompt("Your brief") or "", seconds)
    elif brief and brief.strip() != opening.payload.brief:
        raise FilmlogError(f"{path} holds another brief. Leave out --brief, or name a new file.")
    elif seconds is not None and seconds != running_time(fl.project(log)):
        raise FilmlogError(f"{path} has its running time. Leave out --seconds, or name a new file.")
    if not log.path:  # The file is made only now, so that a bad option or brief leaves none.
        council = fl.Council(log.saved_as(path), model, **settings)
    if drive(council, answer or [], yes, recover).state != "wrapped":
        raise typer.Exit(3)


@app.command()
def record(
    path: Annotated[Path, Argument(help="The log to start, or to resume.")],
    program: Annotated[list[str], Argument(help="After `--`, the command that runs your agent.")],
    base_url: Annotated[str | None, Option(help="The server to pass its calls on to.")] = None,
    reuse: Annotated[list[Path] | None, Option(help="A log whose replies to serve.")] = None,
    budget_usd: Annotated[float | None, Option("--budget-usd", "--budget")] = None,
    price_as: Annotated[str | None, Option(help="A listed model, or `free`.")] = None,
    same_as: Annotated[list[str] | None, Option(help="An address that served the same.")] = None,
    ignore: Annotated[
        list[str] | None, Option(help="What may differ: uuid, date, time or a regular expression.")
    ] = None,
) -> None:
    """Record or replay your own agent. Exits as it does, or with 3 if the run is unfinished."""
    log = fl.load(path, append=True) if path.exists() else fl.create()
    settings: dict[str, Any] = {
        "base_url": base_url,
        "reuse": [fl.load(other) for other in reuse or ()],
        "budget_usd": budget_usd,
        "price_as": price_as,
        "same_as": same_as or (),
        "ignore": ignore or None,
    }
    agent = fl.Agent(log, program, **settings)
    if agent.status.state == "wrapped":
        raise FilmlogError(f"{path} holds a finished run. Name a new file, and --reuse this one.")
    if not log.path:  # The file is made only now, so that a bad option leaves none.
        agent = fl.Agent(log.saved_as(path), program, **settings)
    status = agent.run()
    if status.state != "wrapped":
        print(f"filmlog: {status.reason}", file=sys.stderr)
        raise typer.Exit(3)
    print(f"filmlog: {path} holds {status.where}.", file=sys.stderr)
    code = agent.log[-1].payload["exit_status"]
    raise typer.Exit(code if code >= 0 else 128 - code)  # As a shell reports a signal.


@app.command()
def show(
    source: LogName,
    at: At = None,
    screen: Annotated[
        str, Option(help="board, margins, call-sheet, render-sheet, dailies, ledger or inspector.")
    ] = "board",
) -> None:
    """Print one of the screens."""
    from filmlog.views.terminal import text

    _say(text.screen(_open(source, at), screen))


@app.command()
def why(
    source: LogName,
    what: Annotated[str, Argument(help="An event's id or number, an artifact, or artifact/part.")],
    at: At = None,
    bundle: Annotated[
        bool, Option("--bundle", help="Also print what the model was given.")
    ] = False,
) -> None:
    """Tell why an event happened, or why a part is as it is."""
    from filmlog.projections.versions import current
    from filmlog.views.terminal import text

    log = _open(source, at)
    name, _, part = what.partition("/")
    artifacts = fl.project(log).artifacts
    if log.find(what) is not None or what.startswith("evt_"):
        id, part = what, ""
    elif what.isdecimal() and 0 < int(what) <= len(log):
        id = log[int(what) - 1].id
    elif part:
        id = pick("part", part, current(log, name).changed_in).id
    elif name in artifacts:
        id = artifacts[name].id
    elif any(event.id.startswith(what) for event in log):
        id = what
    else:
        raise unknown("event or artifact", what, artifacts)
    _say(text.why(log, id, part or None, bundle))


@app.command()
def ledger(
    sources: Annotated[list[str], Argument(help="One log; or several, a folder or a glob.")],
    by: Annotated[list[str] | None, Option(help="A column of events, origin or run.")] = None,
    price_as: Annotated[str | None, Option(help="Price the tokens as this model.")] = None,
    format: Literal["table", "csv", "json"] = "table",
    at: At = None,
) -> None:
    """Print what was spent, by department unless --by says otherwise."""
    from filmlog.council.handover.spreadsheet import as_csv
    from filmlog.views.terminal import text

    keys = [key for names in by or ["department"] for key in names.split(",")]
    paths = list(map(_path, sources))
    many = len(paths) > 1 or not paths[0].is_file() or "run" in keys
    if many and at is not None:
        raise FilmlogError("--at is a moment of one log. Name one, or leave it out.")
    log = fl.scan(paths) if many else _open(sources[0], at)
    rows = fl.ledger(log, keys, price_as)
    if format == "table":
        _say(text.table(text.in_brief(rows)))
        total = fl.ledger(log, price_as=price_as).row(0, named=True)
        said = spend(total["usd"], total["unpriced"], total["scripted_calls"])
        print(f"\nIn all, shared calls once: {said}" if many else f"\nIn all: {said}")
        if total["reused_calls"]:
            reused = spend(total["reused_usd"], total["reused_unpriced"])
            print(f"That is what was paid. Replies that were reused first cost {reused} more.")
    elif format == "csv":
        sys.stdout.write(as_csv(rows.columns, rows.rows()))
    else:
        print(rows.write_json())


@app.command()
def verify(
    source: LogName,
    head: Annotated[str | None, Option(help="An id that the log must still hold.")] = None,
) -> None:
    """Check that no event was edited, removed or moved; and a folder's takes and scores too."""
    from filmlog.studies.tables.verify_folder import audit

    if not Path(source).is_dir():
        print(clip(repr(fl.verify(_open(source), head))))
        return
    if head is not None:
        raise FilmlogError("--head is an id in one log. Name that log, or leave --head out.")
    found = audit(source)
    _say(clip(line, 600) for line in (*found.faults, str(found)))
    raise typer.Exit(1 if found.faults else 0)


@app.command()
def export(source: LogName, out: Annotated[Path | None, Argument()] = None, at: At = None) -> None:
    """Write or print the whole film as one JSON file."""
    log = _open(source, at)
    if out:
        print(f"Wrote {fl.export(log, out)}")
    else:
        sys.stdout.buffer.write(fl.export(log).encode())


@app.command("import")
def import_(source: LogName, out: Out) -> None:
    """Turn an export or a trace into a log file."""
    from filmlog.views.reprs import findings

    log = _open(source)
    print(f"Wrote {count(len(log), 'event')} to {log.save(out)}")
    _say(f"- {clip(finding, 600)}" for finding in findings(log))


@app.command()
def fork(
    source: LogName,
    at: Annotated[str, Argument(help="How many events to keep, or the first id to leave out.")],
    out: Out,
) -> None:
    """Copy a log up to an event, to go on from there."""
    log = _open(source)
    is_count = at.isdecimal() and log.find(at) is None
    print(f"Wrote {count(len(fl.fork(log, int(at) if is_count else at, out)), 'event')} to {out}")


@app.command()
def compare(
    a: LogName,
    b: LogName,
    exit_code: Annotated[
        bool, Option("--exit-code", help="Exit with 1 if the runs differ, and 2 on an error.")
    ] = False,
) -> None:
    """Print what differs between two logs."""
    from filmlog.views.terminal import text

    try:
        comparison = fl.compare(_open(a), _open(b))
    except FilmlogError as error:
        if exit_code:
            raise typer.BadParameter(clip(str(error), 2000)) from None
        raise
    _say(text.comparison(comparison))
    if exit_code and not comparison.same:
        raise typer.Exit(1)


@app.command()
def report(
    sources: Annotated[list[str], Argument(help="One log; several, to compare; or a folder.")],
    out: Out,
    at: At = None,
    prompts: Annotated[bool, Option(help="Whether to include what models were given.")] = True,
) -> None:
    """Write a run, a comparison or a study as one offline HTML file."""
    subject: Any
    if len(sources) > 1:
        subject = fl.compare(*(_open(source, at) for source in sources))
    elif not Path(sources[0]).is_dir():
        subject = _open(sources[0], at)
    elif at is None:
        subject = Path(sources[0])
    else:
        raise FilmlogError("--at is a moment of a log. Name logs, or leave it out.")
    print(f"Wrote {fl.report(subject, out, prompts=prompts)}")


@app.command()
def hand_over(source: LogName, folder: Out, at: At = None) -> None:
    """Write the script, every other artifact, the dailies and the animatic."""
    _say(f"Wrote {path}" for path in fl.hand_over(_open(source, at), folder).values())


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # Redirected, it may have an encoding such as cp1252.
            stream.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"filmlog: {message}\n"
    try:
        app()
    except FilmlogError as error:
        sys.exit(f"filmlog: {clip(str(error), 2000)}")
