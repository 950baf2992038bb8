"""Where the text of a Conversation's schedules is, for those who erase it."""

from ..view import View
from .schedule_facts import texts_index


def text_seqs(view: View, bot: str, conversation: str) -> list[int]:
    """Those that the bot set; the text of one from YAML is a setting. Erasing one cancels it."""
    return list(view.walk(texts_index(bot, conversation)))
