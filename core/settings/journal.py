"""The settings for a journal in PostgreSQL."""

from .section import EnvName, Name, Section, Url


class JournalSettings(Section, frozen=True):
    postgres_env: EnvName
    # This tells the homes in one database apart.
    name: Name = "default"
    # Where the other Hosts reach this one, if that is not at `listen`.
    peer_url: Url | None = None
