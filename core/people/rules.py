"""Rule 36: adding, changing and removing people; issuing and revoking tokens."""

import re
import unicodedata
from typing import Annotated

from msgspec import Meta, json

from ..errors import Refusal
from ..kernel.operation import Operation
from ..kernel.reader import Reader
from ..kernel.record import Record
from ..kernel.times import DAY_SECONDS
from ..kernel.vocabulary import HOST, ITS_ORCHESTRATOR, OWNER, PERSON_PREFIX
from ..kernel.world import World
from . import facts
from .identities import person_of, spelled
from .leaving import end_work
from .rows import (
    EVERY_BOT,
    MAX_NAME_CHARACTERS,
    PEOPLE,
    TOKENS,
    Person,
    PersonRole,
    Right,
    Terms,
    person_named,
    removed_index,
    tokens_index,
)
from .views import PersonView, TokenView, show_person, show_token

_NAME = re.compile(r"[^\W_][\w.@-]*")
_IDENTITY = re.compile(r"[\w-]{1,64}:[^\s:*]{1,64}")

Bots = Annotated[tuple[str, ...], Meta(max_length=1000, description="Names, or `*` for all.")]
Identities = Annotated[
    tuple[str, ...], Meta(max_length=20, description="Each is CHANNEL:ID, as `telegram:1001`.")
]
Returning = Annotated[bool, Meta(description="They are the removed person who had this name.")]
Lifetime = Annotated[float, Meta(gt=0, le=36500 * DAY_SECONDS)]


def find_person(reader: Reader, name: str) -> Person:
    if person := person_named(reader, unicodedata.normalize("NFC", name)):
        return person
    raise Refusal("not_found", f"there is no person {name[:80]!r}; `wakeful person list` has all")


def _bots(world: World, given: tuple[str, ...], before: tuple[str, ...] = ()) -> tuple[str, ...]:
    names = sorted(set(given) - {""})
    if "*" in names:
        if len(names) > 1:
            raise Refusal("invalid", "choose either every bot (`*`) or some bots, and not both")
        return EVERY_BOT
    for name in names:
        if name not in before:
            world.profile(name)
    return tuple(names)


def _identities(world: World, given: tuple[str, ...], person: int = 0) -> tuple[str, ...]:
    identities = sorted({spelled(it.strip()) for it in given} - {""})
    for it in identities:
        if not (_IDENTITY.fullmatch(it) and it.isprintable()):
            message = f"{it[:80]!r} is not an identity like telegram:1001 or email:sam@example.org"
            raise Refusal("invalid", message)
        if (other := person_of(world, it)) and other.id != person:
            raise Refusal("conflict", f"{it} is already tied to {other.name}")
    return tuple(identities)


class AddPerson(Operation, frozen=True):
    """Add a person. Their text is an outsider's, unless they are an owner or `trusted`."""

    name: str
    role: PersonRole
    bots: Bots = EVERY_BOT
    trusted: bool = False
    identities: Identities = ()
    returning: Returning = False

    def carry_out(self, world: World) -> PersonView:
        name = unicodedata.normalize("NFC", self.name)
        if len(name) > MAX_NAME_CHARACTERS or not _NAME.fullmatch(name):
            most = f"at most {MAX_NAME_CHARACTERS} letters, digits and . _ - @"
            raise Refusal("invalid", f"a person's name is one word of {most}")
        # Facts say who acted by name alone.
        taken = OWNER, HOST, ITS_ORCHESTRATOR, *map(str.casefold, world.setup.home.profiles)
        if name.casefold() in taken or person_named(world, name):
            raise Refusal("conflict", f"the name {name} is taken, by a person, a bot or the Host")
        # Conversations, notes and Delegations go by name, and forgetting leaves the notes.
        if removed := world.scan(removed_index(name), limit=1):
            name = world.need(PEOPLE, removed[0]).name
            if not self.returning:
                message = (
                    f"{name} was removed, and whoever has that name reads their Conversations and"
                    " notes; choose another name, or say `returning` if this is the same person"
                )
                raise Refusal("conflict", message)
        bots, identities = _bots(world, self.bots), _identities(world, self.identities)
        terms = Terms(self.role, bots, self.trusted, identities)
        id = world.emit(facts.PersonAdded(name, terms, self.by.name))
        return show_person(world, world.need(PEOPLE, id))


