"""An issue with the chosen label becomes a ticket, once, and is delegated to the bot."""

from msgspec import Struct

from ..kernel import ids
from ..kernel.caller import Caller
from ..kernel.operation import perform
from ..kernel.world import Change, World
from ..settings.setup import digest_of
from ..tickets.cases import MAX_TITLE_CHARACTERS, CreateTicket
from ..tickets.delegations import Delegate
from ..tickets.validation import MAX_TEXT_CHARACTERS
from ..tickets.vocabulary import TICKET
from .facts import IssueTaken
from .feedback import sender_of
from .pulls import forge_for
from .rows import TAKEN


class LabelledIssue(Struct, frozen=True):
    number: int
    author: str
    title: str
    body: str


def issue_key(repository: str, number: int) -> str:
    """The key names no bot, so that two bots on one repository do not both take an issue."""
    return digest_of(f"{repository.lower()}#{number}".encode())


class TakeIssue(Change, frozen=True):
    bot: str
    repository: str
    issue: LabelledIssue

    def decide(self, world: World) -> None:
        issue, forge = self.issue, forge_for(world.setup.home, self.bot, self.repository)
        key = issue_key(self.repository, issue.number)
        if forge is None or world.get(TAKEN, key):
            return
        by = Caller(sender_of(forge, issue.author), trusted=forge.lists(issue.author))
        title = " ".join(issue.title.split())[:MAX_TITLE_CHARACTERS] or f"Issue {issue.number}"
        body = f"From {self.repository}/issues/{issue.number}\n\n{issue.body}".rstrip()
        ticket = perform(world, CreateTicket(title, body[:MAX_TEXT_CHARACTERS], by=by))
        id = ids.parse(TICKET, ticket.id)
        world.emit(IssueTaken(key, id, self.repository, issue.number), cause=id)
        perform(world, Delegate(ticket.id, self.bot, by=by))
