"""What comes in from a channel: who is let in, with what trust, and who may decide."""

import asyncio
import logging
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from ...core.alerts.connections import NoteUnheard
from ...core.approvals.rows import APPROVALS, Scope
from ...core.approvals.rules import DecideApproval
from ...core.channels.admitting import AdmitFromChat, was_taken
from ...core.channels.commands import COMMAND, AnswerChatCommand, is_urgent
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
from ...core.people.identities import person_of, with_people
from ...core.people.rights import rights_of_person
from ...core.proposals.facts import is_proposal
from ...core.sources.facts import SourceAdmitted
from ...core.sources.files import read_label
from ...core.sources.rows import Origin
from ...core.sources.views import SourceView
from ...core.transcripts.facts import TranscriptReset
from ...core.transcripts.rows import transcript_index
from ...core.turns.rows import transcript_of
from ..site import Site
from .base import Channel, Incoming, Press, Pressed, Said, Trouble
from .composing import Composition, as_one, whole
from .refusals import Setting, refusals
from .voice import words_of

log = logging.getLogger(__name__)

# Copies of the latest messages are dropped at once, so that no refusal is counted twice.
REMEMBERED_IDS = 1000
HISTORY = 20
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
        return with_people(self._site.disk, self._bot, profile).channels[self._name]

    def _caller(self, sender: str) -> Caller:
        """A sender who is tied to a person acts under that person's name and rights."""
        identity = conversation_of(self._name, sender)
        person = person_of(self._site.disk, identity)
        return rights_of_person(person, person.id).caller if person else Caller(identity)

    async def admit(self, *messages: Incoming) -> None:
        # Messages that arrive together are committed together, so that one Turn sees them all.
        batch: list[tuple[Incoming, AdmitFromChat]] = []
        held_bytes = 0
        albums = self._new_albums(messages)
        if albums and not self._site.actors.has_room():
            await self._obey_only_urgent([album[0] for album in albums])
            return
        for album in albums:
            message = as_one(album)
            is_command = self._is_command(message)
            if not is_command:
                batch.append((message, await self._admission(message, album[1:])))
                held_bytes += sum(len(file.data) for file in batch[-1][1].files)
            # A command may be about what was said just before it, which must be there first.
            if is_command or held_bytes > MAX_FILE_BYTES:
                await self._commit(batch)
                batch, held_bytes = [], 0
            if is_command:
                await self._obey(message)
        await self._commit(batch)

    async def _obey_only_urgent(self, messages: list[Incoming]) -> None:
        """On a full disk, a stop or a pause passes the messages that wait for room (rule 26)."""
        commands = list(filter(self._is_command, messages))
        # Earlier commands go with it, or a /resume that waited would undo a later /pause.
        while commands and not is_urgent(commands[-1].text):
            commands.pop()
        for message in commands:
            await self._obey(message, urgent=True)
        if len(commands) < len(messages):
            raise Trouble("passing", "the Host's disk is full")

    def _new_albums(self, messages: tuple[Incoming, ...]) -> list[list[Incoming]]:
        """Group the messages that are let in and are no copies. Most are alone in their group."""
        albums: dict[tuple[str, ...], list[Incoming]] = {}
        for message in {it.id: it for it in messages if it.id not in self._seen}.values():
            if not self._lets_in(message):
                self._remember(message)
            elif not was_taken(self._site.disk, self._key_of(message)):
                key = (message.chat, message.sender, message.album)
                albums.setdefault(key if message.album else (message.id,), []).append(message)
        return list(albums.values())

    def _lets_in(self, message: Incoming) -> bool:
        """Say whether the channel lists this sender and chat (rule 27), and note it if not."""
        settings = self.settings
        if message.topic:
            return True
        if message.chat != message.sender and message.chat not in settings.groups:
            self._refuse("chats", message.chat, message.chat_name)
        elif message.sender in settings.people or (
            message.chat in settings.open_chats and not self._caller(message.sender).holder
        ):
            return True
        else:
            self._refuse("senders", message.sender, message.sender_name)
        return False

    def _is_command(self, message: Incoming) -> bool:
        is_owners = message.sender in self.settings.owners and _is_addressed(message)
        # Mail proves too little of its sender to decide an approval.
        is_typed = not (message.forwarded or message.attachments or self.settings.mailbox)
        is_new = not message.is_edit
        return is_owners and is_typed and is_new and bool(COMMAND.fullmatch(message.text.strip()))

    async def _obey(self, message: Incoming, urgent: bool = False) -> None:
        where = conversation_of(self._name, message.chat, message.thread)
        owner = conversation_of(self._name, message.sender)
        # The Host's words are for owners alone, so a command in a group is answered in private.
        answer_in = "" if message.chat == message.sender else owner
        text = whole(message.text)
        command = AnswerChatCommand(
            self._bot, where, text, answer_in, by=self._caller(message.sender)
        )
        try:
            await self._ask(command, self._key_of(message), urgent or is_urgent(text))
        except Refusal as refusal:
            if refusal.code in ("unavailable", "overloaded"):
                raise Trouble("passing", str(refusal)) from None
            log.warning("a command in %s is left out: %s", where, refusal)
        self._remember(message)

    def _key_of(self, message: Incoming) -> str:
        return f"channel/{self._bot}/{self._name}/{message.id}"

    def refuse(self, sender: str, name: str, why: str = "") -> None:
        self._refuse("senders", sender, name, why)

    async def note_unheard(self, why: str) -> None:
        await self._ask(NoteUnheard(self._bot, self._name, why))

    def _refuse(self, setting: Setting, id: str, name: str, why: str = "") -> None:
        now = self._site.actors.now()
        refusals(self._site).note(self._bot, self._name, setting, id, whole(name), now, why)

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
            self._caller(message.sender).name,
            addressed=_is_addressed(message),
            trusted=self.settings.trusts(message.sender) and not message.forwarded,
        )

    async def _admission(self, message: Incoming, rest_of_album: list[Incoming]) -> AdmitFromChat:
        origin = self._origin(message)
        # Talk that does not address the bot costs no call to a model, nor to the service.
        transcribe = partial(words_of, self._site, self._bot) if origin.addressed else None
        source = Composition(self.settings, transcribe)
        needs_opening = bool(message.opening) and origin.addressed and self._is_fresh(origin)
        await source.add(message, needs_opening)
        trusted = origin.trusted and not source.quotes_outsider
        return AdmitFromChat(
            replace(origin, trusted=trusted),
            source.text,
            tuple(source.files),
            other_keys=tuple(map(self._key_of, rest_of_album)),
            notice=source.notice,
            by=Caller(origin.sender, trusted=trusted),
        )

    def _is_fresh(self, origin: Origin) -> bool:
        """Whether the bot would come to this Conversation with no transcript of it."""
        disk, transcript = self._site.disk, transcript_of(self._bot, origin.conversation)
        latest = disk.scan(transcript_index(transcript), limit=1, newest_first=True)
        return not latest or isinstance(disk.record(latest[0]).fact, TranscriptReset)

    def on_admitted(self, message: Incoming, source: SourceView) -> None:
        """Called once a message is on disk as a Source."""

    async def _commit(self, batch: list[tuple[Incoming, AdmitFromChat]]) -> None:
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
            elif isinstance(answer, SourceView):
                self.on_admitted(message, answer)
            self._remember(message)

    def _ask(self, change: Change, key: str = "", urgent: bool = False) -> "asyncio.Future[Any]":
        if urgent and self._site.ingress.is_open:
            return self._site.ingress.ask_urgently(change, key)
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
        id, by = press.buttons.partition("@")[0], self._caller(press.sender)
        try:
            approval = self._site.disk.find(APPROVALS, id)
            is_ours = approval.bot == self._bot and buttons_of(approval) == press.buttons
            if not is_ours or press.decision not in DECISIONS:
                return Pressed("These buttons are for no approval of this bot's.", True)
            is_owner = press.sender in self.settings.owners
            if is_proposal(self._site.disk, approval.id) and not is_owner:
                return Pressed("Only an owner can decide a proposal.", False)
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


def _is_addressed(message: Incoming) -> bool:
    return (message.chat == message.sender or message.mentions_bot) and not message.is_passive
