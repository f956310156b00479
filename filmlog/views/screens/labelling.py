"""Labels in an event's panel: reading them, and recording what its form sends."""

from typing import Any, NamedTuple

from filmlog.errors import FilmlogError
from filmlog.labelling import Label, Value, label, labels_on
from filmlog.log import Event, Log, score_file


class Labels(NamedTuple):
    given: list[Label]
    is_on_disk: bool
    fault: str = ""  # Why they couldn't be read.


def labels_of(log: Log, event: Event) -> Labels:
    """A damaged log of scores mustn't keep the film from being shown."""
    is_on_disk = score_file.path_beside(log.assets) is not None
    try:
        return Labels(labels_on(log, [event.id]).get(event.id, []), is_on_disk)
    except FilmlogError as error:
        return Labels([], is_on_disk, str(error))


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
