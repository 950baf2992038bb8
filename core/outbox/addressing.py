"""Which chats a message goes to, and in what form."""

from collections.abc import Iterator

from ..alerts.rows import ALERTS
from ..approvals.rows import APPROVALS
from ..channels.settings import conversation_of, place_of
from ..conversations.facts import MessageSent
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.vocabulary import DM
from ..proposals.facts import is_proposal
from ..settings.profile import Profile
from ..turns.tables import TURNS
from .rows import DELIVERIES, Form, reached_index


def addresses(
    reader: Reader, profile: Profile, record: Record, message: MessageSent
) -> Iterator[tuple[str, Form]]:
    if message.approval:
        asked_in = reader.need(APPROVALS, message.approval).conversation
        chats = _deciders_chats(profile, asked_in, is_proposal(reader, message.approval))
        yield from ((to, "approval") for to in chats)
    elif message.conversation == DM:
        yield from ((to, "text") for to in _followers_of_dm(reader, profile, record, message))
    elif _is_a_chat(reader, profile, message):
        name, chat, _ = place_of(message.conversation)
        channel = profile.channels.get(name)
        if message.answers_sender:
            yield message.conversation, "answer"
        elif message.author != "system" or (channel and chat in channel.owners):
            yield message.conversation, "text"
        else:
            # The Host's words hold URLs, paths and advice that are for owners alone.
            yield message.conversation, "brief"
            owners = channel.owners if channel else ()
            yield from ((conversation_of(name, owner), "copy") for owner in owners)


def _is_a_chat(reader: Reader, profile: Profile, message: MessageSent) -> bool:
    """True even if the channel has left the profile, so that the message fails visibly."""
    name, chat, _ = place_of(message.conversation)
    reached = reached_index(message.bot, message.conversation)
    return bool(chat and (name in profile.channels or reader.scan(reached, limit=1)))


def _deciders_chats(profile: Profile, asked_in: str, only_owners: bool) -> list[str]:
    """The chats in which an approval is announced (rule 18): direct ones, never a group."""
    deciders = [
        (name, person)
        for name, channel in profile.channels.items()
        for person in (channel.owners if only_owners else channel.deciders)
    ]
    if place_of(asked_in)[:2] in deciders:
        return [asked_in]
    return [conversation_of(*it) for it in deciders]


def _followers_of_dm(
    reader: Reader, profile: Profile, record: Record, message: MessageSent
) -> list[str]:
    """Owners hear in their direct chats what is said in `dm`, unless it answers someone there."""
    chats = [
        conversation_of(name, owner)
        for name, channel in profile.channels.items()
        for owner in (channel.owners if channel.forward_dm else ())
    ]
    if not chats:
        return []
    if message.alert:
        return _chats_for_alert(reader, profile, record, message.alert, chats)
    turn = reader.get(TURNS, message.turn) if message.turn else None
    return [] if turn and turn.for_person and turn.conversation == DM else chats


def _chats_for_alert(
    reader: Reader, profile: Profile, record: Record, alert: int, chats: list[str]
) -> list[str]:
    first = reader.record(record.cause) if record.cause else None
    if first and isinstance(first.fact, MessageSent):
        told = {place_of(to)[:2] for to, _ in addresses(reader, profile, first, first.fact)}
        return [chat for chat in chats if place_of(chat)[:2] not in told]
    # News that a chat could not be reached goes to that chat only if there is no other.
    row = reader.need(ALERTS, alert)
    is_trouble = row.detail and row.state == "open"
    trouble = reader.get(DELIVERIES, reader.record(row.detail).cause) if is_trouble else None
    return [chat for chat in chats if not (trouble and trouble.conversation == chat)] or chats


def why_closed(profile: Profile | None, conversation: str) -> str:
    """Why the profile does not allow this chat (rule 27, listed chats), or empty if it does."""
    name, chat, _ = place_of(conversation)
    if profile is None or name not in profile.channels:
        return f"the profile has no channel `{name}`"
    channel = profile.channels[name]
    if chat in channel.people or chat in channel.groups or conversation in profile.send_to:
        return ""
    return f"`channels.{name}` does not list {chat}"
