"""One POST to a model's server, read as a stream of JSON events."""

import asyncio
import ssl
import time
from collections.abc import Callable
from contextlib import suppress

import aiohttp
import httpx2
from yarl import URL

from ..core.prompt import ModelError
from .endpoint import Endpoint
from .failures import Unserved, reported, retry_after_seconds
from .pacing import EAGER_SECONDS, Pacer
from .proxies import proxy_for
from .sse import EventSplitter
from .wire import decode

CONNECT_SECONDS = 30
# llama.cpp and uvicorn close an idle connection after five seconds.
KEEP_ALIVE_SECONDS = 4
MAX_ANSWER_BYTES = 256 << 20
MAX_PAGE_BYTES = 8 << 20
HANG_UPS = (aiohttp.ServerDisconnectedError, ConnectionResetError, BrokenPipeError)
# A body that breaks the rules of HTTP raises the second.
HTTP_FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError)

# It gets the name and the data of all the events that came in one read.
Take = Callable[[list[tuple[bytes, bytes]]], None]


class Transport:
    """Making one reads the system's certificates, so it is not done on the loop."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._url = self._with_query(endpoint.url)
        self._proxy = None if endpoint.is_local else proxy_for(self._url)
        # These are the certificates that transcription and MCP trust too.
        self._tls = endpoint.is_local or httpx2.create_ssl_context()
        self._headers = endpoint.headers()
        self._session: aiohttp.ClientSession | None = None
        self._pacer = Pacer()
        self._pooled_until = 0.0

    async def post(self, body: bytes, take: Take) -> None:
        """Passes the events to `take`. An answer that is not streamed is one event."""
        seconds, response = self.endpoint.settings.timeout_seconds, None
        try:
            async with asyncio.timeout(seconds):
                response = await self._send(body)
                try:
                    if not 200 <= response.status < 300:
                        raise await _refusal(response, body)
                    await self._read(response, take)
                finally:
                    self._release(response)
        except HTTP_FAILURES as error:
            cause = f"the connection failed: {_in_words(_reason(error))}"
            if response is not None:
                raise ModelError("passing", cause) from None
            # Such a proxy is still tried, since some take HTTP on the same port.
            if (self._proxy or "").lower().startswith("socks"):
                cause += " (the proxy is a SOCKS one; name an HTTP proxy in `HTTPS_PROXY`)"
            # A server that hangs up on a request may do so for that request alone.
            is_hang_up = isinstance(_reason(error), HANG_UPS)
            raise Unserved("passing" if is_hang_up else "busy", cause) from None
        except TimeoutError:
            cause = f"no complete answer in {seconds:g} s (`timeout_seconds`)"
            raise ModelError("passing", cause) from None

    async def get(self, url: str) -> object:
        """The JSON at a URL of this server, or None if it has none. Raises if it is not up."""
        try:
            response = await self._request("GET", self._with_query(url))
            try:
                if response.status in (429, 502, 503, 504):
                    raise Unserved("busy", f"HTTP {response.status}")
                page = await _at_most(response, MAX_PAGE_BYTES)
            finally:
                self._release(response)
        except HTTP_FAILURES:
            raise Unserved("busy", "the connection failed") from None
        try:
            return decode(page.decode()) if 200 <= response.status < 300 else None
        except (ValueError, RecursionError):
            return None

    async def close(self) -> None:
        self._pacer.close()
        if self._session:
            await self._session.close()

    def _with_query(self, url: str) -> URL:
        return URL(url).with_query(self.endpoint.query)

    async def _request(
        self, method: str, url: URL, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        if not self._session:
            # `max_calls` limits the calls, so the pool does not.
            pool = aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, ssl=self._tls
            )
            timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS)
            self._session = aiohttp.ClientSession(connector=pool, timeout=timeout)
        # A session's own headers would go to the proxy too, so each request is given them.
        headers = self._headers | self.endpoint.credentials()
        return await self._session.request(
            method, url, data=body, headers=headers, proxy=self._proxy, allow_redirects=False
        )

    async def _send(self, body: bytes) -> aiohttp.ClientResponse:
        may_reuse = time.monotonic() < self._pooled_until
        try:
            return await self._request("POST", self._url, body)
        except aiohttp.ClientConnectionError as error:
            if not (may_reuse and isinstance(_reason(error), HANG_UPS)):
                raise
        # llama.cpp promises to keep a connection, then closes it after a stream. A request
        # that went down it just then was never read.
        return await self._request("POST", self._url, body)

    def _release(self, response: aiohttp.ClientResponse) -> None:
        """Closes the connection if the response is unfinished, which stops the model."""
        response.release()
        self._pooled_until = time.monotonic() + KEEP_ALIVE_SECONDS

    async def _read(self, response: aiohttp.ClientResponse, take: Take) -> None:
        kind = response.headers.get("Content-Type", "").lower()
        if "html" in kind:
            raise Unserved("lasting", "the answer is a web page. Check `base_url`.")
        if not kind.startswith("text/event-stream"):
            whole = await _at_most(response, MAX_ANSWER_BYTES)
            _check_size(response)
            take([(b"", whole)])
            return
        splitter, eager_until = EventSplitter(), time.monotonic() + EAGER_SECONDS
        while piece := await response.content.readany():
            _check_size(response)
            take(splitter.feed(piece))
            if time.monotonic() > eager_until:
                self._pacer.rest(response)


def _check_size(response: aiohttp.ClientResponse) -> None:
    if response.content.total_bytes > MAX_ANSWER_BYTES:
        raise ModelError("lasting", "the answer does not end. Set `max_output_tokens`.")


async def _at_most(response: aiohttp.ClientResponse, size_bytes: int) -> bytes:
    """The body, or its beginning if it is longer than that."""
    body = bytearray()
    while len(body) <= size_bytes and (piece := await response.content.readany()):
        body += piece
    return bytes(body)


async def _refusal(response: aiohttp.ClientResponse, request: bytes) -> ModelError:
    said: object = None
    # The status holds even if the body breaks off, or is not JSON.
    with suppress(*HTTP_FAILURES, ValueError, RecursionError):
        said = text = (await _at_most(response, MAX_PAGE_BYTES)).decode(errors="replace").strip()
        said = decode(text)
    echoed = request if response.status in (400, 422) else b""
    return reported(said, response.status, retry_after_seconds(response.headers), echoed)


def _reason(error: BaseException) -> BaseException:
    """Return the innermost cause, since the layers above it say less."""
    while error.__cause__ and not isinstance(error, ssl.SSLError | aiohttp.ClientPayloadError):
        error = error.__cause__
    return error


def _in_words(error: BaseException) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "connection refused. Is the server running?"
    if isinstance(error, TimeoutError | asyncio.CancelledError):
        return "timed out"
    # The texts of these two hold the proxy's URL, which may hold its password.
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.InvalidURL):
        return "the proxy's URL is not valid"
    return str(error) or type(error).__name__
