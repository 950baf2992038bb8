"""Registers the subject of the Host's starts and stops, and idempotency keys."""

from ..kernel.idempotency import KEYS, KeyUsed
from ..kernel.subject import Subject
from .facts import HostStarted, HostStopped
from .rows import HOSTS

SUBJECT = Subject(
    facts=[KeyUsed, HostStarted, HostStopped],
    tables=[HOSTS, KEYS],
)
