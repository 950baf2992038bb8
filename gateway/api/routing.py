"""Declaring API routes. Each module of routes lists its own in a `Routes`.

Most POST routes only put an Operation at a path, with `Routes.operation`. Any other route has a
handler, whose annotations give its validation and its OpenAPI entry. A handler takes any of `site`,
`reader` (one moment of the journal), `by` (the Caller), `rights` (in a read), `query`, `body`,
and the names in its path. A route is an owner's alone until `gateway/access.py` opens it.
A handler for POST either returns an Operation, whose answer is the response, or is a coroutine.
A coroutine that submits an Operation itself takes the idempotency `key` too. For any other, who
asked is recorded when it returns.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from inspect import iscoroutinefunction
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, cast, get_type_hints

import msgspec
from aiohttp import web
from msgspec import NODEFAULT, Meta, Struct, json, structs
from msgspec.structs import replace

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.kernel.caller import Caller
from ...core.kernel.operation import Operation
from ...core.kernel.reader import PAGE, Reader
from ...core.kernel.vocabulary import DM
from ...core.people.changes import check_change, needed_for
from ...core.people.reads import may_read_file, shown
from ...core.people.rights import Needed, Rights, rights_of
from ...core.people.rules import RecordRequest
from ...core.sources.files import File, Label
from ..access import OPEN_ROUTES, identify, needed_for_route
from ..guard import json_response, read_body
from ..site import Site

T = TypeVar("T")
H = TypeVar("H", bound=Callable[..., Any])

MAX_KEY_CHARACTERS = 1000


class Body(Struct, frozen=True, forbid_unknown_fields=True):
    """A request's JSON body."""


_NO_BODY = Body()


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


@dataclass(frozen=True, kw_only=True)
class Route:
    method: str
    path: str
    # OpenAPI's `operationId`, and the name by which a form of the console asks for it.
    name: str
    summary: str | None
    handler: Callable[..., Any]
    # The type of each parameter that the handler takes, and of its `return`.
    hints: dict[str, Any]
    in_thread: bool = False
    is_async: bool = False
    has_form: bool = False

    async def serve(self, site: Site, request: web.Request) -> web.Response:
        hints, rights = self.hints, identify(site, request)
        given: dict[str, Any] = {**request.match_info}
        if rights.caller.holder:
            self._check_entry(rights, given)
        if "query" in hints:
            given["query"] = _in_own_conversation(request, rights, hints["query"])
        if "body" in hints:
            given["body"] = await _read_body(site, request, hints["body"])
        if self.method == "POST":
            return json_response(await self.submit(site, rights.caller, given, _key(request)))
        if self.in_thread:
            return json_response(await asyncio.to_thread(self._read, site, rights, given))
        return json_response(self._read(site, rights, given))

    def is_open_to(self, rights: Rights) -> bool:
        return any(map(rights.has, self._needed()))

    def _needed(self) -> tuple[Needed, ...]:
        kind = self.hints["return"]
        is_operation = isinstance(kind, type) and issubclass(kind, Operation)
        if is_operation and f"{self.method} {self.path}" not in OPEN_ROUTES:
            return needed_for(kind)
        return needed_for_route(self.method, self.path)

    def _check_entry(self, rights: Rights, given: dict[str, Any]) -> None:
        rights.require(*self._needed())
        if "bot" in given:
            rights.require_bot(given["bot"])

    def submit(self, site: Site, by: Caller, given: dict[str, Any], key: str) -> Awaitable[Any]:
        """Carry out a POST, from the API or from a form. Each caller has keys of their own."""
        if by.holder:
            # The mark keeps a person's name from standing for a channel or a webhook.
            return self._submit_within(site, by, given, key and f"@{by.name}/{key}")
        key = key and f"{by.name}/{key}"
        made = self._call(site, by, given, key)
        return self._recorded(site, by, made) if self.is_async else site.ingress.submit(made, key)

    async def _recorded(self, site: Site, by: Caller, change: Awaitable[object]) -> object:
        """Await a coroutine's change, and record who asked for it if no Operation does."""
        answer = await change
        if "key" not in self.hints:
            # The change has been made, so a full disk must not make it look refused.
            with suppress(Refusal):
                await site.ingress.submit(RecordRequest(self.name, by=by))
        return answer

    async def _submit_within(
        self, site: Site, by: Caller, given: dict[str, Any], key: str
    ) -> object:
        """`submit`, for a person or an issued token."""
        # A request's body may have taken long to come, and `perform` does not check a coroutine.
        with site.disk.snapshot() as reader:
            rights = rights_of(reader, by.holder, site.actors.now())
            self._check_entry(rights, given)
            made = self._call(site, rights.caller, given, key)
            if not self.is_async:
                # A request that will be refused must not use up a bot's allowance of events.
                check_change(reader, rights, made)
        if self.is_async:
            return await self._recorded(site, rights.caller, made)
        try:
            answer = await site.ingress.submit(made, key)
        except Refusal as refusal:
            refusal.current = shown(rights, refusal.current)
            raise
        if isinstance(answer, dict) and not rights.is_owner:
            # An answer that an idempotency key gives again has lost its type.
            answer = msgspec.convert(answer, get_type_hints(made.carry_out)["return"])
        return shown(rights, answer)

    def _read(self, site: Site, rights: Rights, given: dict[str, Any]) -> object:
        by = rights.caller
        if "rights" in self.hints:
            given["rights"] = rights
        if "reader" not in self.hints:
            return _within(site.disk, rights, self._call(site, by, given), given)
        with site.disk.snapshot() as reader:
            answer = self._call(site, by, given | {"reader": reader})
            return _within(reader, rights, answer, given)

    def _call(self, site: Site, by: Caller, given: dict[str, Any], key: str = "") -> Any:
        hints = self.hints
        if "site" in hints:
            given["site"] = site
        if "by" in hints:
            given["by"] = by
        if "key" in hints:
            given["key"] = key
        return self.handler(**given)


