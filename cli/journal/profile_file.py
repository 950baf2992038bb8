"""A profile that is being tried out, and need not be in the home."""

from pathlib import Path

from ...config.home import profile_of
from ...config.inheritance import Inheritance
from ...core.settings.home import Home
from ...core.settings.profile import Profile


def profile_in(home: Home, bot: str, file: Path | None) -> Profile:
    """Load the file as if it were the bot's profile. With no file, return the bot's own."""
    own = home.profile(bot)
    if file is None:
        return own
    return profile_of(home, bot, Inheritance(home.path, []).tree(file.expanduser().absolute()))
