"""The settings for a Host that is left alone: its disk, its backups and its ping."""

from typing import Annotated

from msgspec import Meta

from .section import Count, EnvName, Seconds, Section, Url


class DiskLimits(Section, frozen=True):
    # The default is 1,024, or a tenth of a smaller disk.
    low_mib: Count | None = None
    outputs_mib: Count = 512


class Backups(Section, frozen=True):
    folder: Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="a path")] = "backups"
    every_seconds: Seconds = 86_400
    keep: Count = 7


class Ping(Section, frozen=True):
    url: Url | None = None
    url_env: EnvName | None = None
    every_seconds: Seconds = 60

    def __post_init__(self) -> None:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give one of `url` and `url_env`")
