"""Registers the subject of forgetting and retention."""

from ..kernel.subject import Subject
from .facts import ForgettingAdvanced, Swept, TextErased
from .forgetting import ForgetConversation, ForgetSource, serve_forgetting
from .retention import sweep, touch_sweeps
from .rows import FORGETTINGS, SWEEPS

SUBJECT = Subject(
    facts=[TextErased, ForgettingAdvanced, Swept],
    tables=[SWEEPS, FORGETTINGS],
    duties={SWEEPS: sweep, FORGETTINGS: serve_forgetting},
    on_configure=touch_sweeps,
    operations=[ForgetSource, ForgetConversation],
)
