"""A storyboard card: the framing as a sketch, with the shot's caption and timing."""

import random
import textwrap
import unicodedata
from io import BytesIO
from itertools import pairwise
from typing import Any

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT, FRAME = 960, 540, 396  # The sketch is the top FRAME pixels.
PAPER, PALE, WASH, INK, RED = "#f6f0e4", "#e9dfcb", "#cfc0a5", "#2e2a27", "#c2452d"

# For each size: the height of the subject's head, and how far down the frame its top is.
_FRAMING = {"wide": (20, 190), "full": (44, 46), "medium": (104, 44), "close": (236, 30)}
_HORIZONS = {"low": 0.78, "high": 0.2}
_ARROWS = {
    "pan": [(690, 50, 910, 50)],
    "track": [(60, 356, 280, 356), (680, 356, 900, 356)],
    "tilt": [(900, 300, 900, 70)],
    "handheld": [(800, 62, 850, 40), (850, 70, 910, 50)],
    "push in": [(30, 70, 130, 115), (930, 70, 830, 115), (30, 366, 130, 321), (930, 366, 830, 321)],
}
_ARROWS["pull out"] = [(x2, y2, x1, y1) for x1, y1, x2, y2 in _ARROWS["push in"]]


def storyboard(shot: dict[str, Any]) -> bytes:
    """A diagram of size, angle and movement. It doesn't picture what the description says."""
    sketch = Image.new("RGB", (WIDTH * 2, FRAME * 2), PAPER)
    _sketch(_Pen(sketch), {name: str(value) for name, value in shot.items()})
    card = Image.new("RGB", (WIDTH, HEIGHT), INK)
    card.paste(sketch.reduce(2))  # Drawn at twice the size, for smooth lines.
    _caption(ImageDraw.Draw(card), shot)
    out = BytesIO()
    card.quantize(32, Image.Quantize.FASTOCTREE).save(out, "PNG")
    return out.getvalue()


class _Pen:
    def __init__(self, image: Image.Image) -> None:
        self._draw = ImageDraw.Draw(image)

    def line(self, *xy: float, colour: str = INK, width: int = 2) -> None:
        self._draw.line([2 * v for v in xy], colour, 2 * width, joint="curve")

    def shape(self, *xy: float, fill: str) -> None:
        self._draw.polygon([2 * v for v in xy], fill)

    def oval(self, x: float, y: float, rx: float, ry: float, fill: str) -> None:
        self._draw.ellipse([2 * v for v in (x - rx, y - ry, x + rx, y + ry)], fill)


def _sketch(pen: _Pen, shot: dict[str, str]) -> None:
    chance = random.Random(f"{shot.get('id')} {shot.get('take')}")
    x = WIDTH * chance.choice((0.38, 0.5, 0.62))
    size = shot.get("size", "medium")
    if size == "insert" or shot.get("angle") == "overhead":
        _surface(pen, x, chance)
    else:
        _street(pen, x, FRAME * _HORIZONS.get(shot.get("angle", ""), 0.48), chance)
        _figure(pen, x, *_FRAMING.get(size, _FRAMING["medium"]))
    for x1, y1, x2, y2 in _ARROWS.get(shot.get("movement", ""), ()):
        tip, along = complex(x2, y2), complex(x2 - x1, y2 - y1)
        left, right = (tip - along / abs(along) * barb for barb in (20 + 11j, 20 - 11j))
        pen.line(x1, y1, x2, y2, colour=RED, width=4)
        pen.line(left.real, left.imag, x2, y2, right.real, right.imag, colour=RED, width=4)


def _street(pen: _Pen, x: float, horizon: float, chance: random.Random) -> None:
    pen.shape(0, horizon, WIDTH, horizon, WIDTH, FRAME, 0, FRAME, fill=PALE)
    for edge in (0, WIDTH):
        depths = (1, 0.74, 0.53, 0.37, 0.25, 0.16, 0.1)
        for i, (near, far) in enumerate(pairwise(depths)):
            up = -horizon - chance.uniform(40, 260)
            down = FRAME + 60 - horizon
            corners = ((near, up), (far, up), (far, down), (near, down))
            wall = [v for d, y in corners for v in (x + (edge - x) * d, horizon + y * d)]
            pen.shape(*wall, fill=(WASH, "#dccfb7")[i % 2])
            pen.line(*wall, *wall[:2], colour="#a8987c", width=1)


def _surface(pen: _Pen, x: float, chance: random.Random) -> None:
    pen.shape(0, 0, WIDTH, 0, WIDTH, FRAME, 0, FRAME, fill=PALE)
    for y in range(-200, FRAME + 60, 34):
        pen.line(0, y + 170, WIDTH, y + chance.uniform(-8, 8), colour=WASH)
    # A magnifying glass: the usual sign for a detail.
    pen.line(x + 80, FRAME / 2 + 70, x + 190, FRAME / 2 + 170, width=26)
    pen.oval(x, FRAME / 2 - 10, 128, 128, INK)
    pen.oval(x, FRAME / 2 - 10, 117, 117, PAPER)
    for i in range(-2, 3):
        pen.oval(x + 40 * i, FRAME / 2 - 10 - 7 * i, 16, 16, WASH if i else RED)


def _figure(pen: _Pen, x: float, head: float, top: float) -> None:
    # Half an outline, as (across, down) in heads.
    side = [(0.14, 0.9), (0.17, 1.16), (0.62, 1.32), (0.76, 1.55), (0.88, 2.7), (0.84, 3.7)]
    side += [(0.68, 3.7), (0.62, 2.6), (0.52, 2.1), (0.46, 2.9), (0.7, 3.9), (1.0, 7.2)]
    outline = [*side, *((-across, down) for across, down in reversed(side))]
    pen.oval(x, top + 7.2 * head, 1.5 * head, 0.22 * head, WASH)
    pen.shape(*(v for a, d in outline for v in (x + a * head, top + d * head)), fill=INK)
    pen.oval(x, top + head / 2, 0.38 * head, head / 2, INK)


def _caption(draw: ImageDraw.ImageDraw, shot: dict[str, Any]) -> None:
    def write(x: int, y: int, text: str, size: int, fill: str, anchor: str = "la") -> None:
        # Pillow's own font has little beyond ASCII.
        plain = unicodedata.normalize("NFKD", text).translate(_PLAIN)
        draw.text((x, y), plain, fill, ImageFont.load_default(size), anchor=anchor)

    framing = (str(shot[k]) for k in ("size", "angle", "movement", "lens") if shot.get(k))
    heading = f"{str(shot.get('id')).upper()}    {'  /  '.join(framing)}"
    timing = f"{shot['seconds']} s    " if shot.get("seconds") else ""
    write(24, FRAME + 12, textwrap.shorten(heading, 66), 23, "#f0b27a")
    write(WIDTH - 24, FRAME + 12, f"{timing}take {shot.get('take', 1)}", 23, "#f0b27a", "ra")
    words = str(shot.get("description") or shot.get("prompt") or shot.get("text") or "")
    for i, line in enumerate(textwrap.wrap(words, 82, max_lines=3, placeholder="...")):
        write(24, FRAME + 48 + 28 * i, line, 22, PAPER)
    if shot.get("note"):
        draw.rectangle((0, 0, WIDTH, 36), RED)
        write(24, 6, textwrap.shorten(f"Retake: {shot['note']}", 92, placeholder="..."), 20, PAPER)


_PLAIN = str.maketrans("‘’“”–—", "''\"\"--") | dict.fromkeys(range(0x300, 0x370))
