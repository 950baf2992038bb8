"""The console's routes. A page takes its own forms, so that it can show one that is refused."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from ...core.errors import Refusal
from ..api.sources import get_file
from ..guard import STATUS
from ..site import SITE
from . import authentication
from .drafts import DRAFTS, Drafts, keeping_drafts
from .forms import Form, read_form, submit
from .page_context import PageContext, Show
from .pages import bots, details, merge_requests, needs_you, schedules, tickets, timeline, watches
from .responses import HEADERS, Links, html, plain_page, render, see_other

PAGES = {
    **needs_you.PAGES.by_path,
    **bots.PAGES.by_path,
    **timeline.PAGES.by_path,
    **details.PAGES.by_path,
    **tickets.PAGES.by_path,
    **merge_requests.PAGES.by_path,
    **schedules.PAGES.by_path,
    **watches.PAGES.by_path,
}
STATIC = Path(__file__).with_name("static")


def mount(app: web.Application) -> None:
    app[DRAFTS] = Drafts()
    app.cleanup_ctx.append(keeping_drafts)
    both: dict[str, Handler] = {path: partial(_page, show) for path, show in PAGES.items()}
    for path, handler in (both | {"/login/{code}": authentication.open_link}).items():
        app.router.add_get(path, _explaining(handler))
        app.router.add_post(path, _explaining(handler))
    app.router.add_get("/events", authentication.follow, allow_head=False)
    app.router.add_get("/files/{id}", _explaining(_file))
    app.router.add_get(r"/static/{name:[a-z]+\.(?:css|js|svg)}", _static)


def _explaining(handler: Handler) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def serve(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except Refusal as refusal:
            site, status = request.app[SITE], STATUS[refusal.code]
            return plain_page(site, "refused.html", status, refusal=refusal)

    return serve


async def _page(show: Show, request: web.Request) -> web.Response:
    visitor, form, refusal = authentication.admit(request), Form({}), None
    if request.method == "POST":
        form = await read_form(request)
        try:
            return await _act(request, visitor, form)
        except Refusal as refused:
            refusal = refused
    text = await asyncio.to_thread(_render, show, request, visitor.proof, form, refusal)
    return html(text, STATUS[refusal.code] if refusal else 200)


async def _act(request: web.Request, visitor: authentication.Visitor, form: Form) -> web.Response:
    site = request.app[SITE]
    authentication.check_proof(visitor.proof, form.one("_proof"))
    if form.one("_do") == "sign_out":
        return authentication.sign_out(request, visitor.proof)
    answer = await submit(site, visitor.caller, form)
    if form.one("_do") == "create_ticket":
        return see_other(Links(site).to("tickets", answer.id))
    return see_other(Links(site).root + request.rel_url.raw_path_qs)


def _render(
    show: Show, request: web.Request, proof: str, form: Form, refusal: Refusal | None
) -> str:
    site, address = request.app[SITE], (request.rel_url.raw_path, dict(request.query))
    with site.disk.snapshot() as reader:
        context = PageContext(site, reader, request.app[DRAFTS], *address, proof, form, refusal)
        screen = show(context, **request.match_info)
        shared = {"context": context, "url": context.links.to, "needs": needs_you.Needs(context)}
        return render(screen.template, **shared, **screen.values)


async def _file(request: web.Request) -> web.Response:
    """Send a file as a download, never as a page, since an outsider may have made it."""
    authentication.admit(request)
    file = get_file(request.app[SITE].disk, request.match_info["id"])
    name = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name[:200], '')}"}
    return web.Response(
        body=file.data, content_type="application/octet-stream", headers=HEADERS | name
    )


async def _static(request: web.Request) -> web.FileResponse:
    path = STATIC / request.match_info["name"]
    return web.FileResponse(path, headers=HEADERS | {"Cache-Control": "no-cache"})
