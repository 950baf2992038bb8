"""Each role's prompt and tools, made when a bot first needs them."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ..config.prompt import system_prompt
from ..core.agents import tools as agents
from ..core.kernel.vocabulary import Role
from ..core.prompt import Prompt
from ..core.settings.home import Home
from ..core.settings.setup import Kit, permission_for
from ..core.tool import Tool
from . import plugins
from .abilities import abilities_text, sandboxed_shells
from .builtin import (
    assignments,
    attachments,
    conversation_search,
    inbox,
    messages,
    outputs,
    schedules,
    shell,
    tickets,
)
from .files import tools as files
from .mcp.tools import McpServers
from .memory import tools as memory
from .proposals import tools as proposals
from .replies import Reply
from .sandbox import runner as sandbox
from .schema import schema_of
from .skills import tools as skills
from .skills.folders import paths_of
from .watches import tools as watches
from .web import tools as web

# Models are offered the tools in this order. Of two tools with one name, the first wins.
FAMILIES: tuple[Callable[[Home, str], Iterable[Tool]], ...] = (
    assignments.tools,
    messages.tools,
    inbox.tools,
    conversation_search.tools,
    outputs.tools,
    tickets.tools,
    schedules.tools,
    watches.tools,
    proposals.tools,
    attachments.tools,
    memory.tools,
    skills.tools,
    files.tools,
    web.tools,
    shell.tools,
    plugins.tools,
)


# These read folders or import packages, which is too slow for the event loop.
SLOW_FAMILIES = skills.tools, plugins.tools


class Found:
    """The slow families' tools, and whether the sandbox runs, found once for each load."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._tools: dict[object, list[Tool]] = {}
        self._has_sandbox: bool | None = None

    def tools(self, family: Callable[[Home, str], Iterable[Tool]], bot: str) -> list[Tool]:
        # Bots with the same folders of skills share one reading of them.
        key = family, paths_of(self._home, bot) if family is skills.tools else bot
        if key not in self._tools:
            self._tools.setdefault(key, list(family(self._home, bot)))
        return self._tools[key]

    def has_sandbox(self) -> bool:
        """False if a bot needs the sandbox and it cannot run here."""
        if self._has_sandbox is None:
            profiles = self._home.profiles.values()
            is_needed = any(map(sandboxed_shells, profiles))
            self._has_sandbox = not (is_needed and sandbox.trouble())
        return self._has_sandbox

    def find_all(self) -> None:
        """Call it in a thread, so that no Turn has to."""
        self.has_sandbox()
        for bot in self._home.profiles:
            for family in SLOW_FAMILIES:
                self.tools(family, bot)


class Kits:
    """The Setup of one loaded home."""

    def __init__(
        self, home: Home, mcp: McpServers | None = None, found: Found | None = None
    ) -> None:
        self._found = found or Found(home)
        self.home = home
        self._mcp = mcp
        self._kits: dict[tuple[str, Role], Kit] = {}

    def is_ready(self, bot: str) -> bool:
        return not (self._mcp and self.home.profiles[bot].mcp) or self._mcp.ready(self.home, bot)

    def kit(self, bot: str, role: Role) -> Kit:
        return self._kits.get((bot, role)) or self._kits.setdefault(
            (bot, role), self._make(bot, role)
        )

    def all_tools(self, bot: str) -> list[Tool]:
        own: list[Tool] = []
        for family in FAMILIES:
            is_slow = family in SLOW_FAMILIES
            own += self._found.tools(family, bot) if is_slow else family(self.home, bot)
        return own + (self._mcp.tools(self.home, bot) if self._mcp else [])

    def _offered(self, bot: str, role: Role) -> dict[str, Tool]:
        # An Orchestrator gets no tool that asks first, since waiting for approval would stop it
        # from answering anyone (rule 17).
        offered = ("allow",) if role == "orchestrator" else ("allow", "ask")
        tools: dict[str, Tool] = {}
        available = self.all_tools(bot)
        if self.home.is_agent(bot, role):
            available = [
                *agents.TOOLS,
                *(it for it in available if it.name in agents.CLOSING_TOOLS),
            ]
        for tool in available:
            if role in tool.roles and permission_for(self.home.profiles[bot], tool) in offered:
                tools.setdefault(tool.name, tool)
        return tools

    def _make(self, bot: str, role: Role) -> Kit:
        tools = self._offered(bot, role)
        if role != "orchestrator":
            schemas = tuple(schema_of(tool, without=(Reply,)) for tool in tools.values())
            return Kit.of(Prompt(system_prompt(self.home, bot, role), schemas), tools)
        abilities = ""
        if "create_assignment" in tools:
            profile = self.home.profiles[bot]
            theirs = self._offered(bot, profile.tickets.roles[0]).values()
            abilities = "\n\n" + abilities_text(profile, theirs, self._found.has_sandbox())
        schemas = tuple(map(schema_of, tools.values()))
        whole = Kit.of(Prompt(system_prompt(self.home, bot, role) + abilities, schemas), tools)
        if tickets.works_on_them_anywhere(self.home, bot):
            return whole
        # Each call would pay for advice that only a ticket's Conversation needs.
        system = system_prompt(self.home, bot, role, with_tickets=False) + abilities
        return replace(whole, outside_tickets=Kit.of(Prompt(system, schemas), tools))
