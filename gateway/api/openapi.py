"""The OpenAPI document, generated from the routes' own types."""

import re
from functools import cache
from typing import Any, get_type_hints

from msgspec import json

from ... import __version__
from ...core.kernel.world import Change
from ..guard import STATUS, ErrorBody
from .events import Event, Following, Passing, get_events
from .routing import MAX_KEY_CHARACTERS, ROUTES, Route

Schema = dict[str, Any]

_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "The same key with the same input gives the first answer again.",
    "schema": {"type": "string", "maxLength": MAX_KEY_CHARACTERS},
}
_EVENTS = Route("GET", "/v1/events", get_events, {"query": Following, "return": Event}, False, True)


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
    if isinstance(answer := types["return"], type) and issubclass(answer, Change):
        types["return"] = get_type_hints(answer.decide)["return"]
    return types


def _operation(route: Route, schemas: dict[Any, Schema], parts: Schema) -> Schema:
    types = _types(route)
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", route.path)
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
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__,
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
