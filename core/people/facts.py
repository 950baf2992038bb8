"""Facts about people and tokens."""

from ..kernel.record import Fact
from ..kernel.state import State
from .rows import PEOPLE, TOKENS, Person, Right, Terms, Token


class PersonAdded(Fact, frozen=True, tag="person_added"):
    name: str
    terms: Terms
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.add(PEOPLE, Person(seq, self.name, self.terms, self.by))


class PersonChanged(Fact, frozen=True, tag="person_changed"):
    person: int
    terms: Terms
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(PEOPLE, state.need(PEOPLE, self.person), terms=self.terms, changed_by=self.by)


class PersonRemoved(Fact, frozen=True, tag="person_removed"):
    person: int
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(PEOPLE, state.need(PEOPLE, self.person), is_removed=True, changed_by=self.by)


class TokenIssued(Fact, frozen=True, tag="token_issued"):
    name: str
    digest: str
    person: int
    scopes: tuple[Right, ...]
    bots: tuple[str, ...]
    trusted: bool
    expires_at: float | None
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        token = Token(
            id=seq,
            name=self.name,
            digest=self.digest,
            person=self.person,
            scopes=self.scopes,
            bots=self.bots,
            trusted=self.trusted,
            expires_at=self.expires_at,
            issued_by=self.by,
        )
        state.add(TOKENS, token)


class TokenRevoked(Fact, frozen=True, tag="token_revoked"):
    token: int
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        state.update(TOKENS, state.need(TOKENS, self.token), revoked_by=self.by)


class RequestMade(Fact, frozen=True, tag="request_made"):
    """Who asked for a change that is made outside the journal, such as a reload or a sign-in."""

    route: str
    by: str

    def apply(self, state: State, seq: int, at: float) -> None:
        pass
