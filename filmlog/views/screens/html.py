"""Rendering the templates that the widgets and the report share. Every value is escaped."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from filmlog import words
from filmlog.log import Log
from filmlog.log.payloads import SECTIONS, Part
from filmlog.projections import summary
from filmlog.projections.checks import detail
from filmlog.projections.endings import is_under_way
from filmlog.projections.exchanges import gist
from filmlog.projections.results import final_answer, final_event
from filmlog.projections.spend import Spend
from filmlog.projections.tables import recoveries
from filmlog.views import run_status
from filmlog.views.palette import css_colour
from filmlog.views.screens.paging import found_in
from filmlog.views.screens.waterfall import SORTS

_LINK = re.compile(r'data-event="([^"]*)"(?: data-part="([^"]*)")?')
_PROSE = ("text", "action", "description", "logline", "approach", "prompt", "out")


def render(template: str, **values: Any) -> str:
    """`board` names a template of the core's, and `studies/table` one in `studies/views/`."""
    return _templates().get_template(f"{template}.html").render(values)


def static(name: str) -> str:
    """A script or a style sheet, named as a template is."""
    return _file_text("static", name)


def _file_text(folder: str, name: str) -> str:
    package, _, file = name.rpartition("/")
    return (Path(__file__).parents[2] / package / "views" / folder / file).read_text("utf-8")


def links_in(markup: str) -> list[tuple[str, str | None]]:
    """The events that some markup's lines open, each with the part that it is about."""
    return [(html.unescape(id), html.unescape(part) or None) for id, part in _LINK.findall(markup)]


def split_part(part: Part) -> tuple[list[str], str]:
    """A part's short fields as tags, and the rest as prose."""
    tags, prose = [], []
    for name, value in (part.model_extra or {}).items():
        if name in _PROSE or len(str(value)) > 24:
            prose.append(str(value))
        else:
            tags.append(f"{value} s" if name == "seconds" else str(value))
    return tags[:12], words.printable(" ".join(" ".join(prose).split()))


def thumbnail(log: Log, digest: str, width: int) -> str | None:
    """A take as a small data URL, redrawn so that only pixels reach a page. None if missing."""
    data = log.assets.get(digest)
    return None if data is None else _redrawn(data, width)


@lru_cache(512)
def _redrawn(data: bytes, width: int) -> str | None:
    from filmlog.pictures import opaque, picture

    if not (image := picture(data)):
        return None
    small = opaque(image)
    small.thumbnail((width, width))
    out = BytesIO()
    small.save(out, "WEBP", quality=75)
    return "data:image/webp;base64," + b64encode(out.getvalue()).decode()


def _shortened(text: str, chars: int = 400) -> str:
    """A long text without its middle."""
    return text if len(text) <= chars else f"{text[: chars // 2]} … {text[-chars // 2 :]}"


def _paid(spend: Spend) -> str:
    if not (spend.calls or spend.cut_off):
        return "nothing"
    return words.spend(spend.usd, spend.unpriced, cut_off=spend.cut_off)


def _seconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def _reply_text(reply: Any) -> str:
    """A reply to read: a line for each value in its JSON. Other text stays as it is."""
    if isinstance(reply, str) and reply.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return "\n".join(_value_lines(json.loads(reply)))
    return reply if isinstance(reply, str) else "\n".join(_value_lines(reply))


def _value_lines(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _value_lines(item, key)
    elif isinstance(value, list | tuple) and value:
        for item in value:
            yield from _value_lines(item, name)
    elif value is not None:
        text = "none" if value in ([], {}) else str(value)
        yield f"{name}: {text}" if name else text


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FunctionLoader(partial(_file_text, "templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: "" if value is None else value,
    )
    templates.filters |= {
        "clip": lambda value, chars=160: words.clip("" if value is None else str(value), chars),
        "colour": css_colour,
        "caveats": run_status.caveats,
        "cost_so_far": run_status.cost_so_far,
        "departure": run_status.departure,
        "is_under_way": is_under_way,
        "heading": run_status.heading,
        "counted": words.count,
        "detail": detail,
        "final_answer": final_answer,
        "final_event": final_event,
        "gist": gist,
        "found_in": found_in,
        "money": words.money,
        "number": "{:,}".format,
        "paid": _paid,
        "part_text": summary.part_text,
        "pretty": _pretty,
        "recoveries": recoveries,
        "reply_text": _reply_text,
        "seconds": _seconds,
        "shortened": _shortened,
        "spaced": words.spaced,
        "split_part": split_part,
        "summary": summary.summary,
        "task": summary.task,
        "task_text": summary.task_text,
        "step_text": summary.step_text,
    }
    templates.globals |= {
        "SECTIONS": SECTIONS,
        "SORTS": SORTS,
        "not_in_all": words.not_in_all,
        "spend": words.spend,
        "word_diff": words.word_diff,
    }
    return templates
