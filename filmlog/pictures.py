"""Reading a take's bytes, which may be anything."""

from io import BytesIO

from PIL import Image, ImageFile, ImageOps, ImageStat


def picture(data: bytes) -> ImageFile.ImageFile | None:
    """None unless the bytes are a whole PNG, JPEG, WebP or GIF, of a size that is safe to open.

    A photo is turned the way up that its camera recorded.
    """
    try:
        image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF"))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError):
        return None
    return image


def opaque(image: Image.Image) -> Image.Image:
    """The picture in plain RGB. A clear ground becomes white, or black under a pale drawing."""
    if image.mode == "I;16":  # Converting would clip its greys to white.
        image = image.point(lambda level: level / 256)
    image = image.convert("RGBA")
    ink = ImageStat.Stat(image.convert("L"), mask=image.getchannel("A"))
    is_pale = ink.sum[0] > 200 * ink.count[0]
    ground = Image.new("RGBA", image.size, "black" if is_pale else "white")
    return Image.alpha_composite(ground, image).convert("RGB")
