"""What an Orchestrator is told of its Assignments' tools, so that it promises what they can do."""

from collections.abc import Iterable

from ..core.settings.profile import Profile
from ..core.settings.setup import permission_for
from ..core.tool import Tool

HEAD = "# What your Assignments can do"
END = (
    "Promise nothing beyond their tools and yours. If work will wait for approval, say so. After an"
    " outsider's text (an event, a watched page or feed, words not an owner's), nearly all of it"
    " waits."
)
NO_SANDBOX = "runs nothing, since this machine has no working sandbox. `wakeful check` says why."


def sandboxed_shells(profile: Profile) -> list[str]:
    named = {name: shell.sandbox for name, shell in profile.shells.items()}
    return [name for name, it in ({"shell": profile.sandbox} | named).items() if it != "none"]


def abilities_text(profile: Profile, tools: Iterable[Tool], has_sandbox: bool) -> str:
    """`tools` are those that the bot's Assignments are offered."""
    names: dict[str, dict[str, None]] = {"allow": {}, "ask": {}}
    notes = []
    for tool in tools:
        # Reporting and the like are how an Assignment runs, and not what it can do.
        if tool.exempt and tool.default == "allow":
            continue
        if not has_sandbox and tool.name in sandboxed_shells(profile):
            notes.append(f"- {tool.name}: {NO_SANDBOX}")
            continue
        if tool.abilities:
            notes.append(f"- {tool.name}: {tool.abilities}")
            continue
        # An MCP server may have dozens of tools, so it is named once.
        server, is_served, _ = tool.name.partition("__")
        names[permission_for(profile, tool)][f"{server}__*" if is_served else tool.name] = None
    heads = {"allow": "With no approval", "ask": "After a person's approval"}
    lists = [f"- {heads[kind]}: {', '.join(found)}." for kind, found in names.items() if found]
    return "\n\n".join(filter(None, [HEAD, "\n".join(lists + notes), END]))
