"""The accepted takes, cut to time, as an MP4. It needs the extra `video`."""

from io import BytesIO

import av
from PIL import Image, ImageDraw, ImageFont, ImageOps

from filmlog.log import Log
from filmlog.pictures import opaque, picture
from filmlog.projections.running_order import Clip, running_order
from filmlog.projections.state import State
from filmlog.words import clip as shortened

SIZE = (960, 540)
RATE = 24
# The same film must give the same bytes, or a hand-over that was killed couldn't be finished.
# x264's output otherwise depends on its threads and on the processor.
_X264 = {"preset": "veryfast", "tune": "stillimage", "x264-params": "threads=1:cpu-independent=1"}


def mp4(log: Log, state: State, comment: str) -> bytes:
    """H.264 at a steady frame rate, which browsers play and editing programs import."""
    out = BytesIO()
    with av.open(out, "w", format="mp4") as video:
        video.metadata["comment"] = comment
        stream = video.add_stream("libx264", RATE, dict(_X264))
        stream.width, stream.height = SIZE
        stream.pix_fmt = "yuv420p"
        frames, seconds = 0, 0.0
        for clip in running_order(state):
            still = av.VideoFrame.from_image(_still(log, state, clip))  # type: ignore[no-untyped-call]
            still = still.reformat(format=stream.pix_fmt)
            seconds += clip.seconds  # The running total is rounded, so that errors don't add up.
            for _ in range(max(1, round(seconds * RATE) - frames)):
                still.pts = frames
                frames = frames + 1
                video.mux(stream.encode(still))
        video.mux(stream.encode())
    return out.getvalue()


def _still(log: Log, state: State, clip: Clip) -> Image.Image:
    if not clip.take:
        item = state.items.get(clip.item)
        return slate(clip.item, "skipped" if item and item.skipped else "no take yet")
    data = log.assets.get(clip.take.payload.sha256)
    if data is None:
        return slate(clip.item, "the take's file is missing")
    if not (image := picture(data)):
        return slate(clip.item, "the take isn't a picture")
    return ImageOps.pad(opaque(image), SIZE)


def slate(item: str, why: str) -> Image.Image:
    """What holds a shot's place when there is no picture of it."""
    card = Image.new("RGB", SIZE, "#2e2a27")
    words = f"{shortened(item, 32)}\n{why}"
    font = ImageFont.load_default(48)
    middle = (SIZE[0] / 2, SIZE[1] / 2)
    ImageDraw.Draw(card).text(middle, words, "#f6f0e4", font, "mm", spacing=24, align="center")
    return card
