"""What a filmmaker takes away: the script, a table of each artifact, the dailies, the animatic."""

import re
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from filmlog.council.handover.folder import write_all
from filmlog.council.handover.fountain import fountain
from filmlog.council.handover.spreadsheet import as_csv
from filmlog.errors import warn
from filmlog.log import Log, StrPath, snapshot
from filmlog.log.disk import checked_path
from filmlog.log.payloads import SECTIONS
from filmlog.projections.running_order import running_order
from filmlog.projections.state import RENDER_SHEET, State, project
from filmlog.projections.totals import whole_cost
from filmlog.projections.versions import current, versions_of
from filmlog.words import clip, spaced

FILES = {
    "script": "script.fountain",
    "shot_list": "shot-list.csv",
    "dailies": "dailies.md",
    "animatic": "animatic.mp4",
}
_SCRIPTED = "This film is scripted: its replies were model-written in advance, and no model ran."
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+]|:(?=//)|(?<=www)\.")


def hand_over(log: Log, folder: StrPath, animatic: bool = True) -> dict[str, Path]:
    """Write the film as files for a crew, and return their paths. Nothing is overwritten.

    Args:
        log: The film, or a slice of it.
        folder: Where to write the script (Fountain), the shot list and each other artifact
            (CSV), and the dailies (Markdown).
        animatic: Whether to write the takes as an MP4 too, once there are shots to time.

    >>> list(fl.hand_over(fl.example(), "my-film", animatic=False))
    ['script', 'shot_list', 'dailies', 'treatment', 'look', 'sound_plan', 'cut']
    """
    log = snapshot(log)
    state = project(log)
    name = next((version.commit.payload.summary for version in versions_of(log, "treatment")), "")
    name = name.strip() or log.name
    notice = _SCRIPTED if whole_cost(log).scripted else ""
    shots = next((name for name in ("shot_list", RENDER_SHEET) if name in state.artifacts), None)
    files = {
        "script": _script(state, name, notice).encode(),
        "shot_list": _table(log, state, shots, "shot"),
        "dailies": ("\n\n".join(filter(None, _dailies(state, name, notice))) + "\n").encode(),
    }
    if animatic and running_order(state) and (video := _animatic(log, state, notice)):
        files["animatic"] = video
    for artifact in state.artifacts:
        if artifact not in ("script", "shot_list", RENDER_SHEET):
            files[_key(artifact, taken=[*FILES, *files])] = _table(log, state, artifact, "part")
    folder = checked_path(folder)
    names = {key: FILES.get(key) or f"{key.replace('_', '-')}.csv" for key in files}
    write_all(folder, {names[key]: data for key, data in files.items()})
    return {key: folder / names[key] for key in files}


def _key(artifact: str, taken: list[str]) -> str:
    """A name of its own for an artifact, which is safe as a file's name too."""
    name = re.sub(r"\W+", "_", artifact.lower()).strip("_")[:50] or "artifact"
    numbered = (f"{name}_{n}" for n in count(2))
    return next(key for key in chain([name], numbered) if key not in taken)


def _script(state: State, name: str, notice: str) -> str:
    script = state.artifacts.get("script")
    brief = state.brief
    draft = f"Script v{script.payload.version}." if script else "There is no script yet."
    source = f"From the brief: {brief.payload.brief}" if brief else ""
    title_page = {"Title": name, "Source": source, "Notes": f"{draft} {notice}"}
    return fountain(title_page, script.payload.parts if script else ())


def _table(log: Log, state: State, artifact: str | None, noun: str) -> bytes:
    """A row for each part, as CSV. `event` is the commit in which it last changed."""
    parts = [part.plain() for part in state.artifacts[artifact].payload.parts] if artifact else []
    blame = current(log, artifact).changed_in if artifact else {}
    fields = [*dict.fromkeys(field for part in parts for field in part if field != "id")]
    own = (noun, "version", "event")
    header = [noun, *(f"{f} (field)" if f in own else f for f in fields), "version", "event"]
    last = {id: (event.payload.version, event.id) for id, event in blame.items()}
    rows = ([part["id"], *map(part.get, fields), *last[part["id"]]] for part in parts)
    return as_csv(header, rows).encode("utf-8-sig")  # Excel needs a BOM.


def _dailies(state: State, name: str, notice: str) -> Iterator[str]:
    yield f"# {_text(name)}: dailies"
    yield notice
    if not state.dailies:
        yield "There are no dailies yet. They are recorded when a gate closes."
    for event in state.dailies:
        yield f"## {_text(spaced(event.gate).capitalize()) or 'Dailies'}"
        yield _text(event.payload.lead or "")
        for section, lines in event.payload.sections().items():
            texts = (f"{line.text} ({line.event})" if line.event else line.text for line in lines)
            yield f"### {SECTIONS[section]}"
            yield "\n".join(f"- {_text(text)}" for text in texts) or "Nothing."


def _text(said: str) -> str:
    """Text as one line of Markdown, escaped so that it makes no link, tag, list or emphasis."""
    line = _MARKUP.sub(r"\\\g<0>", clip(said, len(said)))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", line)


def _animatic(log: Log, state: State, notice: str) -> bytes | None:
    try:
        from filmlog.council.handover.animatic import mp4
    except ModuleNotFoundError:
        warn(
            "The other files are written, but the animatic needs PyAV. Run "
            '`pip install ".[video]"` in a clone of filmlog, or `pip install av`, then hand over '
            "again."
        )
        return None
    return mp4(log, state, notice)
