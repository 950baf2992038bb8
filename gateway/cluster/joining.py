"""What a Host settles as it joins the others: the log, the token, its address, a paused start."""

import asyncio
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256

import aiohttp
from yarl import URL

from ...core.errors import Mistake
from ...core.settings.home import Home
from ...store.journal import journal_folder
from ...store.postgres.blobs import Blobs
from ...store.postgres.database import Database
from ...store.postgres.local_copy import LocalCopy
from ...store.postgres.log import Candidate, Log
from ..server import url_of
from ..site import Site
from ..token import token_for
from .member import Member

# This outlasts a frozen leader's lease.
PAUSE_SECONDS = 15


@contextmanager
def opened(home: Home) -> Iterator[tuple[Log, LocalCopy, str]]:
    """Gives the log, this Host's copy of it and the token, or says why they do not go together."""
    assert home.settings.journal
    with Database(home.settings.journal) as database:
        log = Log(database, secrets.token_hex(8))
        with LocalCopy(journal_folder(home.path)) as store:
            standing = log.standing()
            if not store.last_seq() and standing.bots and not set(standing.bots) & {*home.profiles}:
                raise Mistake(
                    f"{log.title} is another home's, whose bots are {', '.join(standing.bots[:5])}."
                    " Give this home a `journal.name` of its own."
                )
            store.check_against(log, standing)
            # Without WAKEFUL_TOKEN, the first Host's token becomes that of all.
            token = token_for(home.data, partial(Blobs(database, log.home).keep_first, "token"))
            is_led = standing.leader and not standing.is_vacant
            if is_led and standing.token_digest != token_digest(token):
                raise Mistake(
                    f"the Host that leads {log.title} has another token. Give all the Hosts of a"
                    " home the same WAKEFUL_TOKEN, or none; give another home its own"
                    " `journal.name`."
                )
            yield log, store, token
            store.checkpoint()


def as_a_host(site: Site) -> dict[str, str]:
    """The headers of this Host's own requests to the leader."""
    # The leader answers to the name that clients use, which `peer_url` need not have.
    name = URL(site.public_url).raw_authority or "localhost"
    return {"Authorization": f"Bearer {site.token}", "Host": name}


async def pause_the_home(site: Site, member: Member, session: aiohttp.ClientSession) -> None:
    """For `--paused`. A Host that leads has paused the home in its start; a standby has to ask."""
    why = "no Host leads"
    try:
        async with asyncio.timeout(PAUSE_SECONDS):
            while not member.is_serving:
                if member.has_other_leader:
                    url = member.standing.leader_url.rstrip("/")
                    why = f"the leader does not answer at {url}"
                    with suppress(aiohttp.ClientError):
                        async with session.post(
                            f"{url}/v1/pause", headers=as_a_host(site), allow_redirects=False
                        ) as answer:
                            if answer.status == 200:
                                return
                            why = f"the leader at {url} answers {answer.status}"
                await member.news()
    except TimeoutError:
        raise Mistake(
            f"--paused could not hold the work, since {member.obstacle or why}."
            " Run `wakeful pause` on the leader, or stop it."
        ) from None


def token_digest(token: str) -> str:
    return sha256(f"wakeful/hosts/{token}".encode()).hexdigest()


def candidate(site: Site, log: Log, listener: socket.socket | None) -> Candidate:
    given = log.database.settings.peer_url
    hooks_url = _peer_url(site.hooks_listener, log)
    if given and hooks_url:
        hooks_url = str(URL(hooks_url).with_host(URL(given).host or ""))
    url = given or _peer_url(listener, log)
    return Candidate(url, hooks_url, token_digest(site.token), sorted(site.home.profiles))


def _peer_url(listener: socket.socket | None, log: Log) -> str:
    """A Host that listens on every address gives the one by which it reaches the database."""
    if listener is None:
        return ""
    host, port = listener.getsockname()[:2]
    if host not in ("0.0.0.0", "::") or not (ours := log.database.own_address()):
        return url_of(listener)
    return f"http://[{ours}]:{port}" if ":" in ours else f"http://{ours}:{port}"
