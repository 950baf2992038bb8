"""Images are scaled to what a model takes."""

import asyncio
import random
import threading
from base64 import b64decode, b64encode
from io import BytesIO

import pytest
from PIL import Image as Pillow
from support.servers.provider import PROMPT, Server

from wakeful.core.prompt import Image, Input, Memo, ModelRequest
from wakeful.models import images


def saved(picture, kind="PNG", **options):
    data = BytesIO()
    picture.save(data, kind, **options)
    return Image(images.TYPES[kind], b64encode(data.getvalue()).decode())


def opened(image):
    return Pillow.open(BytesIO(b64decode(image.base64)))


def test_a_tall_screenshot_is_scaled_once_and_off_the_loop(monkeypatch):
    server, threads, fit = Server("messages", images=True), [], images.fit
    monkeypatch.setattr(images, "fit", lambda it: threads.append(threading.get_ident()) or fit(it))
    request = ModelRequest(
        PROMPT, (Input("see", (saved(Pillow.new("RGB", (857, 8570))),)),), memo=Memo()
    )

    async def twice():
        async with server.model() as model:
            for _ in range(2):
                await model.answer(request, len)

    asyncio.run(twice())
    source = server.body["messages"][0]["content"][1]["source"]
    assert opened(Image(source["media_type"], source["data"])).size == (200, 2000)
    assert len(threads) == 1
    assert threads != [threading.get_ident()]


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("P", "GIF"), ("RGBA", "WEBP"), ("CMYK", "JPEG"), ("I;16", "PNG"), ("LA", "PNG")],
)
def test_any_kind_of_image_is_scaled_to_the_limit_for_many(mode, kind):
    fitted = images.fit(saved(Pillow.new(mode, (2100, 21)), kind))
    assert opened(fitted).size == (2000, 20)
    assert images.TYPES[opened(fitted).format] == fitted.media_type


def test_a_photo_stays_upright():
    exif = Pillow.Exif()
    exif[274] = 6
    assert opened(images.fit(saved(Pillow.new("RGB", (4000, 40)), "JPEG", exif=exif))).size == (
        20,
        2000,
    )


def test_a_small_image_keeps_its_bytes_and_gets_its_true_type():
    image = saved(Pillow.new("RGB", (9, 9)))
    assert images.fit(Image("image/jpeg", image.base64)) == image


def test_a_heavy_image_is_made_lighter(monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 20_000)
    noise = Pillow.frombytes("RGB", (100, 100), random.Random(1).randbytes(30_000))
    assert len(b64decode(images.fit(saved(noise)).base64)) < 20_000


def test_an_image_too_large_to_open_is_left_out():
    huge = Input("see", (saved(Pillow.new("1", (8100, 8100))),))
    assert "image was left out" in str(Server("chat", images=True).sent(huge))
