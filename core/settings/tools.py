"""The settings of the tools that reach outside the Host, and of MCP servers."""

from typing import Annotated, Literal

from msgspec import Meta

from . import allow_rules
from .section import EnvName, Seconds, Section

# With no `__` inside or `_` at its end, SERVER__TOOL names one server, and so does `SERVER__*`.
McpName = Annotated[
    str,
    Meta(
        pattern=r"^(?=.{1,32}\Z)[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*\Z",
        description="a name of at most 32 letters, digits, '-' and single '_', a letter first",
    ),
]
_Url = Annotated[
    str,
    Meta(
        pattern=r"^https?://[^\s/@]+(/\S*)?\Z",
        description="an http(s):// URL with no user name or password",
    ),
]
_Header = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z", description="an HTTP header's name")]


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


class McpServer(Section, frozen=True):
    """A program to run (`command`) or an address to call (`url`)."""

    command: tuple[str, ...] = ()
    env: dict[EnvName, str] = {}
    # The Host's variables to pass on; as a mapping, the server's name for each, then the Host's.
    credentials: tuple[EnvName, ...] | dict[EnvName, EnvName] = ()
    url: _Url | None = None
    token_env: EnvName | None = None
    headers_env: dict[_Header, EnvName] = {}
    timeout_seconds: Seconds = 120
    start_seconds: Seconds = 60

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command: [PROGRAM, ARGUMENT, ...]` or `url`")
        if self.url and (self.env or self.credentials):
            raise ValueError("`env` and `credentials` go with `command`; a `url` takes `token_env`")
        if self.command and (self.token_env or self.headers_env):
            raise ValueError("`token_env` and `headers_env` go with `url`; use `credentials`")

    @property
    def variables(self) -> dict[str, str]:
        """For each credential's name in the server's environment, its name in the Host's."""
        given = self.credentials
        return given if isinstance(given, dict) else {name: name for name in given}

    @property
    def secret_names(self) -> tuple[str, ...]:
        """The Host's variables that this server is given."""
        token = [self.token_env] if self.token_env else []
        return (*self.variables.values(), *token, *self.headers_env.values())
