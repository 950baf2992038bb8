"""A chat channel's settings: who is admitted (rule 27), trusted (29) and may approve (18)."""

from typing import Annotated, Any

from msgspec import Meta

from ..settings.section import EnvName, Name, Seconds, Section
from .mailbox import Mailbox

Id = Annotated[
    str, Meta(pattern=r"^[^\s:*]{1,64}\Z", description="an id, such as 1001 or U012ABCDEF")
]
BaseUrl = Annotated[str, Meta(pattern=r"^https?://[^\s/]+\S*\Z", description="an http(s):// URL")]

# The longest message, in UTF-16 units. The default suits most services that a plug-in adds.
PART_UNITS = {"telegram": 4096, "slack": 3000, "email": 500_000}
OTHER_PART_UNITS = 2000
# For the files of one message, either way. Telegram lets a bot download no more.
MAX_FILE_BYTES = 20 << 20


class Channel(Section, frozen=True):
    """A chat channel. Its `type` is its key in `channels`, unless that is set."""

    type: Name | None = None
    token_env: EnvName | None = None
    app_token_env: EnvName | None = None
    base_url: BaseUrl | None = None
    owners: tuple[Id, ...] = ()
    approvers: tuple[Id, ...] = ()
    trusted: tuple[Id, ...] = ()
    senders: tuple[Id, ...] = ()
    # Groups in which the people above are heard, and those in which anyone is.
    chats: tuple[Id, ...] = ()
    open_chats: tuple[Id, ...] = ()
    forward_dm: bool = True
    split_at: Annotated[int, Meta(ge=500)] | None = None
    give_up_seconds: Seconds = 86400
    # For a plug-in's own use.
    options: dict[str, Any] = {}
    mailbox: Mailbox | None = None

    @property
    def people(self) -> tuple[str, ...]:
        return *self.owners, *self.approvers, *self.trusted, *self.senders

    @property
    def deciders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.owners, *self.approvers)))

    @property
    def groups(self) -> tuple[str, ...]:
        return *self.chats, *self.open_chats

    def trusts(self, sender: str) -> bool:
        return sender in self.owners or sender in self.trusted

    def part_units(self, name: str) -> int:
        most = PART_UNITS.get(self.type or name)
        return min(filter(None, (self.split_at, most)), default=OTHER_PART_UNITS)


def conversation_of(channel: str, chat: str, thread: str = "") -> str:
    """A direct chat has the id of the person who is in it."""
    return f"{channel}:{chat}:{thread}" if thread else f"{channel}:{chat}"


def place_of(conversation: str) -> tuple[str, str, str]:
    """The channel, the chat and the thread. The chat is empty for a name of another shape."""
    channel, _, rest = conversation.partition(":")
    chat, _, thread = rest.partition(":")
    return channel, chat, thread
