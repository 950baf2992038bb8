"""A search through SearXNG, Brave or Tavily, with the results in one shape."""

import html
import os
import re
from typing import Any

import aiohttp
from msgspec import DecodeError, Struct, json

from ... import __version__
from ...core.errors import Refusal, not_set
from ...core.settings.web import Search
from .bodies import read_up_to

MAX_RESULTS = 8
MAX_ANSWER_BYTES = 4 << 20
MAX_URL_CHARACTERS = 2000
TIMEOUT_SECONDS = 30.0
_NAMES = {"searxng": "SearXNG", "brave": "Brave Search", "tavily": "Tavily"}
_URLS = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}
# Brave marks the query's words in its snippets.
_EMPHASIS = re.compile(r"</?strong>")


class Hit(Struct):
    title: str
    url: str
    snippet: str


class _Result(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    # Brave's name for `content`.
    description: str | None = None


class _SearchResponse(Struct):
    results: list[_Result] | None = None
    # Brave nests its results, and leaves this out when it has none.
    web: "_SearchResponse | None" = None
    type: str = ""
    # SearXNG answers 200 even if all its engines failed, and lists each with its cause.
    unresponsive_engines: list[list[Any]] = []


async def search(settings: Search, query: str) -> list[Hit]:
    name, key = _NAMES[settings.provider], _key(settings)
    try:
        status, body = await _ask(settings, key, query)
    except TimeoutError:
        raise Refusal("unavailable", f"{name} took over {TIMEOUT_SECONDS:g} seconds") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise Refusal("unavailable", f"{name} is not reachable: {_safe(error, key)}") from None
    if status != 200:
        cause = _safe(_cause(settings, status, body), key)
        raise Refusal("unavailable", f"{name} answered with status {status}: {cause}")
    return _hits(name, body)


def _key(settings: Search) -> str:
    if not settings.api_key_env:
        return ""
    if key := os.environ.get(settings.api_key_env, "").strip():
        return key
    raise Refusal("unavailable", not_set(settings.api_key_env))


def _safe(text: object, key: str) -> str:
    shown = str(text).replace(key, "***") if key else str(text)
    return shown[:300].encode(errors="replace").decode()


async def _ask(settings: Search, key: str, query: str) -> tuple[int, bytes]:
    """The owner chose the address, so it may be private. A redirect could take the key away."""
    base = (settings.url or _URLS[settings.provider]).rstrip("/").removesuffix("/search")
    headers = {"Accept": "application/json", "User-Agent": f"wakeful/{__version__}"}
    method, url = "GET", f"{base}/search"
    sent: dict[str, Any] = {"params": {"q": query, "format": "json"}}
    if settings.provider == "brave":
        url, sent = f"{base}/res/v1/web/search", {"params": {"q": query, "count": MAX_RESULTS}}
        headers["X-Subscription-Token"] = key
    elif key:
        headers["Authorization"] = f"Bearer {key}"
    if settings.provider == "tavily":
        method, sent = "POST", {"json": {"query": query, "max_results": MAX_RESULTS}}
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
        session.request(method, url, headers=headers, allow_redirects=False, **sent) as response,
    ):
        return response.status, await read_up_to(response, MAX_ANSWER_BYTES)


def _cause(settings: Search, status: int, body: bytes) -> str:
    if settings.provider == "searxng" and status == 403:
        return "the owner must add `json` to `search.formats` in its settings.yml"
    try:
        answer = json.decode(body)
    except DecodeError:
        answer = None
    match answer:
        case {"error": {"detail": str(said)}} | {"detail": {"error": str(said)}}:
            return said  # Brave's, or Tavily's
        case {"error": str(said)} | {"detail": str(said)}:
            return said
    if status == 429:
        return "too many searches; try later"
    if 300 <= status < 400:
        return "a redirect, which is not followed; reword the query, or check `web.search.url`"
    return "it gave no reason"


def _hits(name: str, body: bytes) -> list[Hit]:
    try:
        answer = json.decode(body, type=_SearchResponse)
    except DecodeError:
        answer = _SearchResponse()
    results = (answer.web or answer).results
    if results is None and answer.type != "search":
        raise Refusal("unavailable", f"that was not {name}'s answer; check `web.search.url`")
    if not results and answer.unresponsive_engines:
        causes = "; ".join(": ".join(map(str, it)) for it in answer.unresponsive_engines)
        raise Refusal("unavailable", f"{name} found nothing, and engines failed: {causes[:300]}")
    hits = [
        Hit(_plain(it.title, 150), it.url, _plain(it.content or it.description, 400))
        for it in results or ()
        if it.url and it.url.startswith("http") and len(it.url) <= MAX_URL_CHARACTERS
    ]
    return hits[:MAX_RESULTS]


def _plain(text: str | None, most: int) -> str:
    return " ".join(html.unescape(_EMPHASIS.sub("", text or "")).split())[:most]
