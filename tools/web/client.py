"""A bounded GET that connects only to public addresses and to listed hosts."""

import asyncio
import re
import socket
from collections.abc import Collection

import aiohttp
from aiohttp.abc import AbstractResolver
from msgspec import Struct
from msgspec.structs import replace
from yarl import URL

from ... import __version__
from ...core.errors import Refusal
from ..addresses import is_public
from ..documents.reading import MAX_DOCUMENT_BYTES, converted, text_of
from .bodies import read_up_to
from .urls import checked, host_of

MAX_BODY_BYTES = 4 << 20
MAX_REDIRECTS = 10
TIMEOUT_SECONDS = 45.0
_REDIRECTS = (301, 302, 303, 307, 308)
_HTML = ("text/html", "application/xhtml+xml")
_TEXT = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|toml|javascript|sh)")
# Many servers give a document no type of its own, so its content has to tell.
_DOCUMENT = re.compile(
    r"text/(csv|tab-separated-values)|(application|binary)/"
    r"((x-)?pdf|msword|octet-stream|vnd\.(ms-excel|openxmlformats|oasis\.opendocument).*)"
)
_HEADERS = {
    "User-Agent": f"wakeful/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}


class WebPage(Struct, frozen=True, omit_defaults=True):
    url: str
    content_type: str
    text: str
    truncated: bool = False


class ResponseBody(Struct, frozen=True):
    content_type: str
    charset: str
    data: bytes
    is_document: bool
    # Where it came from, after any redirects.
    url: str

    @property
    def is_cut(self) -> bool:
        return not self.is_document and len(self.data) > MAX_BODY_BYTES


class _NotPublic(OSError):
    """Refuses an address.

    It is an OSError so that the connector tries the name's other addresses.
    """


async def fetch(
    url: str,
    hosts: Collection[str],
    resolver: AbstractResolver | None = None,
    *,
    one_host: bool = False,
) -> WebPage:
    """A page or a document as text. With `one_host`, no redirect to another host is followed."""
    body = await download(url, hosts, resolver, one_host=one_host)
    return WebPage(body.url, body.content_type, await text_in(body), body.is_cut)


async def download(
    url: str,
    hosts: Collection[str],
    resolver: AbstractResolver | None = None,
    *,
    one_host: bool = False,
) -> ResponseBody:
    target = checked(URL(), url.strip())
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                answer = await _get(target, _is_listed(target, hosts), resolver)
                if isinstance(answer, ResponseBody):
                    return replace(answer, url=str(target))
                target = checked(target, answer)
                if one_host and host_of(str(target)) != host_of(url):
                    advice = "fetch that, which may need an approval"
                    raise Refusal("forbidden", f"{url} redirects to {target}; {advice}")
    except TimeoutError:
        raise Refusal("unavailable", f"{target} took over {TIMEOUT_SECONDS:g} seconds") from None
    raise Refusal("unavailable", f"{url} redirects more than {MAX_REDIRECTS} times")


def _is_listed(url: URL, hosts: Collection[str]) -> bool:
    names = {name.rstrip(".") for name in (url.host, url.raw_host) if name}
    names |= {f"[{name}]" for name in names}
    names |= {f"{url.host_subcomponent}:{url.port}"}
    return any(host.lower().rstrip(".") in names for host in hosts)


async def _get(url: URL, listed: bool, resolver: AbstractResolver | None) -> ResponseBody | str:
    """The body, or where a redirect points. Each request has its own connection and guard."""
    refused = False

    def guarded_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        # This is the very address that is then connected to, so no later look-up can differ.
        nonlocal refused
        family, kind, protocol, _, address = info
        if not listed and not is_public(address[0]):
            refused = True
            raise _NotPublic("the address is not public")
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(resolver=resolver, socket_factory=guarded_socket)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, trust_env=False) as session,
            session.get(url, headers=_HEADERS, allow_redirects=False) as response,
        ):
            if response.status in _REDIRECTS and "Location" in response.headers:
                return response.headers["Location"]
            return await _body(response)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        if refused and isinstance(error, aiohttp.ClientConnectorError):
            raise Refusal(
                "forbidden",
                f"{url.host} is not on the public internet. "
                "The owner can allow it under `web.hosts` in the bot's profile.",
            ) from None
        cause = str(error)[:300].encode(errors="replace").decode()
        raise Refusal("unavailable", f"{url} could not be fetched: {cause}") from None


async def _body(response: aiohttp.ClientResponse) -> ResponseBody:
    if response.status >= 300:
        raise Refusal("unavailable", f"{response.url} answered with status {response.status}")
    kind = response.content_type if "Content-Type" in response.headers else "text/plain"
    kind = kind.encode("ascii", "replace").decode()
    charset = response.charset or ""
    is_file = bool(_DOCUMENT.fullmatch(kind)) and not (charset and kind.startswith("text/"))
    if not (is_file or _TEXT.fullmatch(kind)):
        raise Refusal("invalid", f"{response.url} is {kind}, which is not text or a document")
    most_bytes = MAX_DOCUMENT_BYTES if is_file else MAX_BODY_BYTES
    if is_file and (response.content_length or 0) > most_bytes:
        raise Refusal("too_large", f"{response.url} is over {most_bytes >> 20} MiB")
    data = await read_up_to(response, most_bytes + 1)
    return ResponseBody(
        kind, charset, data, is_file or data.startswith(b"%PDF-"), str(response.url)
    )


async def text_in(body: ResponseBody) -> str:
    if body.is_document:
        return await text_of(body.data, body.url)
    arguments = ["html" if body.content_type in _HTML else "text", body.charset, body.url]
    data = body.data[:MAX_BODY_BYTES]
    return await converted(f"{__package__}.text_script", arguments, data, body.url)
