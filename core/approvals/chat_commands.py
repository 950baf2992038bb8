"""What an owner can type in a direct chat about approvals and grants. No model sees it."""

import re

from ..conversations.facts import MessageSent
from ..errors import Refusal
from ..kernel import ids
from ..kernel.operation import Operation, perform
from ..kernel.world import World
from .grants import RevokeGrant
from .rows import APPROVALS, GRANTS, Scope, grants_index
from .rules import DecideApproval
from .views import show_grant, visible

# Slack keeps a line that starts with `/` to itself, so `!` does as well.
COMMAND = re.compile(r"[/!](grants|revoke|allow|deny)(?:\s+(\S+))?(?:\s+(.*))?", re.DOTALL)
USAGE = "write /allow ID [assignment|always], /deny ID [REASON], /grants or /revoke ID"
_SCOPES: dict[str, Scope] = {
    "": "once",
    "once": "once",
    "assignment": "assignment",
    "always": "always",
}


class AnswerChatCommand(Operation, frozen=True):
    """Carry out a command that an owner typed, and answer in the same chat."""

    bot: str
    conversation: str
    text: str

    def carry_out(self, world: World) -> None:
        mark = world.mark()
        try:
            answer = self._answer(world)
        except Refusal as refusal:
            world.roll_back(mark)
            answer = f"Not done: {refusal}."
        world.emit(MessageSent(self.bot, self.conversation, "system"), answer)

    def _answer(self, world: World) -> str:
        command = COMMAND.fullmatch(self.text.strip())
        name, id, rest = command.groups("") if command else ("", "", "")
        if name == "grants":
            return self._listing(world)
        if name == "revoke" and id and not rest:
            self._check_bot(world.find(GRANTS, id).bot, id)
            perform(world, RevokeGrant(id, by=self.by))
            return f"{id} is revoked."
        if name == "allow" and id and rest in _SCOPES:
            decision = DecideApproval(id, "allow", scope=_SCOPES[rest], by=self.by)
        elif name == "deny" and id:
            decision = DecideApproval(id, "deny", rest, by=self.by)
        else:
            raise Refusal("invalid", USAGE)
        self._check_bot(world.find(APPROVALS, id).bot, id)
        return f"{id} is {perform(world, decision).outcome}."

    def _check_bot(self, bot: str, id: str) -> None:
        if bot != self.bot:
            raise Refusal("not_found", f"{id} is not {self.bot}'s")

    def _listing(self, world: World) -> str:
        rows = (world.need(GRANTS, id) for id in world.walk(grants_index("active", self.bot)))
        # In a block of code, what a model wrote is not taken for Markdown.
        lines = [
            f"{ids.public(GRANTS.prefix, it.id)}: {visible(show_grant(world, it).covers)}"
            for it in rows
        ]
        if not lines:
            return f"{self.bot} has no grants."
        return "\n".join(["```", *lines, "```", "/revoke ID ends one."])
