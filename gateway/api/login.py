"""The route that makes a link for signing in to the console."""

from msgspec import Struct

from ...core.errors import Refusal
from ...core.kernel.caller import Caller
from ...core.kernel.vocabulary import OWNER
from ...core.people.rights import rights_of
from ...core.people.rules import find_person
from ..sign_ins import LINK_SECONDS, SignIns
from ..site import Site
from .routing import Body, Routes

ROUTES = Routes()


class Who(Body, frozen=True):
    # A person's name. By default, whoever asks.
    name: str | None = None


class Login(Struct, frozen=True):
    url: str
    expires_in_seconds: int


@ROUTES.post("/v1/login")
async def login(site: Site, by: Caller, body: Who) -> Login:
    """Make a URL that signs one browser in to the console. Only an owner can name another."""
    link = SignIns(site).new_link(_holders(site, by, body.name or by.name))
    return Login(f"{site.public_url}/login/{link}", LINK_SECONDS)


@ROUTES.post("/v1/people/{name}/login", form=True)
async def sign_in_person(site: Site, by: Caller, name: str) -> Login:
    """Make a URL that signs one browser in as that person."""
    return await login(site, by, Who(find_person(site.disk, name).name))


def _holders(site: Site, by: Caller, name: str) -> list[int]:
    """Whose rights the sign-in has, and then whoever else it must not outlast."""
    with site.disk.snapshot() as reader:
        rights = rights_of(reader, by.holder, site.actors.now())
        if rights.role and name.casefold() == by.name.casefold():
            return [by.holder]
        rights.require("owner", to="sign in as another, or with no person")
        if name == OWNER:
            raise Refusal("forbidden", f"only the Host's own token signs in as `{OWNER}`")
        return [find_person(reader, name).id, by.holder]
