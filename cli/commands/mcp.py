"""`wakeful mcp`: signing a bot in to an MCP server, and out."""

import asyncio
import os
import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError, authorize_in_browser

from ...config.home import command_for, load_home
from ...config.problems import advice
from ...core.errors import Mistake
from ...core.settings.home import Home
from ...tools.mcp.oauth import auth_for
from ...tools.mcp.tools import probe
from ..command import BOT, Group, argument, command, only_bot
from ..output import safe

SIGN_IN_SECONDS = 600
SERVER = argument("server", metavar="SERVER", help="its name under `mcp` in the bot's profile")


def _chosen(arguments: Namespace) -> tuple[Home, str, str]:
    home, name = load_home(arguments.home), arguments.server
    having = [bot for bot, profile in home.profiles.items() if name in profile.mcp]
    bot = arguments.bot or only_bot(having or home.profiles)
    if bot not in home.profiles:
        raise Mistake(f"there is no bot {bot}; {advice(bot, home.profiles)}")
    servers = home.profiles[bot].mcp
    if name not in servers:
        raise Mistake(f"{bot} has no MCP server {name}; {advice(name, servers)}")
    if not servers[name].signs_in:
        raise Mistake(f"{name} has a `command` or a token of its own, so it has no sign-in")
    return home, bot, name


@command(SERVER, BOT)
def login(arguments: Namespace) -> None:
    """Sign a bot in to an MCP server with OAuth, in a browser on this machine or another."""
    home, bot, name = _chosen(arguments)
    auth = auth_for(home, bot, name)
    try:
        asyncio.run(authorize_in_browser(auth, open_url=_show, timeout=SIGN_IN_SECONDS))
    except PreRegistrationRequiredError:
        raise Mistake(
            f"{name} does not register clients by itself. Register one with the service, "
            f"and give its `client_id` and `issuer` under `mcp.{name}.oauth`"
        ) from None
    except OAuthError as error:
        raise Mistake(safe(f"the sign-in to {name} failed: {error}")) from None
    if trouble := asyncio.run(probe(home, bot, name)):
        raise Mistake(safe(f"{bot} is signed in, but {trouble}"))
    reload = command_for(home.path, "reload")
    print(f"{bot} is signed in to {name}. A running Host lists its tools at `{reload}`.")


async def _show(start_url: str) -> None:
    """`start_url` is on the SDK's loopback listener, and redirects to the service's page."""
    async with httpx2.AsyncClient(trust_env=False) as client:
        page = (await client.get(start_url)).headers["Location"]
    print(f"Sign in at this address:\n\n  {safe(page)}\n")
    print("In a browser on another machine, the last page will not load. Paste its address here.")
    sys.stdout.flush()
    # With no display, the browser would be a text one that takes over this terminal.
    if sys.platform == "darwin" or {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        threading.Thread(target=webbrowser.open, args=(start_url,), daemon=True).start()
    threading.Thread(target=_pass_on_pasted, args=(start_url,), daemon=True).start()


def _pass_on_pasted(start_url: str) -> None:
    # A daemon thread that waits on buffered input would stop the interpreter from exiting.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            with suppress(ValueError, httpx2.HTTPError, httpx2.InvalidURL):
                pasted = urlsplit(line.decode().strip())
                url = urlsplit(start_url)._replace(path=pasted.path, query=pasted.query)
                if httpx2.get(url.geturl(), trust_env=False).is_success:
                    return
            print("That is not the address of this sign-in's last page.", flush=True)


@command(SERVER, BOT)
def logout(arguments: Namespace) -> None:
    """Delete a bot's tokens for an MCP server, and ask the service to revoke them."""
    home, bot, name = _chosen(arguments)
    try:
        is_revoked = asyncio.run(auth_for(home, bot, name).delete_tokens())
    except OAuthError as error:
        raise Mistake(safe(f"the tokens could not be deleted: {error}")) from None
    more = "" if is_revoked else " The service did not confirm that it revoked any token."
    print(f"{bot} is signed out of {name}.{more}")


MCP: Group = {"login": login, "logout": logout}
