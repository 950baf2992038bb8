"""`wakeful journal …`: the inspector, and the journal's upkeep."""

from ..command import Group
from .log import log
from .maintenance import compact, rebuild, repair, verify
from .move import move
from .overview import export, state, stats
from .whatif import whatif
from .why import prompt, show, why

JOURNAL: Group = {
    "log": log,
    "show": show,
    "why": why,
    "prompt": prompt,
    "state": state,
    "stats": stats,
    "whatif": whatif,
    "export": export,
    "verify": verify,
    "repair": repair,
    "rebuild": rebuild,
    "compact": compact,
    "move": move,
}
