"""Which mails of a folder are new, across restarts and changes of `UIDVALIDITY`.

A UID says so while the server keeps its numbering. When it does not, recent mail is read again by
its time of arrival, and the Host drops what it has already admitted.
"""

from msgspec import Struct

from .headers import Head, digest
from .imap import Entry, Folder

BATCH = 50
# How far before the newest mail a renumbered folder is read again.
REREAD_SECONDS = 7 * 86400
# A mail may take days to arrive, and the clock that dated it may be wrong.
DELAY_SECONDS = 5 * 86400


class MailCursor(Struct, frozen=True):
    # Hashes: of the account and folder, and of the server and its `UIDVALIDITY`.
    folder: str
    numbering: str
    uid: int
    # No mail that arrived before this is new, nor are those of that very second that `old` names.
    since: float
    old: tuple[str, ...] = ()
    # The mails up to this UID were there when the folder was renumbered.
    reread_to: int = 0

    def is_old(self, entry: Entry, head: Head) -> bool:
        if entry.uid > self.reread_to:
            return False
        # A move to another server can give every mail a new time of arrival, but not a new `Date`.
        is_dated_before = head.date is not None and head.date < self.since - DELAY_SECONDS
        return is_dated_before or entry.at < self.since or head.identity in self.old


def numbering_of(host: str, validity: int) -> str:
    return digest(host, str(validity))


async def baseline(folder: Folder, name: str, numbering: str, now: float) -> MailCursor:
    """The cursor of a first start, to which all that is in the folder is old."""
    uid = await folder.last_uid()
    recent = await folder.uids_after(max(uid - BATCH, 0)) if uid else []
    entries = await folder.entries([it for it in recent if it <= uid]) if recent else []
    # The server's clock may differ from ours, so its own latest time is used where it is recent.
    since = max([now - 86400, *(min(entry.at, now) for entry in entries)])
    old = tuple(Head(entry.header).identity for entry in entries if entry.at >= since)
    if len(old) == BATCH:
        # An import filled that second with more mails than can be named.
        since, old = max(entry.at for entry in entries) + 1, ()
    return MailCursor(name, numbering, uid, since, old)


async def renumbered(folder: Folder, cursor: MailCursor, numbering: str) -> MailCursor:
    last = await folder.last_uid()
    first = min(await folder.uids_since(cursor.since), default=last + 1)
    return MailCursor(
        cursor.folder, numbering, min(first - 1, last), cursor.since, cursor.old, last
    )


def advanced(cursor: MailCursor, uid: int, entries: list[Entry], now: float) -> MailCursor:
    # While it reads again, times of arrival are in no order, so the bound must stay.
    newest = max((it.at for it in entries if it.uid > cursor.reread_to), default=0)
    since = max(cursor.since, min(newest, now) - REREAD_SECONDS)
    old = cursor.old if since == cursor.since else ()
    return MailCursor(cursor.folder, cursor.numbering, uid, since, old, cursor.reread_to)
