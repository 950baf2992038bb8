"""The settings of the tools that reach outside the Host."""

from typing import Literal

from . import allow_rules
from .section import EnvName, Section


class Sandbox(Section, frozen=True):
    network: bool = False
    read_only: tuple[str, ...] = ()
    # Folders of programs: read-only too, and first on PATH.
    path: tuple[str, ...] = ()
    # Whether a command may stage, commit and fetch in a repository outside the home.
    write_git: bool = False


SandboxChoice = Literal["none", "bubblewrap"] | Sandbox


class Shell(Section, frozen=True):
    """A named shell tool. It takes nothing from the profile's own sandbox or allow rules."""

    description: str = ""
    program: str | None = None
    sandbox: SandboxChoice = Sandbox()
    # The Host's variables to pass on; as a mapping, the command's name for each, then the Host's.
    credentials: tuple[EnvName, ...] | dict[EnvName, EnvName] = ()
    allow_commands: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.program is not None and allow_rules.plain_argv(self.program) != [self.program]:
            raise ValueError("`program` is one program's name or path, with no arguments")
        allow_rules.check(self.allow_commands, self.program)

    @property
    def variables(self) -> dict[str, str]:
        """For each credential's name in the command's environment, its name in the Host's."""
        if isinstance(self.credentials, dict):
            return self.credentials
        return {name: name for name in self.credentials}


class Web(Section, frozen=True):
    """What `web_fetch` may reach."""

    hosts: tuple[str, ...] = ()
