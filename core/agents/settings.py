"""The settings of an outside agent."""

from typing import Annotated

from msgspec import Meta

from ..errors import how_to_install
from ..settings.section import EnvName, Seconds, Section
from ..settings.tools import HostName

NO_SDK = f"outside agents need an extra: {how_to_install('agents')}"


class Agent(Section, frozen=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    env: dict[EnvName, str] = {}
    # The Host's variables to pass on; as a mapping, the agent's name for each, then the Host's.
    credentials: tuple[EnvName, ...] | dict[EnvName, EnvName] = ()
    # What it may reach besides the profile's `sandbox.hosts`: its model's server.
    hosts: tuple[HostName, ...] = ()
    # Files that are written into its HOME at each start, by their paths there.
    files: dict[str, str] = {}
    # The session's mode, in the agent's own words. Most agents ask permission only in some modes.
    mode: str = ""
    # How long its process is kept while it waits for an approval or a slot.
    wait_seconds: Seconds = 600

    def __post_init__(self) -> None:
        for name in self.files:
            if {"", ".", ".."} & set(name.split("/")):
                raise ValueError(f"in `files`, write {name!r} as a path inside the agent's HOME")

    @property
    def variables(self) -> dict[str, str]:
        """For each credential's name in the agent's environment, its name in the Host's."""
        given = self.credentials
        return given if isinstance(given, dict) else {name: name for name in given}
