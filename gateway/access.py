"""Rule 37 at the door: who a request is from, and what is open to others than an owner.

A route or a page that is not listed here is an owner's alone. What a listed one gives still passes
`core/people/reads.py`, and every change is checked again in `perform`.
"""

from hashlib import sha256
from hmac import compare_digest

from aiohttp import web

from ..core.errors import Refusal
from ..core.people.rights import THE_OWNERS, Needed, Rights, rights_of
from ..core.people.rows import RIGHTS_OF, TOKENS
from .site import Site

_ANY: tuple[Needed, ...] = tuple(sorted(RIGHTS_OF["owner"]))
_FOLLOWING: tuple[Needed, ...] = ("states", "read_tickets", "messages", "approvals")
_OWN_OR_A_TICKETS: tuple[Needed, ...] = ("messages", "read_tickets")

# Each needs one of its rights. A POST of an Operation is listed only if it needs a narrower right
# than `core/people/changes.py` gives for that Operation.
OPEN_ROUTES: dict[str, tuple[Needed, ...]] = {
    "GET /metrics": ("metrics",),
    "GET /v1/me": _ANY,
    "GET /v1/events": _FOLLOWING,
    "GET /v1/bots": ("states",),
    "GET /v1/bots/{bot}": ("states",),
    "GET /v1/bots/{bot}/messages": ("messages",),
    "GET /v1/bots/{bot}/turns": ("messages",),
    "GET /v1/bots/{bot}/assignments": ("messages",),
    "GET /v1/bots/{bot}/notes": ("messages",),
    "GET /v1/sources/{id}": ("messages", "events"),
    "GET /v1/turns/{id}": ("messages",),
    "GET /v1/assignments/{id}": _OWN_OR_A_TICKETS,
    "GET /v1/files/{id}": ("messages",),
    "GET /v1/files/{id}/label": ("messages",),
    "GET /v1/approvals": ("approvals",),
    "GET /v1/approvals/{id}": ("approvals",),
    "GET /v1/tickets": ("read_tickets",),
    "GET /v1/tickets/{id}": ("read_tickets",),
    "GET /v1/tickets/{id}/history": ("read_tickets",),
    "GET /v1/tickets/{id}/comments": ("read_tickets",),
    "GET /v1/tickets/{id}/delegations": ("read_tickets",),
    "GET /v1/tickets/{id}/assignments": ("read_tickets",),
    "GET /v1/tickets/{id}/merge-requests": ("read_tickets",),
    "GET /v1/delegations/{id}": ("read_tickets",),
    "GET /v1/tags": ("read_tickets",),
    "GET /v1/tags/{id}": ("read_tickets",),
    "POST /v1/bots/{bot}/messages": ("messages",),
    "POST /v1/bots/{bot}/events": ("events",),
    "POST /v1/login": ("states",),
}


def digest_of_secret(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def identify(site: Site, request: web.Request) -> Rights:
    """Say who holds the request's token, or else refuse the request."""
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        if compare_digest(given.encode(errors="replace"), site.token.encode()):
            return THE_OWNERS
        # An issued token is its id, a dot and its secret.
        id, _, secret = given.partition(".")
        with site.disk.snapshot() as reader:
            try:
                token = reader.find(TOKENS, id)
            except Refusal:
                token = None
            if token and compare_digest(token.digest, digest_of_secret(secret)):
                return rights_of(reader, token.id, site.actors.now())
    message = "send `Authorization: Bearer TOKEN`, with WAKEFUL_TOKEN or else data/token"
    raise Refusal("unauthorized", message)


def needed_for_route(method: str, path: str) -> tuple[Needed, ...]:
    return OPEN_ROUTES.get(f"{method} {path}", ("owner",))


def admit_to(site: Site, request: web.Request, path: str) -> Rights:
    """The check for a GET that is served apart from the table of routes."""
    rights = identify(site, request)
    rights.require(*needed_for_route("GET", path))
    return rights
