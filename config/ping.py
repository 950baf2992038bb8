"""The URL of the ping, which is a secret and may come from the environment."""

import os
from collections.abc import Iterator

from ..core.errors import not_set
from ..core.settings.home import Home
from ..core.settings.upkeep import Ping


def url_of(settings: Ping) -> str:
    return settings.url or os.environ.get(settings.url_env or "", "").strip()


def problems(home: Home) -> Iterator[str]:
    if (ping := home.settings.ping) and not url_of(ping):
        yield f"No ping will be sent: {not_set(str(ping.url_env))}."
