"""Rules 17 and 29: whether a call may run with no approval."""

from typing import Any

from msgspec import json

from ..kernel.world import World
from ..settings.setup import permission_for
from ..tool import Tool
from ..turns.rows import Turn
from .grants import is_granted
from .needs import Need


def unmet_needs(
    world: World, turn: Turn, tool: Tool, given: dict[str, Any], arguments: object
) -> list[Need]:
    """What a person must still allow. `given` is the arguments as the model wrote them."""
    is_allowed = permission_for(world.profile(turn.bot), tool) == "allow"
    is_trusted = turn.trusted or tool.exempt
    named = list(tool.needs(world, turn, arguments)) if tool.needs else []
    if not named and is_allowed and is_trusted:
        return []
    needs = named or [Need("arguments", json.encode(given, order="sorted").decode())]
    if tool.always_asks:
        return needs
    met = {"profile": is_allowed and is_trusted, "allow": is_trusted, "exempt": True, "ask": False}
    unruled = (need for need in dict.fromkeys(needs) if not met[need.rule])
    return [need for need in unruled if not is_granted(world, turn, tool, arguments, need)]
