"""Where a request is answered: a read here, from a current copy, and a change by the leader."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from ...actors.replicated import AWAY
from ...core.errors import Refusal
from ..site import Role, Site
from . import drafts
from .member import Member
from .mirror import CONSOLE, NOTES
from .shared import Shared

# A change waits this long for some Host to lead, which outlasts a frozen leader's lease.
LEADER_SECONDS = 15
# A read waits this long for the log, before the leader is asked instead.
CURRENT_SECONDS = 2
# A leader that has been replaced gets this long to answer what it was already sent.
REPLACED_SECONDS = 3
CONNECT_SECONDS = 2
# A request can cross a handover on its way, and so be passed on again.
MAX_HOPS = 4
HOPS, SEQ = "Wakeful-Hops", "Wakeful-Seq"
# These concern the Host that is asked, and not its home.
OWN_PATHS = ("/v1/reload", "/v1/journal/compact", "/v1/status", "/v1/disk", "/metrics")
HANDOVER_PATH = "/v1/handover"
_UNSENT = aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL
_OF_ONE_CONNECTION = ("Connection", "Keep-Alive", "Transfer-Encoding", "Expect", "Upgrade", "TE")


class Relay:
    def __init__(self, member: Member, session: aiohttp.ClientSession, sharing: Shared) -> None:
        self.sharing = sharing
        self._member, self._session = member, session
        # The copy must reach this `seq` before a client can read what it wrote through this Host.
        self._written = 0

    @property
    def role(self) -> Role:
        return self._member.role

    def trouble(self) -> str:
        return self._member.trouble()

    async def hand_over(self) -> str:
        return await self._member.hand_over()

    async def serve(
        self, site: Site, for_hooks: bool, handler: Handler, request: web.Request
    ) -> web.StreamResponse:
        member, path = self._member, request.path
        if path == "/healthz":
            return await handler(request)
        if path == drafts.PATH and not for_hooks:
            return await drafts.send(site, member, request)
        # Opening a sign-in link uses it up.
        is_read = request.method in ("GET", "HEAD") and not path.startswith("/login/")
        if path in OWN_PATHS:
            await self._is_current()
            return await handler(request)
        if not is_read:
            return await self._at_the_leader(site, for_hooks, handler, request)
        if await self._is_current():
            if not member.lease:
                await self._fetch_files(request)
            return await handler(request)
        # A copy that has fallen behind may not know of a write, or of a token that was revoked.
        if member.has_other_leader and not for_hooks and HOPS not in request.headers:
            with suppress(*_UNSENT):
                return await self._pass_on(request, member.standing.leader_url)
        if member.is_outdated or site.disk.last_seq() < self._written:
            raise Refusal("unavailable", f"this Host's copy is behind: {member.obstacle or AWAY}")
        return await handler(request)

    async def _fetch_files(self, request: web.Request) -> None:
        """Sign-ins and notes are not in the log, and a client reads its own writes to them too."""
        if "Cookie" in request.headers:
            await self.sharing.fetch(CONSOLE)
        if request.path.endswith("/notes"):
            await self.sharing.fetch(NOTES)

    async def _is_current(self) -> bool:
        member = self._member
        if member.is_serving and (lease := member.lease) and lease.is_sure():
            return True
        with suppress(TimeoutError):
            async with asyncio.timeout(CURRENT_SECONDS):
                await member.caught_up()
                return not (member.obstacle or member.has_stopped)
        return False

    async def _at_the_leader(
        self, site: Site, for_hooks: bool, handler: Handler, request: web.Request
    ) -> web.StreamResponse:
        member, loop = self._member, asyncio.get_running_loop()
        deadline, why = loop.time() + LEADER_SECONDS, "no Host leads"
        while True:
            if member.is_serving and member.lease:
                if request.path == HANDOVER_PATH:
                    return await handler(request)
                with member.serving_a_change():
                    async with self.sharing.keeping_sign_ins():
                        response = await handler(request)
                if HOPS in request.headers and not response.prepared:
                    response.headers[SEQ] = str(site.actors.progress.seq)
                return response
            standing = member.standing
            url = standing.leader_hooks_url if for_hooks else standing.leader_url
            if member.has_other_leader and url:
                try:
                    return await self._pass_on(request, url)
                except _UNSENT:
                    # Nothing was sent, so the next leader can have it.
                    why = f"the leader cannot be reached at {url}; see `journal.peer_url`"
            if member.obstacle and not (member.lease or member.is_outdated):
                raise Refusal("unavailable", f"{AWAY}; nothing was recorded")
            if member.has_stopped or loop.time() > deadline:
                why = "the Host is stopping" if member.has_stopped else why
                raise Refusal("unavailable", f"{why}; nothing was recorded")
            await member.news()

    async def _pass_on(self, request: web.Request, url: str) -> web.StreamResponse:
        """The leader checks the request's own token, cookie or signature. This Host adds none."""
        hops = len(request.headers.getall(HOPS, []))
        if hops >= MAX_HOPS:
            raise Refusal("unavailable", "the request went in a circle; see `journal.peer_url`")
        headers = _end_to_end(request.headers)
        headers.add(HOPS, "1")
        if headers.popall("Content-Encoding", None):
            # The server has already unpacked the body.
            headers.popall("Content-Length", None)
        target = URL(url.rstrip("/") + request.rel_url.raw_path_qs, encoded=True)
        response = web.StreamResponse()
        try:
            async with asyncio.timeout(None) as patience:
                watching = asyncio.create_task(self._end_if_replaced(patience))
                try:
                    async with self._session.request(
                        request.method,
                        target,
                        headers=headers,
                        data=_pieces(request) if request.body_exists else None,
                        allow_redirects=False,
                    ) as answer:
                        response.set_status(answer.status)
                        response.headers.extend(_end_to_end(answer.headers))
                        self._written = max(self._written, int(response.headers.pop(SEQ, 0)))
                        await response.prepare(request)
                        async for piece in answer.content.iter_any():
                            await response.write(piece)
                finally:
                    watching.cancel()
        except _UNSENT:
            raise
        except (aiohttp.ClientError, OSError):
            if not response.prepared:
                raise Refusal(
                    "unavailable",
                    "the leader did not answer. This may yet be recorded: repeat it with the same"
                    " idempotency key.",
                ) from None
            if request.transport:
                request.transport.close()
        return response

    async def _end_if_replaced(self, patience: asyncio.Timeout) -> None:
        """A frozen leader takes a request and never answers."""
        member, epoch = self._member, self._member.standing.epoch
        while member.standing.epoch == epoch or not member.standing.leader:
            await member.news()
        patience.reschedule(asyncio.get_running_loop().time() + REPLACED_SECONDS)


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
    )


def _end_to_end(headers: MultiMapping[str]) -> CIMultiDict[str]:
    kept = CIMultiDict(headers)
    for name in _OF_ONE_CONNECTION:
        kept.popall(name, None)
    return kept


async def _pieces(request: web.Request) -> AsyncIterator[bytes]:
    """The body is never held whole, so the leader's limits are the only ones that it needs."""
    async for piece in request.content.iter_any():
        yield piece
