"""The `shell` tool, and the named shells of a profile."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert

from ...config.home import invalid_profiles
from ...core.approvals.needs import Need
from ...core.approvals.web_text import ANY_HOST, service
from ...core.assignments.rows import ASSIGNMENTS as ASSIGNMENT_ROWS
from ...core.errors import Refusal
from ...core.kernel.reader import Reader
from ...core.settings import allow_rules
from ...core.settings.home import Home
from ...core.settings.profile import Profile
from ...core.settings.setup import permission_for
from ...core.settings.tools import HostName, Sandbox, Shell
from ...core.tool import ASSIGNMENTS, WRITERS, Tool
from ...core.turns.rows import Turn
from ..base import ONLY_BY_FLOW, OutsideTool, Workplace
from ..sandbox import proxy
from ..sandbox import runner as sandbox

_GIT_IS_READ_ONLY = re.compile(r"\.git/.*Read-only file system")
# Models write bash, but a small system may have none. The shell is chosen where it will run.
_SHELL = ("/bin/sh", "-c", 'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"')


class ShellArguments(Struct, forbid_unknown_fields=True):
    command: Annotated[str, Meta(min_length=1)]


class ArgumentsWithHosts(ShellArguments):
    hosts: Annotated[
        tuple[str, ...],
        Meta(max_length=20, description="More hosts to reach, such as pypi.org. Needs approval."),
    ] = ()


class Ran(Struct, omit_defaults=True):
    exit_code: int
    output: str
    timed_out: str | None = None
    hint: str | None = None


def tools(home: Home, bot: str) -> Iterable[Tool]:
    profile = home.profiles[bot]
    own = Shell(sandbox=profile.sandbox, allow_commands=profile.allow_commands)
    allows_all = profile.allow_offline_commands and _is_confined(home, bot, own)
    yield _tool(home, bot, "shell", own, allows_all)
    for name, shell in profile.shells.items():
        yield _tool(home, bot, name, shell)


def _is_confined(home: Home, bot: str, shell: Shell) -> bool:
    """Whether a command can change only the bot's own folder, and reach no host unasked."""
    is_own = Path(home.profiles[bot].workspace) == home.path / "workspaces" / bot
    return is_own and _listed_hosts(shell) == ()


def problems(home: Home) -> list[str]:
    """Each named shell whose program would not be found, as `file:line: cause`."""
    found = [
        (bot, ("shells", name, "program"), _missing(shell))
        for bot, profile in home.profiles.items()
        for name, shell in profile.shells.items()
        if shell.program and not sandbox.finds(shell.sandbox, shell.program, profile.workspace)
    ]
    return [str(problem) for problem in invalid_profiles(home, found).problems] if found else []


def _missing(shell: Shell) -> str:
    if shell.sandbox == "none":
        return f"the program {shell.program} is not found; install it, or give its whole path"
    return (
        f"the program {shell.program} is not found in the sandbox; "
        "install it, or list the folder that really holds it under this shell's `sandbox.path`"
    )


def _tool(home: Home, bot: str, name: str, shell: Shell, allows_all: bool = False) -> Tool:
    profile = home.profiles[bot]
    # With no sandbox to keep a Flow's repository read-only, a person has to.
    is_unguarded = shell.sandbox == "none" and home.has_reviews(bot)

    def needs(reader: Reader, turn: Turn, call: ShellArguments) -> Iterator[Need]:
        if is_unguarded:
            has_clone = reader.need(ASSIGNMENT_ROWS, turn.assignment).workspace
            if not (has_clone or allow_rules.covers(shell.allow_commands, call.command)):
                return iter([Need("command", call.command, "ask")])
        return _needs(shell, call, allows_all)

    tool = OutsideTool(
        name=name,
        description=_describe(shell),
        arguments=ShellArguments if _listed_hosts(shell) is None else ArgumentsWithHosts,
        # Only the sandbox can keep a reviewer from changing what it reviews.
        roles=WRITERS if shell.sandbox == "none" else ASSIGNMENTS,
        needs=needs,
        web_host=partial(_host_read, name, shell),
        run=partial(_run, shell),
    )
    is_free = allows_all or permission_for(profile, tool) == "allow"
    is_free = is_free and not is_unguarded
    return replace(tool, abilities=_abilities(shell, is_free))


def _abilities(shell: Shell, is_free: bool) -> str:
    parts = [
        f"runs `{shell.program}`." if shell.program else "runs commands.",
        shell.description.strip(),
    ]
    if is_free:
        parts.append("Commands need no approval.")
    else:
        rules = ", ".join(f"`{rule}`" for rule in shell.allow_commands)
        parts.append(f"Each waits for approval{rules and f', except {rules}'}.")
    if shell.sandbox != "none":
        shown = shell.sandbox.read_only if isinstance(shell.sandbox, Sandbox) else ()
        parts.append(f"Of the person's files it sees only {', '.join(('the workspace', *shown))}.")
    if (hosts := _listed_hosts(shell)) is not None:
        others = f" other than {', '.join(hosts)}" if hosts else ""
        parts.append(f"Reaching a host{others} waits for approval.")
    return " ".join(filter(None, parts))


def _listed_hosts(shell: Shell) -> tuple[str, ...] | None:
    """The hosts that its commands can reach, or None if they have the machine's network."""
    if isinstance(shell.sandbox, Sandbox):
        return None if shell.sandbox.network else shell.sandbox.hosts
    return None if shell.sandbox == "none" else ()


