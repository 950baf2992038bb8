"""A bot whose profile is gone stays known, so that a person can still reach what it left."""

from typing import get_args

from ..kernel.reader import Reader
from ..kernel.vocabulary import SourceState
from ..settings.home import Home
from .tables import sources_index

# No bot's name is longer, and a much longer one could not be looked up in an index.
MAX_NAME_CHARACTERS = 64


def check_known(reader: Reader, home: Home, bot: str) -> None:
    """Refuses a name that has no profile and has never had a Source."""
    if bot in home.profiles:
        return
    indexes = [sources_index(bot, state) for state in get_args(SourceState)]
    if len(bot) > MAX_NAME_CHARACTERS or not (bot.isascii() and reader.scan_all(indexes, limit=1)):
        home.profile(bot)
