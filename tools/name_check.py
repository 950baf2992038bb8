"""Checks that a profile's `tools:` names tools that exist: a misspelt `deny` would deny nothing."""

from fnmatch import filter as matching

from ..config.home import invalid_profiles
from ..config.problems import advice
from ..core.agents import tools as agents
from ..core.settings.home import Home
from .kits import FAMILIES
from .skills import tools as skills

# These tools are offered only to some bots, but any profile may name them.
SOMETIMES = {"load_skill", *(tool.name for tool in agents.TOOLS)}


def check_tool_names(home: Home) -> None:
    known, findings = set(SOMETIMES), []
    for bot, profile in home.profiles.items():
        servers = tuple(f"{server}__" for server in profile.mcp)
        for name in profile.tools:
            # The last families are the slowest to ask, and few profiles name their tools.
            families = (family for family in FAMILIES if family is not skills.tools)
            while not (name.startswith(servers) or matching(known | set(servers), name)):
                if family := next(families, None):
                    known.update(tool.name for tool in family(home, bot))
                    continue
                cause = f"there is no tool {name!r}; {advice(name, sorted(known))}"
                findings.append((bot, ("tools", name), cause))
                break
    if findings:
        raise invalid_profiles(home, findings)
