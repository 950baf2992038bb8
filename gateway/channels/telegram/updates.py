"""Telegram's updates, and what each message in them says, brings and quotes."""

import json
import logging
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any
from zlib import crc32

from msgspec import Struct, ValidationError, convert, field

from ..base import FORWARDED, Attachment, Incoming, Quote
from .rich_text import files_in, markdown_of

log = logging.getLogger(__name__)

Json = dict[str, Any]
Download = Callable[[str], Awaitable[bytes]]

MAX_SHOWN_CHARACTERS = 2000
# Each kind of file, with a name and a type to use if it has none.
FILES = {
    "photo": ("photo.jpg", "image/jpeg"),
    "animation": ("animation.mp4", "video/mp4"),
    "document": ("document", "application/octet-stream"),
    "audio": ("audio.mp3", "audio/mpeg"),
    **dict.fromkeys(("voice", "voice_note"), ("voice.ogg", "audio/ogg")),
    **dict.fromkeys(("video", "video_note"), ("video.mp4", "video/mp4")),
}
# These are shown as Telegram gives them.
SHOWN_AS_JSON = ("venue", "location", "contact", "poll", "dice")
READ = {*FILES, *SHOWN_AS_JSON, "rich_message", "sticker", "checklist", "checklist_tasks_added"}
# The fields that say something about a message, and are not what it holds.
ENVELOPE = re.compile(
    r"message_(thread_)?id|(edit_)?date|chat|from|(sender|forward|reply|is|has|guest)_.*|via_bot"
    r"|quote|external_reply|origin|media_group_id|link_preview_options|effect_id|author_signature"
)
# Telegram's own notes of what happened in a chat, which ask nothing of the bot.
SERVICE = re.compile(
    r"(new|left|delete)_chat_.*|.*_chat_created|(general_)?forum_topic_.*|migrate_.*|video_chat_.*"
    r"|pinned_message|message_auto_delete_timer_changed|chat_background_set|boost_added"
    r"|chat_owner_.*|write_access_allowed|checklist_tasks_done"
)


class Peer(Struct):
    """A user or a chat."""

    id: int
    is_bot: bool = False
    first_name: str = ""
    title: str = ""
    username: str = ""


class TelegramEnvelope(Struct):
    """The fields of a message that are needed to answer it, even if the rest is unreadable."""

    message_id: int
    chat: Peer
    sender: Peer | None = field(name="from", default=None)
    is_topic_message: bool = False
    message_thread_id: int = 0
    media_group_id: str = ""
    edit_date: int = 0


class Callback(Struct):
    id: str
    sender: Peer = field(name="from")
    data: str = ""
    message: TelegramEnvelope | None = None


class Media(Struct):
    file_id: str
    file_name: str = ""
    mime_type: str = ""
    file_size: int = 0
    duration: float = 0


def album_of(update: Json) -> str:
    message = update.get("message")
    return str(message.get("media_group_id", "")) if isinstance(message, dict) else ""


