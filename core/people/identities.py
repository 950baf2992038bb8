"""A sender of a chat channel who is tied to a person has that person's name and role there."""

from msgspec.structs import replace

from ..channels.settings import Channel
from ..kernel.reader import Reader
from ..settings.profile import Profile
from .rights import rights_of_person
from .rows import PEOPLE, TIED_INDEX, Person

_LISTS = ("owners", "approvers", "trusted", "senders")


def spelled(identity: str) -> str:
    """Normalise an identity, since a mailbox gives every address in lower case."""
    channel, colon, id = identity.partition(":")
    return channel + colon + (id.lower() if "@" in id else id)


def _tied(reader: Reader) -> dict[str, Person]:
    people = [reader.need(PEOPLE, id) for id in reader.walk(TIED_INDEX)]
    return {identity: it for it in people for identity in it.terms.identities}


def person_of(reader: Reader, sender: str) -> Person | None:
    return _tied(reader).get(sender)


def with_people(reader: Reader, bot: str, profile: Profile) -> Profile:
    """The profile, with each tied sender in the lists that their role calls for, and no other.

    Whom a channel admits, trusts, tells and lets decide all follow from those lists.
    """
    if not (profile.channels and (tied := _tied(reader))):
        return profile
    channels = {name: _listing(bot, name, it, tied) for name, it in profile.channels.items()}
    return replace(profile, channels=channels)


def _listing(bot: str, name: str, channel: Channel, tied: dict[str, Person]) -> Channel:
    start = f"{name}:"
    here = {key.removeprefix(start): it for key, it in tied.items() if key.startswith(start)}
    if not here or (channel.mailbox and channel.mailbox.watch_only):
        return channel
    lists = {of: [id for id in getattr(channel, of) if id not in here] for of in _LISTS}
    for id, person in here.items():
        for of in _lists_of(person, bot):
            lists[of].append(id)
    return replace(channel, **{of: tuple(ids) for of, ids in lists.items()})


def _lists_of(person: Person, bot: str) -> list[str]:
    rights = rights_of_person(person, person.id)
    if rights.is_owner:
        return ["owners"]
    if not (rights.has("messages") and rights.has_bot(bot)):
        return []
    heard_as = "trusted" if rights.caller.trusted else "senders"
    return [heard_as, "approvers"] if rights.has("approvals") else [heard_as]
