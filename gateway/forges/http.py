"""Requests to a forge's API, with paging, conditional requests and rate limits."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import responses
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from ... import __version__
from ...core.forges.settings import Forge
from ...tools.git.remote import token_of
from ...tools.web.bodies import read_up_to

T = TypeVar("T")

TIMEOUT_SECONDS = 30
MAX_BODY_BYTES = 16 << 20
MAX_PAGES = 100
GITHUB_PAGE = 100
MAX_WAIT_SECONDS = 3600
# GitHub asks for this long when it names no time.
USUAL_WAIT_SECONDS = 60


class Unavailable(Exception):
    """No request can succeed for now. The message is in the Host's own words."""

    def __init__(self, why: str, wait_seconds: float = 0, needs_owner: bool = False) -> None:
        super().__init__(why)
        self.wait_seconds, self.needs_owner = wait_seconds, needs_owner


class ForgeRefused(Exception):
    """The forge refused this one request. The message quotes it."""

    def __init__(self, status: int, request: str, said: str) -> None:
        self.status, self.summary = status, f"{request} got {_named(status)}"
        super().__init__(f"{self.summary}: {said}")


@dataclass(frozen=True)
class _ForgeResponse:
    body: bytes
    etag: str
    has_next: bool
    total: int


class ForgeClient:
    def __init__(self, session: aiohttp.ClientSession, forge: Forge, base: str) -> None:
        self._session, self._forge, self._base = session, forge, base
        # The answers of this look and of the last. GitHub counts no request that gets a 304.
        self._answers: dict[URL, _ForgeResponse] = {}
        self._earlier: dict[URL, _ForgeResponse] = {}

    def begin_look(self) -> None:
        self._answers, self._earlier = {}, self._answers or self._earlier

    async def get(self, path: str, shape: type[T]) -> T:
        return _decoded((await self._request("GET", path, {})).body, shape)

    async def send(self, method: str, path: str, body: object, shape: type[T]) -> T:
        return _decoded((await self._request(method, path, {}, body)).body, shape)

    async def every(self, path: str, shape: type[T], within: str = "", **query: str) -> list[T]:
        """All pages of a list, which may be the field `within` of an object.

        It counts the pages itself and follows no link, so the token goes to no other address.
        """
        size = {"per_page": str(GITHUB_PAGE)} if self._forge.type == "github" else {"limit": "50"}
        items: list[msgspec.Raw] = []
        for page in range(1, MAX_PAGES + 1):
            answer = await self._request("GET", path, query | size | {"page": str(page)})
            body = answer.body
            if within:
                body = bytes(_decoded(body, dict[str, msgspec.Raw]).get(within, b"null"))
            found = [] if body.strip() == b"null" else _decoded(body, list[msgspec.Raw])
            items += found
            # Some of Gitea's lists give only their length, and no link. On GitHub, a full page
            # can be unchanged, and so have its old links, while a further one has appeared.
            is_full = self._forge.type == "github" and len(found) == GITHUB_PAGE
            if not (found and (answer.has_next or is_full or len(items) < answer.total)):
                break
        return [_decoded(bytes(it), shape) for it in items]

    async def _request(
        self, method: str, path: str, query: Mapping[str, str], body: object = None
    ) -> _ForgeResponse:
        url = URL(self._base + path, encoded=True).with_query(query)
        headers = {
            "Authorization": f"Bearer {token_of(self._forge)}",
            "Accept": "application/vnd.github+json, application/json",
            "User-Agent": f"wakeful/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if known := self._earlier.get(url) if method == "GET" else None:
            headers["If-None-Match"] = known.etag
        timeout = aiohttp.ClientTimeout(TIMEOUT_SECONDS)
        try:
            async with self._session.request(
                method, url, headers=headers, json=body, allow_redirects=False, timeout=timeout
            ) as response:
                data = await _read(response)
        except TimeoutError:
            raise Unavailable(f"it did not answer in {TIMEOUT_SECONDS} seconds") from None
        except aiohttp.ClientSSLError:
            raise Unavailable("its certificate was not accepted", needs_owner=True) from None
        except aiohttp.ClientError:
            raise Unavailable("the connection failed") from None
        if known and response.status == 304:
            self._answers[url] = known
            return known
        if response.status >= 300:
            said = data.decode(errors="replace").replace(token_of(self._forge), "***")[:500]
            raise _failure(response, f"{method} {url.path}", said)
        total = response.headers.get("X-Total-Count", "")
        answer = _ForgeResponse(
            data,
            etag=response.headers.get("ETag", ""),
            has_next="next" in response.links,
            total=int(total) if total.isdecimal() else 0,
        )
        if answer.etag and method == "GET":
            self._answers[url] = answer
        return answer


async def _read(response: aiohttp.ClientResponse) -> bytes:
    data = await read_up_to(response, MAX_BODY_BYTES + 1)
    if len(data) > MAX_BODY_BYTES:
        raise Unavailable(f"an answer was over {MAX_BODY_BYTES >> 20} MiB")
    return data


def _decoded(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError):
        raise Unavailable("its answer is not that of the API which `type` names") from None


def _named(status: int) -> str:
    return f"{status} {responses.get(status, '')}".rstrip()


def _failure(response: aiohttp.ClientResponse, request: str, said: str) -> Exception:
    status, headers = response.status, response.headers
    is_spent = headers.get("X-RateLimit-Remaining") == "0"
    is_limited = is_spent or "Retry-After" in headers or "rate limit" in said.lower()
    if status == 429 or (status == 403 and is_limited):
        wait_seconds = min(max(_wait_seconds(headers, is_spent), 1), MAX_WAIT_SECONDS)
        return Unavailable("the token is over its rate limit", wait_seconds)
    if status == 401:
        return Unavailable("it does not accept the token (401)", needs_owner=True)
    if status < 400:
        return Unavailable(f"it has moved ({status}); correct `url`", needs_owner=True)
    if status >= 500:
        return Unavailable(f"it answers {_named(status)}")
    return ForgeRefused(status, request, said)


def _wait_seconds(headers: Mapping[str, str], is_spent: bool) -> float:
    try:
        if "Retry-After" in headers:
            return int(headers["Retry-After"])
        if is_spent:
            # The forge's own clock says how far off the reset is, since ours may be wrong.
            date = headers.get("Date")
            now = parsedate_to_datetime(date).timestamp() if date else time.time()
            return int(headers["X-RateLimit-Reset"]) - now + 1
    except (KeyError, ValueError):
        pass
    return USUAL_WAIT_SECONDS
