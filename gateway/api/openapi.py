"""The OpenAPI document, generated from the routes' own types."""

from functools import cache
from typing import Any, get_args, get_type_hints

from msgspec import json

from ... import __version__
from ...core.kernel.operation import Later, Operation
from ..guard import STATUS, ErrorBody
from .events import Event, Following, Passing, get_events
from .route_table import ROUTES
from .routing import MAX_KEY_CHARACTERS, Route, names_in

Schema = dict[str, Any]

_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "The same key with the same input gives the first answer again.",
    "schema": {"type": "string", "maxLength": MAX_KEY_CHARACTERS},
}
_EVENTS = Route(
    method="GET",
    path="/v1/events",
    name=get_events.__name__,
    summary=get_events.__doc__,
    handler=get_events,
    hints={"query": Following, "return": Event},
)


@cache
def document() -> Schema:
    routes = [*ROUTES, _EVENTS]
    wanted = [ErrorBody, Passing, *(kind for route in routes for kind in _types(route).values())]
    found, parts = json.schema_components(wanted, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(wanted, found, strict=True))
    paths: Schema = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas, parts)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wakeful", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": parts,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _types(route: Route) -> dict[str, Any]:
    types: dict[str, Any] = {
        name: route.hints[name] for name in ("query", "body", "return") if name in route.hints
    }
    if isinstance(answer := types["return"], type) and issubclass(answer, Operation):
        kind = get_type_hints(answer.carry_out)["return"]
        # An operation that can answer later gives its caller only the outcome.
        if any(isinstance(it, type) and issubclass(it, Later) for it in get_args(kind)):
            kind = get_args(kind)[0]
        types["return"] = kind
    return types


def _operation(route: Route, schemas: dict[Any, Schema], parts: Schema) -> Schema:
    types = _types(route)
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in names_in(route.path)
    ]
    if "query" in types:
        query = parts[schemas[types["query"]]["$ref"].rpartition("/")[2]]
        for name, schema in query["properties"].items():
            parameters.append({"name": name, "in": "query", "schema": _not_null(schema)})
    answer = _content(schemas[types["return"]])
    if route is _EVENTS:
        answer = {"text/event-stream": {"schema": {"type": "string"}}}
    responses = {"200": {"description": "Done.", "content": answer}}
    for status in sorted(set(STATUS.values())):
        codes = ", ".join(code for code in STATUS if STATUS[code] == status)
        responses[str(status)] = {"description": codes, "content": _content(schemas[ErrorBody])}
    operation: Schema = {
        "operationId": route.name,
        "summary": route.summary,
        "parameters": [*parameters, _KEY] if route.method == "POST" else parameters,
        "responses": responses,
    }
    if "body" in types:
        body = schemas[types["body"]]
        required = bool(parts[body["$ref"].rpartition("/")[2]].get("required"))
        operation["requestBody"] = {"required": required, "content": _content(body)}
    return operation


def _content(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def _not_null(schema: Schema) -> Schema:
    """A query has no null: a parameter is left out instead."""
    options = [option for option in schema.get("anyOf", []) if option != {"type": "null"}]
    return options[0] if len(options) == 1 else schema
