"""Signing a browser in and out, and telling who a request is from."""

import re
from hmac import compare_digest

from aiohttp import web
from msgspec import Struct

from ...core.errors import Refusal
from ...core.kernel.caller import Caller
from ...core.kernel.record import Effect
from ...core.people.rights import Rights, rights_through
from ..access import identify
from ..api import events
from ..sign_ins import BROWSER_SECONDS, SignIns
from ..site import SITE, Reloaded
from .responses import Links, plain_page, see_other

_PREVIEWERS = re.compile(r"bot|preview|crawler|spider|externalhit|whatsapp", re.IGNORECASE)


class SignedOut(Effect, frozen=True):
    proof: str


class Visitor(Struct, frozen=True):
    rights: Rights
    # The people and tokens that its rights rest on.
    holders: list[int]
    # What this browser's forms must carry. It is empty if the request brought the token instead.
    proof: str

    @property
    def caller(self) -> Caller:
        return self.rights.caller


def admit(request: web.Request) -> Visitor:
    """Say who a request is from, by its cookie or its token, or else refuse it."""
    site = request.app[SITE]
    sign_ins = SignIns(site)
    secret = request.cookies.get(sign_ins.cookie_name, "")
    try:
        if holders := sign_ins.holders_of(secret):
            rights, proof = (
                rights_through(site.disk, holders, site.actors.now()),
                sign_ins.proof(secret),
            )
        else:
            rights, proof = identify(site, request), ""
    except Refusal:
        raise Refusal("unauthorized", "This browser is not signed in.") from None
    return Visitor(rights, holders or [rights.caller.holder], proof)


def check_proof(expected: str, given: str) -> None:
    if not expected or not compare_digest(expected.encode(), given.encode(errors="replace")):
        raise Refusal("forbidden", "This form is from another sign-in. Send it again from here.")


async def open_link(request: web.Request) -> web.Response:
    site, code = request.app[SITE], request.match_info["code"]
    sign_ins = SignIns(site)
    if not sign_ins.has_link(code):
        raise Refusal("unauthorized", "This link has been used, or has expired.")
    if request.method != "POST" and not _is_opened_by_a_person(request):
        return plain_page(request, "confirm.html")
    secret = sign_ins.spend_link(code)
    home = Links(request, sign_ins.path_key(secret)).to()
    response = see_other(home)
    response.set_cookie(
        sign_ins.cookie_name,
        secret,
        max_age=BROWSER_SECONDS,
        path=home,
        secure=site.public_url.startswith("https:"),
        httponly=True,
        # Strict would drop it on a link from a chat; and no GET changes anything.
        samesite="Lax",
    )
    return response


def _is_opened_by_a_person(request: web.Request) -> bool:
    """Tell a person from a chat's preview, a prefetch or a frame, which must not use up a link."""
    headers = request.headers
    return (
        request.method == "GET"
        and headers.get("Sec-Fetch-Dest", "document") == "document"
        and "Sec-Purpose" not in headers
        and not _PREVIEWERS.search(headers.get("User-Agent", ""))
    )


def sign_out(request: web.Request, proof: str) -> web.Response:
    site = request.app[SITE]
    sign_ins, home = SignIns(site), Links(request).to()
    sign_ins.sign_out(request.cookies[sign_ins.cookie_name])
    site.event_bus.publish(SignedOut(proof))
    response = see_other(home)
    response.del_cookie(sign_ins.cookie_name, path=home)
    return response


async def follow(request: web.Request) -> web.StreamResponse:
    """The event stream, until the browser signs out or the settings are reloaded.

    A reload by signal may write no Fact, and a page that has to connect again renews itself.
    """
    visitor, event_bus = admit(request), request.app[SITE].event_bus

    def end(news: SignedOut | Reloaded) -> None:
        if request.transport and (isinstance(news, Reloaded) or news.proof == visitor.proof):
            request.transport.close()

    with event_bus.listening(SignedOut, end), event_bus.listening(Reloaded, end):
        return await events.stream(request, visitor.holders)
