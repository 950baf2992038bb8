"""The bot that a command which reads the journal is narrowed to."""

from argparse import Namespace

from ...config.files import YAML, files_in
from ...config.problems import advice
from ...core.errors import Mistake
from ...inspector.past_inbox import bots_in
from ...store.journal import Store


def chosen_bot(arguments: Namespace, store: Store) -> str:
    """Return the bot that was named, or "" for all. A removed bot may still be in the journal."""
    bot: str = arguments.bot or ""
    if bot:
        known = {*bots_in(store), *files_in(arguments.home / "bots", YAML, [])}
        if bot not in known:
            raise Mistake(f"there is no bot {bot!r}; {advice(bot, sorted(known))}")
    return bot
