"""The console's URLs, and the headers that each of its answers has."""

from urllib.parse import quote, urlencode, urlsplit

from aiohttp import web

from ..site import Site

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
    """Makes the console's links. They start with the path of `public_url`, which a proxy strips."""

    def __init__(self, site: Site) -> None:
        self.root = urlsplit(site.public_url).path

    def to(self, *parts: str, **query: object) -> str:
        path = "/".join(quote(part, safe="") for part in parts)
        return f"{self.root}/{path}{query_string(query)}"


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


def plain_page(site: Site, template: str, status: int = 200, **values: object) -> web.Response:
    """Render a page that shows nothing from the journal, and so needs no sign-in."""
    return html(render(template, url=Links(site).to, **values), status)
