"""The console's URLs, and the headers that each of its answers has."""

from urllib.parse import quote, urlencode, urlsplit

from aiohttp import web

from ..site import SITE

# A browser sends a cookie to every port of a host name, but only under the cookie's path. So each
# browser reaches the console under a path of its own, which no other server knows.
BROWSER_PATH = "/b/{path_key:[0-9a-f]+}"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Under `no-referrer` a browser's own forms would come with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Links:
    """Makes the console's links, under the browser's own path if the request came that way."""

    def __init__(self, request: web.Request, path_key: str = "") -> None:
        path_key = path_key or request.match_info.get("path_key", "")
        # The path of `public_url`, which a proxy strips.
        self.base = urlsplit(request.app[SITE].public_url).path
        self.root = self.base + (f"/b/{path_key}" if path_key else "")

    def to(self, *parts: str, **query: object) -> str:
        path = "/".join(quote(part, safe="") for part in parts)
        return f"{self.root}/{path}{query_string(query)}"


def path_of(request: web.Request) -> str:
    """Give the path that was asked for, without the browser's own part."""
    path = request.rel_url.raw_path
    return "/" + path.split("/", 3)[3] if "path_key" in request.match_info else path


def query_string(query: dict[str, object]) -> str:
    given = {name: value for name, value in query.items() if value}
    return "?" + urlencode(given, errors="replace") if given else ""


def html(text: str, status: int = 200) -> web.Response:
    body = text.encode(errors="replace")
    return web.Response(
        body=body, status=status, content_type="text/html", charset="utf-8", headers=HEADERS
    )


def see_other(location: str) -> web.Response:
    return web.Response(status=303, headers=HEADERS | {"Location": location})


def render(template: str, **values: object) -> str:
    # Jinja2 and markdown-it load with the first page, not with the Host.
    from .templating import TEMPLATES

    return TEMPLATES.get_template(template).render(values)


def plain_page(
    request: web.Request, template: str, status: int = 200, **values: object
) -> web.Response:
    """Render a page that shows nothing from the journal, and so needs no sign-in."""
    links = Links(request)
    return html(render(template, links=links, url=links.to, **values), status)
