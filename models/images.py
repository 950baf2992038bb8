"""Scales images to what every provider takes."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

from ..core.prompt import Answer, Entry, Image

# This is Anthropic's limit for requests with over 20 images. It always applies, so that an image
# that was sent never has to change.
MAX_SIDE_PIXELS = 2000
MAX_BYTES = 3_750_000  # 5 MB as base64
MAX_DECODED_PIXELS = 64_000_000
TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "GIF": "image/gif", "WEBP": "image/webp"}
# One image at a time, since each may take 256 MB while it is decoded.
_WORKER = ThreadPoolExecutor(1, "images")

# This maps each image to what is sent for it, or to None if it is too large to open.
Fitted = dict[Image, Image | None]


async def fit_all(entries: Iterable[Entry], known: Fitted) -> Fitted:
    fitted: Fitted = {}
    for image in [image for it in entries if not isinstance(it, Answer) for image in it.images]:
        if image in known:
            fitted[image] = known[image]
        elif image not in fitted:
            fitted[image] = await asyncio.get_running_loop().run_in_executor(_WORKER, fit, image)
    return fitted


def fit(image: Image) -> Image | None:
    """Shrink an image to the limits. One that cannot be read is left for the server to judge."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        data = b64decode(image.base64)
        picture: Pillow.Image = Pillow.open(BytesIO(data), formats=list(TYPES))
        media_type = TYPES.get(picture.format or "", "image/jpeg")  # a camera's MPO is a JPEG
        if max(picture.size) <= MAX_SIDE_PIXELS and len(data) <= MAX_BYTES:
            return Image(media_type, image.base64)
        picture.draft("RGB", (MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
        if picture.width * picture.height > MAX_DECODED_PIXELS:
            return None
        mode = "RGBA" if picture.has_transparency_data else "RGB"
        picture = picture if picture.mode == mode else picture.convert(mode)
        picture.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
        picture = ImageOps.exif_transpose(picture)
    except Pillow.DecompressionBombError:
        return None
    except (OSError, ValueError, SyntaxError):
        return image
    saved = BytesIO()
    if media_type != "image/jpeg":  # PNG keeps a screenshot's text sharp
        picture.save(saved, "PNG")
    if 0 < saved.tell() <= MAX_BYTES:
        return Image("image/png", b64encode(saved.getvalue()).decode())
    flat, saved = Pillow.new("RGB", picture.size, "white"), BytesIO()
    flat.paste(picture, mask=picture if mode == "RGBA" else None)
    flat.save(saved, "JPEG", quality=80)
    return Image("image/jpeg", b64encode(saved.getvalue()).decode())
