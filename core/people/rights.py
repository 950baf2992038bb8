"""What a caller may do at this moment, worked out from the person or token that they are."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ..errors import Refusal
from ..kernel.caller import THE_OWNER, Caller
from ..kernel.reader import Reader
from ..kernel.vocabulary import TOKEN_PREFIX
from .rows import EVERY_BOT, PEOPLE, RIGHTS_OF, TOKENS, Person, PersonRole, Right, state_of

Needed = Right | Literal["owner"]
# These scopes are of no use without another, so each includes it.
_INCLUDED: dict[Right, Right] = {"tickets": "read_tickets", "messages": "states"}


class Rights(Struct, frozen=True):
    caller: Caller
    # None for a token with scopes.
    role: PersonRole | None
    held: frozenset[Right]
    bots: tuple[str, ...]

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"

    def has(self, right: Needed) -> bool:
        return self.role == "owner" or right in self.held

    def has_bot(self, bot: str) -> bool:
        return self.bots == EVERY_BOT or bot in self.bots

    def owns(self, bot: str, conversation: str) -> bool:
        """Whether that is the caller's own Conversation, with a bot that they may talk to."""
        is_theirs = conversation == self.caller.own_conversation
        return is_theirs and self.has("messages") and self.has_bot(bot)

    def require(self, *any_of: Needed, to: str = "") -> None:
        if not any(map(self.has, any_of)):
            raise self.lack(" or ".join(f"`{it}`" for it in any_of), to)

    def require_bot(self, bot: str) -> None:
        if not self.has_bot(bot):
            raise self.lack(f"to the bot `{bot[:64]}`")

    def require_own(self, bot: str, conversation: str) -> None:
        if not self.is_owner:
            self.require("messages")
            if conversation != self.caller.own_conversation:
                raise self.lack("`owner`", "reach another's Conversation")
            self.require_bot(bot)

    def lack(self, right: str, to: str = "") -> Refusal:
        """The refusal that says which right is missing."""
        who = f"{self.caller.name} ({self.role})" if self.role else self.caller.name
        why = f", which it takes to {to}" if to else ""
        return Refusal("forbidden", f"the right {right} is missing for {who}{why}")


THE_OWNERS = Rights(THE_OWNER, "owner", RIGHTS_OF["owner"], EVERY_BOT)


def rights_of(reader: Reader, holder: int, now: float) -> Rights:
    """The rights of a Caller's `holder`. Refuses one that is revoked, expired or removed."""
    if not holder:
        return THE_OWNERS
    token = reader.get(TOKENS, holder)
    if token and (state := state_of(reader, token, now)) != "active":
        raise Refusal("unauthorized", f"the token `{token.name}` is {state}")
    if token and not token.person:
        held = frozenset(
            (*token.scopes, *(_INCLUDED[it] for it in token.scopes if it in _INCLUDED))
        )
        caller = Caller(TOKEN_PREFIX + token.name, trusted=token.trusted, holder=holder)
        return Rights(caller, None, held, token.bots)
    person = reader.get(PEOPLE, token.person if token else holder)
    if person is None or person.is_removed:
        raise Refusal("unauthorized", "this person has been removed")
    return rights_of_person(person, holder)


def rights_through(reader: Reader, holders: Sequence[int], now: float) -> Rights:
    """The rights of the first of `holders`, while any others, who let it in, are still owners."""
    first, *sponsors = (rights_of(reader, holder, now) for holder in holders)
    if not all(it.is_owner for it in sponsors):
        raise Refusal("unauthorized", "whoever made this sign-in is no longer an owner")
    return first


def rights_of_person(person: Person, holder: int) -> Rights:
    terms, is_owner = person.terms, person.terms.role == "owner"
    caller = Caller(person.name, trusted=is_owner or terms.trusted, holder=holder)
    return Rights(caller, terms.role, RIGHTS_OF[terms.role], EVERY_BOT if is_owner else terms.bots)
