"""One POST through a provider's SDK, read as a stream of JSON events."""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable
from functools import partial
from types import ModuleType
from typing import Any

import aiohttp
import httpx2

from ..core.prompt import ModelError
from .endpoint import Endpoint
from .failures import Unserved, ended_early, reported, retry_after_seconds
from .wire import Json, decode

CONNECT_SECONDS = 30
# llama.cpp and uvicorn close an idle connection after five seconds.
KEEP_ALIVE_SECONDS = 4
MAX_ANSWER_CHARACTERS = 256 << 20
MAX_LISTING_BYTES = 8 << 20
PLAIN_HEADERS = {"accept", "content-type", "user-agent", "anthropic-version"}
HANG_UPS = (aiohttp.ServerDisconnectedError, ConnectionResetError, BrokenPipeError)
DONE: Json = {"type": "[DONE]"}


class Transport:
    """Both SDKs come from one generator, so one class drives either."""

    def __init__(self, endpoint: Endpoint, sdk: ModuleType, client: Callable[..., Any]) -> None:
        self.endpoint, self.sdk = endpoint, sdk
        self.pooled_until = 0.0
        # The default pool's cost grows with the calls that wait. To aiohttp, 0 is no limit.
        pool = sdk.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=0, keepalive_expiry=KEEP_ALIVE_SECONDS),
            follow_redirects=False,
            trust_env=not endpoint.is_local,
        )
        self.client = client(
            # Given no key, an SDK would look for credentials by itself.
            api_key="set for each call",
            base_url=endpoint.url,
            default_query=endpoint.query,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=pool,
        )
        # The SDKs take headers from the environment, which are meant for the provider alone.
        names = self.client.default_headers if endpoint.settings.base_url else ()
        private = [name for name in names if name.lower() not in PLAIN_HEADERS]
        self.withheld = dict.fromkeys([*private, "Authorization"], sdk.Omit())

    async def post(self, body: bytes, take: Callable[[Json], None]) -> None:
        """Passes each event to `take`. An answer that is not streamed is one event."""
        seconds, response = self.endpoint.settings.timeout_seconds, None
        try:
            async with asyncio.timeout(seconds):
                response = await self._send(body)
                try:
                    await _read(response, take)
                finally:
                    await response.aclose()
                    self.pooled_until = time.monotonic() + KEEP_ALIVE_SECONDS
        except self.sdk.APIStatusError as error:
            wait_seconds = retry_after_seconds(error.response.headers)
            is_refusal = error.status_code in (400, 422)
            raise reported(
                error.body, error.status_code, wait_seconds, body if is_refusal else b""
            ) from None
        except (self.sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            cause = f"the connection failed: {_in_words(_reason(error))}"
            if response is not None:
                raise ModelError("passing", cause) from None
            # A server that hangs up on a request may do so for that request alone.
            is_hang_up = isinstance(_reason(error), HANG_UPS)
            raise Unserved("passing" if is_hang_up else "busy", cause) from None
        except TimeoutError:
            cause = f"no complete answer in {seconds:g} s (`timeout_seconds`)"
            raise ModelError("passing", cause) from None

    async def get(self, url: str) -> object:
        """The JSON at a URL of this server, or None if it has none. Raises if it is not up."""
        options = {"headers": self.withheld | self.endpoint.credentials()}
        try:
            response = await self.client.get(
                url, cast_to=httpx2.Response, options=options, stream=True
            )
            try:
                body = bytearray()
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > MAX_LISTING_BYTES:
                        return None
                return decode(body.decode())
            finally:
                await response.aclose()
        except self.sdk.APIStatusError as error:
            if error.status_code in (429, 502, 503, 504):
                raise Unserved("busy", f"HTTP {error.status_code}") from None
            return None
        except (self.sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError):
            raise Unserved("busy", "the connection failed") from None
        except (ValueError, RecursionError):
            return None
        finally:
            self.pooled_until = time.monotonic() + KEEP_ALIVE_SECONDS

    async def close(self) -> None:
        await self.client.close()

    async def _send(self, body: bytes) -> httpx2.Response:
        headers = self.withheld | self.endpoint.credentials()
        send: Callable[[], Awaitable[httpx2.Response]] = partial(
            self.client.post,
            self.endpoint.url,
            cast_to=httpx2.Response,
            content=body,
            # With no key given, an SDK draws a random one, which it never sends.
            options={"headers": headers, "idempotency_key": ""},
            stream=True,
        )
        may_reuse = time.monotonic() < self.pooled_until
        try:
            return await send()
        except self.sdk.APIConnectionError as error:
            if not (may_reuse and isinstance(_reason(error), HANG_UPS)):
                raise
        # llama.cpp promises to keep a connection, then closes it after a stream. A request
        # that went down it just then was never read.
        return await send()


async def _read(response: httpx2.Response, take: Callable[[Json], None]) -> None:
    kind = response.headers.get("content-type", "").lower()
    if not kind.startswith("text/event-stream"):
        await response.aread()
        if "html" in kind:
            raise Unserved("lasting", "the answer is a web page. Check `base_url`.")
        take(_event(response.text))
        return
    # Every event stream is UTF-8, and reading that from the header is slow.
    response.encoding = "utf-8"
    size = 0
    async for event in httpx2.EventSource(response, MAX_ANSWER_CHARACTERS):
        size += len(event.data)
        if size > MAX_ANSWER_CHARACTERS:
            raise ModelError("lasting", "the answer does not end. Set `max_output_tokens`.")
        if event.event == "error":
            raise reported(_event(event.data) if event.data.startswith("{") else event.data)
        if event.data.strip():
            take(_event(event.data))


def _event(text: str) -> Json:
    if text.strip() == "[DONE]":
        return DONE
    try:
        event = decode(text)
    except (ValueError, RecursionError):
        raise ended_early() from None
    if not isinstance(event, dict):
        raise Unserved("lasting", "the answer is not a JSON object. Check `base_url`.")
    if event.get("error") or "error" in (event.get("type"), event.get("object")):
        raise reported(event)
    return event


def _reason(error: BaseException) -> BaseException:
    """Return the innermost cause, since the layers above it call every failure a timeout."""
    while error.__cause__ and not isinstance(error, ssl.SSLError | aiohttp.ClientPayloadError):
        error = error.__cause__
    return error


def _in_words(error: BaseException) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused. Is the server running?"
    if isinstance(error, TimeoutError | asyncio.CancelledError):
        return "timed out"
    return str(error) or type(error).__name__
