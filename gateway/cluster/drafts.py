"""Drafts and failed tries are not in the log, so each standby has the leader stream them."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hmac import compare_digest

import aiohttp
from aiohttp import web
from msgspec import DecodeError, Struct, msgpack

from ...actors.event_bus import Draft
from ...core.errors import Refusal
from ...core.turns.effects import TryFailed
from ...core.turns.tables import TURNS
from ..site import Site
from .joining import as_a_host
from .member import Member

log = logging.getLogger(__name__)

PATH = "/hosts/drafts"
MAX_UNSENT = 10_000
RETRY_SECONDS = 1
_LENGTH_BYTES = 4


class Piece(Struct, frozen=True):
    draft: Draft | None = None
    failure: TryFailed | None = None


async def send(site: Site, member: Member, request: web.Request) -> web.StreamResponse:
    """Only the Hosts' own token opens it. It ends when this Host no longer leads."""
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not compare_digest(given, f"Bearer {site.token}".encode()):
        raise Refusal("unauthorized", "only the Hosts of this home may ask for this")
    unsent, response = deque[Piece](maxlen=MAX_UNSENT), web.StreamResponse()
    with (
        site.event_bus.listening(Draft, lambda it: unsent.append(Piece(draft=it))),
        site.event_bus.listening(TryFailed, lambda it: unsent.append(Piece(failure=it))),
        suppress(ConnectionError),
    ):
        await response.prepare(request)
        while member.lease and request.transport:
            if not unsent:
                await member.news()
                continue
            batch = msgpack.encode(list(unsent))
            unsent.clear()
            await response.write(len(batch).to_bytes(_LENGTH_BYTES) + batch)
    return response


async def _receive(site: Site, member: Member, session: aiohttp.ClientSession) -> None:
    url = member.standing.leader_url.rstrip("/") + PATH
    async with session.get(
        url, headers=as_a_host(site), allow_redirects=False, raise_for_status=True
    ) as answer:
        read = answer.content.readexactly
        while True:
            batch = await read(int.from_bytes(await read(_LENGTH_BYTES)))
            for piece in msgpack.decode(batch, type=list[Piece]):
                if effect := piece.draft or piece.failure:
                    await _publish(site, member, effect)


async def _publish(site: Site, member: Member, effect: Draft | TryFailed) -> None:
    """A draft keeps its place: after its step's start, and never after the answer."""
    id, step = effect.turn.id, effect.turn.steps
    if not (turn := site.disk.get(TURNS, id)) or turn.steps < step:
        await member.caught_up()
    # Another thread writes the copy, and could add the answer between the look and the draft.
    async with member.writing:
        if (turn := site.disk.get(TURNS, id)) and turn.is_live and turn.steps == step:
            site.event_bus.publish(effect)


async def _keep_receiving(site: Site, member: Member, session: aiohttp.ClientSession) -> None:
    while True:
        try:
            await _receive(site, member, session)
        except (aiohttp.ClientError, OSError, EOFError, DecodeError) as error:
            # The reply still comes through the log, so this costs only its draft.
            log.debug("the leader's drafts do not arrive: %s", type(error).__name__)
        except Exception:
            log.exception("a fault in following the leader's drafts")
        await asyncio.sleep(RETRY_SECONDS)


async def _follow_leaders(site: Site, member: Member, session: aiohttp.ClientSession) -> None:
    """A frozen leader never ends its stream, so each epoch has a task of its own."""
    while True:
        await member.news()
        if member.has_other_leader and member.standing.leader_url:
            epoch = member.standing.epoch
            async with asyncio.TaskGroup() as tasks:
                task = tasks.create_task(_keep_receiving(site, member, session))
                while member.standing.epoch == epoch:
                    await member.news()
                task.cancel()


@asynccontextmanager
async def receiving(
    site: Site, member: Member, session: aiohttp.ClientSession
) -> AsyncIterator[None]:
    task = asyncio.create_task(_follow_leaders(site, member, session))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
