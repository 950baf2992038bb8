"""The settings of a Host and of its bots."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from .mcp_settings import McpName, McpServer
from .policy_settings import Rule
from .prices import Price, Prices
from .reach.channel_settings import Channel
from .reach.settings import Conversation, Hook, Schedule
from .section import Count, EnvName, Name, Seconds, Section
from .tickets.settings import Tickets
from .tool_settings import Sandbox, Shell, Web
from .words import Permission, Role

Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]+\S*\Z", description="an http(s):// URL")]
Address = Annotated[
    str,
    Meta(
        pattern=r"^(\[[0-9A-Fa-f:]+\]|[^\s:/]+):\d{1,5}\Z",
        description="HOST:PORT, such as 127.0.0.1:8470",
    ),
]
ModelChoice = str | Annotated[tuple[str, ...], Meta(min_length=1)]


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


class ModelSettings(Section, frozen=True):
    provider: Literal["openai", "anthropic"]
    model: str
    base_url: Url | None = None
    api: Literal["chat", "responses"] | None = None
    api_key_env: EnvName | None = None
    context_tokens: Annotated[int, Meta(ge=2000)] = 128_000
    max_output_tokens: Count | None = None
    timeout_seconds: Seconds = 600
    max_calls: Count = 64
    images: bool | None = None
    options: dict[str, Any] = {}
    prices: Prices | None = None

    def __post_init__(self) -> None:
        if self.api and self.provider != "openai":
            raise ValueError("`api` is for `provider: openai` only; remove it")


class Retry(Section, frozen=True):
    first_seconds: Seconds = 0.5
    max_seconds: Seconds = 60
    tries_before_hold: Count = 4


class Door(Section, frozen=True):
    """What senders may bring before they get 413 or 429."""

    max_body_bytes: Count = 1 << 20
    max_hook_bytes: Count = 25 << 20
    max_in_flight: Count = 1024
    max_pending: Count = 100_000
    events_per_minute: Count = 120_000


class HostBudget(Section, frozen=True):
    """For all bots together."""

    tokens_per_day: Annotated[int, Meta(ge=0)] | None = None
    money_per_day: Price | None = None


class Settings(Section, frozen=True):
    """wakeful.yaml."""

    listen: Address = "127.0.0.1:8470"
    hooks_listen: Address | None = None
    public_url: Url | None = None
    max_running_assignments: Count = 8
    models: dict[Name, ModelSettings] = {}
    budget: HostBudget = HostBudget()
    retry: Retry = Retry()
    door: Door = Door()
    shutdown_seconds: Seconds = 10
    log_format: Literal["text", "json"] = "text"

    def __post_init__(self) -> None:
        for address in filter(None, (self.listen, self.hooks_listen)):
            if host_and_port(address)[1] > 65535:
                raise ValueError(f"the port of {address} is over 65535")


class Budget(Section, frozen=True):
    tokens_per_day: Annotated[int, Meta(ge=0)] = 10_000_000
    money_per_day: Price | None = None


class Limits(Section, frozen=True):
    turn_steps: Count = 50
    assignment_steps: Count = 300
    step_calls: Count = 50
    repeated_calls: Count = 5
    parallel_turns: Count = 4
    tool_seconds: Seconds = 600
    tool_output_bytes: Annotated[int, Meta(ge=1024)] = 32 << 10
    review_rounds: Count = 5
    chain_turns: Count = 50
    harvest_sources: Count = 100
    harvest_tokens: Annotated[int, Meta(ge=200)] = 20_000
    approval_seconds: Seconds = 7 * 86400
    schedules: Count = 100
    schedule_seconds: Seconds = 300


class Profile(Section, frozen=True):
    """bots/NAME.yaml. Once loaded, what it extends is merged in and its paths are absolute."""

    extends: str | None = None
    persona: str = ""
    model: ModelChoice = "default"
    models: dict[Role, ModelChoice] = {}
    workspace: str = ""
    sandbox: Literal["none", "bubblewrap"] | Sandbox = Sandbox()
    tools: dict[str, Permission] = {}
    allow_commands: tuple[str, ...] = ()
    shells: dict[Name, Shell] = {}
    web: Web = Web()
    mcp: dict[McpName, McpServer] = {}
    skills: tuple[str, ...] = ()
    policy: tuple[Rule, ...] = ()
    budget: Budget = Budget()
    limits: Limits = Limits()
    retention_days: Annotated[float, Meta(gt=0, le=36600)] | None = None
    timezone: str = "UTC"
    send_to: tuple[Conversation, ...] = ()
    hooks: dict[Name, Hook] = {}
    schedules: tuple[Schedule, ...] = ()
    channels: dict[Name, Channel] = {}
    tickets: Tickets = Tickets()

    def model_names(self, role: Role) -> tuple[str, ...]:
        """The role's model, then its fallbacks."""
        choice = self.models.get(role, self.model)
        return (choice,) if isinstance(choice, str) else choice
