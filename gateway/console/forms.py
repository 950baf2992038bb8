"""Forms. Each names a route of the API, and is checked and submitted as a request to it is."""

from typing import Any
from urllib.parse import parse_qs

import msgspec
from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError
from msgspec import inspect

from ...core.errors import Refusal
from ...core.kernel.caller import Caller
from ...core.sources.files import File
from ..api.route_table import ROUTES
from ..api.routing import Route, names_in
from ..guard import read_body
from ..site import SITE, Site

MAX_FIELDS = 2000
# A browser sends each byte of text that is not ASCII as three.
ENCODED_GROWTH = 3
ACTIONS = {route.name: route for route in ROUTES if route.has_form}


class Form:
    """A posted form. A field of the route's body keeps its name; all others start with `_`."""

    def __init__(self, fields: dict[str, list[str]], files: tuple[File, ...] = ()) -> None:
        self.fields = fields
        self.files = files

    def all(self, name: str) -> list[str]:
        return [value.replace("\r\n", "\n") for value in self.fields.get(name, ())]

    def one(self, name: str) -> str:
        return "".join(self.all(name)[-1:])


async def read_form(request: web.Request) -> Form:
    if request.content_type == "multipart/form-data":
        try:
            return await _read_parts(request)
        except (ValueError, HttpProcessingError, web.RequestPayloadError, ConnectionError):
            raise Refusal("invalid", "This is not one of the console's forms.") from None
    raw = await read_body(request, request.app[SITE].ingress.limits.max_body_bytes * ENCODED_GROWTH)
    try:
        return Form(parse_qs(raw.decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS))
    except ValueError:
        raise Refusal("invalid", "This is not one of the console's forms.") from None


async def _read_parts(request: web.Request) -> Form:
    """Read a form that has files."""
    door = request.app[SITE].ingress.limits
    room = {"max_file_bytes": door.max_file_bytes, "max_body_bytes": door.max_body_bytes}
    fields: dict[str, list[str]] = {}
    files: list[File] = []
    parts = await request.multipart()
    for _ in range(MAX_FIELDS):
        part = await parts.next()
        if part is None:
            return Form(fields, tuple(files))
        if not isinstance(part, BodyPartReader):
            break
        setting, data = "max_file_bytes" if part.filename else "max_body_bytes", bytearray()
        while not part.at_eof():
            data += await part.read_chunk(1 << 16)
            if len(data) > room[setting]:
                most = getattr(door, setting)
                raise Refusal("too_large", f"This is over {most:,} bytes (`door.{setting}`).")
        room[setting] -= len(data)
        if part.filename:
            kind = part.headers.get("Content-Type", "application/octet-stream")
            name, kind = (it.encode(errors="replace").decode() for it in (part.filename, kind))
            files.append(File(name, kind, bytes(data)))
        elif part.name != "files":  # a chooser with nothing chosen sends one empty part
            fields.setdefault(part.name or "", []).append(data.decode())
    raise ValueError("the parts are nested, or too many")


async def submit(site: Site, by: Caller, form: Form) -> Any:
    """Submit the form to the route that it names, and give that route's answer."""
    action, key = form.one("_do"), form.one("_key")
    if action not in ACTIONS or not key:
        raise Refusal("invalid", "This is not one of the console's forms.")
    route = ACTIONS[action]
    return await route.submit(site, by, _arguments(site, route, form), f"console/{key}")


def _arguments(site: Site, route: Route, form: Form) -> dict[str, Any]:
    given: dict[str, Any] = {name: form.one(f"_{name}") for name in names_in(route.path)}
    if kind := route.hints.get("body"):
        shape = inspect.type_info(kind)
        assert isinstance(shape, inspect.StructType)
        body = {
            it.encode_name: _value(form, it)
            for it in shape.fields
            if it.required or it.encode_name in form.fields
        }
        if len(msgspec.json.encode(body)) > (most := site.ingress.limits.max_body_bytes):
            raise Refusal("too_large", f"This is over {most:,} bytes (`door.max_body_bytes`).")
        if form.files:
            body["files"] = form.files
        try:
            given["body"] = msgspec.convert(body, kind, strict=False)
        except msgspec.ValidationError as error:
            raise Refusal("invalid", str(error)) from None
    return given


def _is_a_list(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.UnionType):
        return any(map(_is_a_list, kind.types))
    if isinstance(kind, inspect.Metadata):
        return _is_a_list(kind.type)
    return isinstance(kind, inspect.CollectionType)


def _value(form: Form, field: inspect.Field) -> object:
    if _is_a_list(field.type):
        return form.all(field.encode_name)
    # A form has no null. An empty id names nothing, but an empty text is a text.
    return form.one(field.encode_name) or (None if field.encode_name.endswith("_id") else "")