class ChangePerson(Operation, frozen=True):
    """Change a person's role, bots, trust or identities. What is left out stays as it is."""

    name: str
    role: PersonRole | None = None
    bots: Bots | None = None
    trusted: bool | None = None
    identities: Identities | None = None

    def carry_out(self, world: World) -> PersonView:
        person = find_person(world, self.name)
        old = person.terms
        identities = old.identities if self.identities is None else self.identities
        terms = Terms(
            role=self.role or old.role,
            bots=old.bots if self.bots is None else _bots(world, self.bots, old.bots),
            trusted=old.trusted if self.trusted is None else self.trusted,
            identities=_identities(world, identities, person.id),
        )
        if terms != old:
            world.emit(facts.PersonChanged(person.id, terms, self.by.name), cause=person.id)
        return show_person(world, world.need(PEOPLE, person.id))


class RemovePerson(Operation, frozen=True):
    """Remove a person. Their tokens, sign-ins and work stop at once; their Conversations stay."""

    name: str

    def carry_out(self, world: World) -> PersonView:
        person = find_person(world, self.name)
        seq = world.emit(facts.PersonRemoved(person.id, self.by.name), cause=person.id)
        for token in list(world.walk(tokens_index(person.id))):
            world.emit(facts.TokenRevoked(token, self.by.name), cause=seq)
        # A private chat on Telegram is the Conversation that has the identity's name.
        end_work(world, {PERSON_PREFIX + person.name, *person.terms.identities}, self.by.name)
        return show_person(world, world.need(PEOPLE, person.id))


class IssueToken(Operation, frozen=True):
    """Record a token by the digest of its secret. The secret itself never reaches the rules."""

    name: str
    digest: str
    person: str | None = None
    scopes: tuple[Right, ...] = ()
    bots: tuple[str, ...] | None = None
    trusted: bool = False
    expires_in_seconds: float | None = None

    def carry_out(self, world: World) -> TokenView:
        name = self.name.strip()
        if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
            message = f"a token's name is one line of at most {MAX_NAME_CHARACTERS} characters"
            raise Refusal("invalid", message)
        if bool(self.person) == bool(self.scopes):
            raise Refusal("invalid", "a token is either for a `person` or for `scopes`; give one")
        if self.person and (self.bots not in (None, EVERY_BOT) or self.trusted):
            raise Refusal("invalid", "a person's token has that person's `bots` and trust")
        lifetime = self.expires_in_seconds
        issued = facts.TokenIssued(
            name=name,
            digest=self.digest,
            person=find_person(world, self.person).id if self.person else 0,
            scopes=tuple(sorted(set(self.scopes))),
            bots=() if self.person else _bots(world, EVERY_BOT if self.bots is None else self.bots),
            trusted=self.trusted,
            expires_at=None if lifetime is None else world.now + lifetime,
            by=self.by.name,
        )
        return show_token(world, world.need(TOKENS, world.emit(issued)), world.now)

    def keyed_input(self) -> dict[str, object]:
        # Each try of one request comes with a new secret.
        return super().keyed_input() | {"digest": ""}

    def recall(self, world: World, kept: Record) -> TokenView:
        return json.decode(json.encode(super().recall(world, kept)), type=TokenView)


class RevokeToken(Operation, frozen=True):
    """Revoke a token. Its open streams and its sign-ins end at once."""

    id: str

    def carry_out(self, world: World) -> TokenView:
        token = world.find(TOKENS, self.id)
        if token.revoked_by:
            raise Refusal("conflict", f"{self.id} is already revoked")
        world.emit(facts.TokenRevoked(token.id, self.by.name), cause=token.id)
        return show_token(world, world.need(TOKENS, token.id), world.now)


class RecordRequest(Operation, frozen=True):
    """Record who made a request whose change is outside the journal."""

    route: str

    def carry_out(self, world: World) -> None:
        world.emit(facts.RequestMade(self.route, self.by.name))
