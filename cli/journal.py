"""`wakeful journal …`: the inspector, and the journal's upkeep."""

from .command import Group
from .journal_log import log

JOURNAL: Group = {"log": log}
