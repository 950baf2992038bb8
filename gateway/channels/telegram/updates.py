"""The parts of Telegram's updates that are read, and what a message says."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field, json

MAX_QUOTED_CHARACTERS = 1000


class Peer(Struct):
    """A user or a chat."""

    id: int
    is_bot: bool = False
    first_name: str = ""
    title: str = ""
    username: str = ""


class Media(Struct):
    file_id: str
    file_name: str = ""
    mime_type: str = ""
    file_size: int = 0
    emoji: str = ""


class Entity(Struct):
    url: str = ""


class TelegramMessage(Struct):
    message_id: int
    chat: Peer
    sender: Peer | None = field(name="from", default=None)
    text: str = ""
    caption: str = ""
    entities: list[Entity] = []
    caption_entities: list[Entity] = []
    is_topic_message: bool = False
    message_thread_id: int = 0
    reply_to_message: "TelegramMessage | None" = None
    forward_origin: Any = None
    via_bot: Any = None
    photo: list[Media] = []
    document: Media | None = None
    audio: Media | None = None
    voice: Media | None = None
    video: Media | None = None
    video_note: Media | None = None
    sticker: Media | None = None
    location: Any = None
    contact: Any = None
    poll: Any = None

    def answers(self, me: Peer) -> "TelegramMessage | None":
        """Give the bot's message that this one replies to, if there is one."""
        to = self.reply_to_message
        return to if to and to.sender and to.sender.id == me.id else None

    def mentions(self, me: Peer) -> bool:
        name = rf"@{re.escape(me.username)}\b"
        is_named = me.username and re.search(name, self.text + self.caption, re.IGNORECASE)
        return bool(is_named or self.answers(me))

    def words(self, me: Peer) -> str:
        return "\n".join(filter(None, self._lines(me)))

    def _lines(self, me: Peer) -> Iterator[str]:
        # Only the bot's own words are quoted: another's would arrive with this sender's trust.
        if (quoted := self.answers(me)) and quoted.text:
            yield f"[In reply to your message: {quoted.text[:MAX_QUOTED_CHARACTERS]}]"
        yield "[Forwarded]" if self.forward_origin else ""
        yield self.text or self.caption
        yield from (f"[Link: {it.url}]" for it in self.entities + self.caption_entities if it.url)
        yield f"[Sticker: {self.sticker.emoji}]" if self.sticker else ""
        for kind in ("location", "contact", "poll"):
            if shared := getattr(self, kind):
                yield f"[{kind.title()}: {json.encode(shared).decode()}]"

    def media(self) -> Iterator[tuple[Media, str, str]]:
        """List the message's files, each with a name and a type to use if it has none."""
        kinds = (
            (self.photo[-1] if self.photo else None, "photo.jpg", "image/jpeg"),
            (self.document, "document", "application/octet-stream"),
            (self.audio, "audio.mp3", "audio/mpeg"),
            (self.voice, "voice.ogg", "audio/ogg"),
            (self.video or self.video_note, "video.mp4", "video/mp4"),
        )
        return ((media, name, media_type) for media, name, media_type in kinds if media)


class Callback(Struct):
    id: str
    sender: Peer = field(name="from")
    data: str = ""
    message: TelegramMessage | None = None


class TelegramUpdate(Struct):
    message: TelegramMessage | None = None
    callback_query: Callback | None = None
