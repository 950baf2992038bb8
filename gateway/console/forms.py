"""Forms. Each names a handler of the API, and so has its checks and makes its Change."""

from typing import Any
from urllib.parse import parse_qs

import msgspec
from aiohttp import web
from msgspec import inspect

from ...core.errors import Refusal
from ...core.kernel.vocabulary import OWNER
from ..api.routing import ROUTES, Route
from ..guard import read_body
from ..site import SITE, Site

MAX_FIELDS = 2000
# A browser sends each byte of text that is not ASCII as three.
ENCODED_GROWTH = 3
ACTIONS = frozenset(
    {
        *("send_message", "retry_source", "dismiss_source", "retry_inbox", "dismiss_inbox"),
        *("decide_approval", "stop_turn", "stop_assignment", "resume_assignment"),
        *("pause_bot", "resume_bot", "pause_host", "resume_host", "reload"),
        *("create_ticket", "edit_ticket", "comment_on_ticket", "close_ticket", "reopen_ticket"),
        *("set_condition", "set_tags", "create_tag", "delegate_ticket"),
        *("answer_delegation", "release_delegation", "update_delegation"),
        *("retry_delivery", "dismiss_delivery", "cancel_schedule", "merge", "abandon"),
    }
)


class Form:
    """The fields of a body by their names; all else starts with `_`, a path's names too."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        self.fields = fields

    def all(self, name: str) -> list[str]:
        return [value.replace("\r\n", "\n") for value in self.fields.get(name, ())]

    def one(self, name: str) -> str:
        return "".join(self.all(name)[-1:])


async def read_form(request: web.Request) -> Form:
    raw = await read_body(request, request.app[SITE].ingress.limits.max_body_bytes * ENCODED_GROWTH)
    try:
        return Form(parse_qs(raw.decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS))
    except ValueError:
        raise Refusal("invalid", "This is not one of the console's forms.") from None


async def submit(site: Site, form: Form) -> Any:
    """Gives the Change's answer."""
    action, key = form.one("_do"), form.one("_key")
    if action not in ACTIONS or not key:
        raise Refusal("invalid", "This is not one of the console's forms.")
    route = next(it for it in ROUTES if it.handler.__name__ == action)
    made = route.handler(**_arguments(site, route, form))
    return await (made if route.is_async else site.ingress.submit(made, f"{OWNER}/console/{key}"))


def _arguments(site: Site, route: Route, form: Form) -> dict[str, Any]:
    given: dict[str, Any] = {
        name: form.one(f"_{name}") for name in route.hints if f"{{{name}}}" in route.path
    }
    if "site" in route.hints:
        given["site"] = site
    if kind := route.hints.get("body"):
        shape = inspect.type_info(kind)
        assert isinstance(shape, inspect.StructType)
        body = {
            it.name: _value(form, it)
            for it in shape.fields
            if it.required or it.name in form.fields
        }
        if len(msgspec.json.encode(body)) > (most := site.ingress.limits.max_body_bytes):
            raise Refusal("too_large", f"This is over {most:,} bytes (`door.max_body_bytes`).")
        try:
            given["body"] = msgspec.convert(body, kind, strict=False)
        except msgspec.ValidationError as error:
            raise Refusal("invalid", str(error)) from None
    return given


def _value(form: Form, field: inspect.Field) -> object:
    kind = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
    if isinstance(kind, inspect.CollectionType):
        return form.all(field.name)
    # A form has no null. An empty id names nothing, but an empty text is a text.
    return form.one(field.name) or (None if field.name.endswith("_id") else "")
