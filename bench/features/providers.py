"""One request of each model API to a server on loopback."""

import time
from base64 import b64encode
from io import BytesIO

import uvloop
from PIL import Image as Pillow
from support.servers.provider import APIS, PROMPT, Server, refusing, saying

from wakeful.core.prompt import Answer, Call, Image, Input, Memo, ModelRequest, Result

from ..measure import TYPICAL_SECONDS, median_ms_async

SIZE = "a transcript of 100 entries; an answer in 100 pieces"
TEXT = "The build fails on main again after a change to the parser. " * 5


async def _request_ms(
    api: str, request: ModelRequest, pieces: int, refuses_calls: bool = False
) -> float:
    server = Server(api, images=True)
    if refuses_calls:
        server.rule = refusing(lambda body: b'"call00001"' in server.bodies[-1])

    async def seconds() -> float:
        server.replies.append(saying(api, *["word "] * pieces))
        began = time.perf_counter()
        await model.answer(request, server.drafts.append)
        return time.perf_counter() - began

    async with server.model() as model:
        await seconds()
        return await median_ms_async(seconds, TYPICAL_SECONDS)


def _screenshot(height: int) -> Input:
    saved = BytesIO()
    Pillow.linear_gradient("L").resize((1280, height)).convert("RGB").save(saved, "PNG")
    return Input(TEXT, (Image("image/png", b64encode(saved.getvalue()).decode()),))


def run(scale: int) -> dict[str, float]:
    entries = []
    for id in (f"call_{number}" for number in range(25 * scale)):
        looked = Answer(calls=(Call(id, "look", '{"at": "the log"}'),))
        entries += [Input(TEXT), looked, Result(id, TEXT), Answer(TEXT)]
    long = (*entries, Input(TEXT))
    shapes = {
        "long transcript": (ModelRequest(PROMPT, long), 1),
        "long transcript, sent before": (ModelRequest(PROMPT, long, memo=Memo()), 1),
        "long answer": (ModelRequest(PROMPT, (Input(TEXT),)), 100 * scale),
        "long transcript, refused until it is text": (ModelRequest(PROMPT, long), 1, True),
        "screenshot to scale": (ModelRequest(PROMPT, (_screenshot(2100 + 200 * scale),)), 1),
    }
    return {
        f"model call ({shape}), {api} API": uvloop.run(_request_ms(api, *given))
        for shape, given in shapes.items()
        for api in APIS
    }
