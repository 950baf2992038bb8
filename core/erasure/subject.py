"""Registers the subject of forgetting and retention."""

from ..kernel.subject import Subject
from .facts import Swept, TextErased
from .forgetting import ForgetConversation, ForgetSource
from .retention import sweep, touch_sweeps
from .rows import SWEEPS

SUBJECT = Subject(
    facts=[TextErased, Swept],
    tables=[SWEEPS],
    duties={SWEEPS: sweep},
    on_configure=touch_sweeps,
    operations=[ForgetSource, ForgetConversation],
)
