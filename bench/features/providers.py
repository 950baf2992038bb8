"""One request of each model API, through its SDK, to a server on loopback."""

import time

import uvloop
from provider_server import APIS, PROMPT, Server, saying

from wakeful.core.prompt import Answer, Call, Input, Memo, Request, Result

from ..measure import TYPICAL_SECONDS, median_ms_async

SIZE = "a transcript of 100 entries; an answer in 100 pieces"
TEXT = "The build fails on main again after a change to the parser. " * 5


async def _request_ms(api: str, request: Request, pieces: int) -> float:
    server = Server(api)

    async def seconds() -> float:
        server.replies.append(saying(api, *["word "] * pieces))
        began = time.perf_counter()
        await model.answer(request, server.drafts.append)
        return time.perf_counter() - began

    async with server.model() as model:
        await seconds()
        return await median_ms_async(seconds, TYPICAL_SECONDS)


def run(scale: int) -> dict[str, float]:
    entries = []
    for id in (f"call_{number}" for number in range(25 * scale)):
        looked = Answer(calls=(Call(id, "look", '{"at": "the log"}'),))
        entries += [Input(TEXT), looked, Result(id, TEXT), Answer(TEXT)]
    long = (*entries, Input(TEXT))
    shapes = {
        "long transcript": (Request(PROMPT, long), 1),
        "long transcript, sent before": (Request(PROMPT, long, memo=Memo()), 1),
        "long answer": (Request(PROMPT, (Input(TEXT),)), 100 * scale),
    }
    return {
        f"model call ({shape}), {api} API": uvloop.run(_request_ms(api, *given))
        for shape, given in shapes.items()
        for api in APIS
    }
