"""The templates that the widgets and the report share. Whatever they are given stays text."""

import json
from base64 import b64encode
from collections import OrderedDict
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from filmlog import words
from filmlog.log import Log
from filmlog.log.payloads import SECTIONS, Part
from filmlog.projections import summary
from filmlog.projections.lineage import word_diff
from filmlog.views.palette import colour

_PROSE = ("text", "action", "description", "logline", "approach", "prompt", "out")
_thumbnails: OrderedDict[str, str] = OrderedDict()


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
    return tags[:12], words.clip(" ".join(prose), 1200)


def thumbnail(log: Log, digest: str) -> str | None:
    """A take as a small data URL, redrawn so that only pixels reach a page. None if missing."""
    from filmlog.pictures import picture

    if (data := log.assets.get(digest)) is None:
        return None
    if digest not in _thumbnails:
        if not (image := picture(data)):
            return None
        (small := image.convert("RGB")).thumbnail((720, 720))
        small.save(out := BytesIO(), "WEBP", quality=75)
        _thumbnails[digest] = "data:image/webp;base64," + b64encode(out.getvalue()).decode()
        if len(_thumbnails) > 256:
            _thumbnails.popitem(last=False)
    return _thumbnails.get(digest)


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("filmlog.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: "" if value is None else value,
    )
    templates.filters |= {
        **{f.__name__: f for f in (words.money, summary.summary, summary.task)},
        **{f.__name__: f for f in (summary.told, summary.part_text, colour, split_part)},
        **{"counted": words.count, "spaced": words.title, "pretty": _pretty},
        "number": "{:,}".format,
        "clip": lambda value, chars=160: words.clip("" if value is None else str(value), chars),
    }
    templates.globals |= {"word_diff": word_diff, "SECTIONS": SECTIONS, "spend": words.spend}
    return templates
