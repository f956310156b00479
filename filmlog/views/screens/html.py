"""Rendering the templates that the widgets and the report share. Every value is escaped."""

import json
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from filmlog import words
from filmlog.log import Log
from filmlog.log.payloads import SECTIONS, Part
from filmlog.projections import summary
from filmlog.projections.checks import detail
from filmlog.projections.exchanges import gist
from filmlog.projections.results import final_answer
from filmlog.projections.tables import recoveries
from filmlog.views import standing
from filmlog.views.palette import colour
from filmlog.views.screens.paging import found_in
from filmlog.views.screens.waterfall import SORTS

_PROSE = ("text", "action", "description", "logline", "approach", "prompt", "out")


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(values)


def static(name: str) -> str:
    return (Path(__file__).parent / "static" / name).read_text("utf-8")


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


def _seconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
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
        loader=PackageLoader("filmlog.views.screens"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: "" if value is None else value,
    )
    templates.filters |= {
        "clip": lambda value, chars=160: words.clip("" if value is None else str(value), chars),
        "colour": colour,
        "cost_so_far": standing.cost_so_far,
        "departure": standing.departure,
        "is_under_way": standing.is_under_way,
        "heading": standing.heading,
        "counted": words.count,
        "detail": detail,
        "final_answer": final_answer,
        "gist": gist,
        "found_in": found_in,
        "money": words.money,
        "number": "{:,}".format,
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
