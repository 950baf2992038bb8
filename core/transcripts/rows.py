"""The indexes that list a transcript's Facts, and the table of stored prompts."""

from ..kernel.row import Stored
from ..kernel.table import Table


def transcript_index(transcript: str) -> str:
    return f"transcript/{transcript}"


def cuts_index(transcript: str) -> str:
    """The compactions and resets from which a transcript starts afresh."""
    return f"cut/{transcript}"


PROMPTS = Table("prompt", Stored)