def _in_own_conversation(request: web.Request, rights: Rights, kind: type[Struct]) -> Struct:
    """Parse a query. Where it would mean `dm` by default, it means the caller's Conversation."""
    query = parse_query(request, kind)
    if not (rights.caller.holder and (named := getattr(query, "conversation", None)) is not None):
        return query
    if named == DM and "conversation" not in request.query:
        return replace(query, conversation=rights.caller.own_conversation)
    rights.require_own(request.match_info.get("bot", ""), named)
    return query


def _within(reader: Reader, rights: Rights, answer: object, given: dict[str, Any]) -> object:
    """What the caller may see of a read's answer. A list leaves out what they may not."""
    if rights.is_owner:
        return answer
    if isinstance(answer, Page):
        return Page([it for item in answer.items if (it := shown(rights, item))], answer.next)
    if isinstance(answer, File | Label):
        if may_read_file(reader, rights, ids.parse(ids.FILE, given["id"])):
            return answer
    elif visible := shown(rights, answer):
        return visible
    raise rights.lack("`owner`", "read what is not their own")


async def _read_body(site: Site, request: web.Request, kind: type[Struct]) -> Struct:
    """A body's files, which come in base64, have a limit apart from the rest of it."""
    door = site.ingress.limits
    if "files" not in kind.__struct_fields__:
        return _parse_body(await read_body(request, door.max_body_bytes), kind)
    most_bytes = door.max_body_bytes + door.max_file_bytes * 4 // 3
    settings = f"`door.max_file_bytes` allows {door.max_file_bytes:,} bytes of files"
    raw = await read_body(request, most_bytes, f"{settings}, beside `door.max_body_bytes`")
    body: Any = _parse_body(raw, kind)
    if len(raw) > door.max_body_bytes:
        bare = replace(body, files=[replace(file, data=b"") for file in body.files])
        if len(json.encode(bare)) > door.max_body_bytes:
            most = f"{door.max_body_bytes:,} bytes (`door.max_body_bytes`)"
            raise Refusal("too_large", f"the text is over {most}")
    return cast(Struct, body)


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
    return key.encode(errors="backslashreplace").decode()


