"""What an adapter is. It speaks one service's protocol, and decides nothing."""

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Literal, Protocol

from msgspec import Struct

from ...core.channels.settings import Channel
from ...core.errors import Mistake, not_set
from ...core.outbox.content import BUTTONS, Outgoing

__all__ = [
    "BUTTONS",
    "FORWARDED",
    "Adapter",
    "Attachment",
    "Channel",
    "Incoming",
    "Outgoing",
    "Port",
    "Press",
    "Quote",
    "Said",
    "Trouble",
]

FORWARDED = "Forwarded"


class Trouble(Mistake):
    """A call went wrong. With `unknown` the service may have acted; otherwise it did not."""

    def __init__(
        self,
        kind: Literal["passing", "failed", "unknown"],
        message: str,
        retry_after_seconds: float = 0,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after_seconds = retry_after_seconds


class Attachment(Struct, frozen=True):
    """A file that came with a message. It is fetched only if the sender is let in."""

    name: str
    media_type: str
    size_bytes: int
    fetch: Callable[[], Awaitable[bytes]]
    # The length of a voice note, or 0 if the service does not say. None for any other file.
    voice_seconds: float | None = None


class Quote(Struct, frozen=True, kw_only=True):
    """An earlier message that a message brings with it. It has its own author's trust."""

    # What the model is told that it is, such as FORWARDED or "In reply to a message".
    relation: str
    text: str
    # An id like a sender's, or empty if the service does not vouch for one.
    author: str = ""
    author_name: str = ""
    is_bots: bool = False
    # Its author passed on someone else's words, so they are not trusted.
    forwarded: bool = False
    attachments: tuple[Attachment, ...] = ()


class Incoming(Struct, frozen=True, kw_only=True):
    """A message from a chat.

    Its `id` is the same each time that it is delivered. In a direct chat, `chat` equals `sender`.
    """

    id: str
    chat: str
    sender: str
    text: str
    thread: str = ""
    sender_name: str = ""
    chat_name: str = ""
    mentions_bot: bool = False
    # The sender forwarded someone else's words, so they are not trusted.
    forwarded: bool = False
    attachments: tuple[Attachment, ...] = ()
    # With a topic it is an outside event, in `dm`: anyone may send it, and no one is trusted.
    topic: str = ""
    quotes: tuple[Quote, ...] = ()
    # Fetches its thread's first message. It is called only if the bot has not been shown that.
    opening: Callable[[], Awaitable[Quote | None]] | None = None
    # Messages of one chat that share this, and are admitted in one call, are one Source.
    album: str = ""
    # It is a new version of an earlier message, and has an `id` of its own.
    is_edit: bool = False
    # It asks nothing of the bot, even in a direct chat: a note that someone joined, for example.
    is_passive: bool = False


class Said(Struct, frozen=True):
    """A message that a Conversation holds: one that was heard there, or else one that was sent."""

    text: str
    is_heard: bool
    trusted: bool


class Press(Struct, frozen=True):
    """A press of a button. It brings back a key of the Outgoing's `labels`, and its `buttons`."""

    sender: str
    decision: str
    buttons: str


class Pressed(Struct, frozen=True):
    """What to tell whoever pressed, and whether the buttons are of no more use."""

    text: str
    is_settled: bool


class Port(Protocol):
    """The Host, as an adapter sees it. If a call raises Trouble, acknowledge nothing."""

    @property
    def settings(self) -> Channel: ...

    async def admit(self, *messages: Incoming) -> None:
        """Admit messages, and return once each is on disk, refused or found to be a copy."""

    async def decide(self, press: Press) -> Pressed: ...

    def read_until(self) -> float | None:
        """The time that was last given to `mark`, in any run of the Host."""

    async def mark(self, until: float) -> None: ...

    def cursor(self) -> str:
        """The value that was last given to `move_cursor`, in any run of the Host, or empty."""

    async def move_cursor(self, value: str) -> None:
        """Keep a place in the service's own terms. It is never erased, so put no words in it."""

    def refuse(self, sender: str, name: str, why: str = "") -> None:
        """Show the owner that a message was left out: for `why`, or else as a stranger's."""

    async def note_unheard(self, why: str) -> None:
        """Raise the Alert that a message was left out, or with no `why` clear it.

        It is never erased, so `why` must hold no words of the sender's.
        """

    def history(self, chat: str, thread: str) -> list[Said]:
        """The latest messages of a Conversation, with the oldest first."""

    def threads(self, since: float) -> list[tuple[str, str]]:
        """The chats and threads that have had a message since then, the latest first."""


class Adapter(ABC):
    """One chat service. Its constructor runs in a thread and may block; methods raise Trouble."""

    # Whether the service drops a second Outgoing with the same id.
    drops_copies = False
    # How often `show_working` must be called to keep its sign up, or 0 if there is no such sign.
    working_seconds: float = 0

    def __init__(self, settings: Channel) -> None:
        self.settings = settings

    async def open(self) -> None:  # noqa: B027
        """Sign in. It is called again after Trouble."""

    async def check(self) -> None:  # noqa: B027
        """Test the service for `wakeful check --live`, after `open`. Disturb no running Host."""

    @abstractmethod
    async def receive(self, port: Port) -> None:
        """Pass incoming messages to the port. If this returns or raises, it is called again."""

    @abstractmethod
    async def send(self, chat: str, thread: str, outgoing: Outgoing) -> None:
        """Send a message once. Do not retry here: the outbox does that."""

    async def show_working(self, message: Incoming, is_working: bool) -> None:  # noqa: B027
        """Put up or take down a sign that the bot is working on this message."""

    def gap_seconds(self, chat: str) -> float:
        """The time between messages to a chat, after a short burst."""
        return 1

    async def close(self) -> None:  # noqa: B027
        """Release what the adapter holds. This is called even if `open` never succeeded."""


def secret(variable: str | None) -> str:
    value = os.environ.get(variable or "", "").strip()
    if not value:
        raise Mistake(not_set(str(variable)))
    if not (value.isascii() and value.isprintable()) or set(value) & set(" \"'/?#"):
        raise Mistake(f"{variable} holds more than a token; leave out quotes, spaces and any URL")
    return value
