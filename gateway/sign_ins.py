"""The one-time links and the signed-in browsers. They are kept beside the journal, not in it."""

import hmac
import secrets
from contextlib import suppress

from msgspec import DecodeError, Struct, field, json

from ..core.errors import Refusal
from ..core.kernel.times import DAY_SECONDS
from ..core.people.rights import rights_through
from ..tools import atomic_files
from .site import Site

LINK_SECONDS = 600
BROWSER_SECONDS = 30 * DAY_SECONDS
# For each person or token, so that no one's sign-ins push out another's.
MAX_KEPT = 200


class _SignIn(Struct):
    ends: float
    # The people and tokens that it rests on, for `rights_through`.
    holders: list[int]


class _Kept(Struct):
    # Browsers do not keep cookies apart by port, so each home's cookie has a name of its own.
    cookie: str = field(default_factory=lambda: f"wakeful_{secrets.token_hex(4)}")
    # Each link and each browser's sign-in, by the digest of its secret.
    links: dict[str, _SignIn] = {}
    browsers: dict[str, _SignIn] = {}


class SignIns:
    """The file of sign-ins. Use it on the loop, with no `await` between reading and changing it."""

    def __init__(self, site: Site) -> None:
        self._token = site.token.encode()
        self._disk = site.disk
        self._now = site.actors.now()
        self._path = site.home.data / "console" / "sign-ins.json"
        self._kept = _Kept()
        # A missing or damaged file is treated as empty, which costs only a new login.
        with suppress(FileNotFoundError, DecodeError):
            self._kept = json.decode(self._path.read_bytes(), type=_Kept)

    @property
    def cookie_name(self) -> str:
        return self._kept.cookie

    def new_link(self, holders: list[int]) -> str:
        return self._issue(self._kept.links, "link", LINK_SECONDS, holders)

    def has_link(self, code: str) -> bool:
        return bool(self._holders(self._kept.links, f"link/{code}", LINK_SECONDS))

    def spend_link(self, code: str) -> str:
        """Use up a link, and give the secret for the browser's cookie."""
        link = self._kept.links.pop(self._digest(f"link/{code}"))
        return self._issue(self._kept.browsers, "browser", BROWSER_SECONDS, link.holders)

    def holders_of(self, secret: str) -> list[int]:
        """Whom that browser is signed in as. It is empty if the browser is not signed in."""
        return self._holders(self._kept.browsers, f"browser/{secret}", BROWSER_SECONDS)

    def _holders(self, kept: dict[str, _SignIn], secret: str, seconds: float) -> list[int]:
        found = kept.get(self._digest(secret))
        # One that was made while the clock ran ahead must not last until that date comes.
        if found is None or not 0 < found.ends - self._now <= 2 * seconds:
            return []
        try:
            rights_through(self._disk, found.holders, self._now)
        except Refusal:
            return []
        return found.holders

    def sign_out(self, secret: str) -> None:
        self._kept.browsers.pop(self._digest(f"browser/{secret}"), None)
        self._save()

    def proof(self, secret: str) -> str:
        """Give the CSRF token for that browser's forms, which no other site can know."""
        return self._digest(f"form/{secret}")

    def path_key(self, secret: str) -> str:
        """Give the secret part of the only path to which that browser sends its cookie."""
        return self._digest(f"path/{secret}")[:24]

    def _issue(
        self, kept: dict[str, _SignIn], kind: str, seconds: float, holders: list[int]
    ) -> str:
        secret = secrets.token_hex(20)
        kept[self._digest(f"{kind}/{secret}")] = _SignIn(self._now + seconds, holders)
        for oldest in [key for key, it in kept.items() if it.holders == holders][:-MAX_KEPT]:
            del kept[oldest]
        self._save()
        return secret

    def _digest(self, secret: str) -> str:
        """Hash a secret with the Host's token, so that a new token signs every browser out."""
        return hmac.new(self._token, secret.encode(errors="replace"), "sha256").hexdigest()

    def _save(self) -> None:
        try:
            atomic_files.replace(self._path, json.encode(self._kept))
        except OSError as error:
            message = f"cannot write data/console/{self._path.name}: {atomic_files.why(error)}"
            raise Refusal("unavailable", message) from None
