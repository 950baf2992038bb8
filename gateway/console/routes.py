"""The console's routes. A page takes its own forms, so that it can show one that is refused."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from ...core.errors import Refusal
from ...core.kernel import ids
from ...core.people.reads import may_read_file
from ..api.sources import get_file
from ..guard import STATUS
from ..site import SITE
from . import authentication
from .drafts import DRAFTS, Drafts, keeping_drafts
from .forms import Form, read_form, submit
from .page_context import PageContext, Show
from .pages import (
    bots,
    conversation,
    details,
    merge_requests,
    needs_you,
    notes,
    people,
    schedules,
    team,
    tickets,
    timeline,
    usage,
    watches,
)
from .responses import (
    BROWSER_PATH,
    HEADERS,
    Links,
    html,
    path_of,
    plain_page,
    query_string,
    render,
    see_other,
)

PAGES = {
    **needs_you.PAGES.by_path,
    **bots.PAGES.by_path,
    **conversation.PAGES.by_path,
    **notes.PAGES.by_path,
    **usage.PAGES.by_path,
    **timeline.PAGES.by_path,
    **details.PAGES.by_path,
    **tickets.PAGES.by_path,
    **merge_requests.PAGES.by_path,
    **schedules.PAGES.by_path,
    **watches.PAGES.by_path,
    **people.PAGES.by_path,
}
# What these forms add shows at the newest end of a list, so the page goes there.
ADDING = ("send_message", "comment_on_ticket")
PLACES_IN_A_LIST = ("before", "at", "q")
# The answers to these forms hold a secret, so their page is shown at once, with no redirect.
SHOWN_ONCE = {"issue_token": "/tokens", "sign_in_person": "/people"}
STATIC = Path(__file__).with_name("static")


def mount(app: web.Application) -> None:
    app[DRAFTS] = Drafts()
    app.cleanup_ctx.append(keeping_drafts)
    router = app.router
    router.add_get("/login/{code}", _explaining(authentication.open_link))
    router.add_post("/login/{code}", _explaining(authentication.open_link))
    # A script with a token uses the plain paths, and a signed-in browser uses its own.
    for root in "", BROWSER_PATH:
        for path in PAGES:
            router.add_get(root + path, _explaining(partial(_page, path)))
            router.add_post(root + path, _explaining(partial(_page, path)))
        router.add_get(root + "/events", authentication.follow, allow_head=False)
        router.add_get(root + "/files/{id}", _explaining(_file))
        router.add_get(root + r"/static/{name:[a-z]+\.(?:css|js|svg)}", _static)
    router.add_route("*", "/{path:(?!v1/|hooks/|healthz$|metrics$).+}", _explaining(_elsewhere))


def _explaining(handler: Handler) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def serve(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except Refusal as refusal:
            # A browser that is signed in goes on from there to the same page under its own path.
            onward = "/" if "code" in request.match_info else path_of(request)
            status = STATUS[refusal.code]
            return plain_page(request, "refused.html", status, refusal=refusal, onward=onward)

    return serve


async def _page(path: str, request: web.Request) -> web.Response:
    visitor, form, refusal, answer = authentication.admit(request), Form({}), None, None
    show = _page_for(visitor, path)
    if request.method == "POST":
        form = await read_form(request)
        # The form may have taken long to come, and the visitor's rights have changed meanwhile.
        visitor = authentication.admit(request)
        show = _page_for(visitor, path)
        try:
            authentication.check_proof(visitor.proof, form.one("_proof"))
            if form.one("_do") == "sign_out":
                return authentication.sign_out(request, visitor.proof)
            answer = await submit(request.app[SITE], visitor.caller, form)
            if SHOWN_ONCE.get(form.one("_do")) != path:
                return _onward(request, form, answer)
        except Refusal as refused:
            refusal = refused
    text = await asyncio.to_thread(_render, show, request, visitor, form, refusal, answer)
    return html(text, STATUS[refusal.code] if refusal else 200)


def _page_for(visitor: authentication.Visitor, path: str) -> Show:
    return PAGES[path] if visitor.rights.is_owner else team.page_for(visitor.rights, path)


def _onward(request: web.Request, form: Form, answer: Any) -> web.Response:
    if form.one("_do") == "create_ticket":
        return see_other(Links(request).to("tickets", answer.id))
    dropped = PLACES_IN_A_LIST if form.one("_do") in ADDING else ()
    query: dict[str, object] = {
        name: it for name, it in request.query.items() if name not in dropped
    }
    return see_other(Links(request).root + path_of(request) + query_string(query))


def _render(
    show: Show,
    request: web.Request,
    visitor: authentication.Visitor,
    form: Form,
    refusal: Refusal | None,
    answer: object,
) -> str:
    site, links = request.app[SITE], Links(request)
    names = {name: it for name, it in request.match_info.items() if name != "path_key"}
    with site.disk.snapshot() as reader:
        context = PageContext(
            site=site,
            reader=reader,
            drafts=request.app[DRAFTS],
            links=links,
            path=path_of(request),
            query=dict(request.query),
            proof=visitor.proof,
            form=form,
            refusal=refusal,
            rights=visitor.rights,
            answer=answer,
        )
        screen = show(context, **names)
        shared = {"context": context, "links": links, "url": links.to}
        needs = needs_you.Needs if visitor.rights.is_owner else team.TeamNeeds
        return render(screen.template, needs=needs(context), **shared, **screen.values)


async def _file(request: web.Request) -> web.Response:
    """Send a file as a download, never as a page, since an outsider may have made it."""
    rights, id = authentication.admit(request).rights, request.match_info["id"]
    rights.require("messages")
    with request.app[SITE].disk.snapshot() as reader:
        if not may_read_file(reader, rights, ids.parse(ids.FILE, id)):
            raise rights.lack("`owner`", "read what is not their own")
        file = get_file(reader, id)
    name = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name[:200], '')}"}
    return web.Response(
        body=file.data, content_type="application/octet-stream", headers=HEADERS | name
    )


async def _elsewhere(request: web.Request) -> web.Response:
    """Answer a path that has no page. A program still gets the API's JSON."""
    path, links = request.rel_url.raw_path, Links(request)
    if path.endswith("/") and request.method == "GET":
        return see_other(f"{links.base}/{path.strip('/')}{query_string(dict(request.query))}")
    if "text/html" not in request.headers.get("Accept", ""):
        raise web.HTTPNotFound
    raise Refusal("not_found", "There is no page at this address.")


async def _static(request: web.Request) -> web.FileResponse:
    path = STATIC / request.match_info["name"]
    return web.FileResponse(path, headers=HEADERS | {"Cache-Control": "no-cache"})
