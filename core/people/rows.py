"""People and tokens, and the rights that a role or a scope gives."""

from typing import Literal, get_args

from msgspec import Struct

from ..clock.reading import corrected
from ..kernel.reader import Reader
from ..kernel.row import Row
from ..kernel.table import Table

PersonRole = Literal["owner", "approver", "member", "viewer"]
# A token's scopes are rights too. All that none of them covers needs the right `owner`.
Right = Literal["states", "read_tickets", "messages", "tickets", "approvals", "events", "metrics"]

RIGHTS_OF: dict[PersonRole, frozenset[Right]] = {
    "viewer": frozenset({"states", "read_tickets"}),
    "member": frozenset({"states", "read_tickets", "messages", "tickets"}),
    "approver": frozenset({"states", "read_tickets", "messages", "tickets", "approvals"}),
    "owner": frozenset(get_args(Right)),
}
EVERY_BOT = ("*",)
MAX_NAME_CHARACTERS = 40

PEOPLE_INDEX = "people"
TIED_INDEX = "people-tied"
TOKENS_INDEX = "tokens"


class Terms(Struct, frozen=True, array_like=True, gc=False):
    """What an owner has settled about a person."""

    role: PersonRole
    bots: tuple[str, ...]
    trusted: bool
    # Senders of chat channels, such as `telegram:1001`.
    identities: tuple[str, ...]


class Person(Row, frozen=True):
    id: int
    name: str
    terms: Terms
    changed_by: str
    is_removed: bool = False


class Token(Row, frozen=True):
    """A token has its person's current rights, or else its own `scopes`."""

    id: int
    name: str
    # The SHA-256 of its secret, which is random, and so cannot be guessed from this.
    digest: str
    person: int
    scopes: tuple[Right, ...]
    bots: tuple[str, ...]
    trusted: bool
    expires_at: float | None
    issued_by: str
    revoked_by: str = ""


def _named_index(name: str) -> str:
    return f"person/{name.casefold()}"


def removed_index(name: str) -> str:
    """The people of that name who have been removed."""
    return f"person-removed/{name.casefold()}"


def tokens_index(person: int) -> str:
    """A person's tokens that have not been revoked."""
    return f"token/{person}"


def _person_indexes(row: Person) -> tuple[str, ...]:
    if row.is_removed:
        return (removed_index(row.name),)
    return PEOPLE_INDEX, _named_index(row.name), *([TIED_INDEX] if row.terms.identities else [])


def _token_indexes(row: Token) -> tuple[str, ...]:
    is_a_persons = row.person and not row.revoked_by
    return (TOKENS_INDEX, tokens_index(row.person)) if is_a_persons else (TOKENS_INDEX,)


PEOPLE = Table("person", Person, "per", indexes=_person_indexes)
TOKENS = Table("token", Token, "tok", indexes=_token_indexes)


def person_named(reader: Reader, name: str) -> Person | None:
    """Find the person by name, ignoring case."""
    if len(name) > MAX_NAME_CHARACTERS or not name.isprintable():
        return None
    found = reader.scan(_named_index(name), limit=1)
    return reader.need(PEOPLE, found[0]) if found else None


def expiry_of(reader: Reader, token: Token) -> float | None:
    """No jump of the clock, in either direction, makes a token last longer."""
    if token.expires_at is None:
        return None
    return min(token.expires_at, corrected(reader, token.id, token.expires_at))


def state_of(reader: Reader, token: Token, now: float) -> Literal["active", "expired", "revoked"]:
    if token.revoked_by:
        return "revoked"
    ends = expiry_of(reader, token)
    return "expired" if ends is not None and ends <= now else "active"
