"""`wakeful journal …`: the inspector, and the journal's upkeep."""

from .command import Group
from .journal_log import log
from .upkeep import compact, rebuild, verify

JOURNAL: Group = {"log": log, "verify": verify, "rebuild": rebuild, "compact": compact}
