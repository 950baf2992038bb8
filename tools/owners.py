"""Rule 28 for Sources and their files: a Turn reads only those of its own Conversation."""

from ..core import ids
from ..core.errors import Refusal
from ..core.files import MAX_FILES, RECORDS_PER_FILE
from ..core.rows import Source, Turn
from ..core.tables import SOURCES
from ..core.view import View


def source_of(view: View, turn: Turn, public_id: str) -> tuple[Source, int]:
    """The Source that an id names, or whose file it names; and the `seq` that it names."""
    is_file = public_id.startswith(ids.FILE)
    seq = ids.parse(ids.FILE if is_file else ids.SOURCE, public_id)
    # A Source's files are the records just before it.
    for id in range(seq + 1, seq + MAX_FILES * RECORDS_PER_FILE + 1) if is_file else (seq,):
        source = view.get(SOURCES, id)
        if source and (not is_file or seq in source.files):
            if (source.origin.bot, source.conversation) == (turn.bot, turn.conversation):
                return source, seq
            break
    raise Refusal("not_found", f"this Conversation has no {public_id}")