def _asked_hosts(call: ShellArguments) -> list[str]:
    asked = call.hosts if isinstance(call, ArgumentsWithHosts) else ()
    try:
        return list(map(proxy.spelled, convert(asked, list[HostName])))
    except ValidationError:
        why = "each of `hosts` must be a name such as example.org, with no http:// or path"
        raise Refusal("invalid", f"the command did not run: {why}") from None


def _host_read(name: str, shell: Shell, call: ShellArguments) -> str | None:
    """Whose text the command's output may be."""
    # With no sandbox every command would count, down to `ls`, and no other grant would ever hold.
    if shell.sandbox == "none":
        return None
    listed = _listed_hosts(shell)
    if asked := {it for it in _asked_hosts(call) if not proxy.is_listed(it, listed or ())}:
        return asked.pop() if len(asked) == 1 else ANY_HOST
    return None if listed == () else service("shell", name)


def _needs(shell: Shell, call: ShellArguments, allows_all: bool) -> Iterator[Need]:
    is_covered = allows_all or allow_rules.covers(shell.allow_commands, call.command)
    yield Need("command", call.command, "allow" if is_covered else "profile")
    for host in _asked_hosts(call):
        if not proxy.is_listed(host, _listed_hosts(shell) or ()):
            yield Need("host", host, "ask")


def _describe(shell: Shell) -> str:
    lines = [shell.description.strip()]
    if shell.program:
        lines.append(f"Run `{shell.program}` in the workspace. {_one_program(shell.program)}")
    else:
        lines.append("Run a shell command in the workspace.")
    lines.append(
        "Each call starts afresh, with no terminal or input, and its background processes end "
        "with it."
    )
    if shell.sandbox != "none":
        shown = shell.sandbox.read_only if isinstance(shell.sandbox, Sandbox) else ()
        seen = ", ".join(("the workspace", *shown))
        lines.append(
            f"It runs in a sandbox that sees only {seen} and the system's programs: other paths "
            "are hidden, and look missing even if they exist. Only changes in the workspace last."
        )
    if (hosts := _listed_hosts(shell)) is not None:
        reached = ", ".join((*hosts, "what you name in `hosts`"))
        lines.append(f"There is no network, except HTTP and HTTPS to {reached}.")
    if shell.allow_commands:
        rules = ", ".join(f"`{rule}`" for rule in shell.allow_commands)
        lines.append(
            "These need no approval when run alone, with no pipe, redirection, variable or glob "
            f"(a final * stands for any arguments): {rules}."
        )
    return " ".join(filter(None, lines))


def _one_program(program: str) -> str:
    return (
        f"The command must be `{program}` and its arguments, with no pipe, redirection, variable, "
        "glob or second command; put an argument with special characters in single quotes."
    )


def argv_for(profile: Profile, command: str) -> list[str]:
    """How the profile's own `shell` would start the command."""
    return _argv(Shell(allow_commands=profile.allow_commands), command)


def _argv(shell: Shell, command: str) -> list[str]:
    if "\0" in command:
        raise Refusal("invalid", "a command cannot hold a NUL character")
    if len(command.encode()) > allow_rules.MAX_COMMAND_BYTES:
        raise Refusal("too_large", "a command must be under 128 KiB; write a file in parts")
    argv = allow_rules.plain_argv(command)
    if shell.program and (not argv or argv[0] != shell.program):
        raise Refusal("invalid", _one_program(shell.program))
    # A command that an allow rule covers runs with no shell: builtins may evaluate arguments.
    if argv and (shell.program or allow_rules.covers(shell.allow_commands, command)):
        return argv
    return [*_SHELL, command]


def _credentials(shell: Shell) -> dict[str, str]:
    for source in shell.variables.values():
        if not os.environ.get(source):
            raise Refusal(
                "unavailable",
                f"this tool needs {source}, which is not set; "
                "the owner must set it in the Host's environment and restart the Host",
            )
    return {name: os.environ[source] for name, source in shell.variables.items()}


def _about_refused(refused: Mapping[str, bool]) -> str:
    lines = []
    if unlisted := ", ".join(host for host, is_private in refused.items() if not is_private):
        lines.append(f"The sandbox refused {unlisted}. To ask, call again with that in `hosts`.")
    if private := ", ".join(host for host, is_private in refused.items() if is_private):
        lines.append(
            f"Not on the public internet: {private}. Only the owner can allow that, by naming it "
            "in full under `sandbox.hosts`."
        )
    return " ".join(lines)


async def _run(shell: Shell, place: Workplace, call: ShellArguments) -> Ran:
    argv = _argv(shell, call.command)
    outcome = await sandbox.run(
        place,
        argv,
        sandbox=shell.sandbox,
        credentials=_credentials(shell),
        hosts=_asked_hosts(call),
    )
    ran = Ran(outcome.exit_code, outcome.output)
    if outcome.timed_out:
        ran.timed_out = f"killed after {place.profile.limits.tool_seconds:g} seconds"
    if outcome.refused_hosts:
        ran.hint = _about_refused(outcome.refused_hosts)
    elif place.is_flows_repository and "Read-only file system" in outcome.output[-2000:]:
        ran.hint = f"The workspace is read-only: {ONLY_BY_FLOW}."
    elif outcome.exit_code and _GIT_IS_READ_ONLY.search(outcome.output[-2000:]):
        ran.hint = ".git is read-only unless the owner sets `write_git: true` for this sandbox"
    return ran
