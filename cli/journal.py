"""`wakeful journal …`: the inspector, and the journal's upkeep."""

from .command import Group
from .journal_log import log
from .journal_survey import export, state, stats
from .journal_whatif import whatif
from .journal_why import prompt, show, why
from .upkeep import compact, rebuild, verify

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
    "rebuild": rebuild,
    "compact": compact,
}
