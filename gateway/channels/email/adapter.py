"""Email. The cursor moves past a mail only after its admission, and copies are dropped by id."""

import asyncio
import re
import time
from typing import Literal

from msgspec import json

from ....core.channels.mailbox import ADDRESS
from ....core.kernel.times import moment
from ..base import Adapter, Channel, Incoming, Outgoing, Port, Trouble
from .body import MAX_MAIL_BYTES, START_BYTES, read_body
from .cursor import BATCH, MailCursor, advanced, baseline, numbering_of, renumbered
from .headers import Head, digest
from .imap import Entry, Folder
from .incoming import event_of, id_of, message_of, why_left_out
from .servers import server_at, tls_for
from .smtp import signed_in, submit
from .threads import compose, thread_of

# Refused mail is worth no write of the cursor, until a restart would read this much again.
MAX_UNSAVED = 200
# How many of the mails that were left out together an Alert names.
MAX_NAMED = 5

Fate = Literal["heard", "unproved", "ignored"]


def _about_unproved(entry: Entry, head: Head) -> str:
    """Enough to find the mail, with no stranger's words: only a listed address is named."""
    mail = f"The mail with UID {entry.uid}, of {moment(entry.at):%Y-%m-%d %H:%M} UTC,"
    if head.flaw:
        return f"{mail} is malformed: {head.flaw}."
    return f"{mail} is in the name of {head.sender}."


class Email(Adapter):
    def __init__(self, settings: Channel) -> None:
        super().__init__(settings)
        assert settings.mailbox
        self._mailbox = mailbox = settings.mailbox
        tls = tls_for(mailbox)
        self._imap = server_at(mailbox.imap, mailbox, tls)
        self._smtp = server_at(mailbox.smtp, mailbox, tls) if mailbox.smtp else None
        self._folder = Folder(self._imap, mailbox.folder)
        self._port: Port | None = None
        self._cursor: MailCursor | None = None
        self._unsaved = 0

    async def open(self) -> None:
        await self._folder.open()

    async def check(self) -> None:
        await self._folder.examine()
        if self._smtp:
            async with signed_in(self._smtp, self._mailbox.address):
                pass

    async def close(self) -> None:
        self._folder.close()

    async def receive(self, port: Port) -> None:
        self._port, read = port, None
        try:
            if not self._folder.is_open:
                await self._folder.open()
            while True:
                # Only a look that finds nothing new is followed by IDLE, since a server may
                # announce a mail in its answer to any command, and does not do so twice.
                summary = await self._folder.examine()
                if summary == read:
                    await port.admit()
                    await self._folder.wait()
                    read = summary if summary.next_uid else None
                else:
                    await self._catch_up(port, numbering_of(self._imap.host, summary.validity))
                    read = summary
        finally:
            self._folder.close()

    async def _catch_up(self, port: Port, numbering: str) -> None:
        cursor = self._cursor = await self._starting_cursor(port, numbering)
        uids = await self._folder.uids_after(cursor.uid)
        for start in range(0, len(uids), BATCH):
            batch = uids[start : start + BATCH]
            entries = await self._folder.entries(batch)
            has_written = await self._admit(port, cursor, entries)
            cursor = advanced(cursor, batch[-1], entries, time.time())
            self._unsaved += len(batch)
            if has_written or self._unsaved >= MAX_UNSAVED:
                await self._save(port, cursor)
            self._cursor = cursor

    async def _starting_cursor(self, port: Port, numbering: str) -> MailCursor:
        name, saved = digest(self._imap.user, self._mailbox.folder), port.cursor()
        cursor = self._cursor or (json.decode(saved, type=MailCursor) if saved else None)
        if cursor is None or cursor.folder != name:
            cursor = await baseline(self._folder, name, numbering, time.time())
        elif cursor.numbering != numbering:
            cursor = await renumbered(self._folder, cursor, numbering)
        else:
            return cursor
        await self._save(port, cursor)
        return cursor

    async def _save(self, port: Port, cursor: MailCursor) -> None:
        await port.move_cursor(json.encode(cursor).decode())
        self._unsaved = 0

    async def _admit(self, port: Port, cursor: MailCursor, entries: list[Entry]) -> bool:
        """Say whether any of these mails was admitted, or is cause for an Alert."""
        waiting: list[Incoming] = []
        fates: set[Fate] = set()
        unproved: list[str] = []
        for entry in entries:
            head = Head(entry.header)
            fate = "ignored" if cursor.is_old(entry, head) else self._screen(port, head)
            fates.add(fate)
            if fate == "unproved":
                unproved.append(_about_unproved(entry, head))
            if fate != "heard":
                continue
            waiting.append(await self._read(port, entry, head))
            # Mails are committed together so that one Turn sees them, but files would fill memory.
            if waiting[-1].attachments:
                await port.admit(*waiting)
                waiting = []
        await port.admit(*waiting)
        if fates <= {"ignored"}:
            return False
        await port.note_unheard(" ".join(unproved[-MAX_NAMED:]))
        return True

    def _screen(self, port: Port, head: Head) -> Fate:
        """The header decides, so that no stranger's mail is downloaded."""
        if self._mailbox.watch_only:
            return "heard"
        is_listed = head.sender in port.settings.people
        why = why_left_out(head, self._mailbox, is_listed)
        if is_listed and not why:
            return "heard"
        port.refuse(head.sender, head.sender_name, why)
        # An Alert about an automatic reply could itself be answered by one.
        return "unproved" if (is_listed or head.flaw) and head.kind == "personal" else "ignored"

    async def _read(self, port: Port, entry: Entry, head: Head) -> Incoming:
        most_bytes = START_BYTES if entry.size_bytes > MAX_MAIL_BYTES else MAX_MAIL_BYTES
        raw = await self._folder.content(entry.uid, most_bytes)
        body = await read_body(raw, entry.size_bytes)
        # Of a mail that is cut, how much of the body is seen depends on the server's headers.
        id = id_of(head, raw if 0 < entry.size_bytes <= MAX_MAIL_BYTES else b"")
        if not entry.header:
            id = digest(id, str(entry.uid))
        if self._mailbox.watch_only:
            return event_of(id, head, body, self._mailbox)
        return await asyncio.to_thread(
            message_of, id, head, body, port.history(head.sender, thread_of(head))
        )

    async def send(self, chat: str, thread: str, outgoing: Outgoing) -> None:
        if self._smtp is None:
            raise Trouble("failed", "the mailbox is only watched, so it sends nothing")
        if not re.fullmatch(ADDRESS, chat) or not re.fullmatch(r"[0-9a-f]*", thread):
            raise Trouble("failed", "the Conversation names no mail address and thread")
        address = self._mailbox.address
        earlier = self._port.history(chat, thread) if self._port else []
        mail = await asyncio.to_thread(compose, address, chat, thread, outgoing, earlier)
        await submit(self._smtp, address, chat, mail)