class MessageReader:
    def __init__(self, me: Peer, download: Download) -> None:
        self._me, self._download = me, download

    def incoming(self, message: Json) -> Incoming | None:
        """Raises ValidationError if not even the chat can be told."""
        envelope = convert(message, TelegramEnvelope)
        if (sender := envelope.sender) is None:
            return None
        try:
            text, attachments = words_of(message), self._attachments(message)
            quotes = tuple(self._replied_to(message))
            if origin := message.get("forward_origin"):
                quotes = (self._quote(FORWARDED, message, origin, text), *quotes)
                text, attachments = "", ()
        except (ValidationError, AttributeError, LookupError, TypeError) as fault:
            log.warning("a message from Telegram has a form that is not known: %r", fault)
            text, attachments, quotes = f"[A message that cannot be read: {_json(message)}]", (), ()
        id = f"{self._me.id}/{envelope.chat.id}/{envelope.message_id}"
        is_edit = bool(envelope.edit_date)
        name = rf"@{re.escape(self._me.username)}\b"
        is_named = self._me.username and re.search(name, text, re.IGNORECASE)
        is_reply = any(quote.is_bots for quote in quotes)
        topic = _topic_start(message)
        return Incoming(
            # Two edits can fall in one second, and one edit can be reported twice.
            id=f"{id}/{envelope.edit_date}/{crc32(ascii(text).encode())}" if is_edit else id,
            chat=str(envelope.chat.id),
            thread=str(envelope.message_thread_id) if envelope.is_topic_message else "",
            sender=str(sender.id),
            sender_name=sender.first_name,
            chat_name=envelope.chat.title,
            text=text,
            mentions_bot=bool(is_named or is_reply) and not sender.is_bot,
            forwarded=bool(message.get("via_bot")),
            attachments=attachments,
            quotes=quotes,
            opening=partial(self._opening, topic) if topic else None,
            album="" if is_edit else envelope.media_group_id,
            is_edit=is_edit,
            # A live location is edited at each step that its sender takes.
            is_passive=any(map(SERVICE.fullmatch, message)) or (is_edit and "location" in message),
        )

    def _replied_to(self, message: Json) -> Iterator[Quote]:
        earlier = None if _topic_start(message) else message.get("reply_to_message")
        if earlier := earlier or message.get("external_reply"):
            origin = earlier.get("origin") or earlier.get("forward_origin")
            if excerpt := message.get("quote"):
                yield self._quote("Quoting", earlier, origin, excerpt["text"], with_files=False)
            else:
                yield self._quote("In reply to a message", earlier, origin, words_of(earlier))

    async def _opening(self, start: Json) -> Quote:
        name = str(start["forum_topic_created"].get("name", ""))
        return self._quote("The topic's name", start, None, name)

    def _quote(
        self, relation: str, message: Json, origin: Json | None, text: str, with_files: bool = True
    ) -> Quote:
        """`origin` names the author of a message that was forwarded, or is in another chat."""
        sent_by = message.get("from") or {}
        author = (origin.get("sender_user") or {}) if origin else sent_by
        chat = (origin.get("chat") or origin.get("sender_chat") or {}) if origin else {}
        hidden_name = origin.get("sender_user_name") if origin else ""
        is_bots = not origin and author.get("id") == self._me.id
        # A forward that someone else made is of their choosing, whoever first wrote it.
        is_passed_on = bool(origin) and relation != FORWARDED and sent_by not in ({}, author)
        return Quote(
            relation=relation,
            text=text,
            author=str(author.get("id", "")),
            author_name=str(author.get("first_name") or chat.get("title") or hidden_name or ""),
            is_bots=is_bots,
            forwarded=is_passed_on or bool(message.get("via_bot")),
            attachments=self._attachments(message) if with_files else (),
        )

    def _attachments(self, message: Json) -> tuple[Attachment, ...]:
        # An animation comes as a document too, for older programs.
        own = [(kind, message[kind]) for kind in FILES if message.get(kind)][:1]
        nested = files_in((message.get("rich_message") or {}).get("blocks"))
        return tuple(self._attachment(kind, it) for kind, it in (*own, *nested))

    def _attachment(self, kind: str, given: Any) -> Attachment:
        # A photo comes in several sizes, the largest last.
        media = convert(given[-1] if kind == "photo" else given, Media)
        name, media_type = FILES[kind]
        return Attachment(
            media.file_name or name,
            media.mime_type or media_type,
            media.file_size,
            partial(self._download, media.file_id),
            voice_seconds=media.duration if kind in ("voice", "voice_note", "video_note") else None,
        )


def _topic_start(message: Json) -> Json | None:
    """Telegram gives all talk in a topic as a reply to the note that the topic was created."""
    earlier = message.get("reply_to_message")
    return earlier if isinstance(earlier, dict) and "forum_topic_created" in earlier else None


def words_of(message: Json) -> str:
    words = "\n".join(filter(None, _lines(message)))
    is_read = bool(words) or any(kind in message for kind in FILES)
    if "origin" in message and not is_read:
        return "[A message in another chat, whose text Telegram does not pass on]"
    others = [kind for kind in message if not (kind in READ or ENVELOPE.fullmatch(kind))]
    if any(map(SERVICE.fullmatch, others)):
        # Such a note can hold a whole message of someone else's, so only its kind is given.
        return f"[Telegram notes: {', '.join(others)}]"
    # Beside words, an object that is not known is more content, and a flag or a number is not.
    unread = [kind for kind in others if not is_read or isinstance(message[kind], dict)]
    if is_read and not unread:
        return words
    kinds = ", ".join(unread) or "empty"
    return f"{words}\n[A kind of message that cannot be read: {kinds}]".lstrip()


def _lines(message: Json) -> Iterator[str]:
    rich = markdown_of((message.get("rich_message") or {}).get("blocks"))
    yield rich or message.get("text") or message.get("caption") or ""
    for entity in (*message.get("entities", ()), *message.get("caption_entities", ())):
        yield f"[Link: {entity['url']}]" if entity.get("url") else ""
    if sticker := message.get("sticker"):
        yield f"[Sticker: {sticker.get('emoji', '')}]"
    if checklist := message.get("checklist") or message.get("checklist_tasks_added"):
        yield f"[Checklist: {checklist.get('title', 'tasks were added')}]"
        for task in checklist["tasks"]:
            yield f"- [{'x' if task.get('completion_date') else ' '}] {task['text']}"
    for kind in SHOWN_AS_JSON:
        yield f"[{kind.title()}: {_json(message[kind])}]" if message.get(kind) else ""


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:MAX_SHOWN_CHARACTERS]
