"""The messages that people saw in a Conversation and that its model has yet to see (rule 7)."""

from typing import Literal

from msgspec import Struct

from ..kernel.row import Row
from ..kernel.state import State
from ..kernel.table import Table

# Only the newest are kept, so a Conversation that never wakes does not pile them up.
MOST_UNSHOWN = 10


class Seen(Struct, frozen=True, array_like=True, gc=False):
    message: int
    # `brief` if people were shown only the stand-in for the Host's words, and `decided` for
    # the announcement of an approval that no longer waits.
    form: Literal["whole", "brief", "decided"] = "whole"


class Unshown(Row, frozen=True):
    """The id is the transcript's name."""

    id: str
    messages: tuple[Seen, ...] = ()


UNSHOWN = Table("unshown", Unshown)


def showings_index(message: int) -> str:
    """The Facts that showed a message to a model."""
    return f"showing/{message}"


def note_seen(state: State, transcript: str, seen: Seen) -> None:
    row = state.get(UNSHOWN, transcript) or Unshown(transcript)
    if seen not in row.messages:
        state.put(UNSHOWN, Unshown(transcript, (*row.messages, seen)[-MOST_UNSHOWN:]))


def clear_unshown(state: State, transcript: str) -> None:
    if (row := state.get(UNSHOWN, transcript)) and row.messages:
        state.put(UNSHOWN, Unshown(transcript))
