"""Webhooks: `POST /hooks/BOT/NAME`, on the API's address or on one of their own."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web
from msgspec import Struct

from ...core.errors import Mistake, Refusal
from ...core.forges.pulls import ForgeLookOwed
from ...core.forges.settings import HOOK
from ...core.kernel.caller import Caller
from ...core.kernel.vocabulary import Wake
from ...core.settings.profile import Hook
from ...core.sources.rows import Origin
from ...core.sources.rules import Admit
from ...core.sources.views import SourceView
from ..guard import json_response
from ..server import serving, url_of
from ..site import SITE, Reloaded, Site
from .payloads import HookEvent, github_event, other_event
from .signatures import challenge_response, check_proof, delivery_id, problems

__all__ = ["mount", "problems", "running"]

log = logging.getLogger(__name__)

SILENCE_SECONDS = 5.0
BODY_SECONDS = 30.0
# Anyone may send a body, and it must be held whole before its signature can be checked. Together
# they may fill this many times the limit for one; past that, only those of a usual size get in.
HELD_BODIES = 4
USUAL_BYTES = 128 << 10
LOG_EVERY_SECONDS = 60


class Receipt(Struct, frozen=True):
    """The sender is told what became of its event, and nothing else of the Host."""

    id: str
    topic: str | None
    wake: Wake


class Receiver:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._held_bytes = 0
        self._quiet_until: dict[tuple[str, str], float] = {}

    async def receive(self, request: web.Request) -> web.Response:
        # Read first, whatever the path, so that no answer tells which hooks exist.
        body = bytearray()
        try:
            await self._read(request, body)
            if "webhook-challenge" in request.headers:
                return self._answer_challenge(request)
            if hook := self._forge_hook(request):
                return await self._hasten_look(hook, request, bytes(body))
            return json_response(await self._admit(request, bytes(body)))
        finally:
            self._held_bytes -= len(body)

    def _forge_hook(self, request: web.Request) -> Hook | None:
        profile = self._site.home.profiles.get(request.match_info["bot"])
        forge = profile.tickets.forge if profile and request.match_info["name"] == HOOK else None
        # Gitea signs as GitHub does.
        return Hook("github", forge.secret_env) if forge and forge.secret_env else None

    async def _hasten_look(self, hook: Hook, request: web.Request, body: bytes) -> web.Response:
        """Have the Host look at the forge now. A lost or repeated delivery thus changes nothing."""
        bot = request.match_info["bot"]
        try:
            await asyncio.to_thread(check_proof, hook, request.headers, body)
        except Mistake as mistake:
            self._log(bot, HOOK, mistake)
            raise _unproved() from None
        self._site.event_bus.publish(ForgeLookOwed(bot))
        return web.Response(status=202)

    def _answer_challenge(self, request: web.Request) -> web.Response:
        """A sender asks whether this address has its secret. That is no delivery."""
        bot, name = request.match_info["bot"], request.match_info["name"]
        profile = self._site.home.profiles.get(bot)
        hook = profile.hooks.get(name) if profile else None
        if hook is None or hook.verify != "standard":
            raise _unproved()
        try:
            answer = challenge_response(hook, request.headers["webhook-challenge"])
        except Mistake as mistake:
            self._log(bot, name, mistake)
            raise _unproved() from None
        return web.Response(status=204, headers={"webhook-challenge-response": answer})

    async def _read(self, request: web.Request, body: bytearray) -> None:
        most, loop = self._site.ingress.limits.max_hook_bytes, asyncio.get_running_loop()
        deadline = loop.time() + BODY_SECONDS
        while max(len(body), request.content_length or 0) <= most:
            if len(body) > USUAL_BYTES and self._held_bytes > HELD_BODIES * most:
                raise Refusal("overloaded", "too many large deliveries are arriving at once")
            if request.content.at_eof():
                return
            try:
                async with asyncio.timeout_at(min(deadline, loop.time() + SILENCE_SECONDS)):
                    piece = await request.content.readany()
            except (TimeoutError, web.RequestPayloadError, ConnectionError):
                raise Refusal("invalid", "the body is too slow, cut short or garbled") from None
            body += piece
            self._held_bytes += len(piece)
        raise Refusal("too_large", f"the body is over {most:,} bytes (`door.max_hook_bytes`)")

    async def _admit(self, request: web.Request, body: bytes) -> Receipt:
        bot, name = request.match_info["bot"], request.match_info["name"]
        profile = self._site.home.profiles.get(bot)
        hook = profile.hooks.get(name) if profile else None
        if profile is None or hook is None:
            raise _unproved()
        try:
            if len(body) > USUAL_BYTES:
                event = await asyncio.to_thread(_event, hook, request, body)
            else:
                event = _event(hook, request, body)
        except Mistake as mistake:
            self._log(bot, name, mistake)
            raise (mistake if isinstance(mistake, Refusal) else _unproved()) from None
        place, sender = (bot, hook.conversation), f"hook:{name}"
        origin = Origin(*place, "event", "external", sender, event.topic, trusted=hook.trusted)
        id = delivery_id(hook, request.headers)
        key = id and f"hook:{bot}/{name}/{id}"
        admit = Admit(origin, event.text, event.files, by=Caller(sender, trusted=hook.trusted))
        if len(body) > USUAL_BYTES:
            admit = await asyncio.to_thread(admit.prepared, profile.policy, self._site.actors.now())
        source: SourceView = await self._site.ingress.submit(admit, key)
        return Receipt(source.id, source.topic, source.wake)

    def _log(self, bot: str, name: str, why: Mistake) -> None:
        now = asyncio.get_running_loop().time()
        if now >= self._quiet_until.get((bot, name), now):
            self._quiet_until[bot, name] = now + LOG_EVERY_SECONDS
            log.warning("the hook %s/%s refused a delivery: %s", bot, name, why)


def _unproved() -> Refusal:
    return Refusal("unauthorized", "there is no such hook, or its signature or secret is wrong")


def _event(hook: Hook, request: web.Request, body: bytes) -> HookEvent:
    check_proof(hook, request.headers, body)
    name = request.match_info["name"]
    if hook.verify == "github":
        return github_event(body, request.headers.get("X-GitHub-Event") or name)
    # No signature covers the URL, so only a sender who shows the secret itself may use it.
    topic = request.query.get("topic", "") if hook.verify == "bearer" else ""
    return other_event(body, request.content_type.endswith("json"), topic, name)


async def _one_request(request: web.Request, response: web.StreamResponse) -> None:
    """Close after each response. A proxy could otherwise reuse a connection as it times out."""
    response.force_close()
    response.headers["Connection"] = "close"


def _add_route(app: web.Application) -> None:
    app.router.add_post("/hooks/{bot}/{name}{slash:/?}", Receiver(app[SITE]).receive)


def mount(app: web.Application) -> None:
    if not app[SITE].home.settings.hooks_listen:
        _add_route(app)


@asynccontextmanager
async def running(site: Site) -> AsyncIterator[None]:
    def log_problems(_: Reloaded | None = None) -> None:
        for problem in problems(site.home):
            log.warning("%s", problem)

    log_problems()
    async with AsyncExitStack() as parts:
        parts.enter_context(site.event_bus.listening(Reloaded, log_problems))
        if listener := site.hooks_listener:
            app = web.Application()
            app.on_response_prepare.append(_one_request)
            app[SITE] = site
            _add_route(app)
            await parts.enter_async_context(serving(app, listener, SILENCE_SECONDS))
            log.info("webhooks are at %s/hooks/BOT/NAME", url_of(listener))
        yield
