"""Every operation has a caller, is registered, and is carried out by `perform` alone."""

import asyncio
from pathlib import Path

import pytest
from msgspec import structs
from support.rig import Rig

import wakeful
from wakeful.actors.event_bus import EventBus
from wakeful.actors.ingress import Ingress
from wakeful.core.kernel.caller import THE_OWNER, Caller
from wakeful.core.kernel.operation import Operation
from wakeful.core.lifecycle.rules import Stop
from wakeful.core.settings.host import Door
from wakeful.core.subjects import REGISTRY


def test_no_operation_has_a_default_caller():
    for kind in REGISTRY.operations:
        assert next(it for it in structs.fields(kind) if it.name == "by").required, kind
    with pytest.raises(TypeError, match="name"):
        Caller()


def test_an_operation_that_no_subject_lists_is_not_carried_out(tmp_path):
    class Unlisted(Operation, frozen=True):
        def carry_out(self, world):
            return "done"

    world = Rig(tmp_path).engine.world
    with pytest.raises(TypeError, match="no subject lists Unlisted"):
        Unlisted(by=THE_OWNER).decide(world)


def test_a_change_of_the_hosts_own_cannot_be_submitted():
    async def submit():
        Ingress(Door(), EventBus(), lambda: True).submit(Stop())

    with pytest.raises(TypeError, match="Stop is the Host's own"):
        asyncio.run(submit())


def test_nothing_goes_around_perform():
    root = Path(wakeful.__file__).parent
    parts = "core", "actors", "gateway", "tools", "inspector"
    files = [*root.glob("*.py"), *(it for part in parts for it in (root / part).rglob("*.py"))]
    # An operation may extend the one that it is a kind of.
    texts = {it: it.read_text().replace("super().carry_out(", "") for it in files}
    calling = [it.relative_to(root) for it in files if ".carry_out(" in texts[it]]
    assert calling == [Path("core/kernel/operation.py")]
