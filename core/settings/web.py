"""The settings of `web_fetch` and `web_search`."""

from typing import Literal

from .section import EnvName, Section
from .tools import HttpUrl


class Search(Section, frozen=True):
    """The service behind `web_search`."""

    provider: Literal["searxng", "brave", "tavily"]
    url: HttpUrl | None = None
    api_key_env: EnvName | None = None

    def __post_init__(self) -> None:
        if self.provider == "searxng" and not self.url:
            raise ValueError("searxng needs `url`, the address of your instance")
        if self.provider != "searxng" and not self.api_key_env:
            raise ValueError(f"{self.provider} needs `api_key_env`, the variable with its key")


class Web(Section, frozen=True):
    """What `web_fetch` may reach, and how the bot searches."""

    hosts: tuple[str, ...] = ()
    # Whether a URL that came word for word from an owner or a search result needs an approval.
    given_urls: Literal["ask", "allow"] = "ask"
    search: Search | None = None
