"""The system prompt: built-in Markdown that a home can override, and the bot's persona."""

from pathlib import Path

from ..core.kernel.vocabulary import Role
from ..core.settings.home import Home
from .files import MARKDOWN, files_in, read_text
from .problems import Problem, advice, problem
from .typed import collecting

BUILT_IN = Path(__file__).with_name("prompts")
PARTS: dict[Role, tuple[str, ...]] = {
    "orchestrator": ("common", "orchestrator"),
    "worker": ("common", "assignment", "worker"),
    "coder": ("common", "assignment", "coder"),
    "reviewer": ("common", "assignment", "reviewer"),
}
MANAGING_TOOLS = ("create_ticket", "delegate_ticket", "close_ticket")


def load_prompts(home: Path, problems: list[Problem]) -> dict[str, str]:
    files = files_in(BUILT_IN, MARKDOWN, problems)
    for name, path in files_in(home / "prompts", MARKDOWN, problems).items():
        if name in files:
            files[name] = path
        else:
            cause = f"no prompt has this name; {advice(name, files)}"
            problems.append(problem(str(path), 1, cause))
    prompts = {}
    for name, path in files.items():
        with collecting(problems):
            prompts[name] = read_text(path)
    return prompts


def _by_profile(home: Home, bot: str, with_tickets: bool) -> tuple[str, ...]:
    """The parts that only some Orchestrators have a use for."""
    profile = home.profiles[bot]
    wanted = {
        "tickets": with_tickets,
        "managing": any(profile.tools.get(name) == "allow" for name in MANAGING_TOOLS),
        "merging": any(home.flows[name].clone for name in profile.tickets.flows),
    }
    return tuple(name for name in wanted if wanted[name])


def system_prompt(home: Home, bot: str, role: Role, with_tickets: bool = True) -> str:
    """Build the system prompt with the fixed, shared part first, so that providers can cache it."""
    who = f"You are {bot}." if role == "orchestrator" else f"You work for the bot {bot}."
    names = PARTS[role] + (_by_profile(home, bot, with_tickets) if role == "orchestrator" else ())
    names = ("agent",) if home.is_agent(bot, role) else names
    parts = [home.prompts.get(name, "") for name in names]
    parts += ["# Who you are", who, home.profiles[bot].persona.strip()]
    return "\n\n".join(filter(None, parts))
