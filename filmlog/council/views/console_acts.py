"""From a console's buttons and forms to the council's methods."""

from collections.abc import Callable

from filmlog.calls.views.console import amount
from filmlog.council.council import Council
from filmlog.errors import FilmlogError, pick
from filmlog.projections.versions import current
from filmlog.views.widgets.base import BrowserMessage


def act_on(council: Council, act: str, message: BrowserMessage) -> None:
    """Do what a button or a form asks. It names its subject by `id`, and may carry a `value`."""
    id, value = message.get("id", ""), message.get("value", "")
    acts: dict[str, Callable[[], object]] = {
        "open": lambda: council.open(value),
        "answer": lambda: council.answer(id, value),
        "keep_guess": lambda: council.keep_guess(id),
        "change_guess": lambda: council.change_guess(id, value),
        "try_offer": lambda: council.try_offer(id),
        "dismiss_offer": lambda: council.dismiss_offer(id),
        "raise_flag": lambda: council.raise_flag(id, value, part=message.get("part") or None),
        "withdraw_flag": lambda: council.withdraw_flag(id),
        "edit": lambda: council.edit(id, {message["part"]: _changed_fields(council, message)}),
        "change_lock": lambda: council.change_lock(id, value),
        "reject_take": lambda: council.reject_take(id, value),
        "skip_item": lambda: council.skip_item(id),
        "waive": lambda: council.waive(id),
        "close_gate": council.close_gate,
        "retry": lambda: council.retry(id, value or None),
        "skip": lambda: council.skip(id),
    }
    pick("act", act, acts)()


def _changed_fields(council: Council, message: BrowserMessage) -> dict[str, str | float]:
    """A form's inputs are all text, and are named `field NAME`."""
    part = current(council.log, message["id"]).parts.get(message["part"])
    if part is None:
        raise FilmlogError(f"{message['part']} has been dropped since. Open another line.")
    changed: dict[str, str | float] = {}
    for key, text in message.items():
        name = key.removeprefix("field ")
        if name == key or text == str(part.get(name, "")):
            continue
        changed[name] = text
        if isinstance(part.get(name), int | float):
            if (number := amount(text)) is None:
                raise FilmlogError(f"{name} is a number, not {text!r}.")
            changed[name] = int(number) if number.is_integer() else number
    if not changed:
        raise FilmlogError("Nothing was changed. Reword a field, then save.")
    return changed
