"""The settings of a bot: its profile."""

from typing import Annotated, Literal

from msgspec import Meta

from ..budgets.settings import Budget
from ..channels.settings import Channel
from ..conversations.settings import Conversation
from ..kernel.vocabulary import DM, Permission, Role
from ..policy.settings import Rule
from ..schedules.settings import Schedule
from ..tickets.settings import Tickets
from ..watches.settings import Watch
from .section import Count, EnvName, Name, Seconds, Section
from .tools import McpName, McpServer, Sandbox, Shell
from .web import Web

ModelChoice = str | Annotated[tuple[str, ...], Meta(min_length=1)]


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


class Hook(Section, frozen=True):
    """A webhook."""

    verify: Literal["github", "standard", "bearer"]
    secret_env: EnvName
    conversation: Conversation = DM
    trusted: bool = False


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
    allow_offline_commands: bool = False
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
    watches: tuple[Watch, ...] = ()
    channels: dict[Name, Channel] = {}
    tickets: Tickets = Tickets()

    def model_names(self, role: Role) -> tuple[str, ...]:
        """The role's model, then its fallbacks."""
        choice = self.models.get(role, self.model)
        return (choice,) if isinstance(choice, str) else choice
