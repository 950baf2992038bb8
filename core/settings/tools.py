"""The settings of the tools that reach outside the Host, and of MCP servers."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from . import allow_rules
from .section import Count, EnvName, Seconds, Section

# In an MCP server's `env`, this stands for a variable of the Host's. Editors write ${env:NAME}.
VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)\}")
# With no `__` inside or `_` at its end, SERVER__TOOL names one server, and so does `SERVER__*`.
McpName = Annotated[
    str,
    Meta(
        pattern=r"^(?=.{1,32}\Z)[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*\Z",
        description="a name of at most 32 letters, digits, '-' and single '_', a letter first",
    ),
]
HttpUrl = Annotated[
    str,
    Meta(
        pattern=r"^https?://[^\s/@]+(/\S*)?\Z",
        description="an http(s):// URL with no user name or password",
    ),
]
_Header = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z", description="an HTTP header's name")]
HostName = Annotated[
    str,
    Meta(
        pattern=r"^(?=.{1,260}\Z)(\*|(\*\.)?\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?\Z",
        description="a host with no http:// or path: example.org, *.example.org or 10.0.0.5:8000",
    ),
]


class Sandbox(Section, frozen=True):
    network: bool = False
    read_only: tuple[str, ...] = ()
    # Folders of programs: read-only too, and first on PATH.
    path: tuple[str, ...] = ()
    # Whether a command may stage, commit and fetch in a repository outside the home.
    write_git: bool = False
    # What a command may reach through the Host's proxy.
    hosts: tuple[HostName, ...] = ()
    # Unset, it is half of the machine's memory.
    memory_mb: Count | None = None
    # Threads count too.
    processes: Count = 2048
    # Unset, it is an eighth of the disk, and at most 1 GiB.
    keep_free_mb: Count | None = None

    def __post_init__(self) -> None:
        if self.network and self.hosts:
            raise ValueError("`network: true` reaches every host; remove it, or remove `hosts`")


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


class OAuth(Section, frozen=True):
    """How to sign in to an MCP server. Most servers need none of this."""

    client_id: str | None = None
    # The authorization server that the client is registered with. No other is sent its secret.
    issuer: HttpUrl | None = None
    client_secret_env: EnvName | None = None
    # The port of the loopback address that the browser comes back to. Unset, any free one.
    redirect_port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    scopes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.client_id and not self.issuer:
            raise ValueError("`client_id` needs `issuer`, the URL of its authorization server")
        if self.client_secret_env and not self.client_id:
            raise ValueError("`client_secret_env` goes with `client_id`")


class McpServer(Section, frozen=True):
    """A program to run (`command`) or an address to call (`url`)."""

    command: tuple[str, ...] = ()
    env: dict[EnvName, str] = {}
    # The Host's variables to pass on; as a mapping, the server's name for each, then the Host's.
    credentials: tuple[EnvName, ...] | dict[EnvName, EnvName] = ()
    url: HttpUrl | None = None
    token_env: EnvName | None = None
    headers_env: dict[_Header, EnvName] = {}
    timeout_seconds: Seconds = 120
    start_seconds: Seconds = 60
    sandbox: SandboxChoice = "none"
    oauth: OAuth = OAuth()

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command: [PROGRAM, ARGUMENT, ...]` or `url`")
        if self.url and (self.env or self.credentials):
            raise ValueError("`env` and `credentials` go with `command`; a `url` takes `token_env`")
        if self.command and (self.token_env or self.headers_env):
            raise ValueError("`token_env` and `headers_env` go with `url`; use `credentials`")
        if self.url and self.sandbox != "none":
            raise ValueError("`sandbox` goes with `command`")
        if self.oauth != OAuth() and not self.signs_in:
            raise ValueError("`oauth` goes with a `url` that has no token of its own")
        for name, value in self.env.items():
            if "${" in VARIABLE.sub("", value) or re.fullmatch(r"\$[A-Z_][A-Z0-9_]*", value):
                raise ValueError(f"in `env`, {name} may name a variable only as ${{NAME}}")

    @property
    def signs_in(self) -> bool:
        """Whether OAuth is used if the server asks for it."""
        has_token = self.token_env or "authorization" in map(str.lower, self.headers_env)
        return bool(self.url) and not has_token

    @property
    def variables(self) -> dict[str, str]:
        """For each credential's name in the server's environment, its name in the Host's."""
        given = self.credentials
        return given if isinstance(given, dict) else {name: name for name in given}

    @property
    def secret_names(self) -> tuple[str, ...]:
        """The Host's variables that this server is given."""
        tokens = filter(None, (self.token_env, self.oauth.client_secret_env))
        named = (name for value in self.env.values() for name in VARIABLE.findall(value))
        return (*self.variables.values(), *named, *tokens, *self.headers_env.values())
