"""Labels in an event's panel: reading them, and recording what its form sends."""

from collections.abc import Collection
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

from filmlog.errors import FilmlogError
from filmlog.labelling import Label, Value, label, labels_on
from filmlog.log import Event, Log, score_file


class Labels(NamedTuple):
    given: list[Label]
    file: Path | None  # Where a new one goes. None for a log in memory.
    fault: str = ""  # Why they couldn't be read.

    @property
    def place(self) -> str:
        """The file and its folder. A whole path would tell too much in a saved notebook."""
        return str(Path(*self.file.parts[-2:])) if self.file else ""

    @property
    def is_temporary(self) -> bool:
        return not self.file or self.file.resolve().is_relative_to(Path(gettempdir()).resolve())


def labels_of(log: Log, event: Event) -> Labels:
    """A damaged log of scores mustn't keep the film from being shown."""
    file = score_file.path_beside(log.assets)
    try:
        return Labels(labels_on(log, [event.id]).get(event.id, []), file)
    except FilmlogError as error:
        return Labels([], file, str(error))


def labelled(log: Log, ids: Collection[str]) -> list[str]:
    """Those of these ids that are of labelled events in the log."""
    try:
        return list(labels_on(log, (id for id in ids if log.find(id) is not None)))
    except FilmlogError:  # The panel says why.
        return []


def record_label(log: Log, message: dict[str, Any]) -> None:
    """A message with no `value` takes its rater's label off."""
    value = _value(message["value"].strip()) if "value" in message else None
    reason = message.get("reason", "").strip() or None
    label(log, message["label"], value, message.get("rater", "you"), reason)


def _value(text: str) -> Value:
    """What was typed, as a number or a truth value if it is written exactly as one."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for kind in (int, float):
        try:
            if str(kind(text)) == text and text not in ("nan", "inf", "-inf"):
                return kind(text)
        except ValueError:
            continue
    return text
