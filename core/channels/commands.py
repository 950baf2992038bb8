"""What an owner can type in a chat. Each command is carried out by operations, with no model."""

import re
from collections.abc import Callable
from typing import Any

from ..approvals.grants import RevokeGrant
from ..approvals.rows import APPROVALS, GRANTS, Scope
from ..approvals.rules import DecideApproval
from ..assignments.rows import ASSIGNMENTS
from ..bots.pausing import SetPause
from ..conversations.facts import MessageSent
from ..conversations.rules import ResetConversation
from ..errors import Refusal
from ..kernel import ids
from ..kernel.operation import Operation, perform
from ..kernel.table import Table
from ..kernel.world import World
from ..lifecycle.rows import host_row
from ..outbox.rows import DELIVERIES
from ..outbox.rules import RepairDelivery
from ..sources.rules import RepairInbox, RepairSource
from ..sources.tables import SOURCES
from ..transcripts.rows import transcript_index
from ..turns.rows import Turn, transcript_of
from ..turns.stopping import ResumeAssignment, StopAssignment, StopTurn
from ..turns.tables import TURNS
from .settings import place_of
from .summaries import grants_of, name_of, status_of, usage_of

_SCOPES: dict[str, Scope] = {
    "": "once",
    "once": "once",
    "assignment": "assignment",
    "always": "always",
}


class AnswerChatCommand(Operation, frozen=True):
    """Carry out a command that an owner typed in a Conversation, and answer it."""

    bot: str
    conversation: str
    text: str
    # Where the answer goes, if others can read the Conversation itself.
    answer_in: str = ""

    def carry_out(self, world: World) -> None:
        mark = world.mark()
        try:
            answer = self._answer(world)
        except Refusal as refusal:
            world.roll_back(mark)
            answer = f"Not done: {refusal}."
        where, about = self.answer_in or self.conversation, self.answer_in and self.conversation
        sent = MessageSent(self.bot, where, "system", about=about, answers_sender=True)
        world.emit(sent, f"In {about}: {answer}" if about else answer)

    def _answer(self, world: World) -> str:
        world.profile(self.bot)
        found = COMMAND.fullmatch(self.text.strip())
        name, first, rest = found.groups("") if found else ("help", "", "")
        form, _, carry_out = COMMANDS[name.lower()]
        given = [word for word in (first, rest) if word]
        wanted = form.split()[1:]
        if not sum(not word.startswith("[") for word in wanted) <= len(given) <= len(wanted):
            raise Refusal("invalid", f"write {form}")
        return carry_out(self, world, *given)

    def own(self, world: World, table: Table[Any], id: str) -> str:
        """Give the id back if it names something of this bot's: its owner runs no other bot."""
        row = world.find(table, id)
        if (row.origin if table is SOURCES else row).bot != self.bot:
            raise Refusal("not_found", f"{id} is not {self.bot}'s")
        return id


def _stop(command: AnswerChatCommand, world: World, what: str = "") -> str:
    if what.lower() in ("", "all"):
        turns = [it for it in world.live(TURNS) if it.bot == command.bot]
        turns = [it for it in turns if what or it.conversation == command.conversation]
        if not turns:
            return "Nothing is running." if what else "Nothing is running here. See /status."
        return f"Stopped {', '.join([_stop_turn(command, world, it) for it in turns])}."
    if what.startswith(ASSIGNMENTS.prefix):
        perform(world, StopAssignment(command.own(world, ASSIGNMENTS, what), by=command.by))
    else:
        perform(world, StopTurn(command.own(world, TURNS, what), by=command.by))
    return f"Stopped {what}."


def _stop_turn(command: AnswerChatCommand, world: World, turn: Turn) -> str:
    if world.need(TURNS, turn.id).is_live:
        perform(world, StopTurn(ids.public(ids.TURN, turn.id), by=command.by))
    return name_of(turn)


def _pause(command: AnswerChatCommand, world: World) -> str:
    perform(world, SetPause(command.bot, True, by=command.by))
    return f"{command.bot} is paused. Messages wait until you write /resume."


