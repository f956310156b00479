"""Reading a take's bytes, which may be anything."""

from io import BytesIO

from PIL import Image, ImageFile


def picture(data: bytes) -> ImageFile.ImageFile | None:
    """None unless the bytes are a whole PNG, JPEG, WebP or GIF, of a size that is safe to open."""
    try:
        image = Image.open(BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF"))
        image.load()
    except (OSError, ValueError, TypeError, Image.DecompressionBombError):
        return None
    return image
