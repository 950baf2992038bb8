"""Routes that are made from Operations, and the idempotency keys that a release has stored."""

import json
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from wakeful.core.kernel.caller import THE_OWNER, Caller
from wakeful.core.kernel.operation import Operation
from wakeful.core.settings.setup import digest_of
from wakeful.core.subjects import REGISTRY
from wakeful.gateway.api.route_table import ROUTES
from wakeful.gateway.api.routing import Routes, names_in

# Requests to each route, with the digest that the release of format 1 stored for them.
RELEASED = json.loads((Path(__file__).parents[2] / "fixtures/format-1-keys.json").read_text())
POSTS = {it.path: it for it in ROUTES if it.method == "POST" and not it.is_async}


def submitted(route, body, by=THE_OWNER):
    """The operation and the key that a route hands to the Ingress."""
    site = SimpleNamespace(ingress=SimpleNamespace(submit=lambda *it: it), profile=lambda bot: None)
    given = {name: f"{name}_7" for name in names_in(route.path)}
    if body is not None:
        given["body"] = msgspec.convert(body, route.hints["body"])
    return route.submit(site, by, given, "key")


@pytest.mark.parametrize("case", RELEASED, ids=lambda case: case["path"])
def test_a_key_that_was_used_before_an_upgrade_still_matches_its_request(case):
    operation, key = submitted(POSTS[case["path"]], case["body"])
    assert (key, digest_of(operation.fingerprint())) == ("owner/key", case["digest"])


def test_each_route_passes_on_its_caller_and_keeps_their_keys_apart():
    for case in RELEASED:
        operation, key = submitted(POSTS[case["path"]], case["body"], Caller("sam"))
        assert (operation.by, key) == (Caller("sam"), "sam/key")


def test_each_route_submits_a_registered_operation():
    assert {route.hints["return"] for route in POSTS.values()} <= REGISTRY.operations


class WaterPlant(Operation, frozen=True):
    """Water a plant.

    This line is for those who read the code.
    """

    id: str
    litres: int
    days: list[str] = []


def test_one_line_gives_an_operation_its_route():
    routes = Routes()
    routes.operation("/v1/plants/{id}/water", WaterPlant)
    (route,) = routes
    assert (route.name, route.summary, route.has_form) == ("water_plant", "Water a plant.", False)
    assert submitted(route, {"litres": 2})[0] == WaterPlant("id_7", 2, [], by=THE_OWNER)
    for body in ({}, {"litres": "two"}, {"litres": 2, "id": "8"}, {"litres": 2, "by": ["sam"]}):
        with pytest.raises(msgspec.ValidationError):
            submitted(route, body)


def test_a_path_must_name_fields_of_its_operation():
    with pytest.raises(TypeError, match="WaterPlant has no field `plant`"):
        Routes().operation("/v1/plants/{plant}/water", WaterPlant)
