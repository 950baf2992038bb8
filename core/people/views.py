"""People and tokens, as an owner sees them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from ..kernel import ids
from ..kernel.reader import Reader
from ..kernel.times import moment, moment_or_none
from ..kernel.vocabulary import PERSON_PREFIX
from .rows import EVERY_BOT, PEOPLE, TOKENS, Person, PersonRole, Right, Token, expiry_of, state_of


class PersonView(Struct, frozen=True):
    name: str
    role: PersonRole
    # `*` stands for every bot.
    bots: list[str]
    trusted: bool
    identities: list[str]
    conversation: str
    changed_by: str
    added_at: datetime


def show_person(reader: Reader, person: Person) -> PersonView:
    terms = person.terms
    return PersonView(
        name=person.name,
        role=terms.role,
        bots=list(EVERY_BOT if terms.role == "owner" else terms.bots),
        trusted=terms.trusted or terms.role == "owner",
        identities=list(terms.identities),
        conversation=PERSON_PREFIX + person.name,
        changed_by=person.changed_by,
        added_at=moment(reader.record(person.id).at),
    )


class TokenView(Struct, frozen=True):
    id: str
    name: str
    state: Literal["active", "expired", "revoked"]
    person: str | None
    # A person's token has the person's rights, bots and trust, so these three say nothing of it.
    scopes: list[Right]
    bots: list[str]
    trusted: bool
    issued_by: str
    issued_at: datetime
    expires_at: datetime | None
    revoked_by: str | None


def show_token(reader: Reader, token: Token, now: float) -> TokenView:
    return TokenView(
        id=ids.public(TOKENS.prefix, token.id),
        name=token.name,
        state=state_of(reader, token, now),
        person=reader.need(PEOPLE, token.person).name if token.person else None,
        scopes=list(token.scopes),
        bots=list(token.bots),
        trusted=token.trusted,
        issued_by=token.issued_by,
        issued_at=moment(reader.record(token.id).at),
        expires_at=moment_or_none(expiry_of(reader, token)),
        revoked_by=token.revoked_by or None,
    )
