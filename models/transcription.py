"""One call to the OpenAI-compatible API for transcription."""

import asyncio
from typing import NamedTuple

import httpx2
from msgspec import DecodeError, Struct, json

from ..core.model_calls.settings import ModelSettings, Transcription
from ..core.prompt import ModelError, Usage
from ..core.sources.files import File
from .endpoint import Endpoint

CONNECT_SECONDS = 10
MAX_ERROR_CHARACTERS = 300


class _Billed(Struct):
    """A model is billed either by tokens or by the length of the sound."""

    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


class _TranscriptionResponse(Struct):
    text: str
    usage: _Billed | None = None


class Heard(NamedTuple):
    """`why` says why there are no words. A call that broke off may have cost something too."""

    words: str = ""
    why: str = ""
    may_have_cost: bool = False
    may_pass: bool = False
    usage: Usage = Usage()
    seconds: float = 0


async def transcribe(settings: Transcription, file: File) -> Heard:
    model = ModelSettings(
        "openai", settings.model, base_url=settings.base_url, api_key_env=settings.api_key_env
    )
    try:
        endpoint = Endpoint(model)
        headers = endpoint.credentials()
    except ModelError as error:
        return Heard(why=str(error))
    url = endpoint.base.removesuffix("/audio/transcriptions") + "/audio/transcriptions"
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    # Making a client reads the system's certificates, which would hold up the loop.
    client = await asyncio.to_thread(
        httpx2.AsyncClient, timeout=timeout, trust_env=not endpoint.is_local
    )
    try:
        async with client, asyncio.timeout(settings.timeout_seconds):
            response = await client.post(
                url,
                params=endpoint.query,
                headers=headers,
                data={"model": settings.model, "response_format": "json"},
                files={"file": (file.name, file.data, file.media_type)},
            )
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        return Heard(why=f"no connection to {url}", may_pass=True)
    except (httpx2.HTTPError, TimeoutError) as error:
        return Heard(why=f"{url} did not answer ({type(error).__name__})", may_have_cost=True)
    if (status := response.status_code) != 200:
        said = endpoint.without_secrets(response.text)[:MAX_ERROR_CHARACTERS]
        return Heard(
            why=f"{url} answered {status}: {said}", may_pass=status == 429 or status >= 500
        )
    try:
        answer = json.decode(response.content, type=_TranscriptionResponse)
    except (DecodeError, UnicodeError):
        return Heard(why=f"{url} answered with no transcription", may_have_cost=True)
    billed = answer.usage or _Billed()
    usage = Usage(billed.input_tokens, output_tokens=billed.output_tokens)
    return Heard(answer.text.strip(), may_have_cost=True, usage=usage, seconds=billed.seconds)
