"""Declaring an API route. A handler's annotations give its validation and its OpenAPI entry.

A handler takes any of `site`, `reader` (one moment of the journal), `query`, `body`, and the names
in its path. One for POST gives a Change, whose answer is the response, or it is a coroutine.
"""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Annotated, Any, Generic, TypeVar, get_type_hints

import msgspec
from aiohttp import web
from msgspec import Meta, Struct, json

from ...core.errors import Refusal
from ...core.kernel.reader import PAGE, Reader
from ...core.kernel.vocabulary import OWNER
from ..guard import check_token, json_response, read_body
from ..site import Site

T = TypeVar("T")
H = TypeVar("H", bound=Callable[..., Any])

MAX_KEY_CHARACTERS = 1000


class Body(Struct, frozen=True, forbid_unknown_fields=True):
    """A request's JSON body."""


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    """A request's query parameters."""


class Paging(Query, frozen=True):
    after: Annotated[str, Meta(pattern=r"^[0-9]{0,18}$")] = ""
    limit: Annotated[int, Meta(ge=1, le=PAGE)] = 100
    newest_first: bool = False

    @property
    def after_id(self) -> int:
        return int(self.after or 0)


class Page(Struct, Generic[T], frozen=True):
    items: list[T]
    next: str | None


def page(
    reader: Reader, indexes: list[str], query: Paging, show: Callable[[int], T | None]
) -> Page[T]:
    ids = reader.scan_all(indexes, query.after_id, query.limit + 1, query.newest_first)
    items = [item for id in ids[: query.limit] if (item := show(id)) is not None]
    return Page(items, str(ids[query.limit - 1]) if len(ids) > query.limit else None)


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    hints: dict[str, Any]
    in_thread: bool
    is_async: bool

    async def serve(
        self, site: Site, names: Mapping[str, str], request: web.Request
    ) -> web.Response:
        hints = self.hints
        check_token(site, request)
        given: dict[str, Any] = {**names}
        if "site" in hints:
            given["site"] = site
        if "query" in hints:
            given["query"] = parse_query(request, hints["query"])
        if "body" in hints:
            raw = await read_body(request, site.ingress.limits.max_body_bytes)
            given["body"] = _parse_body(raw, hints["body"])
        key = _key(request) if self.method == "POST" else ""
        if self.is_async:
            return json_response(await self.handler(**given))
        if self.method == "POST":
            return json_response(await site.ingress.submit(self.handler(**given), key))
        if self.in_thread:
            return json_response(await asyncio.to_thread(self._read, site, given))
        return json_response(self._read(site, given))

    def _read(self, site: Site, given: dict[str, Any]) -> object:
        if "reader" not in self.hints:
            return self.handler(**given)
        with site.disk.snapshot() as reader:
            return self.handler(reader=reader, **given)


def parse_query(request: web.Request, kind: type[T]) -> T:
    given = dict(request.query)
    if len(given) < len(request.query):
        raise Refusal("invalid", "bad query: a parameter is repeated")
    try:
        query = msgspec.convert(given, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Refusal("invalid", f"bad query: {error}") from None
    for name in given:
        if getattr(query, name, "") is None:
            raise Refusal("invalid", f"bad query: leave out `{name}` instead of giving null")
    return query


def _parse_body(raw: bytes, kind: type[T]) -> T:
    try:
        return json.decode(raw.removeprefix(b"\xef\xbb\xbf") or b"{}", type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal("invalid", f"bad body: {error}") from None


def _key(request: web.Request) -> str:
    key = request.headers.get("Idempotency-Key")
    if not key:
        return ""
    if len(key) > MAX_KEY_CHARACTERS:
        raise Refusal("invalid", f"an Idempotency-Key has at most {MAX_KEY_CHARACTERS} characters")
    return f"{OWNER}/{key.encode(errors='backslashreplace').decode()}"


ROUTES: list[Route] = []


def _route(method: str, path: str, in_thread: bool) -> Callable[[H], H]:
    def register(handler: H) -> H:
        hints = get_type_hints(handler, include_extras=True)
        ROUTES.append(Route(method, path, handler, hints, in_thread, iscoroutinefunction(handler)))
        return handler

    return register


def get(path: str, in_thread: bool = False) -> Callable[[H], H]:
    """`in_thread` is for a read that may be long."""
    return _route("GET", path, in_thread)


def post(path: str) -> Callable[[H], H]:
    return _route("POST", path, in_thread=False)
