"""What every HTTP request passes: the checks of its Host and Origin, and how errors look."""

import logging
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Struct, json
from yarl import URL

from ..core.engine import explain
from ..core.errors import Code, Damage, Refusal
from .site import Site

log = logging.getLogger(__name__)

STATUS: dict[Code, int] = {
    "invalid": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "stale": 409,
    "key_reused": 409,
    "conflict": 409,
    "too_large": 413,
    "overloaded": 429,
    "unavailable": 503,
}
_RETRY = {"Retry-After": "1"}
_HEADERS: dict[Code, dict[str, str]] = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "overloaded": _RETRY,
    "unavailable": _RETRY,
}


class Error(Struct, omit_defaults=True):
    code: Code
    message: str
    # With `stale`: the value as it is now.
    current: Any = None


class ErrorBody(Struct):
    error: Error


def json_response(answer: object, status: int = 200) -> web.Response:
    return web.Response(body=json.encode(answer), status=status, content_type="application/json")


def error_response(refusal: Refusal) -> web.Response:
    message = str(refusal).encode(errors="replace").decode()
    body = ErrorBody(Error(refusal.code, message, refusal.current))
    response = json_response(body, STATUS[refusal.code])
    response.headers.update(_HEADERS.get(refusal.code, {}))
    return response


async def guard(site: Site, handler: Handler, request: web.Request) -> web.StreamResponse:
    """Check a request and turn errors into JSON. It wraps the app, as a middleware is slower."""
    try:
        # A webhook proves itself by its signature, and comes under any name that a tunnel has.
        if (foreign := _foreign(site, request)) and not request.path.startswith("/hooks/"):
            raise Refusal("forbidden", foreign)
        return await handler(request)
    except Refusal as refusal:
        return error_response(refusal)
    except web.HTTPNotFound:
        return error_response(Refusal("not_found", f"there is nothing at {request.path[:200]}"))
    except web.HTTPMethodNotAllowed as error:
        response = error_response(Refusal("invalid", f"use {error.headers['Allow']} here"))
        response.set_status(error.status)
        response.headers["Allow"] = error.headers["Allow"]
        return response
    except Damage as damage:
        log.error("%s", damage)
        return error_response(Refusal("unavailable", explain(damage)))


def _foreign(site: Site, request: web.Request) -> str:
    """Say why the request's Host or Origin header is not ours, or give "" if both are."""
    settings, headers = site.actors.setup.home.settings, request.headers
    host = headers.get("Host", "localhost")
    if not _is_ours(host, settings.listen, settings.public_url):
        return f"this Host is not {host[:100]!r}; behind a proxy, set `public_url`"
    origin = headers.get("Origin")
    if origin is not None and origin not in (f"http://{host}", str(URL(site.public_url).origin())):
        return "requests from other sites' pages are refused"
    return ""


@lru_cache(64)
def _is_ours(host: str, listen: str, public_url: str | None) -> bool:
    """Accept our own names and any IP address. DNS rebinding needs a name of the attacker's."""
    try:
        name = URL(f"http://{host}").host
        names = "localhost", URL(f"http://{listen}").host, URL(public_url or "").host
        return bool(name and (name in names or ip_address(name)))
    except ValueError:
        return False


async def read_body(
    request: web.Request, most_bytes: int, setting: str = "`door.max_body_bytes`"
) -> bytes:
    """Read a body up to `most_bytes`. aiohttp's own limit could not change at a reload."""
    content = request.content
    try:
        first = content.read_nowait()
        if content.at_eof() and len(first) <= most_bytes:
            return first
        body = bytearray(first)
        while max(len(body), request.content_length or 0) <= most_bytes:
            if content.at_eof():
                return bytes(body)
            body += content.read_nowait() or await content.readany()
    except (web.RequestPayloadError, ConnectionError):
        raise Refusal("invalid", "the body is cut short or badly encoded") from None
    raise Refusal("too_large", f"the body is over {most_bytes:,} bytes ({setting})")
