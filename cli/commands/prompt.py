"""`wakeful prompt`. It reads the home's files, and needs no Host."""

import asyncio
from argparse import Namespace
from typing import get_args

from msgspec import json, to_builtins
from msgspec.structs import replace

from ...config.home import load_home
from ...core.kernel.vocabulary import DM, Role
from ...core.prompt import tokens_in
from ...core.settings.home import Home
from ...core.settings.setup import Kit
from ...tools.kits import Kits
from ...tools.mcp.tools import McpServers
from ..command import BOT, JSON, argument, command, only_bot
from ..output import count, note, print_json, safe


@command(
    BOT,
    argument("--role", choices=get_args(Role), default="orchestrator", help="default: %(default)s"),
    argument("--ticket", action="store_true", help="as in a ticket's Conversation"),
    JSON,
)
def prompt(arguments: Namespace) -> None:
    """Print the system prompt and the tool schemas that a bot's model is sent."""
    home = load_home(arguments.home)
    bot = arguments.bot or only_bot(home.profiles)
    home.profile(bot)
    kit = asyncio.run(_kit(home, bot, arguments.role))
    kit = kit if arguments.ticket else kit.within(DM)
    if arguments.json:
        print_json(to_builtins(kit.prompt))
        return
    print(safe(kit.prompt.system), "\n# Tools", sep="\n")
    for tool in kit.prompt.tools:
        schema = json.encode(tool.parameters).decode()
        print(safe(f"\n## {tool.name}\n\n{tool.description}\n\n{schema}"))
    note(f"\n{count(len(kit.tools), 'tool')}; at most about {tokens_in(kit.size_bytes):,} tokens.")


async def _kit(home: Home, bot: str, role: Role) -> Kit:
    """The bot's MCP servers are started, to ask them for their tools."""
    changed = asyncio.Event()
    servers = McpServers(changed.set)
    try:
        servers.configure(replace(home, profiles={bot: home.profiles[bot]}))
        while not servers.ready(home, bot):
            await changed.wait()
            changed.clear()
        return Kits(home, servers).kit(bot, role)
    finally:
        await servers.close()
