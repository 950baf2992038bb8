"""What the Host tells a coder at its start, and a reviewer of each commit."""

from ..assignments.rows import ASSIGNMENTS
from ..kernel.reader import Reader
from ..settings.home import Home
from ..tickets.facts import DelegationAnswered, TicketCommented
from ..tickets.rows import BINDINGS, TICKETS, history_index
from ..turns.tool_results import limit_bytes
from .rows import REVIEWS, MergeRequest

QUOTED_CHARACTERS = 8000
LATEST_EVENTS = 200


def _section(head: str, text: str, most: int = QUOTED_CHARACTERS) -> list[str]:
    return [f"## {head}\n\n{text[:most]}{' […]' * (len(text) > most)}"] if text else []


def _latest(head: str, texts: list[str]) -> list[str]:
    """A later word overrules an earlier one, so it is the start that is cut."""
    text = "\n\n".join(texts)
    is_cut = len(text) > QUOTED_CHARACTERS
    return [f"## {head}\n\n{'[…] ' * is_cut}{text[-QUOTED_CHARACTERS:]}"] if text else []


def _ticket(reader: Reader, coder: int) -> list[str]:
    binding = reader.get(BINDINGS, coder)
    if binding is None:
        return []
    said = []
    for seq in reader.scan(history_index(binding.ticket), limit=LATEST_EVENTS, newest_first=True):
        fact = reader.record(seq).fact
        if not isinstance(fact, TicketCommented | DelegationAnswered):
            continue
        # A bot's comments are its own account of the work, and an outsider's are not instructions.
        if fact.by.trusted and not (fact.by.bot and isinstance(fact, TicketCommented)):
            said.append(f"{fact.by.name}: {reader.text(seq)}")
    text = reader.text(reader.need(TICKETS, binding.ticket).text)
    return _section("The ticket", text) + _latest("Said on the ticket, oldest first", said[::-1])


def _project(home: Home, bot: str) -> list[str]:
    settings, lines = home.profile(bot).tickets, []
    if setup := settings.project_setup:
        hosts = f", reaching {', '.join(setup.hosts)}" if setup.hosts else ""
        lines.append(
            f"Its dependencies are installed in your workspace, by `{setup.command}`{hosts}."
            " The review and the check start from a fresh set-up, so a new dependency counts only"
            " if the project's files declare it."
        )
    if settings.check:
        lines.append(f"`{settings.check}` must pass before anything is merged.")
    return _section("The project", " ".join(lines))


def for_coder(reader: Reader, home: Home, bot: str, coder: int) -> list[str]:
    return _ticket(reader, coder) + _project(home, bot)


def for_reviewer(
    reader: Reader, home: Home, merge: MergeRequest, commit: str, diff: str, note: str
) -> str:
    """Write the reviewer's briefing. `merge` is as it was before this review began."""
    unread = reader.need(ASSIGNMENTS, merge.assignment).unread
    amendments = [reader.text(seq) for seq in merge.amendments if seq not in unread]
    earlier, room = reader.get(REVIEWS, merge.reviewer), limit_bytes(home, merge.bot, "reviewer")
    findings = reader.text(earlier.findings) if earlier and earlier.findings else ""
    rest = " The diff below is cut; show_merge_request has all of it." * (len(diff) > room)
    parts = [
        f"Review commit {commit[:12]}, which is in your workspace, for merging into"
        f" {merge.target}.{rest} End with give_verdict.",
        *_section("The task", reader.text(merge.task)),
        *_latest("What the coder was told later, which amends the task", amendments),
        *_ticket(reader, merge.assignment),
        *_project(home, merge.bot),
        *_section("The last review", findings),
        *_section("The coder's note, which is a claim", note),
        *_section("The diff", diff, room),
    ]
    return "\n\n".join(parts)
