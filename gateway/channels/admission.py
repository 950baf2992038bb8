"""What comes in from a channel: who is let in, with what trust, and who may decide."""

import asyncio
import logging
from typing import Any, Literal

from ...core.alerts.connections import NoteUnheard
from ...core.approvals.chat_commands import COMMAND, AnswerChatCommand
from ...core.approvals.rows import APPROVALS, Scope
from ...core.approvals.rules import DecideApproval
from ...core.channels.cursors import MoveCursor, cursor_of
from ...core.channels.read_marks import MoveMark, read_until
from ...core.channels.settings import MAX_FILE_BYTES, conversation_of, place_of
from ...core.conversations.rows import messages_index
from ...core.errors import Refusal
from ...core.kernel.caller import Caller
from ...core.kernel.vocabulary import DM
from ...core.kernel.world import Change
from ...core.outbox.content import buttons_of, text_of
from ...core.outbox.rows import DELIVERIES, reached_index
from ...core.sources.facts import SourceAdmitted
from ...core.sources.files import MAX_FILES, File, read_label
from ...core.sources.rows import Origin
from ...core.sources.rules import Admit
from ..site import Site
from .base import Attachment, Channel, Incoming, Press, Pressed, Said, Trouble
from .refusals import Setting, refusals
from .registry import without_secrets

log = logging.getLogger(__name__)

# Copies of the latest messages are dropped before any download; the journal drops the others.
REMEMBERED_IDS = 1000
HISTORY = 20
FETCH_WAITS_SECONDS = (0.5, 2, 5)
MAX_FETCH_WAIT_SECONDS = 60
DECISIONS: dict[str, tuple[Literal["allow", "deny"], Scope]] = {
    "allow": ("allow", "once"),
    "deny": ("deny", "once"),
    "assignment": ("allow", "assignment"),
    "always": ("allow", "always"),
}