def names_in(path: str) -> list[str]:
    return re.findall(r"{(\w+)}", path)


class Routes:
    """The routes of one module. `form=True` lets the console's forms use a POST route too."""

    def __init__(self) -> None:
        self._routes: list[Route] = []

    def __iter__(self) -> Iterator[Route]:
        return iter(self._routes)

    def get(self, path: str, *, in_thread: bool = False) -> Callable[[H], H]:
        """Declare a read. One that may take long should run `in_thread`."""
        return self._adding("GET", path, in_thread=in_thread, has_form=False)

    def post(self, path: str, *, form: bool = False) -> Callable[[H], H]:
        """Declare a POST that needs a handler of its own."""
        return self._adding("POST", path, in_thread=False, has_form=form)

    def operation(
        self,
        path: str,
        kind: type[Operation],
        *,
        form: bool = False,
        name: str = "",
        summary: str = "",
        body_name: str = "",
        fixed: Mapping[str, object] | None = None,
    ) -> None:
        """Put an Operation at a path. The fields not in the path or in `fixed` are the body.

        By default the route of `CloseTicket` is named `close_ticket`, the schema of its body is
        named `CloseTicketBody`, and its summary is the first line of its docstring.
        """
        settled = dict(fixed or {})
        fields = {it.name: it for it in structs.fields(kind)}
        for taken in ("by", *names_in(path), *settled):
            if fields.pop(taken, None) is None:
                raise TypeError(f"{kind.__name__} has no field `{taken}` for {path}")
        hints: dict[str, Any] = {"by": Caller, "return": kind}
        if fields:
            # Every published schema that has `expected_version` lists it first.
            in_order = sorted(fields.values(), key=lambda it: it.name != "expected_version")
            specs = tuple(map(_field_spec, in_order))
            hints["body"] = _body_type(body_name or f"{kind.__name__}Body", specs)

        def handler(by: Caller, body: Body = _NO_BODY, **names: str) -> Operation:
            return kind(**names, **settled, **structs.asdict(body), by=by)

        route = Route(
            method="POST",
            path=path,
            name=name or re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower(),
            summary=summary or (kind.__doc__ or "").partition("\n")[0],
            handler=handler,
            hints=hints,
            has_form=form,
        )
        self._routes.append(route)

    def _adding(self, method: str, path: str, in_thread: bool, has_form: bool) -> Callable[[H], H]:
        def add(handler: H) -> H:
            route = Route(
                method=method,
                path=path,
                name=handler.__name__,
                summary=handler.__doc__,
                handler=handler,
                hints=get_type_hints(handler, include_extras=True),
                in_thread=in_thread,
                is_async=iscoroutinefunction(handler),
                has_form=has_form,
            )
            self._routes.append(route)
            return handler

        return add


class _FieldSpec(NamedTuple):
    """What msgspec's FieldInfo holds, in a form that can be a key of the cache below."""

    name: str
    name_in_json: str
    type: Any
    default: Any
    default_factory: Any


def _field_spec(it: structs.FieldInfo) -> _FieldSpec:
    return _FieldSpec(it.name, it.encode_name, it.type, it.default, it.default_factory)


@cache
def _body_type(name: str, specs: tuple[_FieldSpec, ...]) -> type[Struct]:
    """Make a Body with these fields. It is cached so that routes can share one named schema."""
    fields = [
        (it.name, it.type, it.default if it.default_factory is NODEFAULT else it.default_factory())
        for it in specs
    ]
    names = {it.name: it.name_in_json for it in specs}
    return msgspec.defstruct(name, fields, bases=(Body,), rename=names, frozen=True)
