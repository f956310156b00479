"""Changing one call in a fork: replacing its reply or its bundle, or just making it again."""

import json
from collections.abc import Mapping
from typing import Any

from filmlog.calls.players.read_reply import read_reply
from filmlog.errors import FilmlogError, unknown
from filmlog.log import events as ev
from filmlog.projections.summary import task


def intervention(wake: ev.DeptWoke, reply: Any, bundle: Mapping[str, str] | None) -> dict[str, Any]:
    """The payload of the note that makes the council's next wake an intervention."""
    note: dict[str, Any] = {"kind": "intervention", "call": wake.id}
    call = f"{wake.actor.department}'s call to {task(wake)}"
    if reply is not None and bundle is not None:
        raise FilmlogError("Give a reply or a bundle, not both: with a reply, no model is asked.")
    if reply is not None:
        return note | {"text": f"Replaced the reply of {call}.", "reply": _checked(reply, wake)}
    if bundle is None:
        return note | {"text": f"Drew {call} afresh."}
    if not isinstance(bundle, Mapping) or not bundle:
        raise FilmlogError("`bundle` gives parts their new texts, as {'skill': 'Be bold.'}.")
    names = [part.name for part in wake.payload.bundle if part.name != "reply_schema"]
    for name, text in bundle.items():
        if name not in names:
            raise unknown("replaceable bundle part", name, names)
        if not isinstance(text, str):
            raise FilmlogError(f"The part {name!r} needs text, not a {type(text).__name__}.")
    return note | {"text": f"Replaced {', '.join(bundle)} in {call}.", "bundle": dict(bundle)}


def _checked(reply: Any, wake: ev.DeptWoke) -> Any:
    if wake.job == "render":
        raise FilmlogError("A take has no reply to edit. Reject it, or draw it afresh.")
    try:
        text = reply if isinstance(reply, str) else json.dumps(reply)
    except (TypeError, ValueError) as error:
        raise FilmlogError(f"A reply is JSON: a dict, or its text. {error}.") from None
    if (outcome := read_reply(text, wake, None)).error:
        raise FilmlogError(f"{outcome.error} Start from the call's own, in fl.calls(log)['reply'].")
    return outcome.reply