class HostPort:
    def __init__(self, site: Site, bot: str, name: str) -> None:
        self._site, self._bot, self._name = site, bot, name
        self._seen: dict[str, None] = {}

    @property
    def settings(self) -> Channel:
        profile = self._site.home.profiles.get(self._bot)
        if profile is None or self._name not in profile.channels:
            raise Trouble("passing", "the channel has left the profile")
        return profile.channels[self._name]

    async def admit(self, *messages: Incoming) -> None:
        # Messages that arrive together are committed together, so that one Turn sees them all.
        batch: list[tuple[Incoming, Admit]] = []
        for message in messages:
            if message.id in self._seen:
                continue
            if not self._lets_in(message) or not (message.text.strip() or message.attachments):
                self._remember(message)
                continue
            if self._is_command(message):
                await self._obey(message)
                continue
            batch.append((message, await self._admission(message)))
            if message.attachments:
                await self._commit(batch)
                batch = []
        await self._commit(batch)

    def _lets_in(self, message: Incoming) -> bool:
        """Say whether the channel lists this sender and chat (rule 27), and note it if not."""
        settings = self.settings
        if message.topic:
            return True
        if message.chat != message.sender and message.chat not in settings.groups:
            self._refuse("chats", message.chat, message.chat_name)
        elif message.sender in settings.people or message.chat in settings.open_chats:
            return True
        else:
            self._refuse("senders", message.sender, message.sender_name)
        return False

    def _is_command(self, message: Incoming) -> bool:
        is_owners = message.chat == message.sender and message.sender in self.settings.owners
        # Mail proves too little of its sender to decide an approval.
        is_typed = not (message.forwarded or message.attachments or self.settings.mailbox)
        return is_owners and is_typed and bool(COMMAND.fullmatch(message.text.strip()))

    async def _obey(self, message: Incoming) -> None:
        where = conversation_of(self._name, message.chat, message.thread)
        by = Caller(conversation_of(self._name, message.sender))
        command = AnswerChatCommand(self._bot, where, _whole(message.text), by=by)
        try:
            await self._ask(command, self._key_of(message))
        except Refusal as refusal:
            if refusal.code in ("unavailable", "overloaded"):
                raise Trouble("passing", str(refusal)) from None
            log.warning("a command in %s is left out: %s", where, refusal)
        self._remember(message)

    def _key_of(self, message: Incoming) -> str:
        return f"channel/{self._bot}/{self._name}/{message.id}"

    def refuse(self, sender: str, name: str, why: str = "") -> None:
        self._refuse("senders", sender, name, why)

    async def note_unheard(self, is_unheard: bool) -> None:
        await self._ask(NoteUnheard(self._bot, self._name, is_unheard))

    def _refuse(self, setting: Setting, id: str, name: str, why: str = "") -> None:
        now = self._site.actors.now()
        refusals(self._site).note(self._bot, self._name, setting, id, _whole(name), now, why)

    def _remember(self, message: Incoming) -> None:
        self._seen[message.id] = None
        if len(self._seen) > REMEMBERED_IDS:
            del self._seen[next(iter(self._seen))]

    def _origin(self, message: Incoming) -> Origin:
        sender = conversation_of(self._name, message.sender)
        if message.topic:
            return Origin(self._bot, DM, "event", "external", sender, message.topic, trusted=False)
        return Origin(
            self._bot,
            conversation_of(self._name, message.chat, message.thread),
            "message",
            "human",
            sender,
            addressed=message.chat == message.sender or message.mentions_bot,
            trusted=self.settings.trusts(message.sender) and not message.forwarded,
        )

    async def _admission(self, message: Incoming) -> Admit:
        origin, is_direct = self._origin(message), message.chat == message.sender
        name = "" if is_direct or not message.sender_name else f"[{message.sender_name}] "
        lines, files = [name + message.text], list[File]()
        for attachment in message.attachments:
            try:
                files.append(await _fetched(attachment, files))
            except Trouble as trouble:
                why = without_secrets(self.settings, str(trouble))
                lines.append(f"[The file {attachment.name} was not taken in: {why}]")
        by = Caller(origin.sender, trusted=origin.trusted)
        return Admit(origin, _whole("\n".join(filter(None, lines))), tuple(files), by=by)

    async def _commit(self, batch: list[tuple[Incoming, Admit]]) -> None:
        asked = [self._ask(change, self._key_of(message)) for message, change in batch]
        answers = await asyncio.gather(*asked, return_exceptions=True)
        for (message, change), answer in zip(batch, answers, strict=True):
            if isinstance(answer, Refusal) and answer.code != "key_reused":
                # Unaddressed group talk starts no Turn that would make room for it, so it is
                # dropped when the Inbox is full. Waiting would hold up the messages behind it.
                is_full = answer.code == "overloaded" and change.origin.addressed
                if is_full or answer.code == "unavailable":
                    raise Trouble("passing", str(answer))
                log.warning("a message in %s is left out: %s", change.origin.conversation, answer)
            self._remember(message)

    def _ask(self, change: Change, key: str = "") -> "asyncio.Future[Any]":
        if not (self._site.ingress.is_open and self._site.actors.has_room()):
            raise Trouble("passing", "the Host is stopping, or its disk is full")
        return self._site.ingress.ask(change, key)

    async def decide(self, press: Press) -> Pressed:
        """Decide an approval from a button, if an owner or an approver pressed it (rule 18)."""
        if press.sender not in self.settings.deciders:
            self._refuse("approvers", press.sender, "")
            return Pressed("Only an owner or an approver can decide this.", False)
        if press.decision == "always" and press.sender not in self.settings.owners:
            return Pressed("Only an owner can allow something always.", False)
        id, by = press.buttons.partition("@")[0], Caller(conversation_of(self._name, press.sender))
        try:
            approval = self._site.disk.find(APPROVALS, id)
            is_ours = approval.bot == self._bot and buttons_of(approval) == press.buttons
            if not is_ours or press.decision not in DECISIONS:
                return Pressed("These buttons are for no approval of this bot's.", True)
            decision, scope = DECISIONS[press.decision]
            decided = await self._ask(
                DecideApproval(id, decision, scope=scope, together=True, by=by)
            )
            who = "All that waited are" if decided.asked_with else f"{id} is"
            return Pressed(f"{who} {decided.outcome}.", True)
        except Refusal as refusal:
            if refusal.code == "unavailable":
                raise Trouble("passing", str(refusal)) from None
            return Pressed(f"{refusal}.", True)

    def read_until(self) -> float | None:
        return read_until(self._site.disk, self._bot, self._name, self._site.actors.now())

    async def mark(self, until: float) -> None:
        await self._ask(MoveMark(self._bot, self._name, until))

    def cursor(self) -> str:
        return cursor_of(self._site.disk, self._bot, self._name)

    async def move_cursor(self, value: str) -> None:
        await self._ask(MoveCursor(self._bot, self._name, value))

    def history(self, chat: str, thread: str) -> list[Said]:
        disk, where = self._site.disk, conversation_of(self._name, chat, thread)
        said: dict[int, Said] = {}
        for seq in disk.scan(messages_index(self._bot, where), limit=HISTORY, newest_first=True):
            if isinstance((record := disk.record(seq)).fact, SourceAdmitted):
                said[seq] = Said(record.text, is_heard=True, trusted=record.fact.origin.trusted)
        # The outbox also has what was said elsewhere and passed on to here.
        for seq in disk.scan(reached_index(self._bot, where), limit=HISTORY, newest_first=True):
            sent = disk.need(DELIVERIES, seq)
            text = read_label(disk, sent.part.file).name if sent.part.file else text_of(disk, sent)
            said[seq] = Said(text, is_heard=False, trusted=True)
        return [said[seq] for seq in sorted(said)]

    def threads(self, since: float) -> list[tuple[str, str]]:
        disk, start = self._site.disk, conversation_of(self._name, "")
        found, after = [], ""
        while page := disk.index_names(messages_index(self._bot, start), after):
            for name in page:
                _, chat, thread = place_of(start + name)
                index = messages_index(self._bot, start + name)
                for seq in disk.scan(index, limit=1, newest_first=True) if thread else ():
                    found.append((disk.record(seq).at, chat, thread))
            after = page[-1]
        return [(chat, thread) for at, chat, thread in sorted(found, reverse=True) if at >= since]


async def _fetched(attachment: Attachment, earlier: list[File]) -> File:
    room_bytes = MAX_FILE_BYTES - sum(len(file.data) for file in earlier)
    fits = len(earlier) < MAX_FILES and attachment.size_bytes <= room_bytes
    if not fits or len(data := await _patiently(attachment)) > room_bytes:
        limit = f"{MAX_FILES} files and {MAX_FILE_BYTES >> 20} MiB"
        raise Trouble("failed", f"a message may bring at most {limit}")
    return File(_whole(attachment.name), _whole(attachment.media_type), data)


async def _patiently(attachment: Attachment) -> bytes:
    """Fetch a file in a few tries only, so that later messages do not wait for ever on it."""
    for seconds in FETCH_WAITS_SECONDS:
        try:
            return await attachment.fetch()
        except Trouble as trouble:
            if trouble.kind == "failed":
                raise
            await asyncio.sleep(min(trouble.retry_after_seconds or seconds, MAX_FETCH_WAIT_SECONDS))
    return await attachment.fetch()


def _whole(text: str) -> str:
    """Replace the lone surrogates, such as half an emoji, that a service's JSON may hold."""
    return text.encode(errors="replace").decode()
