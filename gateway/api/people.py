"""Routes for people and tokens."""

import secrets

from msgspec.structs import asdict

from ...core.kernel.caller import Caller
from ...core.kernel.reader import Disk
from ...core.people import rules
from ...core.people.reads import OwnRights, show_rights
from ...core.people.rights import Rights
from ...core.people.rows import PEOPLE, PEOPLE_INDEX, TOKENS, TOKENS_INDEX, Right
from ...core.people.views import PersonView, TokenView, show_person, show_token
from ..access import digest_of_secret
from ..site import Site
from .routing import Body, Page, Paging, Routes, page

ROUTES = Routes()


@ROUTES.get("/v1/me")
def get_me(rights: Rights) -> OwnRights:
    """Show whose token this is, and what it may do."""
    return show_rights(rights)


@ROUTES.get("/v1/people")
def list_people(reader: Disk, query: Paging) -> Page[PersonView]:
    """List the people."""
    return page(
        reader, [PEOPLE_INDEX], query, lambda id: show_person(reader, reader.need(PEOPLE, id))
    )


@ROUTES.get("/v1/people/{name}")
def get_person(reader: Disk, name: str) -> PersonView:
    """Show a person."""
    return show_person(reader, rules.find_person(reader, name))


ROUTES.operation("/v1/people", rules.AddPerson, form=True, body_name="NewPerson")
ROUTES.operation("/v1/people/{name}", rules.ChangePerson, form=True, body_name="PersonChange")
ROUTES.operation("/v1/people/{name}/remove", rules.RemovePerson, form=True)


class NewToken(Body, frozen=True):
    name: str
    person: str | None = None
    scopes: tuple[Right, ...] = ()
    bots: rules.Bots | None = None
    trusted: bool = False
    expires_in_seconds: rules.Lifetime | None = None


class IssuedToken(TokenView, frozen=True):
    # Null when an idempotency key gives the answer again, since the Host keeps only a hash.
    token: str | None


@ROUTES.post("/v1/tokens", form=True)
async def issue_token(site: Site, by: Caller, key: str, body: NewToken) -> IssuedToken:
    """Issue a token, for a person or for scopes. It is shown this once."""
    secret = secrets.token_urlsafe(32)
    digest = digest_of_secret(secret)
    view = await site.ingress.submit(rules.IssueToken(**asdict(body), digest=digest, by=by), key)
    is_new = site.disk.find(TOKENS, view.id).digest == digest
    return IssuedToken(**asdict(view), token=f"{view.id}.{secret}" if is_new else None)


@ROUTES.get("/v1/tokens")
def list_tokens(site: Site, reader: Disk, query: Paging) -> Page[TokenView]:
    """List the tokens, without their secrets."""
    now = site.actors.now()
    return page(
        reader, [TOKENS_INDEX], query, lambda id: show_token(reader, reader.need(TOKENS, id), now)
    )


@ROUTES.get("/v1/tokens/{id}")
def get_token(site: Site, reader: Disk, id: str) -> TokenView:
    """Show a token, without its secret."""
    return show_token(reader, reader.find(TOKENS, id), site.actors.now())


ROUTES.operation("/v1/tokens/{id}/revoke", rules.RevokeToken, form=True)
