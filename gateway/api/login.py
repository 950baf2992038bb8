"""The route that makes a link for signing in to the console."""

from msgspec import Struct

from ..sign_ins import LINK_SECONDS, SignIns
from ..site import Site
from .routing import Routes

ROUTES = Routes()


class Login(Struct, frozen=True):
    url: str
    expires_in_seconds: int


@ROUTES.post("/v1/login")
async def login(site: Site) -> Login:
    """Make a URL that signs one browser in to the console."""
    return Login(f"{site.public_url}/login/{SignIns(site).new_link()}", LINK_SECONDS)
