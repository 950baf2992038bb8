"""A Workplace in a temporary folder, and calls of its tools as the Host makes them."""

import msgspec
import uvloop
from support import system_programs
from support.rig import MODEL

from wakeful.core.settings.home import Home
from wakeful.core.settings.host import Settings
from wakeful.core.settings.profile import Profile
from wakeful.tools.base import Workplace
from wakeful.tools.sandbox import runner as sandbox


def needs_sandbox():
    system_programs.program("bwrap")
    if trouble := sandbox.trouble():
        system_programs.lacking(f"a working sandbox ({trouble})")


def workplace(folder, *, role="worker", home="home", workspace="work", **profile):
    home, workspace = folder / home, folder / workspace
    (home / "data").mkdir(parents=True, exist_ok=True)
    (home / "token").write_text("the-host-token")
    workspace.mkdir(parents=True, exist_ok=True)
    settings = msgspec.convert({"models": {"default": MODEL}}, Settings)
    loaded = Home(home, settings, {"ada": msgspec.convert(profile, Profile)})
    return Workplace(home=loaded, bot="ada", conversation="dm", role=role, workspace=workspace)


def offered(module, place):
    return {t.name: t for t in module.tools(place.home, place.bot) if place.role in t.roles}


def start(module, place, name, **arguments):
    tool = offered(module, place)[name]
    return tool.run(place, msgspec.convert(arguments, tool.arguments))


def call(module, place, name, **arguments):
    return uvloop.run(start(module, place, name, **arguments))
