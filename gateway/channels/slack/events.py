"""Slack's messages: what each says, brings and quotes."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct, ValidationError, convert

from ..base import FORWARDED, Attachment, Incoming, Quote
from ..tables import markdown_table
from .api import Api
from .history import Event
from .text import as_typed

log = logging.getLogger(__name__)

SPOKEN = ("", "file_share", "thread_broadcast", "me_message")
# Slack's own notes of what happened in a channel, which ask nothing of the bot.
SERVICE = re.compile(r"(channel|group|bot)_.*|(un)?pinned_item|reminder_add|huddle_thread")


class SlackFile(Struct):
    name: str | None = None
    mimetype: str = "application/octet-stream"
    size: int = 0
    url_private: str = ""
    subtype: str = ""
    duration_ms: float = 0


class EditStamp(Struct):
    ts: str


class SlackEnvelope(Struct):
    """The fields of a message that are needed to answer it, even if the rest is unreadable."""

    channel: str
    ts: str
    user: str
    subtype: str = ""
    thread_ts: str = ""
    parent_user_id: str = ""
    edited: EditStamp | None = None


class EventReader:
    def __init__(self, api: Api, me: str, name: str) -> None:
        self._api, self._me, self._name = api, me, name

    def incoming(self, event: Event) -> Incoming | None:
        if event.get("subtype") == "message_changed":
            if not _is_edited(event):
                return None
            event = event["message"] | {"channel": event.get("channel")}
        # Bots' messages are ignored, so that two of them cannot talk for ever. What is hidden is
        # no message, but news such as that one was deleted.
        if event.get("bot_id") or event.get("user") == self._me or event.get("hidden"):
            return None
        try:
            envelope = convert(event, SlackEnvelope)
        except ValidationError as fault:
            log.warning("an event from Slack cannot be read, and is left out: %s", fault)
            return None
        try:
            text, attachments = self._words(event), self._attachments(event)
            quotes = tuple(map(self._forward, filter(_is_share, event.get("attachments") or ())))
        except (ValidationError, AttributeError, LookupError, TypeError) as fault:
            log.warning("a message from Slack has a form that is not known: %r", fault)
            text = f"{self._typed(str(event.get('text', '')))}\n[The rest cannot be read]"
            attachments, quotes = (), ()
        if envelope.subtype not in SPOKEN or not (text or attachments or quotes):
            kind = envelope.subtype or "empty"
            text = f"{text}\n[A kind of message that cannot be read further: {kind}]".lstrip()
        channel, ts = envelope.channel, envelope.ts
        thread = "" if envelope.thread_ts == ts else envelope.thread_ts
        is_named = f"<@{self._me}>" in str(event.get("text"))
        return Incoming(
            # A mention comes as two events, with two event ids and this one identity.
            id=f"{channel}/{ts}/{envelope.edited.ts}" if envelope.edited else f"{channel}/{ts}",
            chat=envelope.user if channel.startswith("D") else channel,
            thread=thread,
            sender=envelope.user,
            text=text,
            mentions_bot=is_named or (bool(thread) and envelope.parent_user_id == self._me),
            attachments=attachments,
            quotes=quotes,
            opening=partial(self._opening, channel, thread) if thread else None,
            is_edit=bool(envelope.edited),
            is_passive=bool(SERVICE.fullmatch(envelope.subtype)),
        )

    async def _opening(self, channel: str, thread: str) -> Quote | None:
        page = await self._api.prepare("conversations.replies", channel=channel, ts=thread, limit=1)
        first = next((it for it in page["messages"] if it.get("ts") == thread), None)
        if first is None:
            return None
        shares = list(filter(_is_share, first.get("attachments") or ()))
        return Quote(
            relation="The thread's first message",
            text="\n".join(filter(None, map(self._words, (first, *shares)))),
            author=first.get("user", ""),
            author_name=first.get("username") or (first.get("bot_profile") or {}).get("name", ""),
            is_bots=first.get("user") == self._me,
            # A program can post in a person's name.
            forwarded=bool(shares or (first.get("bot_id") and first.get("user") != self._me)),
            attachments=tuple(file for it in (first, *shares) for file in self._attachments(it)),
        )

    def _forward(self, share: Event) -> Quote:
        return Quote(
            relation=FORWARDED,
            text=self._words(share),
            author=share.get("author_id", ""),
            author_name=share.get("author_name", ""),
            forwarded=bool(share.get("bot_id") or share.get("attachments")),
            attachments=self._attachments(share),
        )

    def _attachments(self, message: Event) -> tuple[Attachment, ...]:
        return tuple(
            Attachment(
                it.name or "file",
                it.mimetype,
                it.size,
                partial(self._api.download, it.url_private),
                voice_seconds=it.duration_ms / 1000 if it.subtype == "slack_audio" else None,
            )
            for it in convert(message.get("files") or [], list[SlackFile])
        )

    def _words(self, message: Event) -> str:
        return "\n".join(filter(None, self._lines(message)))

    def _lines(self, message: Event) -> Iterator[str]:
        text = message.get("text") or ""
        yield from map(
            self._typed, (message.get("pretext") or "", message.get("title") or "", text)
        )
        for field in message.get("fields") or ():
            yield self._typed(f"{field.get('title', '')}: {field.get('value', '')}")
        nested = (it["message"].get("blocks") or () for it in message.get("message_blocks") or ())
        for block in (*(message.get("blocks") or ()), *(it for each in nested for it in each)):
            if block.get("type") == "table":
                yield markdown_table(map(_leaves, row) for row in block["rows"])
            # What a person typed is in `text` too, but a program's `text` is only a summary.
            elif not text or (message.get("bot_id") and block.get("type") != "rich_text"):
                yield self._typed(_leaves(block))
        for attachment in message.get("attachments") or ():
            # A link's preview is a stranger's words, and the link itself is in the text.
            is_preview = attachment.get("from_url") or attachment.get("is_app_unfurl")
            if not (_is_share(attachment) or is_preview):
                yield from self._lines(attachment)

    def _typed(self, text: str) -> str:
        return as_typed(text.replace(f"<@{self._me}>", f"@{self._name}"))


def _is_edited(change: Event) -> bool:
    """Slack also reports a change when it adds a link's preview, or counts a thread's replies."""
    now, before = change.get("message"), change.get("previous_message") or {}
    return isinstance(now, dict) and now.get("edited") not in (None, before.get("edited"))


def _is_share(attachment: Event) -> bool:
    """Whether it is another message: one that was forwarded, or whose link was pasted."""
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _leaves(node: Any) -> str:
    """The words of a block, or of a table's cell, whatever their nesting."""
    if isinstance(node, list):
        return " ".join(filter(None, map(_leaves, node)))
    if not isinstance(node, dict):
        return "" if node is None else str(node)
    match node.get("type"):
        case "rich_text_section":
            return "".join(map(_leaves, node.get("elements") or ()))
        case "link" if node.get("text"):
            return f"{node['text']} ({node.get('url')})"
        case "user" | "channel":
            return f"<@{node['user_id']}>" if "user_id" in node else f"<#{node.get('channel_id')}>"
        case "emoji":
            return f":{node.get('name')}:"
    parts = [node.get(key) for key in ("text", "fields", "elements")]
    return _leaves(parts) or _leaves(node.get("url") or node.get("value"))
