"""The settings of a Host: wakeful.yaml."""

from typing import Annotated, Literal

from msgspec import Meta

from ..budgets.settings import HostBudget
from ..model_calls.settings import ModelSettings, Retry, Transcription
from .journal import JournalSettings
from .section import Count, Name, Seconds, Section, Url
from .upkeep import Backups, DiskLimits, Ping

Address = Annotated[
    str,
    Meta(
        pattern=r"^(\[[0-9A-Fa-f:]+\]|[^\s:/]+):\d{1,5}\Z",
        description="HOST:PORT, such as 127.0.0.1:8470",
    ),
]


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


class Door(Section, frozen=True):
    """What senders may bring before they get 413 or 429."""

    max_body_bytes: Count = 1 << 20
    max_file_bytes: Count = 20 << 20
    max_hook_bytes: Count = 25 << 20
    max_in_flight: Count = 1024
    max_pending: Count = 100_000
    events_per_minute: Count = 120_000


class Settings(Section, frozen=True):
    """The Host's settings, from `wakeful.yaml`."""

    listen: Address = "127.0.0.1:8470"
    hooks_listen: Address | None = None
    public_url: Url | None = None
    max_running_assignments: Count = 8
    models: dict[Name, ModelSettings] = {}
    transcription: Transcription | None = None
    budget: HostBudget = HostBudget()
    journal: JournalSettings | None = None
    retry: Retry = Retry()
    door: Door = Door()
    disk: DiskLimits = DiskLimits()
    backups: Backups | None = None
    ping: Ping | None = None
    shutdown_seconds: Seconds = 10
    log_format: Literal["text", "json"] = "text"

    def __post_init__(self) -> None:
        for address in filter(None, (self.listen, self.hooks_listen)):
            if host_and_port(address)[1] > 65535:
                raise ValueError(f"the port of {address} is over 65535")