def _resume(command: AnswerChatCommand, world: World, id: str = "") -> str:
    if id:
        perform(world, ResumeAssignment(command.own(world, ASSIGNMENTS, id), by=command.by))
        return f"{id} is resumed."
    perform(world, SetPause(command.bot, False, by=command.by))
    if host_row(world).paused:
        return "The whole Host is paused, which only `wakeful resume` or the console can undo."
    return f"{command.bot} is resumed."


def _retry(command: AnswerChatCommand, world: World, id: str = "") -> str:
    if id.startswith(DELIVERIES.prefix):
        perform(world, RepairDelivery(command.own(world, DELIVERIES, id), "retry", by=command.by))
    elif id:
        perform(world, RepairSource(command.own(world, SOURCES, id), "retry", by=command.by))
    elif count := perform(world, RepairInbox(command.bot, "retry", by=command.by)).count:
        id = f"{count} Source{'s' * (count > 1)}"
    return f"Trying {id} again." if id else "No Source needs repair."


def _new(command: AnswerChatCommand, world: World) -> str:
    for turn in list(world.agenda.by_bot[command.bot].turns.values()):
        if turn.conversation == command.conversation:
            _stop_turn(command, world, turn)
    if world.scan(transcript_index(transcript_of(command.bot, command.conversation)), limit=1):
        perform(world, ResetConversation(command.bot, command.conversation, by=command.by))
    return "This Conversation starts afresh. Notes, schedules and Assignments stay."


def _allow(command: AnswerChatCommand, world: World, id: str, scope: str = "") -> str:
    if scope not in _SCOPES:
        raise Refusal("invalid", f"write {COMMANDS['allow'][0]}")
    command.own(world, APPROVALS, id)
    decision = DecideApproval(id, "allow", scope=_SCOPES[scope], by=command.by)
    return f"{id} is {perform(world, decision).outcome}."


def _deny(command: AnswerChatCommand, world: World, id: str, reason: str = "") -> str:
    decision = DecideApproval(command.own(world, APPROVALS, id), "deny", reason, by=command.by)
    return f"{id} is {perform(world, decision).outcome}."


def _revoke(command: AnswerChatCommand, world: World, id: str) -> str:
    perform(world, RevokeGrant(command.own(world, GRANTS, id), by=command.by))
    return f"{id} is revoked."


def _help(command: AnswerChatCommand, world: World) -> str:
    lines = [f"- {form}: {summary}" for form, summary, _ in COMMANDS.values()]
    if place_of(command.conversation)[0] == "slack":
        lines += "", "In Slack, write ! in place of /."
    return "\n".join(lines)


# Each command's form, which also says how many words it takes; what it does; and its function.
COMMANDS: dict[str, tuple[str, str, Callable[..., str]]] = {
    "status": (
        "/status",
        "what runs, and what needs you",
        lambda command, world: status_of(world, command.bot, command.conversation),
    ),
    "stop": ("/stop [ID|all]", "stop the work of this chat, one piece of work, or all", _stop),
    "pause": ("/pause", "pause the bot", _pause),
    "resume": ("/resume [ID]", "resume the bot, or a stopped Assignment", _resume),
    "retry": ("/retry [ID]", "try again what failed", _retry),
    "usage": ("/usage", "tokens and money", lambda command, world: usage_of(world, command.bot)),
    "new": ("/new", "start this Conversation afresh", _new),
    "allow": ("/allow ID [assignment|always]", "allow a call", _allow),
    "deny": ("/deny ID [REASON]", "deny a call", _deny),
    "grants": ("/grants", "list the grants", lambda command, world: grants_of(world, command.bot)),
    "revoke": ("/revoke ID", "end a grant", _revoke),
    "help": ("/help", "list these commands", _help),
}
# Slack keeps a line that starts with `/` to itself, so `!` does as well. In a group the bot's
# name comes before the command, or after it as Telegram writes it.
COMMAND = re.compile(
    rf"(?:@\S+\s+)?[/!]({'|'.join(COMMANDS)})(?:@\w+)?(?:\s+(\S+))?(?:\s+(.*))?",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


def is_urgent(text: str) -> bool:
    """Whether it is a command that may use the room which is kept on a full disk (rule 26)."""
    found = COMMAND.fullmatch(text.strip())
    return bool(found and found[1].lower() in ("stop", "pause"))
